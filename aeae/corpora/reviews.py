"""A small synthetic task to try the manual's commands on: people's ratings of restaurant reviews.

A language model wrote the phrases and chose how they lean. The annotators, their votes and the
"models" are random draws, so no number from these files says anything about people or models.
"""

import csv
import json
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from scipy.special import softmax

from aeae.formats import Predictions, write_predictions
from aeae.formats.text_hashes import text_hashes

LABELS = ("bad", "mixed", "good")
PHRASES = {
    "the {} was wonderful": ("food", (0.2, 0.5, 12)),
    "the {} was fresh and hot": ("food", (0.2, 1, 10)),
    "the {} was cold but tasty": ("food", (1.5, 6, 2)),
    "the {} was much as ever": ("food", (1, 6, 2)),
    "the {} had no taste at all": ("food", (10, 1, 0.2)),
    "the {} was burnt": ("food", (12, 0.5, 0.2)),
    "the {} came with a smile": ("service", (0.2, 1, 9)),
    "the {} came quickly enough": ("service", (0.4, 4, 5)),
    "they forgot the {} and said sorry": ("service", (4, 5, 0.6)),
    "we waited an hour for the {}": ("service", (10, 1.5, 0.2)),
}
"""Each one's topic, and the Dirichlet parameters of its shares of the votes."""

OPENINGS = (
    "On Monday", "On Friday", "On Sunday", "At lunch", "At dinner", "Last week", "Last night",
    "This time", "In the garden", "By the window", "Upstairs", "Once again",
)  # fmt: skip
DISHES = (
    "soup", "rice", "pie", "fish", "stew", "cake", "toast", "salad", "curry", "steak", "tart",
    "bread", "pasta", "roast", "pizza", "omelette", "risotto", "sandwich", "pudding", "chicken",
)  # fmt: skip
CORPUS, VOTED, TRAIN, DEV = 2000, 300, 320, 80
PEOPLE, VOTES = 12, 5


def write_reviews(folder: Path) -> None:
    """`votes.csv` covers a random part of `corpus.csv`. Training and dev have other reviews."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    parts = rng.permutation(list(product(OPENINGS, PHRASES, DISHES))).tolist()
    items = [
        (f"r{number}", f"{opening} {phrase.format(dish)}.", PHRASES[phrase][0])
        for number, (opening, phrase, dish) in enumerate(parts, 1)
    ]
    truth = np.array([rng.dirichlet(PHRASES[phrase][1]) for _, phrase, _ in parts])
    columns = ["id", "text", "topic"]
    _write_csv(folder / "corpus.csv", columns, items[:CORPUS])
    answers = (
        (*item, *answer)
        for item, shares in zip(items[:VOTED], truth, strict=False)
        for answer in _answers(shares, rng)
    )
    _write_csv(folder / "votes.csv", [*columns, "annotator", "age", "label"], answers)
    for name, rows in {"train": range(CORPUS, CORPUS + TRAIN), "dev": range(-DEV, 0)}.items():
        counts = ((*items[row], *rng.multinomial(VOTES, truth[row])) for row in rows)
        _write_csv(folder / f"{name}.csv", [*columns, *LABELS], counts)
    _write_models(folder, items[:CORPUS], truth[:CORPUS], rng)
    _write_choices(folder / "choices.jsonl", rng)


def _answers(shares: np.ndarray, rng: np.random.Generator) -> Iterable[tuple[str, str, str]]:
    """The older half is a little harsher, and the last annotator always says the same."""
    for person in np.sort(rng.choice(PEOPLE, VOTES, replace=False)):
        is_older = person % 2 == 0
        leaning = shares * ((2, 1, 0.5) if is_older else 1)
        label = "good" if person == PEOPLE - 1 else rng.choice(LABELS, p=leaning / leaning.sum())
        yield f"a{person + 1}", "older" if is_older else "younger", str(label)


def _write_models(
    folder: Path, items: Sequence[tuple[str, str, str]], truth: np.ndarray, rng: np.random.Generator
) -> None:
    """Two that are too sure of themselves, and one that gives only labels."""
    uids, hashes = [uid for uid, _, _ in items], text_hashes([[text] for _, text, _ in items])
    logs = np.log(truth + 0.05)
    for name, (sharpness, noise) in {"model": (2.5, 0.5), "other": (1.8, 0.9)}.items():
        probs = softmax(sharpness * (logs + rng.normal(0, noise, logs.shape)), axis=1)
        meta = {"model": f"synthetic {name}: noise added to the truth"}
        predictions = Predictions(uids, LABELS, probs, meta=meta, text_hashes=hashes)
        write_predictions(predictions, folder / f"{name}.jsonl")
    said = (logs + rng.normal((0, 0, 0.6), 0.4, logs.shape)).argmax(axis=1)
    _write_csv(folder / "llm.csv", ["id", "label"], zip(uids, np.array(LABELS)[said], strict=True))


def _write_choices(path: Path, rng: np.random.Generator) -> None:
    with path.open("w") as file:
        for number, (opening, dish) in enumerate(product(OPENINGS[:3], DISHES), 1):
            phrases = rng.permutation(list(PHRASES))[: rng.integers(2, 5)].tolist()
            liking = np.array([PHRASES[phrase][1][-1] for phrase in phrases])
            votes = rng.multinomial(2 * VOTES, liking / liking.sum()).tolist()
            item = {
                "uid": f"q{number}",
                "text": f"{opening} they left a large tip. Why?",
                "choices": [f"Because {phrase.format(dish)}." for phrase in phrases],
                "votes": dict(enumerate(votes, 1)),
            }
            print(json.dumps(item), file=file)


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
