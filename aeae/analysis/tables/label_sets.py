"""The table of a recipe's sets of labels."""

from collections.abc import Mapping

from aeae.analysis.decisions.coverage import Coverage
from aeae.analysis.metrics.strata import AGREEMENT
from aeae.analysis.tables.table import Row, Table


def coverage_tables(title: str, recipes: Mapping[str, Coverage]) -> list[Table]:
    def table(name: str, found: Coverage) -> Table:
        rows = {"All items": found.whole} | {
            f"{AGREEMENT.name} {low:.2f}–{high:.2f}": own
            for (low, high), own in found.by_agreement.items()
            if own.items
        }
        return Table(
            "label-sets",
            f"{title}: the sets of labels of {name}, with 95% intervals",
            ["Items", "Coverage", "Mean size"],
            [Row(row, [own.items, own.coverage, own.size]) for row, own in rows.items()],
        )

    return [table(name, found) for name, found in recipes.items()]
