"""The verdicts on the paper's findings."""

from aeae.analysis.findings import FINDINGS, Claim, judge, overall
from aeae.analysis.report.section import Section
from aeae.analysis.tables import Row, Table
from aeae.formats.names import slug
from aeae.study.report.views import Views

_RULE = (
    "A claim of direction is contradicted when its 95% interval falls wholly short of the margin, "
    "else supported when the interval excludes 0. A claim of “within” is supported when the "
    "interval lies inside the margin, and contradicted when it lies outside. The rest is "
    "undecided, as is any claim that rests on one seed. A finding falls "
    "with any of its claims, and stands only with all of them."
)


def section(views: Views) -> Section:
    judged = {card.evaluation.name: judge(card.evaluation) for card in views.raw}
    rows = [
        Row(f"{number}. {words}", [overall(own[number]) for own in judged.values()])
        for number, words in FINDINGS.items()
    ]
    tables = [Table("findings", f"The paper's findings. {views.raw[0].scope}", list(judged), rows)]
    for name, own in judged.items():
        rows = [
            Row(f"{number}. {one.claim.subject}", [_words(one.claim), one.estimate, one.verdict])
            for number, claims in own.items()
            for one in claims
        ]
        caption = f"{name}: each claim, with its 95% interval"
        columns = ["Claim", "Estimate", "Verdict"]
        tables.append(Table(f"findings-{slug(name)}", caption, columns, rows, signed=True))
    data = {
        name: {
            str(number): {"verdict": overall(claims), "claims": [one.to_json() for one in claims]}
            for number, claims in own.items()
        }
        for name, own in judged.items()
    }
    return Section("findings", "Findings", _RULE, tables, data=data)


def _words(claim: Claim) -> str:
    if claim.kind == "within":
        return f"within {claim.margin}"
    return f"{claim.kind} 0, margin {claim.margin}"
