"""How well `aggregate`, the method `annotator` and the claims about groups do.

The real sets are found by name, anywhere under one folder, and may be gzipped:

- `X_answer.csv` and `X_truth.csv` for `product`, `duck` and `dog`, from Zheng et al. (2017).
- `*_snli_*seed0*` and `*_mnli_*seed0*`: Baan et al.'s (2022) RoBERTa-base, in the order e, c, n.
- LeWiDi's `HS-Brexit_train.json` and `Paraphrase_train.json`.
- `*offensiveness*.csv`: POPQUORN's ratings (Pei and Jurgens 2023).

In the table of log losses, the set's shares are taken from the scored votes, which flatters them.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import expit

import aeae
from aeae.analysis import load
from aeae.analysis.metrics.distributions import argmax_weights
from aeae.analysis.people.groups import Groups
from aeae.formats import Examples, Predictions
from aeae.formats.examples import Annotators, VoteTable
from aeae.system.console import without_messages
from aeae.system.exits import without_tracebacks
from benchmarks.commands import print_table

CROWDS = ("product", "duck", "dog")
NAMED = {
    "HS-Brexit": ("HS-Brexit_train.json*", None),
    "Paraphrase": ("Paraphrase_train.json*", None),
    "POPQUORN": ("*offensiveness*.csv*", "id=instance_id,annotator=user_id,label=offensiveness"),
}


def named(folder: Path, name: str) -> Examples:
    pattern, columns = NAMED[name]
    return aeae.read_votes(file_under(folder, pattern), columns=columns)


def file_under(folder: Path, pattern: str) -> Path:
    if not (files := sorted(folder.rglob(pattern))):
        raise SystemExit(f"There is no {pattern} under {folder}.")
    return files[0]


def with_votes(votes: Examples, table: VoteTable) -> Examples:
    counts = np.zeros(votes.counts.shape, int)
    np.add.at(counts, (table.items, table.labels), 1)
    return replace(_with_counts(votes, counts), votes=table)


def _with_counts(votes: Examples, counts: np.ndarray) -> Examples:
    return votes.with_counts(counts)


def _accuracies(votes: Examples, right: np.ndarray) -> tuple[float, float]:
    """Of the majority and of the aggregate, with ties broken at random."""
    found = votes.counts.astype(float), aeae.aggregate(votes, target="truth").probs
    majority, ours = (argmax_weights(own)[np.arange(len(right)), right].mean() for own in found)
    return majority, ours


def right_answers(folder: Path, crowd: str) -> tuple[float, float]:
    votes = aeae.read_votes(file_under(folder, f"{crowd}_answer.csv*"))
    truth = aeae.read_votes(
        file_under(folder, f"{crowd}_truth.csv*"), columns="id=question,label=truth"
    )
    label_of = dict(zip(truth.uids, truth.hard_labels, strict=True))
    right = [votes.labels.index(truth.labels[label_of[uid]]) for uid in votes.uids]
    return _accuracies(votes, np.array(right))


def crowd(rng: np.random.Generator, items: int, people: int, each: int, labels: int) -> Examples:
    """Synthetic. Everyone has voted for the first label, until `with_votes` gives other votes."""
    who = np.concatenate([rng.choice(people, each, replace=False) for _ in range(items)])
    table = VoteTable(who, np.arange(items).repeat(each), np.zeros(len(who), int))
    names = tuple(f"label {at:02}" for at in range(labels))
    empty = Examples.of(
        list(map(str, range(items))),
        names,
        np.zeros((items, labels), int),
        annotators=Annotators([f"person {at}" for at in range(people)]),
    )
    return with_votes(empty, table)


@dataclass(frozen=True)
class Synthetic:
    """People are right 70% of the time, and their log odds vary by `spread`.

    With a `rare` label they are right 98% of the time, but on a hard quarter of the items 60%.
    """

    people: int
    each: int
    labels: int
    spread: float
    rare: float | None = None

    def __str__(self) -> str:
        skill = f"{self.people} people of {'unequal' if self.spread else 'equal'} skill"
        labels = (
            f"hard items and a label of {self.rare:.0%}" if self.rare else f"{self.labels} labels"
        )
        return f"Synthetic: {skill}, {self.each} votes an item, {labels}"

    def accuracies(self, sets: int) -> np.ndarray:
        """The mean of `_accuracies`, on 500 items."""
        return np.mean([self._once(np.random.default_rng(seed)) for seed in range(sets)], axis=0)

    def _once(self, rng: np.random.Generator, items: int = 500) -> tuple[float, float]:
        votes = crowd(rng, items, self.people, self.each, self.labels)
        shares, ease = rng.dirichlet([3] * self.labels), np.full(items, 0.85)
        if self.rare:
            shares, ease = [1 - self.rare, self.rare], np.where(rng.random(items) < 0.25, 0.4, 3.9)
        table, right = votes.votes, rng.choice(self.labels, items, p=shares)
        odds = ease[table.items] + rng.normal(0, self.spread, self.people)[table.annotators]
        slips = (rng.random(len(odds)) > expit(odds)) * rng.integers(1, self.labels, len(odds))
        said = (right[table.items] + slips) % self.labels
        return _accuracies(with_votes(votes, replace(table, labels=said)), right)


SYNTHETIC = (
    Synthetic(5, 3, 2, 0),
    Synthetic(20, 3, 2, 1),
    Synthetic(600, 3, 2, 1),
    Synthetic(60, 3, 10, 1),
    Synthetic(30, 5, 2, 0, rare=0.05),
    Synthetic(30, 5, 2, 0.7, rare=0.05),
)


def true_shares(folder: Path, corpus: str, draws: int) -> np.ndarray:
    """The squared error against 70 votes: of 2, 4 and 5 raw ones, and of two aggregates of 2."""
    model = aeae.read_predictions(file_under(folder, f"*_{corpus[-4:]}_*seed0*"), "e,c,n")
    votes, errors = load(corpus, {"model": model}, allow_missing=True).votes, []
    for rng in map(np.random.default_rng, range(draws)):

        def drawn(counts: np.ndarray, size: int, rng: np.random.Generator = rng) -> np.ndarray:
            return np.array([rng.multivariate_hypergeometric(own, size) for own in counts])

        truth = drawn(votes.counts, 70)
        raw = [drawn(votes.counts - truth, size) for size in (2, 4, 5)]
        two = _with_counts(votes, raw[0])
        estimates = [own / own.sum(axis=1, keepdims=True) for own in raw]
        estimates += [aeae.aggregate(two).probs, aeae.aggregate(two, pred=model).probs]
        errors.append([((own - truth / 70) ** 2).sum(axis=1).mean() for own in estimates])
    return np.mean(errors, axis=0)


def own_votes(votes: Examples) -> tuple[float, float, float]:
    """The log loss with no model: of the set's shares, of `annotator`, and with names shuffled."""
    labels, table = len(votes.labels), votes.votes
    uniform = Predictions(votes.uids, votes.labels, np.full((len(votes), labels), 1 / labels))
    others = np.random.default_rng(0).permutation(table.annotators)

    def log_losses(own: Examples) -> tuple[float, float]:
        scores = aeae.score(own, aeae.calibrate(uniform, gold=own, method="annotator"))
        prior = scores.references["prior"]
        return tuple(its.metrics["annotator_log_loss"].mean for its in (prior, scores))

    shuffled = replace(votes, votes=replace(table, annotators=others))
    return *log_losses(votes), log_losses(shuffled)[1]


