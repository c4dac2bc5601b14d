"""`make demo`: the paper's whole path, small enough for two cores.

The data is AEAE_DATA, else ../shared/data/small, else the download, else a synthetic sample.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from aeae.corpora import locate
from aeae.corpora.provenance import SYNTHETIC
from aeae.corpora.sample import write_sample
from aeae.formats import InputError
from aeae.system.console import show_messages

ROOT = Path(__file__).resolve().parent.parent
OUTPUT = Path("runs/demo")
MIXES = ("classical", "adversarial", "all")
GOLD = ("chaos-snli", "chaos-mnli")
TRAINING = ("snli", "mnli", "anli-r1", "anli-r2", "anli-r3")
DEFAULTS = {"AEAE_ENCODER": "cross-encoder/nli-MiniLM2-L6-H768", "AEAE_EXAMPLES": "240"}


def choose_data() -> bool:
    """Point AEAE_DATA at a folder that has all we need. Returns whether it is real data."""
    beside = ROOT.parent / "shared" / "data" / "small"
    if not os.environ.get("AEAE_DATA") and beside.is_dir():
        os.environ["AEAE_DATA"] = str(beside)
    try:
        for corpus in GOLD + TRAINING:
            locate(corpus, "dev")
        for corpus in TRAINING:
            locate(corpus, "train")
    except InputError as error:
        print(f"No real data: {error}\nUsing a sample that is {SYNTHETIC}.", file=sys.stderr)
        write_sample(OUTPUT / "sample")
        os.environ["AEAE_DATA"] = str(OUTPUT / "sample")
        return False
    return True


def run(program: str, *arguments: object) -> None:
    words = list(map(str, arguments))
    print(f"\n$ {shlex.join([program, *words])}", flush=True)
    if status := subprocess.call([Path(sys.executable).with_name(program), *words]):
        sys.exit(status)


def main() -> None:
    show_messages()
    for name, value in DEFAULTS.items():
        os.environ[name] = os.environ.get(name) or value
    note = (
        "This is a tour and no replication: each model continues from {AEAE_ENCODER} for one "
        "pass over {AEAE_EXAMPLES} examples, with one seed."
    ).format_map(os.environ)
    print(note, flush=True)
    real = choose_data()
    for mix in MIXES:
        config, folder = os.path.relpath(ROOT / "training_config" / f"{mix}.jsonnet"), OUTPUT / mix
        run("allennlp", "train", config, "-s", folder, "-f", "-o", '{"trainer.optimizer.lr": 2e-5}')
        archive, predictions = folder / "model.tar.gz", OUTPUT / f"{mix}.jsonl"
        run("allennlp", "predict", archive, ",".join(GOLD), "--output-file", predictions)
    recipes = [f"{mix}={OUTPUT / mix}.jsonl" for mix in MIXES]
    golds = [word for gold in GOLD for word in ("--gold", gold)]
    run("aeae", "report", *golds, *recipes, "-o", OUTPUT / "report", "--note", note)
    print(f"\n{note}" + ("" if real else f" The data is {SYNTHETIC}."))
    print(f"The report: {(OUTPUT / 'report' / 'index.html').resolve()}")


if __name__ == "__main__":
    main()
