"""How often the audit calls an honest person random, constant or contrary, in simulated crowds."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from aeae.analysis.audit import audit
from aeae.analysis.tables import Row, Table
from aeae.formats import Examples
from aeae.formats.examples import Annotators, VoteTable
from aeae.system.exits import without_tracebacks
from benchmarks.experiments.careless_voters import NAMED_AS, PATTERNS
from benchmarks.experiments.suspects import publish

PEOPLE, VOTES_AN_ITEM, REPEATS, SLIP_RATE = 200, 5, 20, 0.02


@dataclass(frozen=True)
class Crowd:
    """Items' shares are a `dirichlet`, or on a scale a bell around a point.

    `leaning` is the standard deviation of the log of each person's factor on each label. The
    `minority` of people have shares of their own on some items, and the `opposite` turn the labels
    round.
    """

    dirichlet: tuple[float, ...] = (0.4, 0.4, 0.4)
    answers_each: int = 50
    leaning: float = 0.5
    minority: float = 0
    disputed: float = 0.3
    opposite: float = 0
    is_scale: bool = False

    def votes(self, rng: np.random.Generator) -> Examples:
        size, width = PEOPLE * self.answers_each // VOTES_AN_ITEM, len(self.dirichlet)
        items = np.arange(size).repeat(VOTES_AN_ITEM)
        people = rng.random((size, PEOPLE)).argsort(axis=1)[:, :VOTES_AN_ITEM].ravel()
        usual = rng.dirichlet(self.dirichlet, size)
        if self.is_scale:
            usual = softmax(
                -((np.arange(width) - rng.uniform(0, width - 1, (size, 1))) ** 2) / 2, 1
            )
        own = np.where(rng.random((size, 1)) < self.disputed, rng.permutation(usual), usual)
        shares = np.where((people < self.minority * PEOPLE)[:, None], own[items], usual[items])
        shares *= rng.lognormal(0, self.leaning, (PEOPLE, width))[people]
        shares = (1 - SLIP_RATE) * shares / shares.sum(axis=1, keepdims=True) + SLIP_RATE / width
        labels = rng.multinomial(1, shares).argmax(axis=1)
        labels = np.where(people < self.opposite * PEOPLE, width - 1 - labels, labels)
        counts = np.zeros((size, width), int)
        np.add.at(counts, (items, labels), 1)
        return Examples.of(
            uids=[f"item {item}" for item in range(size)],
            labels=tuple(("12345" if self.is_scale else "abcde")[:width]),
            counts=counts,
            votes=VoteTable(people, items, labels),
            annotators=Annotators([f"person {person}" for person in range(PEOPLE)]),
        )


CROWDS = {
    "Three labels": Crowd(),
    "Three labels, 12 answers each": Crowd(answers_each=12),
    "Three labels, 300 answers each": Crowd(answers_each=300),
    "A scale of five": Crowd((1,) * 5, is_scale=True),
    "Two labels, with little agreement": Crowd((8, 8)),
    "Three labels, with little agreement and no leanings": Crowd((5, 5, 5), leaning=0),
    "Two labels, 2 to 1": Crowd((0.6, 0.3)),
    "Two labels, 2 to 1, with strong leanings": Crowd((0.6, 0.3), leaning=1),
    "Two labels, 20 to 1": Crowd((1, 0.05)),
    "A fifth differ on 30% of items": Crowd(minority=0.2),
    "A fifth differ on every item": Crowd(minority=0.2, disputed=1),
    "A twentieth are opposite": Crowd(opposite=0.05),
    "A twentieth turn the scale round": Crowd((1,) * 5, opposite=0.05, is_scale=True),
}


def main() -> None:
    rows = []
    for name, crowd in CROWDS.items():
        patterns = [
            person.pattern
            for seed in range(REPEATS)
            for own in audit({name: crowd.votes(np.random.default_rng(seed))}).sets.values()
            for person in own.annotators
        ]
        rows.append(Row(name, list(map(patterns.count, PATTERNS))))
    caption = f"Of {PEOPLE * REPEATS:,} simulated honest people"
    publish(Table("suspects-honest", caption, NAMED_AS, rows))


if __name__ == "__main__":
    with without_tracebacks():
        main()
