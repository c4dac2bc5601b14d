"""A public language model on Chaos-αNLI, which is multiple choice. Replies are kept."""

from pathlib import Path

from aeae.analysis import load
from aeae.analysis.metrics.references import REFERENCES
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables import Row, Table
from benchmarks.commands import aeae

FOLDER, GOLD = Path("runs/public-models/abductive"), "chaos-alpha"
MODELS = ("google/flan-t5-base",)
COLUMNS = {"plurality_accuracy": "Accuracy", "jsd": "JSD", "kl": "KL"}


def main() -> None:
    files = {}
    for model in MODELS:
        name = Path(model).name
        raw, tempered = FOLDER / f"{name}.jsonl", FOLDER / f"{name}-temperature.jsonl"
        aeae("predict", model, GOLD, "-o", raw)
        aeae("calibrate", raw, "-o", tempered, "--gold", GOLD, "--method", "temperature")
        files |= {name: raw, f"{name}, Temperature": tempered}
    card = Scorecard(load(GOLD, files))
    rows = [Row(name, [card.scores[name].metrics[key] for key in COLUMNS]) for name in files]
    for key in ("uniform", "floor"):
        cells = [card.references[key].metrics[metric] for metric in COLUMNS]
        rows.append(Row(REFERENCES[key].name, cells, is_reference=True))
    print(Table("abductive", "Chaos-αNLI", list(COLUMNS.values()), rows).to_markdown())
    raw_files = [f"{name}={file}" for name, file in files.items() if "," not in name]
    aeae("report", "--gold", GOLD, *raw_files, "-o", FOLDER / "report")


if __name__ == "__main__":
    main()
