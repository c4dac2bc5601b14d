"""What each metric is and which way is better, for a reader who has not seen the manual."""

from typing import NamedTuple

HIGHER, LOWER = "higher is better", "lower is better"


class Meaning(NamedTuple):
    """Either may be empty for a metric that a user adds."""

    best: str
    text: str

    @property
    def has_direction(self) -> bool:
        return self.best in (HIGHER, LOWER)


MEANINGS = {
    "expected_accuracy": Meaning(HIGHER, "The share of the votes that the model's top label got."),
    "plurality_accuracy": Meaning(HIGHER, "How often the model's top label has the most votes."),
    "original_accuracy": Meaning(
        HIGHER, "How often the top label is the source corpus's own, on the items that have one."
    ),
    "macro_f1": Meaning(
        HIGHER,
        "The top label's F1 against the label with the most votes, as a mean over the labels that "
        "lead on some item. A rare label counts as much as a common one.",
    ),
    "kappa": Meaning(
        HIGHER,
        "Plurality accuracy, rescaled so that 0 is what chance would give a model that uses each "
        "label as often as this one does.",
    ),
    "rank_cs": Meaning(HIGHER, "How often the model ranks all the labels as the votes do."),
    "perplexity": Meaning(
        "best at the floor's", "How many labels the model is in effect choosing among."
    ),
    "kl": Meaning(
        LOWER,
        "The KL divergence: how far the model's probabilities are from the shares of the votes. "
        "It grows fast when the model all but rules out a label that people chose.",
    ),
    "kl_removable": Meaning(
        LOWER, "The part of KL that one temperature, fitted on these very items, takes away."
    ),
    "kl_residual": Meaning(LOWER, "The KL that is left after that temperature."),
    "jsd": Meaning(LOWER, "The Jensen-Shannon distance between the model and the votes."),
    "dist_ce": Meaning(LOWER, "How much probability must move for the model to match the votes."),
    "ent_ce": Meaning(LOWER, "How far the model's entropy is from that of the votes."),
    "ece": Meaning(
        LOWER,
        "The expected calibration error: how far confidence is from plurality accuracy. "
        "It punishes a model for matching the votes, so prefer KL.",
    ),
    "confidence_gap": Meaning(
        "best at 0",
        "The probability of the model's top label, less that label's share of the votes. "
        "Above 0 the model is overconfident, and below 0 underconfident.",
    ),
    "cross_entropy": Meaning(LOWER, "KL plus the entropy of the votes."),
    "manhattan": Meaning(LOWER, "The sum of the errors in probability, which is twice DistCE."),
    "wasserstein": Meaning(
        LOWER, "How many steps along the scale the probability must move to match the votes."
    ),
    "squared_error": Meaning(
        LOWER,
        "The squared distance from the votes, less what their sampling adds. A perfect model "
        "scores 0 with any number of votes, so it compares across data sets.",
    ),
}
