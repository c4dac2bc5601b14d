"""A synthetic, model-labelled task that is not NLI, and that a tiny model can learn."""

import json

from aeae.corpora.sample import DOINGS, PEOPLE, PLACES
from tests.commands import allennlp, config
from tests.files import jsonl

LABELS = ("dull", "fine", "great")
VOTES = {"ladder": (5, 1, 0), "kettle": (0, 3, 3), "mirror": (0, 1, 5), "bench": (2, 4, 0)}
"""By the thing that a text names. A kettle's votes are tied."""


def items(count, seed, labels=LABELS, pairs=False):
    """Up to 256 for each of 8 seeds, all with different texts."""
    for at in range(count):
        thing = list(VOTES)[at % len(VOTES)]
        person, place, doing = PEOPLE[(at // 4 + 2 * at) % 8], PLACES[seed % 8], DOINGS[at // 32]
        first, second = f"A {person} {doing} {place}", f"A {thing}"
        text = {"left": first, "right": second} if pairs else f"{first} {second}"
        votes = dict(zip(labels, VOTES[thing], strict=True))
        yield {"id": f"{seed}-{at}", "text": text, "votes": votes, "thing": thing}


def write_task(folder=".", **options):
    for seed, (split, count) in enumerate({"train": 96, "dev": 16, "test": 24}.items()):
        jsonl(f"{folder}/{split}.jsonl", items(count, seed, **options))


def train_on_votes(folder="run", overrides=None, data=".", flags=()):
    paths = {
        "train_data_path": [f"{data}/train.jsonl"],
        "validation_data_path": [f"{data}/dev.jsonl"],
    }
    settings = paths | {"trainer.optimizer.lr": 5e-3, "trainer.num_epochs": 1} | (overrides or {})
    return allennlp("train", config("votes"), "-s", folder, "-o", json.dumps(settings), *flags)
