"""An answer in words: the sentences at the top of a report. Nothing is measured or judged here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from aeae.analysis.findings import SUPPORTED, Judgement, overall
from aeae.analysis.intervals import Estimate
from aeae.analysis.report.answer import Answer
from aeae.analysis.tables.rounding import printed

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
_CONFIDENCES = {
    "overconfident": "{} {be} overconfident.",
    "underconfident": "{} {be} underconfident.",
    "unclear": "It is not clear whether {} {be} overconfident or underconfident.",
    "unknown": "There are too few items to say whether {} {be} overconfident.",
}
_IN_THE_ANSWER = ("kl", "confidence_gap")


@dataclass(frozen=True)
class Piece:
    """`kind` is `words`, a recipe's `name`, or a `number`."""

    text: str
    kind: str = "words"


@dataclass(frozen=True)
class Sentence:
    pieces: list[Piece]

    @classmethod
    def of(cls, *parts: "str | Piece | Estimate | Sentence") -> "Sentence":
        pieces = []
        for part in parts:
            if isinstance(part, Sentence):
                pieces += part.pieces
            elif isinstance(part, Estimate):
                pieces.append(Piece(" ".join(printed(part)).strip(), "number"))
            else:
                pieces.append(Piece(part) if isinstance(part, str) else part)
        return cls(pieces)

    def __str__(self) -> str:
        return "".join(piece.text for piece in self.pieces)


def paragraphs(answer: Answer) -> list[list[Sentence]]:
    nearness = [*_nearness(answer), *_temperature(answer)]
    confidence = [*_confidence(answer), Sentence.of(answer.card.scope)]
    return [one for one in (nearness, confidence, list(_findings(answer))) if one]


def _nearness(answer: Answer) -> Iterator[Sentence]:
    name = Piece(answer.nearest, "name")
    if answer.leads:
        yield Sentence.of(name, " is nearest the votes, with a KL of ", answer.kl, ".")
    else:
        yield Sentence.of(name, " has a KL of ", answer.kl, " from the votes.")
    for verdict, form in _LEADS.items():
        if leads := {name: one.kl for name, one in answer.leads.items() if one.verdict == verdict}:
            yield _filled(form, leads, "by" if verdict in ("nearer", "unclear") else "")
    if standing := _AGAINST_PRIOR.get(answer.prior_verdict):
        prior = " the label prior, which reads no item and has a KL of "
        yield Sentence.of(standing, prior, answer.prior_kl, ".")


def _temperature(answer: Answer) -> Iterator[Sentence]:
    """One sentence, with a clause for each outcome that some rival has."""
    clauses: list[str | Sentence] = []
    for outcome, form in _AT_BEST_TEMPERATURE.items():
        rivals = {
            name: lead.kl_residual
            for name, lead in answer.leads.items()
            if lead.at_best_temperature == outcome
        }
        if rivals:
            clauses += ["; ", _filled(form, rivals)]
    if clauses:
        yield Sentence.of("With each model at its best temperature, ", *clauses[1:], ".")


def _confidence(answer: Answer) -> Iterator[Sentence]:
    for verdict, form in _CONFIDENCES.items():
        gaps = {
            name: gap for name, gap in answer.gaps.items() if answer.confidence(name) == verdict
        }
        if gaps:
            yield _filled(form, gaps, "" if verdict == "unknown" else "confidence gap")


def _findings(answer: Answer) -> Iterator[Sentence]:
    """The verdict on each finding that shares a number with the answer, and what decided it.

    A finding also asks for a margin and for several seeds, so that its verdict alone could seem to
    deny the sentences above it.
    """
    for number, claims in answer.findings.items():
        shared = [one for one in claims if one.claim.metric in _IN_THE_ANSWER and one.seeds]
        if not shared:
            continue
        verdict = overall(claims)
        deciding = next(one for one in [*shared, *claims] if one.verdict == verdict)
        needs_no_reason = verdict == SUPPORTED and deciding.claim.kind != "within"
        reason = Sentence.of() if needs_no_reason else _reason(deciding)
        yield Sentence.of(f"The paper's finding {number} is {verdict}", reason, ".")


def _reason(judgement: Judgement) -> Sentence:
    subject = f", since “{judgement.claim.subject}” is "
    return Sentence.of(subject, judgement.estimate, f": {judgement.reason}")


def _filled(form: str, recipes: Mapping[str, Estimate], before: str = "") -> Sentence:
    """`form` with "a, b and c", each with its number if there is a word to put `before` that."""
    start, end = form.replace("{be}", "is" if len(recipes) == 1 else "are").split("{}")
    parts: list[str | Piece | Estimate] = []
    for place, (name, estimate) in enumerate(recipes.items(), 1):
        if place > 1:
            parts.append(" and " if place == len(recipes) else ", ")
        parts.append(Piece(name, "name"))
        if before and len(recipes) <= _MOST_NUMBERS:
            parts += [f" ({before} ", estimate, ")"]
    return Sentence.of(start, *parts, end)
