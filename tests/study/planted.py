"""A study whose finished runs are planted, so that the right answers are known."""

import numpy as np

from aeae.formats import Predictions, write_predictions
from tests.files import NLI, jsonl, load, named, write
from tests.study.studies import plan, run, study

ITEMS = 900
TRUTH = np.random.default_rng(0).dirichlet(np.ones(3), ITEMS) * 0.97 + 0.01
VOTES = np.random.default_rng(1).multinomial(100, TRUTH)


def gold(name):
    texts = [{"premise": f"{name} {at}", "hypothesis": "So."} for at in range(ITEMS)]
    rows = [{"uid": at, "votes": named(VOTES[at]), **texts[at]} for at in range(ITEMS)]
    return jsonl(f"{name}.jsonl", rows)


def model(sharpness, seed, truth=TRUTH):
    """Every model has the same blind spots, and a little noise of its own."""
    blind_spots = np.random.default_rng(2).lognormal(0, 0.5, truth.shape)
    odds = (
        truth * blind_spots * np.random.default_rng(seed).lognormal(0, 0.02, truth.shape)
    ) ** sharpness
    return odds / odds.sum(axis=1, keepdims=True)


def report(changes, sharpness, dev=None):
    """Plant `sharpness(set, condition, seed)` as finished runs, and give what `aeae run` writes."""
    for number, one in enumerate(plan(study(changes)).runs):
        for items in one.sets:
            if items is one.dev:
                probs = (
                    dev(items.examples.hard_labels)
                    if dev
                    else np.full((len(items.examples), 3), 1 / 3)
                )
            else:
                probs = model(
                    sharpness(items.name.partition(".")[0], one.condition.name, one.seed),
                    10 + number,
                )
                probs = probs[list(map(int, items.examples.uids))]
            file = one.folder.predictions(items.file_name)
            write_predictions(Predictions(items.examples.uids, NLI, probs), file)
    write("out/study.json", '{"aeae_study": 1}')
    run(changes).ok()
    return load("out/metrics.json")
