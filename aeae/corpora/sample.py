"""A small synthetic data folder, for the demo without data, the notebooks and the tests.

A language model wrote the templates and chose their labels, and the votes are random draws.
No person labelled anything here, and no score on it says anything about a real corpus.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from aeae.corpora.catalog import PAPERS_CORPORA
from aeae.corpora.provenance import SYNTHETIC, SYNTHETIC_MARK
from aeae.formats import NLI_LABELS, Predictions, read_votes, write_predictions
from aeae.system.output import replacing

PEOPLE = ("baker", "nurse", "pilot", "farmer", "student", "painter", "tailor", "sailor", "judge")
DOINGS = ("carries", "repairs", "paints", "washes", "inspects", "unpacks", "measures", "lifts")
THINGS = ("ladder", "bicycle", "kettle", "suitcase", "lantern", "bench", "basket", "mirror")
PLACES = ("harbour", "market", "station", "orchard", "library", "bridge", "school", "bakery")

CLEAR = {
    "Someone {doing} a {thing}.": 0,
    "A {person} is near the {place}.": 0,
    "The {person} bought the {thing} yesterday.": 1,
    "The {person} has a cousin at the {place}.": 1,
    "Nobody is near the {place}.": 2,
    "The {person} never touches a {thing}.": 2,
}
"""Hypotheses, and the index of their label."""

ARGUABLE = {
    "The {person} is outdoors.": (6.0, 3.5, 0.5),
    "The {person} owns a {thing}.": (2.0, 7.5, 0.5),
    "The {person} is at work.": (2.5, 5.0, 2.5),
    "The {person} is resting.": (0.4, 2.0, 7.6),
    "The {person} is busy with a {thing}.": (8.5, 1.2, 0.3),
    "The {person} is inside the {place}.": (1.5, 3.5, 5.0),
}
"""Hypotheses, and the Dirichlet parameters of their shares of the votes."""

ROWS = {"train": 240, "dev": 60, "test": 60}
VOTED_ROWS = 240
RECIPES = {"classical": 1.5, "adversarial": 3.0, "all": 1.6}
"""How much each made-up model sharpens the true distribution. This is invention, no finding."""


def write_sample(folder: Path) -> None:
    """Write a data folder with each of the paper's NLI corpora in it."""
    files = {}
    for number, (corpus, splits) in enumerate(PAPERS_CORPORA.items()):
        if corpus == "chaos-alpha":
            continue
        rng = np.random.default_rng(number)
        voted = corpus.startswith("chaos")
        for split in splits:
            rows = VOTED_ROWS if voted else ROWS[split]
            files[corpus, split] = [_item(rng, voted) for _ in range(rows)]
    trained_on = {_pair(item) for key, own in files.items() if key[1] == "train" for item in own}
    for (corpus, split), items in files.items():
        with replacing(folder / corpus / f"{split}.jsonl") as file:
            for row, item in enumerate(items):
                while split != "train" and _pair(item) in trained_on:  # there are so few words
                    item = _item(rng, voted=False)
                file.write(json.dumps({"uid": f"{corpus}-{split}-{row}", **item}) + "\n")
    with replacing(folder / SYNTHETIC_MARK) as file:
        file.write(f"The data in this folder is {SYNTHETIC}.\n")


def _pair(item: dict[str, Any]) -> tuple[str, str]:
    return item["premise"], item["hypothesis"]


def _item(rng: np.random.Generator, voted: bool) -> dict[str, Any]:
    choices = {"person": PEOPLE, "doing": DOINGS, "thing": THINGS, "place": PLACES}
    words = {slot: rng.choice(options) for slot, options in choices.items()}
    template = str(rng.choice(list(ARGUABLE if voted else CLEAR)))
    pair = {
        "premise": "A {person} {doing} a {thing} near the {place}.".format(**words),
        "hypothesis": template.format(**words),
    }
    if not voted:
        return {**pair, "label": NLI_LABELS[CLEAR[template]]}
    votes = rng.multinomial(100, rng.dirichlet(ARGUABLE[template]))
    return {**pair, "votes": dict(zip(NLI_LABELS, votes.tolist(), strict=True))}


def write_sample_predictions(folder: str | Path) -> tuple[list[Path], dict[str, list[Path]]]:
    """Write the sample, and three seeds of three made-up models. Returns gold and model files."""
    folder = Path(folder)
    write_sample(folder)
    golds = [folder / corpus / "dev.jsonl" for corpus in ("chaos-snli", "chaos-mnli")]
    votes = [read_votes(gold) for gold in golds]
    uids = [uid for gold in votes for uid in gold.uids]
    truth = np.log(np.concatenate([gold.counts for gold in votes]) + 2.0)
    rng = np.random.default_rng(0)
    files: dict[str, list[Path]] = {name: [] for name in RECIPES}
    for name, sharpness in RECIPES.items():
        blind_spots = rng.normal(0, 0.6, truth.shape)
        for seed in range(3):
            noise = rng.normal(0, 0.3, truth.shape)
            odds = np.exp((truth + blind_spots + noise) * sharpness * rng.uniform(0.95, 1.05))
            probs = odds / odds.sum(axis=1, keepdims=True)
            meta = {"model": "synthetic: noise added to the votes", "seed": seed}
            files[name].append(folder / "predictions" / f"{name}-{seed}.jsonl")
            write_predictions(Predictions(uids, NLI_LABELS, probs, meta=meta), files[name][-1])
    return golds, files
