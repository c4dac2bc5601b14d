"""Putting every item to a language model, wherever it runs, in every order of the options."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from itertools import chain
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Protocol, Unpack

import numpy as np

from aeae.corpora import locate
from aeae.formats import Examples, InputError, Predictions, ReadingOptions
from aeae.formats.files import Data
from aeae.formats.items import KINDS
from aeae.formats.labels import are_choices, in_standard_order, label_order, position
from aeae.formats.reader import Purpose
from aeae.inference.files import GIVE_LABELS, Inputs, read_source, without_choices
from aeae.inference.methods import IF_IT_THINKS, METHODS, SAMPLES, Decoding, Reply
from aeae.inference.predictor import ModelOptions, Output, Predictor
from aeae.inference.prompts import Chat, Options, Prompt, WorkedExample, orders
from aeae.inference.replies import Question, ReplyCache, ReplySummary
from aeae.system.console import progress_bar
from aeae.system.errors import listed, shown
from aeae.system.warnings import warn

logger = logging.getLogger(__name__)

MOST_EXAMPLES = 100
_ITEMS_ON_TRIAL = 10

Keep = Callable[[Question, Reply], None]


class LanguageModel(Protocol):
    is_remote: bool
    """An empty reply from a server may be a passing fault. A local model would only repeat it."""

    @property
    def identity(self) -> dict[str, Any]:
        """All that decides its replies, for the `.meta.json`. It holds no secret."""

    def preview(self, chats: Sequence[Chat]) -> tuple[str, str]:
        """The first as the model gets it, and in words how many tokens they all hold."""

    def answer(self, questions: Sequence[Question], decoding: Decoding, keep: Keep) -> None:
        """Calls `keep` as each reply comes, but not for a prompt that is too long or is refused."""


class LanguageModelPredictor(Predictor):
    """Items with no usable answer are left out.

    No reply is asked for twice. They are kept beside the output, or without one in this object.
    """

    def __init__(self, model: LanguageModel, options: ModelOptions) -> None:
        self.model, self.options, self.method = model, options, options.method or "logprobs"
        if self.method not in METHODS:
            raise InputError(f"The method is one of {listed(METHODS)}; found {shown(self.method)}.")
        options.refuse("mc_dropout", why="it is for classifiers")
        if self.method != "sample":
            options.refuse("samples", "seed", why="only --method sample draws at random")
        for name in ("samples", "concurrency", "batch_size"):
            if (count := getattr(options, name)) is not None and not 1 <= count <= 10_000:
                raise InputError(f"--{name.replace('_', '-')} must be from 1 to 10,000.")
        self.labels = in_standard_order(label_order(options.labels) or ())
        self.own_files = (Path(options.prompt),) if options.prompt else ()
        if isinstance(options.examples, str | PathLike):
            self.own_files += (locate(fspath(options.examples)),)
        self._in_memory: dict[Decoding, ReplyCache] = {}

    def preview(self, data: Data, output: Output = None, **options: Unpack[ReadingOptions]) -> str:
        """How many requests and tokens `predict_all` would take, and its first prompt."""
        path = None if output is None else Path(output)
        return _Questions(self, self._read(data, path, **options), path).preview()

    def _predict(self, inputs: Inputs, output: Path | None) -> Predictions:
        questions = _Questions(self, inputs, output)
        questions.ask()
        return questions.predictions()

    def cache(self, output: Path | None, decoding: Decoding) -> ReplyCache:
        settings = self.model.identity | asdict(decoding)
        if output is None:
            cache = self._in_memory.setdefault(decoding, ReplyCache(None, settings))
        elif (output.exists() and not output.is_file()) or output.is_relative_to("/dev"):
            raise InputError("Name a file with -o: a language model's replies are kept beside it.")
        else:
            cache = ReplyCache(Path(f"{output}.answers.jsonl"), settings)
        if self.model.is_remote:
            cache.forget_empty()
        return cache


class _Questions:
    """All that one call asks. `by_item` holds the questions by item, order and draw."""

    def __init__(
        self, predictor: LanguageModelPredictor, inputs: Inputs, output: Path | None
    ) -> None:
        options, self.model, self.items = predictor.options, predictor.model, inputs.examples
        if predictor.labels and not are_choices(predictor.labels):
            self.items = self.items.without_common_choices()
        self.labels = self._labels(predictor.labels or in_standard_order(inputs.labels), options)
        self.method, self.orders = METHODS[predictor.method], self._orders_of(self.items)
        self.decoding = self.method.decoding(len(self.labels))
        self.cache = predictor.cache(output, self.decoding)

        examples, examples_file = self._worked_examples(options.examples, inputs)
        file = Path(options.prompt) if options.prompt else None
        prompt = Prompt(file, predictor.method, examples, self.items.has_choices)
        texts = without_choices(self.items)
        trial = (
            orders(["yes", "no"], are_choices=True) if self.items.has_choices else self.orders[0]
        )
        prompt.check(len(texts[0]), trial)
        samples = (options.samples or SAMPLES) if predictor.method == "sample" else 1
        self.most_orders = max(map(len, self.orders))
        self.draws = math.ceil(samples / self.most_orders)
        self.by_item: list[list[list[Question]]] = []
        for item, own in enumerate(self.orders):
            chats = [prompt.chat(texts[item], order) for order in own]
            draws = range(math.ceil(samples / len(own)))
            self.by_item.append([[Question(chat, draw, item) for draw in draws] for chat in chats])
        distinct = dict.fromkeys(chain.from_iterable(chain.from_iterable(self.by_item)))
        self.unanswered = [question for question in distinct if self.cache.get(question) is None]
        self.answered = len(distinct) - len(self.unanswered)

        self.settings = self.decoding.settings(self.model.identity.get("request", {})) | {
            "orders": self.most_orders,
            "samples": self.draws * self.most_orders,
            "prior_count": self.method.prior_count,
        }
        self.meta = self.model.identity | {
            "method": predictor.method,
            "prompt": prompt.source,
            "examples": examples_file,
            "settings": self.settings,
        }

    def _labels(self, given: tuple[str, ...], options: ModelOptions) -> tuple[str, ...]:
        if self.items.has_choices:
            options.refuse("labels", why="these items' own choices are the options")
            return self.items.labels
        if not given:
            raise InputError(GIVE_LABELS)
        logger.info(f"The options are {listed(given)}.")
        if all(position(label.lstrip("-")) is not None for label in given) and not options.prompt:
            warn("The default prompt does not say what those numbers mean. Give --prompt.")
        return given

    def _orders_of(self, items: Examples) -> list[list[Options]]:
        """Those in which each item's options are shown."""
        if items.has_choices:
            return [orders(own, are_choices=True) for own in items.choices]
        return [orders(self.labels)] * len(items)

    def _worked_examples(
        self, source: Data, inputs: Inputs
    ) -> tuple[list[WorkedExample], dict[str, Any] | None]:
        """With a description of their file. Their answers take the letters in turn."""
        if source is None:
            return [], None
        examples, file = _read_worked_examples(source, inputs)
        name, items = source if file else "`examples`", self.items
        if len(examples) > MOST_EXAMPLES:
            raise InputError(f"{name} has {len(examples):,} examples. The most is {MOST_EXAMPLES}.")
        if examples.texts_each != items.texts_each:
            raise InputError(
                f"Each example in {name} must be {KINDS[items.texts_each]}, as the items are."
            )
        if (unknown := set(examples.labels) - set(self.labels)) and not items.has_choices:
            raise InputError(f"{name} has {listed(sorted(unknown))}, beside {listed(self.labels)}.")
        if len(shared := np.flatnonzero(np.isin(examples.text_hashes, items.text_hashes))):
            raise InputError(
                f"{len(shared):,} of the examples in {name} are items to predict, so the prompt "
                f"would give away their answers. One begins {shown(examples.texts[shared[0]][0])}."
            )
        worked = []
        each = zip(
            without_choices(examples), examples.counts, self._orders_of(examples), strict=True
        )
        for at, (texts, counts, own) in enumerate(each):
            if not counts.any():
                raise InputError(
                    f"{name}: the example {shown(texts[0])} has no label and no votes."
                )
            votes = dict(zip(examples.labels, counts, strict=True))
            top = examples.labels[counts.argmax()]
            turn, place = divmod(at, len(own[0]))
            fitting = [order for order in own if order[place].answer == top]
            order = fitting[turn % len(fitting)]
            shares = np.array([votes.get(option.answer, 0) for option in order]) / counts.sum()
            worked.append(WorkedExample(texts, order, self.method.model_reply(shares, order)))
        return worked, file or {"rows": len(examples)}

    def preview(self) -> str:
        vary = len(set(map(len, self.orders))) > 1
        each = f"{'up to ' * vary}{self.most_orders} orders"
        if self.draws > 1:
            each += f" and {self.draws} samples of each"
        lines = [f"{len(self.unanswered):,} requests for {len(self.items):,} items, in {each}."]
        lines += self._notes_on_the_cache()
        if self.unanswered:
            first, size = self.model.preview([question.chat for question in self.unanswered])
            limit = self.settings.get("max_completion_tokens") or self.settings["max_tokens"]
            most = (
                f"at most {len(self.unanswered) * limit:,}" if type(limit) is int else "any number"
            )
            lines += [f"The prompts hold {size}, and the replies {most}.", "", first]
        return "\n".join(lines)

    def ask(self) -> None:
        """A new run stops if none of its first items gets a usable reply."""
        for line in self._notes_on_the_cache():
            logger.info(line)
        if not self.unanswered:
            return
        order_of = {
            draws[0].chat: order
            for questions, own in zip(self.by_item, self.orders, strict=True)
            for draws, order in zip(questions, own, strict=True)
        }
        on_trial, tried = not self.answered, set[int]()
        total = self.answered + len(self.unanswered)
        with self.cache.claimed(), progress_bar(total, "reply", self.answered, delay=2) as bar:

            def keep(question: Question, reply: Reply) -> None:
                nonlocal on_trial
                self.cache.add(question, reply)
                bar.update()
                on_trial = on_trial and self.method.read(reply, order_of[question.chat]) is None
                tried.add(question.item)
                if on_trial and len(tried) > _ITEMS_ON_TRIAL:
                    raise self._failed_trial(reply)

            self.model.answer(self.unanswered, self.decoding, keep)

    def predictions(self) -> Predictions:
        summary, rows, served = ReplySummary(self.method, self.labels), {}, set()
        for item, (uid, questions) in enumerate(zip(self.items.uids, self.by_item, strict=True)):
            replies = [list(map(self.cache.get, draws)) for draws in questions]
            served |= {reply.model for reply in chain(*replies) if reply and reply.model}
            if (probs := summary.distribution(uid, self.orders[item], replies)) is not None:
                rows[item] = np.pad(probs, (0, len(self.labels) - len(probs)))
        summary.log()
        if advice := self._advice(summary.unreadable):
            warn(advice)
        if len(served) > 1:
            warn(f"The replies came from several models: {', '.join(sorted(served))}.")
        if not rows:
            replies_kept = f", and at any replies in {self.cache}" if self.cache.path else ""
            raise InputError(
                "No item has a usable answer, so nothing was written. Look at the prompt with "
                f"--dry-run{replies_kept}. {advice}".strip()
            )
        meta = self.meta | {"replies": summary.to_json()}
        meta |= {"served_by": sorted(served)} if served else {}
        items = self.items.take(np.array(list(rows)))
        return Predictions(
            items.uids,
            self.labels,
            np.array(list(rows.values())),
            meta=meta,
            text_hashes=items.text_hashes,
            choice_ranks=items.choice_ranks,
        )

    def _notes_on_the_cache(self) -> list[str]:
        notes = []
        if self.answered:
            notes.append(f"{self.answered:,} replies are taken from {self.cache}.")
        if self.cache.path and (others := len(self.cache) - self.answered):
            notes.append(
                f"{others:,} replies in {self.cache} are to other prompts or settings, or from "
                "another address, and are not used."
            )
        return notes

    def _advice(self, unreadable: list[Reply]) -> str:
        """What to do about a server's replies that are empty or were cut short."""
        lines = []
        if any(reply.is_empty for reply in unreadable):
            lines.append("Empty replies are asked for again when the same command is run again.")
        if any(reply.is_cut for reply in unreadable):
            lines.append("Some replies reached the limit on tokens, which --request can raise.")
        if any(reply.may_have_thought for reply in unreadable):
            lines.append(IF_IT_THINKS)
        return " ".join(lines) if self.model.is_remote else ""

    def _failed_trial(self, reply: Reply) -> InputError:
        lines = [
            f"No item has a usable answer among the first {_ITEMS_ON_TRIAL},",
            f"so the run is stopped. One reply was {shown(reply.text)}.",
            self._advice([reply]),
        ]
        if not (reply.is_empty and self.model.is_remote):
            lines.append("To go on regardless, run the command again.")
        return InputError(" ".join(filter(None, lines)))


def _read_worked_examples(source: Data, inputs: Inputs) -> tuple[Examples, dict[str, Any] | None]:
    try:
        return read_source(source, Purpose.TRAIN, replace(inputs.reading, where=None))
    except InputError as error:
        if "--gold-" not in str(error):
            raise
        raise InputError(
            f"{error}\nThere is no such flag for --examples, so write the labels in that file as "
            "names, or as choices' numbers from 1. In Python, give it what read_votes returns."
        ) from None
