"""What the numbers on one gold set come to: the verdicts that open a report, and their words.

One rule gives every verdict: the side of 0 on which a 95% interval lies, as it is printed.
"""

import html
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from aeae.analysis import intervals
from aeae.analysis.findings import SUPPORTED, JudgedClaim, overall
from aeae.analysis.intervals import Estimate
from aeae.analysis.metrics import METRICS
from aeae.analysis.metrics.distributions import Distributions
from aeae.analysis.metrics.references import REFERENCES, prior
from aeae.analysis.results import Scores
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables import Cell, Row, Table
from aeae.analysis.tables.layouts import brackets
from aeae.analysis.tables.table import is_zero, printed, side_of_zero

_BESIDE_KL = ("kl_residual", "confidence_gap", "plurality_accuracy")

_STANDINGS = {1: "nearer", 0: "unclear", -1: "further", None: "unknown"}
_CONFIDENCES = {1: "overconfident", 0: "unclear", -1: "underconfident", None: "unknown"}

_MOST_NUMBERS = 3
"""In one list of recipes. A longer list gives only their names."""

_AGAINST_PRIOR = {
    "nearer": "It is nearer than",
    "unclear": "It is not clearly nearer or further than",
    "further": "Yet it is further than",
}
_LEADS = {
    "tied": "It ties with {}.",
    "unclear": "Its lead over {} is within noise, so that order may be chance.",
    "nearer": "Its lead over {} is beyond noise.",
    "unknown": "There are too few items to say whether its lead over {} is noise.",
}
_AT_BEST_TEMPERATURE = {
    "stays": "its lead over {} stays",
    "appears": "it gains a clear lead over {}",
    "no longer clear": "its lead over {} is no longer clear",
    "still unclear": "it still has no clear lead over {}",
    "reverses": "{} {be} nearer than it",
    "unknown": "there are too few items to compare it with {}",
}
_ON_CONFIDENCE = {
    "overconfident": "{} {be} overconfident.",
    "underconfident": "{} {be} underconfident.",
    "unclear": "It is not clear whether {} {be} overconfident or underconfident.",
    "unknown": "There are too few items to say whether {} {be} overconfident.",
}
_IN_THE_ANSWER = ("kl", "confidence_gap")


@dataclass(frozen=True)
class Lead:
    """A rival's KL and residual KL, less those of the nearest recipe."""

    kl: Estimate
    kl_residual: Estimate

    @property
    def verdict(self) -> str:
        return "tied" if is_zero(self.kl) else _STANDINGS[side_of_zero(self.kl)]

    @property
    def at_best_temperature(self) -> str:
        was_clear = self.verdict == "nearer"
        return {
            1: "stays" if was_clear else "appears",
            0: "no longer clear" if was_clear else "still unclear",
            -1: "reverses",
            None: "unknown",
        }[side_of_zero(self.kl_residual)]

    def to_json(self) -> dict[str, Any]:
        return {
            "kl": self.kl.to_json(),
            "verdict": self.verdict,
            "kl_residual": self.kl_residual.to_json(),
            "at_best_temperature": self.at_best_temperature,
        }


@dataclass(frozen=True)
class Answer:
    """`leads` are those of the `nearest` recipe over each other one, from the least to the most.

    `prior_lead` is its lead in KL over the label prior. `findings` is empty if none is judged.
    """

    card: Scorecard
    nearest: str
    leads: dict[str, Lead]
    prior_kl: Estimate
    prior_lead: Estimate
    findings: Mapping[int, list[JudgedClaim]]

    @classmethod
    def of(cls, card: Scorecard, findings: Mapping[int, list[JudgedClaim]]) -> "Answer":
        gold = card.evaluation
        kl = {name: scores.metrics["kl"].mean or 0 for name, scores in card.scores.items()}
        best, *rivals = sorted(kl, key=kl.__getitem__)
        nearest = gold.distributions(best)

        def lead(items: Distributions, key: str = "kl") -> Estimate:
            statistic = METRICS[key].statistic
            return intervals.difference(statistic(items), statistic(nearest), gold.votes.groups)

        others = {name: gold.distributions(name) for name in rivals}
        leads = {name: Lead(lead(own), lead(own, "kl_residual")) for name, own in others.items()}
        label_prior = prior(gold.votes)
        prior_kl = intervals.point(METRICS["kl"].statistic(label_prior))
        return cls(card, best, leads, prior_kl, lead(label_prior), findings)

    @property
    def kl(self) -> Estimate:
        return self.card.scores[self.nearest].metrics["kl"]

    @property
    def prior_verdict(self) -> str:
        return _STANDINGS[side_of_zero(self.prior_lead)]

    @property
    def gaps(self) -> dict[str, Estimate]:
        return {name: own.metrics["confidence_gap"] for name, own in self.card.scores.items()}

    def confidence(self, recipe: str) -> str:
        return _CONFIDENCES[side_of_zero(self.gaps[recipe])]

    @property
    def paragraphs(self) -> list[list[Markup]]:
        """Of sentences, in HTML."""
        nearness = [*_nearness(self), *_temperature(self)]
        confidence = [*_confidence(self), Markup.escape(self.card.scope)]
        return list(filter(None, [nearness, confidence, list(_findings(self))]))

    @property
    def sentences(self) -> list[str]:
        """As plain text. Markup's own `striptags` would change the blanks in a name."""
        marked = (sentence for paragraph in self.paragraphs for sentence in paragraph)
        return [html.unescape(re.sub("<.*?>", "", str(sentence))) for sentence in marked]

    def to_json(self) -> dict[str, Any]:
        votes = self.card.evaluation.votes
        totals = votes.counts.sum(axis=1)
        span = {"fewest": int(totals.min()), "most": int(totals.max())}
        return {
            "groups": int(votes.groups.max()) + 1,
            "votes_an_item": span if votes.has_totals else None,
            "nearest": self.nearest,
            "kl": self.kl.to_json(),
            "leads": {name: lead.to_json() for name, lead in self.leads.items()},
            "prior_lead": {"kl": self.prior_lead.to_json(), "verdict": self.prior_verdict},
            "confidence": {
                name: {"confidence_gap": gap.to_json(), "verdict": self.confidence(name)}
                for name, gap in self.gaps.items()
            },
            "sentences": self.sentences,
        }

    def table(self, with_leads: bool = True) -> Table:
        """The recipes from the nearest to the furthest."""
        less = [f"KL less that of {self.nearest}"] if with_leads and self.leads else []

        def cells(scores: Scores, lead: Cell) -> list[Cell]:
            leads = [lead] if less else []
            return [scores.metrics["kl"], *leads, *(scores.metrics[key] for key in _BESIDE_KL)]

        card = self.card
        rows = [Row(self.nearest, cells(card.scores[self.nearest], ""))]
        rows += [Row(name, cells(card.scores[name], lead.kl)) for name, lead in self.leads.items()]
        rows += [
            Row(REFERENCES[key].name, cells(scores, ""), is_reference=True)
            for key, scores in card.references.items()
        ]
        columns = [METRICS["kl"].title, *less, *(METRICS[key].title for key in _BESIDE_KL)]
        return Table("summary", f"{card.title}: summary, with {brackets(rows)}", columns, rows)


