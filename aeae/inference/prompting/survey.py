"""Putting every item to a language model, in every order of the options."""

import logging
import math
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from aeae.formats import Examples, InputError, Predictions
from aeae.inference.prompting.account import Account
from aeae.inference.prompting.completions import IF_IT_THINKS, may_have_thought
from aeae.inference.prompting.journal import Journal
from aeae.inference.prompting.methods import METHODS, SAMPLES
from aeae.inference.prompting.options import orders
from aeae.inference.prompting.prompts import Prompt
from aeae.inference.prompting.questions import LanguageModel, Question, Reply
from aeae.system.console import progress_bar
from aeae.system.errors import shown
from aeae.system.warnings import warn

logger = logging.getLogger(__name__)

_ITEMS_ON_TRIAL = 10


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
        self._method = METHODS[design.method]
        self._decoding = self._method.decoding(len(design.labels))
        samples = (design.samples or SAMPLES) if design.method == "sample" else 1
        self._draws = math.ceil(samples / len(self._orders))
        self._journal = Journal(
            answers, model.identity | asdict(self._decoding), reuse_empty=not model.is_remote
        )

    def questions(self, items: Examples) -> list[list[list[Question]]]:
        """By item, order and draw."""
        self.design.prompt.check(items.texts_each, self._orders)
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
        lines += self._of_the_journal(done)
        if unanswered:
            first, size = self.model.preview([question.chat for question in unanswered])
            settings = self._settings()
            each_most = settings.get("max_completion_tokens") or settings["max_tokens"]
            most = (
                f"at most {len(unanswered) * each_most:,}"
                if type(each_most) is int
                else "any number"
            )
            lines += [f"The prompts hold {size}, and the replies {most}.", "", first]
        return "\n".join(lines)

    def __call__(self, items: Examples) -> Predictions:
        """Items with no usable answer are left out."""
        questions = self.questions(items)
        self._ask(questions)
        account, found, served = Account(self._method, self.design.labels), [], set()
        for item, (uid, own) in enumerate(zip(items.uids, questions, strict=True)):
            replies = [list(map(self._journal.get, draws)) for draws in own]
            served |= {one.model for one in chain(*replies) if one and one.model}
            if (probs := account.distribution(uid, self._orders, replies)) is not None:
                found.append((item, probs))
        account.tell()
        if advice := self._advice(account.unreadable):
            warn(advice)
        if len(served) > 1:
            warn(f"The replies came from several models: {', '.join(sorted(served))}.")
        if not found:
            raise InputError(
                "No item has a usable answer, so nothing was written. Look at the prompt with "
                f"--dry-run, and at any replies in {self._journal.path}. {advice}".strip()
            )
        answered, rows = map(np.array, zip(*found, strict=True))
        meta = self.model.identity | {
            "method": self.design.method,
            "prompt": self.design.prompt.source,
            "examples": self.design.examples,
            "settings": self._settings(),
            "replies": account.to_json(),
        }
        meta |= {"served_by": sorted(served)} if served else {}
        uids, hashes = [items.uids[item] for item in answered], items.text_hashes[answered]
        return Predictions(uids, self.design.labels, rows, meta=meta, text_hashes=hashes)

    def _of_the_journal(self, used: int) -> list[str]:
        path, others = self._journal.path, len(self._journal) - used
        lines = {
            f"{used:,} replies are taken from {path}.": used,
            f"{others:,} replies in {path} are to other prompts or settings, or from another "
            "address, and are not used.": others,
        }
        return [line for line, count in lines.items() if count]

    def _ask(self, questions: list[list[list[Question]]]) -> None:
        unanswered, done = self._open(questions)
        for line in self._of_the_journal(done):
            logger.info(line)
        if not unanswered:
            return
        options_of = {
            draws[0].chat: options
            for own in questions
            for draws, options in zip(own, self._orders, strict=True)
        }
        on_trial, tried = not done, set[int]()
        total = done + len(unanswered)
        with self._journal.claimed(), progress_bar(total, "reply", done, delay=2) as bar:

            def keep(question: Question, reply: Reply) -> None:
                nonlocal on_trial
                self._journal.add(question, reply)
                bar.update()
                on_trial = on_trial and self._method.read(reply, options_of[question.chat]) is None
                tried.add(question.item)
                if on_trial and len(tried) > _ITEMS_ON_TRIAL:
                    raise self._failed_trial(reply)

            self.model.answer(unanswered, self._decoding, keep)

    def _settings(self) -> dict[str, Any]:
        counts = {"orders": len(self._orders), "samples": self._draws * len(self._orders)}
        prior = {"prior_count": self._method.prior_count}
        return self._decoding.settings(self.model.identity.get("request", {})) | counts | prior

    def _advice(self, unreadable: list[Reply]) -> str:
        """What to do about a server's replies that are empty or were cut short."""
        if not self.model.is_remote:
            return ""
        lines = {
            "Empty replies are asked for again when the same command is run again.": any(
                reply.is_empty for reply in unreadable
            ),
            "Some replies reached the limit on tokens, which --request can raise.": any(
                reply.is_cut for reply in unreadable
            ),
            IF_IT_THINKS: any(map(may_have_thought, unreadable)),
        }
        return " ".join(line for line, applies in lines.items() if applies)

    def _failed_trial(self, reply: Reply) -> InputError:
        lines = [
            f"No item has a usable answer among the first {_ITEMS_ON_TRIAL},",
            f"so the run is stopped. One reply was {shown(reply.text)}.",
            self._advice([reply]),
        ]
        if not (reply.is_empty and self.model.is_remote):
            lines.append("To go on regardless, run the command again.")
        return InputError(" ".join(filter(None, lines)))
