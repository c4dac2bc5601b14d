"""The verdicts on the paper's findings."""

from collections.abc import Collection, Sequence
from typing import Any

from aeae.analysis.findings import FINDINGS, MIXES, JudgedClaim, overall
from aeae.analysis.report.answer import Answer
from aeae.analysis.report.page import Section
from aeae.analysis.tables import Cell, Row, Table
from aeae.system.names import slugs

_RULE = (
    "A claim of direction is contradicted when its 95% interval falls wholly short of the margin, "
    "else supported when the interval excludes 0. A claim of “within” is supported when the "
    "interval lies inside the margin, and contradicted when it lies outside. The rest is "
    "undecided, as is any claim that rests on one seed. A finding falls "
    "with any of its claims, and stands only with all of them."
)


def section(answers: Sequence[Answer], mixes: Collection[str]) -> Section:
    """`mixes` are those that the answers' findings were judged on."""
    judged = {answer.card.evaluation.name: answer.findings for answer in answers}
    others = set(answers[0].card.evaluation.recipes) - set(MIXES)
    rows = [
        Row(f"{number}. {words}", [overall(findings[number]) for findings in judged.values()])
        for number, words in _findings(mixes, bool(others)).items()
    ]
    scopes = " ".join(dict.fromkeys(answer.card.scope for answer in answers))
    caption = f"The paper's findings, each judged against its margins. {scopes}"
    if "all" not in mixes:
        caption += " There is no recipe `all`, so finding 6 is about the other two."
    tables = [Table("findings", caption, list(judged), rows)]
    for key, (name, findings) in zip(slugs(judged), judged.items(), strict=True):
        rows = [_row(claim) for claims in findings.values() for claim in claims]
        caption = f"{name}: each claim, with its 95% interval"
        columns = ["Claim", "Estimate", "Verdict", "Reason"]
        tables.append(Table(f"findings-{key}", caption, columns, rows, signed=True))
    data = {
        name: {number: _to_json(claims) for number, claims in findings.items()}
        for name, findings in judged.items()
    }
    return Section("Findings", tables, key="findings", text=_RULE, data=data)


def _findings(mixes: Collection[str], has_other_recipes: bool) -> dict[int, str]:
    """Finding 6 is not judged on other recipes, so beside them it must not say "every model"."""
    if not has_other_recipes:
        return FINDINGS
    judged = ", ".join(mix for mix in MIXES if mix in mixes)
    return FINDINGS | {6: FINDINGS[6].replace("every model", f"each of {judged}")}


def _row(judged: JudgedClaim) -> Row:
    claim = judged.claim
    words = f"{claim.kind} 0, margin {claim.margin}"
    if claim.kind == "within":
        words = f"within {claim.margin}"
    cells: list[Cell] = [words, judged.estimate, judged.verdict, judged.reason]
    return Row(f"{claim.finding}. {claim.subject}", cells)


def _to_json(claims: list[JudgedClaim]) -> dict[str, Any]:
    return {"verdict": overall(claims), "claims": [claim.to_json() for claim in claims]}
