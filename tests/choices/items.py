"""Multiple-choice items with two to four choices, their votes, and an overconfident model."""

import numpy as np

from aeae.corpora.sample import DOINGS, PEOPLE, PLACES, THINGS
from tests.files import jsonl, rows


def numbered(values):
    return {str(number): value for number, value in enumerate(np.asarray(values).tolist(), 1)}


def items(count=120, sizes=(2, 3, 4), votes=20, seed=0):
    """People mostly choose the thing that the text names. `label_probs` is the model's."""
    rng, found = np.random.default_rng(seed), []
    for at in range(count):
        things = rng.permutation(THINGS)[: sizes[at % len(sizes)]].tolist()
        named = rng.integers(len(things))
        truth = rng.dirichlet(1 + 4 * (np.arange(len(things)) == named))
        odds = (truth * rng.lognormal(0, 0.3, len(things))) ** 3
        person, doing, place = map(rng.choice, (PEOPLE, DOINGS, PLACES))
        found.append(
            {
                "uid": f"q{seed}-{at}",
                "text": f"A {person} {doing} a {things[named]} near the {place}.",
                "choices": [f"A {thing}." for thing in things],
                "votes": numbered(rng.multinomial(votes, truth)),
                "label_probs": numbered(odds / odds.sum()),
            }
        )
    return found


def shuffled(found, seed=1):
    """The same items, with their choices in other orders."""
    rng, others = np.random.default_rng(seed), []
    for item in found:
        order = rng.permutation(len(item["choices"]))
        moved = {
            key: numbered(np.array(list(item[key].values()))[order])
            for key in ("votes", "label_probs")
        }
        others.append(item | moved | {"choices": [item["choices"][at] for at in order]})
    return others


def only(found, *keys):
    return [{key: item[key] for key in ("uid", *keys)} for item in found]


def gold(found, name="gold.jsonl"):
    return jsonl(name, only(found, "text", "choices", "votes"))


def pred(found, name="pred.jsonl"):
    return jsonl(name, only(found, "label_probs"))


def by_choice(found, file):
    """A prediction file's probabilities, by each item's id and choice's text."""
    return {
        (item["uid"], choice): probability
        for item, row in zip(found, rows(file), strict=True)
        for choice, probability in zip(item["choices"], row["label_probs"].values(), strict=True)
    }
