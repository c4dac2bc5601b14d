"""Writes the tables, the figure and the scoreboard's files. Predictions and runs are kept."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from aeae.analysis import Estimate, load
from aeae.analysis.figures import charts, style
from aeae.analysis.figures.curves import Curve
from aeae.analysis.metrics.references import REFERENCES
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables import Row, Table
from aeae.formats import Predictions, read_predictions
from aeae.formats.predictions import write_scoreboard
from aeae.system.console import without_messages
from aeae.system.exits import without_tracebacks
from aeae.system.names import slug
from benchmarks.experiments.public import CHAOS
from benchmarks.experiments.remedies import budgets, tracks

RESULTS = Path("experiments/results/remedies")
TITLES = dict(zip(CHAOS, ("Chaos-SNLI", "Chaos-MNLI"), strict=True))
COLUMNS = {"kl": "KL", "jsd": "JSD", "plurality_accuracy": "accuracy"}
FITS = {"temperature": "one model, temperature", "dirichlet": "one model, Dirichlet"}
FITS[tracks.STACK] = "stack of six"


def track_table(track: str, remedies: Iterable[tracks.Remedy]) -> Table:
    rows, cards = [], []
    for remedy in remedies:
        cells: list[Estimate | str] = []
        cards = [
            Scorecard(load(gold, {"untreated": remedy.untreated, "treated": files}))
            for gold, files in remedy.seeds.items()
        ]
        for card in cards:
            change = card.comparison.differences["treated"].metrics["plurality_accuracy"]
            is_untreated = remedy.untreated in remedy.seeds[CHAOS[0]]
            cells += [card.scores["treated"].metrics[key] for key in COLUMNS]
            cells.append("" if is_untreated else change)
        rows.append(Row(remedy.name, cells))
    for key, reference in REFERENCES.items():
        cells = []
        for card in cards:
            cells += [*(card.references[key].metrics[name] for name in COLUMNS), ""]
        rows.append(Row(reference.name, cells, True))
    names = [*COLUMNS.values(), "change in accuracy"]
    columns = [f"{title} {name}" for title in TITLES.values() for name in names]
    return Table(slug(track), f"{track}, with 95% intervals", columns, rows)


def budget_table() -> tuple[Table, bytes]:
    """With its figure."""
    found = {
        f"{title}: {name}": budgets.curves(gold, method)
        for gold, title in TITLES.items()
        for method, name in FITS.items()
    }
    rows = [
        Row(f"{panel}, {each} an item", [line.get(budget, "") for budget in budgets.BUDGETS])
        for panel, lines in found.items()
        for each, line in lines.items()
    ]
    columns = [f"{budget:,} votes" for budget in budgets.BUDGETS]
    panels = {
        panel: {
            f"{each} an item": Curve.of([*line], [*line.values()]) for each, line in lines.items()
        }
        for panel, lines in found.items()
    }
    figure = charts.curves(panels, "Votes bought", "KL (nats)")
    for ax in figure.axes:
        ax.set(xscale="log", xlim=(70, 140_000), ylim=(0.1, 0.36))
        ax.set_xticks(ticks := budgets.BUDGETS[::2], [f"{tick:,}" for tick in ticks])
    caption = "Cross-fitted KL against the votes bought, with 95% intervals"
    return Table("votes-bought", caption, columns, rows), style.rendered(figure, "png")


def write_scoreboard_files() -> None:
    """Of the stack, which was chosen for this before any remedy was scored."""
    stack = read_predictions(tracks.deployed_stack())
    for gold in CHAOS:
        own = load(gold, {"stack": stack})
        rows = Predictions(own.votes.uids, own.votes.labels, own.recipes["stack"][0])
        write_scoreboard(rows, RESULTS / f"scoreboard-{gold}.json", "aeae-stack")


def main() -> None:
    tracks.run_study()
    write_scoreboard_files()
    for file in tracks.STUDY.glob("tracks/*/tables/temperatures-*.csv"):
        shutil.copy(file, RESULTS / f"{file.parent.parent.name}-{file.name}")
    with without_messages():
        by_budget, figure = budget_table()
        tables = [
            track_table(tracks.NO_VOTES, tracks.without_chaos_votes()),
            track_table(tracks.CROSS_FITTED, tracks.cross_fitted()),
            by_budget,
        ]
    (RESULTS / "votes-bought.png").write_bytes(figure)
    for table in tables:
        print(table.to_markdown())
        (RESULTS / f"{table.key}.csv").write_text(table.to_csv())


if __name__ == "__main__":
    with without_tracebacks():
        main()