def as_number(estimate: Estimate) -> Markup:
    return Markup('<span class="number">{}</span>').format(" ".join(printed(estimate)).strip())


def _as_name(recipe: str) -> Markup:
    return Markup("<b><bdi>{}</bdi></b>").format(recipe)


def _nearness(answer: Answer) -> Iterator[Markup]:
    form = "{} has a KL of {} from the votes."
    if answer.leads:
        form = "{} is nearest the votes, with a KL of {}."
    yield Markup(form).format(_as_name(answer.nearest), as_number(answer.kl))
    for verdict, form in _LEADS.items():
        leads = {name: lead.kl for name, lead in answer.leads.items() if lead.verdict == verdict}
        if leads:
            yield _filled(form, leads, "by" if verdict in ("nearer", "unclear") else "")
    if standing := _AGAINST_PRIOR.get(answer.prior_verdict):
        form = "{} the label prior, which reads no item and has a KL of {}."
        yield Markup(form).format(standing, as_number(answer.prior_kl))


def _temperature(answer: Answer) -> Iterator[Markup]:
    """One sentence, with a clause for each outcome that some rival has."""
    clauses = []
    for outcome, form in _AT_BEST_TEMPERATURE.items():
        rivals = {
            name: lead.kl_residual
            for name, lead in answer.leads.items()
            if lead.at_best_temperature == outcome
        }
        if rivals:
            clauses.append(_filled(form, rivals))
    if clauses:
        form = "With each model at its best temperature, {}."
        yield Markup(form).format(Markup("; ").join(clauses))


def _confidence(answer: Answer) -> Iterator[Markup]:
    for verdict, form in _ON_CONFIDENCE.items():
        gaps = {
            name: gap for name, gap in answer.gaps.items() if answer.confidence(name) == verdict
        }
        if gaps:
            yield _filled(form, gaps, "" if verdict == "unknown" else "confidence gap")


def _findings(answer: Answer) -> Iterator[Markup]:
    """The verdict on each finding that shares a number with the answer, and what decided it.

    A finding also asks for a margin and for several seeds, so that its verdict alone could seem to
    deny the sentences above it.
    """
    for number, judged in answer.findings.items():
        shared = [own for own in judged if own.claim.metric in _IN_THE_ANSWER and own.seeds]
        if not shared:
            continue
        verdict = overall(judged)
        deciding = next(own for own in [*shared, *judged] if own.verdict == verdict)
        reason = ""
        if verdict != SUPPORTED or deciding.claim.kind == "within":
            reason = Markup(", since “{}” is {}: {}").format(
                deciding.claim.subject, as_number(deciding.estimate), deciding.reason
            )
        yield Markup("The paper's finding {} is {}{}.").format(number, verdict, reason)


def _filled(form: str, recipes: Mapping[str, Estimate], before: str = "") -> Markup:
    """`form` with "a, b and c", each with its number if there is a word to put `before` that."""
    each = "{} ({} {})" if before and len(recipes) <= _MOST_NUMBERS else "{}"
    *others, last = (
        Markup(each).format(_as_name(name), before, as_number(estimate))
        for name, estimate in recipes.items()
    )
    names = Markup(", ").join(others) + " and " + last if others else last
    return Markup(form).format(names, be="are" if others else "is")
