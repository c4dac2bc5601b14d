"""From replies to distributions, with a count of all that could not be used."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aeae.inference.prompting.methods import Method
from aeae.inference.prompting.options import Options
from aeae.inference.prompting.questions import Reply
from aeae.inference.prompting.replies import masses_of
from aeae.system.errors import shown
from aeae.system.warnings import warn

logger = logging.getLogger(__name__)


@dataclass
class Account:
    """`outside` holds, for each reply with probabilities, the mass that fell on no option."""

    method: Method
    labels: tuple[str, ...]
    asked: int = 0
    refused: int = 0
    unreadable: list[Reply] = field(default_factory=list)
    missing_options: int = 0
    outside: list[float] = field(default_factory=list)
    lacking_orders: list[str] = field(default_factory=list)
    unanswered: list[str] = field(default_factory=list)

    def distribution(
        self, uid: str, orders: Sequence[Options], replies: Sequence[Sequence[Reply | None]]
    ) -> np.ndarray | None:
        """The mean over the orders that have a usable reply, and None if none has."""
        usable = [
            [shares for reply in own if (shares := self._shares(reply, options)) is not None]
            for options, own in zip(orders, replies, strict=True)
        ]
        if not any(usable):
            self.unanswered.append(uid)
            return None
        if not all(usable):
            self.lacking_orders.append(uid)
        mean = np.mean([np.mean(own, axis=0) for own in usable if own], axis=0)
        counts = mean * (self.method.people or sum(map(len, usable))) + self.method.prior_count
        return counts / counts.sum()

    def _shares(self, reply: Reply | None, options: Options) -> np.ndarray | None:
        """In the order of `labels`."""
        self.asked += 1
        if reply is None:
            self.refused += 1
            return None
        weights = self.method.read(reply, options)
        if reply.first is not None:
            self.outside.append(max(1 - float(masses_of(reply, options).sum()), 0))
        if weights is None:
            self.unreadable.append(reply)
            return None
        if reply.first is not None:
            self.missing_options += int((masses_of(reply, options) == 0).sum())
        by_label = dict(zip((option.label for option in options), weights, strict=True))
        return np.array([by_label[label] for label in self.labels]) / weights.sum()

    def to_json(self) -> dict[str, Any]:
        counts = {
            "asked": self.asked,
            "refused": self.refused,
            "unreadable": len(self.unreadable),
            "lacking_orders": self.lacking_orders,
            "unanswered": self.unanswered,
        }
        if self.outside:
            counts["mass_outside"] = float(np.mean(self.outside))
            counts["mostly_outside"] = sum(mass > 0.5 for mass in self.outside)
            counts["missing_options"] = self.missing_options
        return counts

    def tell(self) -> None:
        counts, of_all = self.to_json(), f"of {self.asked:,}"
        if self.outside:
            (warn if counts["mostly_outside"] else logger.info)(
                f"On average {counts['mass_outside']:.1%} of the probability fell outside the "
                f"options, and over half of it in {counts['mostly_outside']:,} {of_all} replies."
            )
        example = f", such as {shown(self.unreadable[0].text)}" if self.unreadable else ""
        for count, warning in [
            (self.refused, f"{of_all} prompts were too long or were refused"),
            (len(self.unreadable), f"{of_all} replies could not be read{example}"),
            (
                self.missing_options,
                "options were missing from a reply's top tokens, so each was given half of the "
                "most that it could have had",
            ),
            (
                len(self.lacking_orders),
                "items lack some orders of the options, so may favour a position",
            ),
            (len(self.unanswered), "items have no usable answer, and are left out"),
        ]:
            if count:
                warn(f"{count:,} {warning}.")
