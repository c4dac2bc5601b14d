"""One held-out vote against its item's other votes, and a model against those same others.

Each value is the exact mean over which vote is held out, so it needs only the counts.
"""

from dataclasses import dataclass

import numpy as np

from aeae.analysis import intervals
from aeae.analysis.intervals import Statistic
from aeae.analysis.metrics.confusion import Confusion, kappa, macro_f1
from aeae.analysis.metrics.distributions import stored_by_label
from aeae.formats import Examples

HELD_OUT = ("plurality_accuracy", "expected_accuracy", "macro_f1", "kappa")
"""The metrics that one vote has."""


@dataclass(frozen=True)
class HeldOut:
    """Each is `[items, labels]`, with NaN for an item that has one vote.

    `shares` are the chance that a label is the held-out vote, and so also its mean share of the
    rest. `plurality` is the chance that it leads the rest, and `hits` that it does both.
    `agreement` `[items]` is the share of the rest that agrees with the held-out vote.
    """

    shares: np.ndarray
    plurality: np.ndarray
    hits: np.ndarray
    agreement: np.ndarray
    are_positions: bool

    @classmethod
    def of(cls, votes: Examples) -> "HeldOut | None":
        """None if no item is known to have two people's votes."""
        one_each = votes.asked is not None or not (votes.answers and votes.answers.holds_several)
        counts = stored_by_label(votes.counts)
        totals = counts.sum(axis=1, keepdims=True)
        if not (votes.has_totals and one_each and (totals > 1).any()):
            return None
        totals = np.where(totals > 1, totals, np.nan)
        shares, most = counts / totals, counts.max(axis=1, keepdims=True)
        top, near = counts == most, counts >= most - 1
        leaders = top.sum(axis=1, keepdims=True)
        # A lone leader that loses a vote ties with those one behind. One of several that loses a
        # vote leaves the lead to the others, so on average they share it as they did.
        lone = (leaders == 1) * most / totals
        after = near * (lone / near.sum(axis=1, keepdims=True))
        agreement = (shares * (counts - 1)).sum(axis=1) / (totals[:, 0] - 1)
        return cls(
            shares, top * ((1 - lone) / leaders) + after, top * after, agreement, votes.has_choices
        )

    @property
    def items(self) -> int:
        return int((~np.isnan(self.agreement)).sum())

    def of_annotator(self) -> dict[str, Statistic]:
        table = Confusion.of(self.shares[None], self.plurality, self.hits[None])
        return self._statistics(table, self.agreement[None])

    def of_model(self, choice: np.ndarray) -> dict[str, Statistic]:
        """`choice` `[seeds, items, labels]` is the chance that a label is the model's answer."""
        return self._statistics(
            Confusion.of(choice, self.plurality), (choice * self.shares).sum(axis=-1)
        )

    def _statistics(self, table: Confusion, agreement: np.ndarray) -> dict[str, Statistic]:
        found = {
            "plurality_accuracy": intervals.mean(table.accuracy, possible=(0, 1)),
            "expected_accuracy": intervals.mean(agreement, possible=(0, 1)),
        }
        if self.are_positions:
            return found
        return found | {"macro_f1": macro_f1(table), "kappa": kappa(table)}
