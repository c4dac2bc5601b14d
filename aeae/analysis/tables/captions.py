"""What to call each of an item's texts."""

from aeae.formats import Examples

_ALPHA_NLI = ["First observation", "Hypothesis 1", "Hypothesis 2", "Second observation"]


def text_captions(votes: Examples, item: int) -> list[str]:
    """The labels and the choices show the task, and so what each text is."""
    texts, choices = len(votes.texts[item]), len(votes.choices[item])
    if texts == 1 + choices:
        return ["Text", *(f"Choice {label}" for label in votes.labels[:choices])]
    if choices:
        return _ALPHA_NLI
    if texts == 2 and {"entailment", "contradiction"} & set(votes.labels):
        return ["Premise", "Hypothesis"]
    return [f"Text {number}" for number in range(1, texts + 1)]
