"""The table of public models on ChaosNLI, and a report with their figures. Predictions are kept.

Models predict in float32, and `ensemble` is the mean of their probabilities. Each calibrator is
cross-fitted in five folds within each set. It takes about half an hour on two cores.
"""

from pathlib import Path

from aeae.analysis import load
from aeae.analysis.metrics.references import REFERENCES
from aeae.analysis.report import write_report
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables import Row, Table
from benchmarks.commands import aeae
from benchmarks.experiments.public import CHAOS

FOLDER = Path("runs/public-models")
MODELS = (
    "cross-encoder/nli-MiniLM2-L6-H768",
    "FacebookAI/roberta-large-mnli",
    "facebook/bart-large-mnli",
)
COLUMNS = {"plurality_accuracy": "accuracy", "jsd": "JSD", "kl": "KL"}


def predictions() -> dict[str, str]:
    raw = {Path(model).name: str(FOLDER / f"{Path(model).name}.jsonl") for model in MODELS}
    for model, file in zip(MODELS, raw.values(), strict=True):
        if not Path(file).exists():
            aeae("predict", model, *CHAOS, "-o", file)
    aeae("ensemble", *raw.values(), "-o", FOLDER / "ensemble.jsonl")
    raw["ensemble"] = str(FOLDER / "ensemble.jsonl")
    files = {}
    for name, file in raw.items():
        files[name] = file
        for method in ("temperature", "dirichlet"):
            output = files[f"{name}, {method.title()}"] = str(FOLDER / f"{name}-{method}.jsonl")
            golds = [word for gold in CHAOS for word in ("--gold", gold)]
            aeae("calibrate", file, "-o", output, *golds, "--method", method)
    return files


def main() -> None:
    files = predictions()
    cards = [Scorecard(load(gold, files)) for gold in CHAOS]
    rows = [
        Row(name, [card.scores[name].metrics[key] for card in cards for key in COLUMNS])
        for name in files
    ]
    for key, reference in REFERENCES.items():
        cells = [card.references[key].metrics[metric] for card in cards for metric in COLUMNS]
        rows.append(Row(reference.name, cells, is_reference=True))
    columns = [f"{card.evaluation.name} {title}" for card in cards for title in COLUMNS.values()]
    print(Table("public-models", "Public models on ChaosNLI", columns, rows).to_markdown())
    shown = {name: file for name, file in files.items() if "," not in name and name != "ensemble"}
    print(write_report([load(gold, shown) for gold in CHAOS], FOLDER / "report"))


if __name__ == "__main__":
    main()
