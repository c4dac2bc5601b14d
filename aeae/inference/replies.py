"""Keeping a language model's replies, and turning them into distributions."""

import hashlib
import json
import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from aeae.formats import InputError
from aeae.inference.methods import Method, Reply, masses_of
from aeae.inference.prompts import Chat, Options
from aeae.system.errors import shown
from aeae.system.warnings import warn

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Question:
    """`draw` numbers the samples of one chat. The chats of one `item` are likely to begin alike."""

    chat: Chat
    draw: int
    item: int = field(compare=False)


class ReplyCache:
    """Each reply, under a hash of its question and of the `settings` that decide it.

    They are added to the file `path` as they come, so that nothing is asked twice.
    """

    def __init__(self, path: Path | None, settings: dict[str, Any]) -> None:
        self.path, self._settings = path, json.dumps(settings, sort_keys=True)
        self._replies: dict[str, Reply] = {}
        self._lock = threading.Lock()
        content = path.read_bytes() if path and path.is_file() else b""
        self._is_torn = not content.endswith(b"\n") and bool(content)
        for line in content.splitlines():
            with suppress(ValueError, KeyError, TypeError):  # a kill may have cut it short
                entry = json.loads(line)
                self._replies[entry["question"]] = Reply(**entry["reply"])

    def __len__(self) -> int:
        return len(self._replies)

    def __str__(self) -> str:
        return str(self.path or "this predictor's memory")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Two runs would pay twice. This also finds a file that cannot be written, in good time."""
        if self.path is None:
            yield
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch()
        try:
            lock = FileLock(self.path.with_name(f".{self.path.name}.lock")).acquire(timeout=0)
        except Timeout:
            raise InputError(f"Another process is adding to {self.path}.") from None
        with lock:
            yield

    def forget_empty(self) -> None:
        self._replies = {key: reply for key, reply in self._replies.items() if not reply.is_empty}

    def get(self, question: Question) -> Reply | None:
        return self._replies.get(self._key(question))

    def add(self, question: Question, reply: Reply) -> None:
        key = self._key(question)
        if self.path:
            line = json.dumps({"question": key, "reply": asdict(reply)}) + "\n"
            with self._lock, self.path.open("a", encoding="ascii") as file:
                file.write("\n" * self._is_torn + line)
                self._is_torn = False
        self._replies[key] = reply

    def _key(self, question: Question) -> str:
        text = json.dumps([self._settings, question.chat, question.draw])
        return hashlib.sha256(text.encode()).hexdigest()[:32]


@dataclass
class ReplySummary:
    """Turns replies into distributions, and counts all that could not be used.

    `outside` holds, for each reply with probabilities, the mass that fell on no option.
    """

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
        """In the order of `labels`, for those that are among the options."""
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
        by_label = dict(zip((option.answer for option in options), weights, strict=True))
        return np.array([by_label[own] for own in self.labels if own in by_label]) / weights.sum()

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

    def log(self) -> None:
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