def _split(votes: Examples, sides: np.ndarray) -> Groups:
    by = {"side": np.where(sides, "a", "b").astype(object)}
    return Groups.of(replace(votes, annotators=replace(votes.annotators, by=by)), "side")


def said_to_differ(votes: Examples, splits: int, raised: float = 0) -> float:
    """How often two random halves are, if that share of one's votes is `raised` by a step."""
    found, table, people = [], votes.votes, len(votes.annotators.names)
    for rng in map(np.random.default_rng, range(splits)):
        sides = rng.permutation(people) < people // 2
        steps = sides[table.annotators] & (rng.random(len(table.labels)) < raised)
        said = (table.labels + steps).clip(max=len(votes.labels) - 1)
        found.append(_split(with_votes(votes, replace(table, labels=said)), sides).differ)
    return float(np.mean(found))


def coverage(people: int, each: int, sets: int) -> np.ndarray:
    """How often a group's intervals hold its population's share, its lean and its agreement.

    Synthetic: items and people each add a standard normal term to the log odds of a "yes".
    """
    points, weights = np.polynomial.hermite_e.hermegauss(40)
    weights /= weights.sum()
    yes = expit(points[:, None] + points) @ weights
    truths, found = (0.5, 0, weights @ (yes**2 + (1 - yes) ** 2)), []
    for rng in map(np.random.default_rng, range(sets)):
        votes = crowd(rng, 200, people, each, 2)
        table = votes.votes
        odds = rng.normal(size=200)[table.items] + rng.normal(size=people)[table.annotators]
        said = (rng.random(len(odds)) < expit(odds)).astype(int)
        votes = with_votes(votes, replace(table, labels=said))
        group = _split(votes, np.arange(people) < people // 2).by_value["a"]
        label = votes.labels[1]
        estimates = (
            group.shares[label],
            group.shares_less_others[label],
            group.measures["agreement"],
        )
        pairs = zip(estimates, truths, strict=True)
        found.append([own.ci[0] <= truth <= own.ci[1] for own, truth in pairs])
    return np.mean(found, axis=0)


def table_rows(found: dict[str, object], places: int = 3) -> Iterator[list[str]]:
    return ([name, *(f"{number:.{places}f}" for number in own)] for name, own in found.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    answers = {name.title(): right_answers(folder, name) for name in CROWDS}
    answers |= {str(own): own.accuracies(20) for own in SYNTHETIC}
    print_table(["Accuracy", "The majority", "`--target truth`"], table_rows(answers))
    columns = ["2 raw votes", "4 raw", "5 raw", "2 aggregated", "2 and the model"]
    shares = {name: true_shares(folder, name, 5) for name in ("chaos-snli", "chaos-mnli")}
    print_table(["Squared error", *columns], table_rows(shares))
    losses = {name: own_votes(named(folder, name)) for name in NAMED}
    print_table(
        ["Log loss", "The set's shares", "`annotator`", "Names shuffled"], table_rows(losses)
    )
    votes = named(folder, "POPQUORN")
    rates = {f"{raised:.0%}": [said_to_differ(votes, 200, raised)] for raised in (0, 0.1, 0.3)}
    print_table(["Votes raised by a step", "Said to differ"], table_rows(rates))
    held = {
        f"{n // 2} people a group": coverage(n, each, 300)
        for n, each in ((6, 6), (20, 6), (100, 6))
    }
    print_table(["Coverage", "A share", "Less the others'", "Agreement"], table_rows(held, 2))


if __name__ == "__main__":
    with without_tracebacks(), without_messages():
        main()
