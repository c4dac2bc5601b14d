"""Whether `judge`, `prevalence` and `calibrate --coverage` keep their promises on real sets.

The files are found by name, anywhere under one folder, and may be gzipped:

- `X_human.json` and the model-labelled `X_llm.json` for `wax`, `mtbench`, `10k_prompts` and
  `cebab_stars`, from Calderon, Reichart and Dror (2025).
- `*_snli_*seed0*` and `*_mnli_*seed0*`: Baan et al.'s (2022) RoBERTa-base, in the order e, c, n.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import aeae
from aeae.analysis import load
from aeae.analysis.decisions.judging import Judgement
from aeae.formats import Examples, InputError, Predictions
from aeae.system.console import without_messages
from aeae.system.exits import without_tracebacks
from benchmarks.commands import print_table
from benchmarks.validation.people import file_under, table_rows

ALT_TEST = {
    "wax": ("accuracy", 0.1),
    "mtbench": ("accuracy", 0.2),
    "10k_prompts": ("rmse", 0.15),
    "cebab_stars": ("rmse", 0.1),
}
SETS = {"chaos-snli": "snli", "chaos-mnli": "mnli", "snli/dev": "snli"}


def judged(folder: Path, name: str) -> Judgement:
    people, models = (file_under(folder, f"{name}_{who}.json*") for who in ("human", "llm"))
    scoring, epsilon = ALT_TEST[name]
    return aeae.judge(people, judges=models, scoring=scoring, epsilon=epsilon)


def with_a_model(folder: Path, corpus: str) -> tuple[Examples, Predictions]:
    """Baan et al.'s, on just the items that both have."""
    file = file_under(folder, f"*_{SETS[corpus]}_*seed0*")
    both = load(corpus, {"model": file}, labels="e,c,n", allow_missing=True)
    return both.votes, Predictions(both.votes.uids, both.votes.labels, both.recipes["model"][0])


def biased(model: Predictions) -> Predictions:
    """With the odds of its first label raised a thousand times."""
    odds = model.probs * [1000, *[1] * (len(model.labels) - 1)]
    return replace(model, probs=odds / odds.sum(axis=1, keepdims=True))


def sampled(votes: Examples, model: Predictions, samples: int) -> list[float]:
    """Over random samples of 100 items: the least and the most often that a label's interval holds
    its share, its mean width and the votes' own, the model's worth, and how often it is refused."""
    truth, held, widths, worth = votes.shares.mean(axis=0), [], [], []
    for rng in map(np.random.default_rng, range(samples)):
        try:
            found = aeae.prevalence(votes.take(rng.choice(len(votes), 100, False)), model).whole
        except InputError:
            continue
        ours, alone = ([own.ci for own in its.values()] for its in (found.shares, found.votes_only))
        held.append([low <= own <= high for (low, high), own in zip(ours, truth, strict=True)])
        widths.append([np.ptp(own, axis=1).mean() for own in (ours, alone)])
        worth.append(found.worth)
    coverage = np.mean(held, axis=0)
    refused = 1 - len(held) / samples
    return [coverage.min(), coverage.max(), *np.mean(widths, axis=0), np.mean(worth), refused]


def covered(votes: Examples, model: Predictions) -> list[float]:
    """The share of votes in their items' sets, and the sets' mean size. First as cross-fitted, and
    then on one half of the premises, by a fit to the other."""
    asked = {"method": "dirichlet", "coverage": 0.9}
    found, is_held_out = [], np.random.default_rng(0).random(len(votes))[votes.groups] < 0.5
    for fitted_on, scored in (slice(None), slice(None)), (~is_held_out, is_held_out):
        gold = votes.take(np.arange(len(votes))[fitted_on])
        sets = aeae.calibrate(model, gold=gold, **asked).label_sets[scored]
        found += [(votes.shares[scored] * sets).sum(axis=1).mean(), sets.sum(axis=1).mean()]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    judgements = {name: judged(folder, name) for name in ALT_TEST}
    models = list(judgements["wax"].judges)
    rows = (
        [name, *(f"{own.winning_rate:.2f} / {own.advantage:.2f}" for own in outcomes)]
        for name, found in judgements.items()
        for outcomes in [[*map(found.judges.get, models), found.baseline]]
    )
    print_table(["Winning rate / advantage", *models, "Commonest label"], rows)
    sets = {name: with_a_model(folder, name) for name in SETS}
    shares = {
        f"{name}, {kind}": sampled(votes, own, 300)
        for name, (votes, model) in sets.items()
        for kind, own in {"the model": model, "biased": biased(model)}.items()
    }
    columns = ["Least coverage", "Most", "Width", "The votes' own", "Worth", "Refused"]
    print_table(["Prevalence", *columns], table_rows(shares))
    columns = ["Cross-fitted", "Size", "On another half", "Size"]
    print_table(
        ["Coverage", *columns], table_rows({name: covered(*own) for name, own in sets.items()})
    )


if __name__ == "__main__":
    with without_tracebacks(), without_messages():
        main()
