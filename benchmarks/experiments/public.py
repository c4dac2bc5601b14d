"""Public models' predictions, on ChaosNLI and on five-vote items of SNLI's test set."""

import json
from pathlib import Path

from huggingface_hub import snapshot_download

from aeae.data.entries import Draw, parse_mix
from aeae.data.mix import read_mix
from aeae.system.output import replacing
from benchmarks.commands import aeae

WORK = Path("runs/remedies")
CHAOS = ("chaos-snli", "chaos-mnli")
SMALL = "cross-encoder/nli-MiniLM2-L6-H768"
COMMITS = {
    SMALL: "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d",
    "cross-encoder/nli-deberta-v3-base": "6c749ce3425cd33b46d187e45b92bbf96ee12ec7",
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    "FacebookAI/roberta-large-mnli": "2a8f12d27941090092df78e4ba6f0928eb5eac98",
    "cross-encoder/nli-deberta-v3-large": "bab4bc7178836f731dcfd18c06ca9def0a137712",
    "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli": (
        "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7"
    ),
}
_FIVE_VOTES = {"corpus": "snli/test", "targets": "votes", "without": list(CHAOS)}
_ENTRIES = {
    "contested": _FIVE_VOTES | {"max_agreement": 0.6},
    "ordinary": _FIVE_VOTES | {"count": 1755},  # as many as are contested
}


def five_votes(kind: str) -> Path:
    """A file of `contested` items, which at most three of five agreed on, or of `ordinary` ones."""
    file = WORK / f"{kind}.jsonl"
    if not file.exists():
        items = read_mix(parse_mix(_ENTRIES[kind]), Draw()).examples
        with replacing(file) as out:
            for uid, texts, counts in zip(items.uids, items.texts, items.counts, strict=True):
                row = dict(zip(("premise", "hypothesis"), texts, strict=True))
                votes = dict(zip(items.labels, counts.tolist(), strict=True))
                print(json.dumps({"uid": uid, **row, "votes": votes}), file=out)
    return file


def snapshot(model: str) -> str:
    wanted = ["*.json", "*.model", "merges.txt", "model.safetensors"]
    return snapshot_download(model, revision=COMMITS[model], allow_patterns=wanted)


def predicted(model: str, kind: str = "chaos", passes: int | None = None) -> Path:
    """On ChaosNLI or on a kind of `five_votes`. With `passes`, by Monte Carlo dropout."""
    file = WORK / "public" / f"{Path(model).name}-{kind}{'-dropout' if passes else ''}.jsonl"
    if not file.exists():
        data = CHAOS if kind == "chaos" else [five_votes(kind)]
        aeae(
            "predict",
            snapshot(model),
            *data,
            "-o",
            file,
            *["--mc-dropout", str(passes)] * bool(passes),
        )
    return file
