"""Models that were trained at full scale with and without ANLI, from pinned public files.

It writes the tables and the figure of "Adversarial data at full scale" in docs/results.md, and a
report for each pair in runs/full-scale. NOPE's reports have slices by trigger type. The two hub
models are pinned by commit and predict in float32, and their predictions are kept.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from aeae.analysis import Estimate, Evaluation, load
from aeae.analysis.figures import style
from aeae.analysis.figures.charts import forest
from aeae.analysis.figures.curves import Curve
from aeae.analysis.metrics import METRICS
from aeae.analysis.report import write_report
from aeae.analysis.results import Scores
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables import Row, Table
from aeae.system.exits import without_tracebacks
from aeae.system.names import slug
from benchmarks.experiments import nope_predictions
from benchmarks.experiments.public import CHAOS, predicted

WORK, RESULTS = Path("runs/full-scale"), Path("experiments/results/full-scale")
HUB = {
    "without ANLI": "cross-encoder/nli-deberta-v3-base",
    "with ANLI": "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
}
KEYS = ("plurality_accuracy", "kl", "kl_residual", "squared_error", "confidence_gap")
PANELS = {
    "kl": "KL (nats)",
    "kl_residual": "KL at the best temperature",
    "plurality_accuracy": "Plurality accuracy",
}


def evaluations() -> Iterator[Evaluation]:
    for model, mixes in nope_predictions.files().items():
        yield load("nope", mixes, labels="e,n,c", by="trigger_type", name=f"NOPE, {model}")
    files = {mix: predicted(model) for mix, model in HUB.items()}
    for gold in (load(corpus, files) for corpus in CHAOS):
        yield replace(gold, name=f"{gold.name}, DeBERTa-v3-base")


def table(card: Scorecard) -> Table:
    def cells(scores: Scores) -> list[Estimate]:
        return [*(scores.metrics[key] for key in KEYS), scores.slopes["perplexity"]]

    rows = [Row(name, cells(scores)) for name, scores in card.scores.items()]
    rows.append(Row("Difference", cells(card.comparison.differences["with ANLI"])))
    rows += [
        Row(f"{name}, if right", cells(scores), True) for name, scores in card.if_right.items()
    ]
    rows += [
        Row(name, cells(card.references[key]), True)
        for key, name in [("floor", "Floor"), ("prior", "Label prior")]
    ]
    columns = [*(METRICS[key].title for key in KEYS), "Perplexity slope"]
    return Table(slug(card.evaluation.name), f"{card.summary}. {card.scope}", columns, rows)


def figure(cards: list[Scorecard]) -> bytes:
    def curve(mix: str, key: str) -> Curve:
        return Curve.of(range(len(cards)), [card.scores[mix].metrics[key] for card in cards])

    panels = {title: {mix: curve(mix, key) for mix in HUB} for key, title in PANELS.items()}
    rows = [card.evaluation.name for card in cards]
    return style.rendered(forest(panels, rows, None, "", left=0), "png")


def main() -> None:
    cards = list(map(Scorecard, evaluations()))
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / "with-and-without-anli.png").write_bytes(figure(cards))
    for card in cards:
        own = table(card)
        print(own.to_markdown())
        (RESULTS / f"{own.key}.csv").write_text(own.to_csv())
        print(write_report([card], WORK / own.key), end="\n\n")


if __name__ == "__main__":
    with without_tracebacks():
        main()
