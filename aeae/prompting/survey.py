"""Putting every item to a language model, in every order of the options."""

import logging
import math
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from aeae.console import progress_bar
from aeae.formats import Examples, InputError, Predictions
from aeae.prompting.account import Account
from aeae.prompting.journal import Journal
from aeae.prompting.methods import METHODS, PRIOR_COUNT, SAMPLES
from aeae.prompting.options import orders
from aeae.prompting.prompts import Prompt
from aeae.prompting.questions import LanguageModel, Question, Reply

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Design:
    """`samples` is for an item, over all its orders. `examples` describes the prompt's."""

    method: str
    labels: tuple[str, ...]
    prompt: Prompt
    samples: int | None = None
    examples: dict[str, Any] | None = None


class Survey:
    """Replies are kept in the file `answers`, and those that it holds are not asked for again."""

    def __init__(self, model: LanguageModel, design: Design, answers: Path) -> None:
        self.model, self.design, self._orders = model, design, orders(design.labels)
        self._decoding = METHODS[design.method].decoding(len(design.labels))
        samples = (design.samples or SAMPLES) if design.method == "sample" else 1
        self._draws = math.ceil(samples / len(self._orders))
        self._journal = Journal(answers, model.identity | asdict(self._decoding))

    def questions(self, items: Examples) -> list[list[list[Question]]]:
        """By item, order and draw."""
        chats = (
            [self.design.prompt.chat(texts, one) for one in self._orders] for texts in items.texts
        )
        return [
            [[Question(chat, draw, item) for draw in range(self._draws)] for chat in own]
            for item, own in enumerate(chats)
        ]

    def _open(self, questions: list[list[list[Question]]]) -> tuple[list[Question], int]:
        """Those that have no reply yet, and how many have one."""
        distinct = dict.fromkeys(chain.from_iterable(chain.from_iterable(questions)))
        unanswered = [one for one in distinct if self._journal.get(one) is None]
        return unanswered, len(distinct) - len(unanswered)

    def preview(self, items: Examples) -> str:
        """What would be asked."""
        unanswered, done = self._open(self.questions(items))
        each = f"{len(self._orders)} orders" + f" and {self._draws} samples of each" * (
            self._draws > 1
        )
        lines = [f"{len(unanswered):,} requests for {len(items):,} items, in {each}."]
        lines += [f"{done:,} others are answered in {self._journal.path}."] * bool(done)
        if unanswered:
            first, size = self.model.preview([question.chat for question in unanswered])
            most = len(unanswered) * self._decoding.tokens
            lines += [f"The prompts hold {size}, and the replies at most {most:,}.", "", first]
        return "\n".join(lines)

    def __call__(self, items: Examples) -> Predictions:
        """Items with no usable answer are left out."""
        questions = self.questions(items)
        self._ask(*self._open(questions))
        account, found, served = Account(self.design.method, self.design.labels), [], set()
        for uid, own in zip(items.uids, questions, strict=True):
            replies = [list(map(self._journal.get, draws)) for draws in own]
            served |= {one.model for one in chain(*replies) if one and one.model}
            if (probs := account.distribution(uid, self._orders, replies)) is not None:
                found.append((uid, probs))
        account.tell()
        if len(served) > 1:
            logger.warning(f"The replies came from several models: {', '.join(sorted(served))}.")
        if not found:
            raise InputError(
                "No item has a usable answer, so nothing was written. Look at the prompt with "
                f"--dry-run, and at any replies in {self._journal.path}."
            )
        uids, rows = zip(*found, strict=True)
        meta = self._meta() | {"replies": account.to_json()}
        meta |= {"served_by": sorted(served)} if served else {}
        return Predictions(list(uids), self.design.labels, np.array(rows), meta=meta)

    def _ask(self, questions: list[Question], done: int) -> None:
        if done:
            logger.info(f"{done:,} replies are taken from {self._journal.path}.")
        if not questions:
            return
        self._journal.path.parent.mkdir(parents=True, exist_ok=True)
        self._journal.path.touch()  # before anything is paid for
        with progress_bar(done + len(questions), "reply", done, delay=2) as bar:

            def keep(question: Question, reply: Reply) -> None:
                self._journal.add(question, reply)
                bar.update()

            self.model.answer(questions, self._decoding, keep)

    def _meta(self) -> dict[str, Any]:
        design = self.design
        settings: dict[str, float] = {
            "orders": len(self._orders),
            "max_tokens": self._decoding.tokens,
        }
        settings |= {"temperature": self._decoding.temperature}
        if design.method == "sample":
            settings |= {"samples": self._draws * len(self._orders), "prior_count": PRIOR_COUNT}
        own = {"method": design.method, "prompt": design.prompt.source, "examples": design.examples}
        return self.model.identity | own | {"settings": settings}
