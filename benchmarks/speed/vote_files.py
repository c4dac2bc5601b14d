"""Generated votes and predictions, shaped as users' files are. Everything in them is random."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.special import softmax

from aeae.corpora import locate
from aeae.corpora.sample import DOINGS, PEOPLE, PLACES, THINGS
from aeae.formats import NLI_LABELS, Predictions, read_votes, write_predictions

Files = tuple[Path, Path]
"""The votes, and a model's predictions for them."""


def a_row_an_answer(folder: Path, items: int, each: int, annotators: int = 2_000) -> Files:
    """A CSV file. Each item has `each` different annotators."""
    rng, uids = np.random.default_rng(0), _uids(items)
    truth = rng.dirichlet([0.5] * 3, items).cumsum(axis=1)
    answers = (rng.random((items, each, 1)) > truth[:, None, :-1]).sum(axis=2)
    with (gold := folder / "answers.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["uid", "text", "annotator", "label"])
        for uid, text, labels in zip(uids, _sentences(items, 14), answers.tolist(), strict=True):
            people = rng.choice(annotators, each, replace=False).tolist()
            for person, label in zip(people, labels, strict=True):
                writer.writerow([uid, text, f"worker-{person:04}", NLI_LABELS[label]])
    return gold, _guesses(uids, folder)


def a_labelled_sample(folder: Path, items: int) -> Files:
    """Five answers on each of a fiftieth of the items, by 100 people, and predictions on all."""
    gold, _ = a_row_an_answer(folder, max(items // 50, 1000), 5, 100)
    return gold, _guesses(_uids(max(items, 2000)), folder)


def a_row_an_item(folder: Path, items: int, each: int) -> Files:
    """JSON Lines, with sentences of ChaosNLI's length. Two pairs share each premise."""
    rng, uids = np.random.default_rng(0), _uids(items)
    counts = rng.multinomial(each, rng.dirichlet([1] * 3, items))
    premises = (premise for premise in _sentences(items, 14) for _ in range(2))
    rows = zip(uids, premises, _sentences(items, 7), counts.tolist(), strict=False)
    with (gold := folder / "items.jsonl").open("w") as file:
        for uid, premise, hypothesis, votes in rows:
            row = {"uid": uid, "premise": premise, "hypothesis": hypothesis}
            print(json.dumps(row | {"votes": dict(zip(NLI_LABELS, votes, strict=True))}), file=file)
    return gold, _guesses(uids, folder)


def many_labels(folder: Path, items: int, labels: int) -> Files:
    """A CSV file of counts, with 50 votes an item, and a noisy model that is too sure of itself."""
    rng, uids = np.random.default_rng(0), _uids(items)
    names = tuple(f"label-{number}" for number in range(labels))
    truth = rng.normal(0, 2, (items, labels))
    counts = rng.multinomial(50, softmax(truth, axis=1))
    probs = softmax(2 * (truth + rng.normal(0, 1, truth.shape)), axis=1)
    with (gold := folder / "counts.csv").open("w", newline="") as file:
        rows = ([uid, *votes] for uid, votes in zip(uids, counts.tolist(), strict=True))
        csv.writer(file).writerows([["id", *names], *rows])
    write_predictions(Predictions(uids, names, probs), folder / "model.jsonl")
    return gold, folder / "model.jsonl"


def chaos_snli(folder: Path) -> Files:
    """The real votes."""
    gold = locate("chaos-snli").absolute()
    return gold, _guesses(read_votes(gold).uids, folder)


def _uids(items: int) -> list[str]:
    return [f"item-{number:07}" for number in range(items)]


def _sentences(count: int, length: int) -> Iterator[str]:
    """Of `length` words. One has a comma, so a CSV file must quote them."""
    words = [*PEOPLE, *DOINGS, *THINGS, *PLACES]
    for picks in np.random.default_rng(length).integers(len(words), size=(count, length)):
        first, *others = (words[pick] for pick in picks.tolist())
        yield f"{first.title()}, {' '.join(others)}."


def _guesses(uids: list[str], folder: Path) -> Path:
    probs = np.random.default_rng(1).dirichlet([1] * 3, len(uids))
    write_predictions(Predictions(uids, NLI_LABELS, probs), folder / "model.jsonl")
    return folder / "model.jsonl"
