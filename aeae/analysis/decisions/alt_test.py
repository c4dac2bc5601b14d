"""The alternative annotator test (Calderon, Reichart and Dror 2025).

Each person in turn is held out, and they and a judge are scored against the others on their items.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.special import stdtr

from aeae.analysis.intervals import LEVEL
from aeae.analysis.people.counts import repeated_answers
from aeae.analysis.sums import summing
from aeae.formats import Examples, InputError
from aeae.system.errors import counted

FEWEST_ITEMS, FEWEST_ANNOTATORS = 30, 3
PASS_MARK = 0.5


@dataclass(frozen=True)
class Answers:
    """A judge's. Each array is `[answers]`, and an item's `weights` sum to 1: a tie has several.

    `labels` index the people's, with -1 for any other. `values` are their places on the scale.
    """

    items: np.ndarray
    labels: np.ndarray
    values: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class AnnotatorTest:
    """On one person's `items`: how often each side wins, and the test's `p` before correction."""

    items: int
    judge_wins: float
    annotator_wins: float
    p: float
    is_won: bool


@dataclass(frozen=True)
class JudgeResult:
    """Of one judge against each of the `annotators`."""

    annotators: dict[str, AnnotatorTest]

    @property
    def winning_rate(self) -> float:
        return float(np.mean([test.is_won for test in self.annotators.values()]))

    @property
    def advantage(self) -> float:
        return float(np.mean([test.judge_wins for test in self.annotators.values()]))

    @property
    def passes(self) -> bool:
        return self.winning_rate >= PASS_MARK

    def to_json(self) -> dict[str, Any]:
        keys = ("winning_rate", "advantage", "passes")
        return {key: getattr(self, key) for key in keys} | asdict(self)


class HeldOutVotes:
    """The votes of the people who can be held out. With `places`, labels are scored by distance."""

    def __init__(self, votes: Examples, name: str, places: np.ndarray | None) -> None:
        if (table := votes.votes) is None:
            raise InputError(
                f"{name} does not say who gave its votes, and the test holds out one annotator at "
                "a time. If a column does, name it with --columns annotator=NAME."
            )
        if repeated_answers(votes):
            raise InputError(
                f"The test takes one label an answer, and some in {name} hold several."
            )
        table = table.where(votes.counts.sum(axis=1)[table.items] > 1)
        sizes = np.bincount(table.annotators, minlength=len(votes.annotators.names))
        if (enough := int((sizes >= FEWEST_ITEMS).sum())) < FEWEST_ANNOTATORS:
            raise InputError(_what_is_missing(name, sizes, enough))
        self.left_out = int(np.count_nonzero(sizes)) - enough
        self._table = table.where(sizes[table.annotators] >= FEWEST_ITEMS)
        self._votes, self._places = votes, places

    @property
    def items(self) -> int:
        return len(np.unique(self._table.items))

    def commonest_label(self) -> Answers:
        """Of a judge that always gives the label with the most votes."""
        totals, items = self._votes.counts.sum(axis=0), len(self._votes)
        top = np.flatnonzero(totals == totals.max())
        labels = np.tile(top, items)
        values = np.zeros(len(labels)) if self._places is None else self._places[labels]
        weights = np.full(len(labels), 1 / len(top))
        return Answers(np.arange(items).repeat(len(top)), labels, values, weights)

    def against(self, judge: Answers, epsilon: float) -> JudgeResult:
        table = self._table
        of_items = summing(judge.items, len(self._votes))
        votes, answers = of_items[table.items].nonzero()  # each vote meets each tied answer
        lead = self._judges_lead(votes, judge.labels[answers], judge.values[answers])
        judge_wins, persons_wins = (
            np.bincount(votes, judge.weights[answers] * wins) for wins in (lead >= 0, lead <= 0)
        )
        people, person_of = np.unique(table.annotators, return_inverse=True)
        sizes = np.bincount(person_of)

        def means(values: np.ndarray) -> np.ndarray:
            return np.bincount(person_of, values) / sizes

        gaps = persons_wins - judge_wins
        errors = np.sqrt(means((gaps - means(gaps)[person_of]) ** 2) / (sizes - 1))
        p = stdtr(sizes - 1, (means(gaps) - epsilon) / errors.clip(min=1e-12))
        columns = sizes, means(judge_wins), means(persons_wins), p, _rejected(p)
        rows = zip(*(column.tolist() for column in columns), strict=True)
        tests = (AnnotatorTest(*row) for row in rows)
        names = [self._votes.annotators.names[person] for person in people]
        return JudgeResult(dict(sorted(zip(names, tests, strict=True))))

    def _judges_lead(self, votes: np.ndarray, labels: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Above 0 where the judge's answer scores better than that vote, against the others."""
        items, said = self._table.items[votes], self._table.labels[votes]
        counts = self._votes.counts
        if self._places is None:
            agreeing = np.where(labels >= 0, counts[items, labels], 0) - (labels == said)
            return agreeing - (counts[items, said] - 1)
        # Whichever is nearer to the others' mean has the lower root mean squared difference.
        own = self._places[said]
        mean = ((counts @ self._places)[items] - own) / (counts.sum(axis=1)[items] - 1)
        return (abs(own - mean) - abs(values - mean)).round(9)


def _rejected(p: np.ndarray) -> np.ndarray:
    """By Benjamini and Yekutieli's control of false discoveries, which allows any dependence."""
    from scipy.stats import false_discovery_control  # slow to import

    return false_discovery_control(p, method="by") <= 1 - LEVEL


def _what_is_missing(name: str, sizes: np.ndarray, enough: int) -> str:
    most = np.sort(np.append(sizes, [0] * FEWEST_ANNOTATORS))[: -FEWEST_ANNOTATORS - 1 : -1]
    lacking = int((FEWEST_ITEMS - most).clip(min=0).sum())
    return (
        f"The test needs {FEWEST_ANNOTATORS} annotators who each share {FEWEST_ITEMS} items with "
        f"someone else, and {name} has {enough}. Its busiest share {', '.join(map(str, most))} "
        f"items, so it lacks {counted(lacking, 'answer')}."
    )
