"""The verdicts on the paper's findings."""

from collections.abc import Collection, Sequence

from aeae.analysis.findings import FINDINGS, MIXES, Claim, judge, overall
from aeae.analysis.report.section import Section
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables import Row, Table
from aeae.system.names import slugs

_RULE = (
    "A claim of direction is contradicted when its 95% interval falls wholly short of the margin, "
    "else supported when the interval excludes 0. A claim of “within” is supported when the "
    "interval lies inside the margin, and contradicted when it lies outside. The rest is "
    "undecided, as is any claim that rests on one seed. A finding falls "
    "with any of its claims, and stands only with all of them."
)


def section(cards: Sequence[Scorecard], mixes: Collection[str] = MIXES) -> Section:
    judged = {card.evaluation.name: judge(card.evaluation, mixes) for card in cards}
    others = {name for card in cards for name in card.evaluation.recipes} - set(MIXES)
    rows = [
        Row(f"{number}. {words}", [overall(own[number]) for own in judged.values()])
        for number, words in _findings(mixes, bool(others)).items()
    ]
    lacking = (
        "" if "all" in mixes else " There is no recipe `all`, so finding 6 is about the other two."
    )
    scopes = " ".join(dict.fromkeys(card.scope for card in cards))
    caption = f"The paper's findings, each judged against its margins. {scopes}{lacking}"
    tables = [Table("findings", caption, list(judged), rows)]
    for key, (name, own) in zip(slugs(judged), judged.items(), strict=True):
        rows = [
            Row(
                f"{number}. {one.claim.subject}",
                [_words(one.claim), one.estimate, one.verdict, one.reason],
            )
            for number, claims in own.items()
            for one in claims
        ]
        caption = f"{name}: each claim, with its 95% interval"
        columns = ["Claim", "Estimate", "Verdict", "Reason"]
        tables.append(Table(f"findings-{key}", caption, columns, rows, signed=True))
    data = {
        name: {
            str(number): {"verdict": overall(claims), "claims": [one.to_json() for one in claims]}
            for number, claims in own.items()
        }
        for name, own in judged.items()
    }
    return Section("findings", "Findings", _RULE, tables, data=data, judged=list(judged.values()))


def _findings(mixes: Collection[str], has_other_recipes: bool) -> dict[int, str]:
    """Finding 6 is not judged on other recipes, so beside them it must not say "every model"."""
    if not has_other_recipes:
        return FINDINGS
    judged = ", ".join(mix for mix in MIXES if mix in mixes)
    return FINDINGS | {6: FINDINGS[6].replace("every model", f"each of {judged}")}


def _words(claim: Claim) -> str:
    if claim.kind == "within":
        return f"within {claim.margin}"
    return f"{claim.kind} 0, margin {claim.margin}"
