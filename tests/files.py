"""Small files for tests, and reading what commands write."""

import json
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
NLI = ("entailment", "neutral", "contradiction")


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def jsonl(name, rows):
    return write(name, "".join(json.dumps(row) + "\n" for row in rows))


def named(values, labels=NLI):
    return dict(zip(labels, np.asarray(values).tolist(), strict=True))


def votes_file(counts, labels=NLI, name="gold.jsonl"):
    return jsonl(name, [{"uid": at, "votes": named(row, labels)} for at, row in enumerate(counts)])


def probs_file(probs, labels=NLI, name="pred.jsonl"):
    rows = [{"uid": at, "label_probs": named(row, labels)} for at, row in enumerate(probs)]
    return jsonl(name, rows)


def rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def probs(path):
    return np.array([[row["label_probs"][label] for label in NLI] for row in rows(path)])


def load(path):
    return json.loads(Path(path).read_text())


def snapshot(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


def overconfident(items=300, labels=3, seed=0, sharpness=2.5):
    """Votes, and a noisy model that is too sure of itself."""
    rng = np.random.default_rng(seed)
    truth = rng.dirichlet(np.ones(labels), items)
    odds = (truth * rng.lognormal(0, 0.3, truth.shape) + 0.01) ** sharpness
    return rng.multinomial(100, truth), odds / odds.sum(axis=1, keepdims=True)
