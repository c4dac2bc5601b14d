"""From an item's texts to a chat, through the user's template. A text is never a template."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import permutations
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple

from jinja2 import StrictUndefined, TemplateSyntaxError
from jinja2.sandbox import SandboxedEnvironment

from aeae.formats import NLI_LABELS, InputError
from aeae.formats.files import File


class Message(NamedTuple):
    role: str
    content: str


Chat = tuple[Message, ...]

HARMLESS: Chat = (Message("user", "Reply with the letter A."),)
"""No server should refuse it or cut it."""


class Option(NamedTuple):
    """The `label` is what is shown. For multiple choice that is the text of the choice `number`."""

    letter: str
    label: str
    number: str = ""

    @property
    def answer(self) -> str:
        """As a prediction file names it."""
        return self.number or self.label


Options = Sequence[Option]


def orders(labels: Collection[str], are_choices: bool = False) -> list[Options]:
    """Each label has each letter equally often, and the order of `labels` has no effect."""
    if not 2 <= len(labels) <= len(ascii_uppercase):
        raise InputError(f"A language model is offered 2 to 26 labels, and not {len(labels):,}.")
    first = sorted((label, str(at) * are_choices) for at, label in enumerate(labels, 1))
    rotations = [first[at:] + first[:at] for at in range(len(first))]
    return [
        [Option(letter, *own) for letter, own in zip(ascii_uppercase, order, strict=False)]
        for order in (permutations(first) if len(first) <= 3 else rotations)
    ]


def spellings(letter: str) -> list[str]:
    """As a first token: alone, or after a space, which vocabularies write in three ways."""
    return [space + letter for space in ("", " ", "▁", "Ġ")]


@dataclass(frozen=True)
class WorkedExample:
    """An item that is shown before the question, with the reply that it should get."""

    texts: tuple[str, ...]
    options: Options
    reply: str


class Prompt:
    """A template gives the user's message. If it sets `system`, that is the system's."""

    def __init__(
        self, file: Path | None, method: str, examples: list[WorkedExample], has_choices: bool
    ) -> None:
        self._name, self._method = file or "The default prompt", method
        default = files(__package__) / ("choices.jinja" if has_choices else "default.jinja")
        self.source = File.read(file).text().read() if file else default.read_text("utf-8")
        jinja = SandboxedEnvironment(
            undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        try:
            self._template = jinja.from_string(self.source)
        except TemplateSyntaxError as error:
            raise InputError(f"{self._name}, line {error.lineno}: {error.message}") from None
        self._examples: list[Message] = []
        for example in examples:
            _, question = self._messages(example.texts, example.options)
            self._examples += [question, Message("assistant", example.reply)]

    def check(self, texts_each: int, orders: list[Options]) -> None:
        """A prompt that ignored the item or the order would still give plausible numbers."""
        items = [(word,) * texts_each for word in ("one", "another")]
        shown = {self._messages(texts, options)[1] for texts in items for options in orders}
        if len(shown) < len(items) * len(orders):
            raise InputError(
                f"{self._name} must show the item in the user's message, as {{{{ text }}}} or as "
                "{{ premise }} and {{ hypothesis }}, and list `options` there in their order."
            )

    def chat(self, texts: tuple[str, ...], options: Options) -> Chat:
        system, user = self._messages(texts, options)
        return (*system, *self._examples, user)

    def _messages(self, texts: tuple[str, ...], options: Options) -> tuple[list[Message], Message]:
        """The system's message, if there is one, and the user's."""
        names = ["text"] if len(texts) == 1 else ["premise", "hypothesis"]
        labels = sorted(option.label for option in options)
        variables: dict[str, Any] = dict(zip(names, texts, strict=True), method=self._method)
        variables |= {"texts": texts, "options": options, "labels": labels}
        variables["nli"] = len(texts) == 2 and set(labels) == set(NLI_LABELS)
        try:
            module = self._template.make_module(variables)
        except Exception as error:  # a template can fail as any program can
            raise InputError(
                f"{self._name}: {error}. It is given {', '.join(variables)}."
            ) from None
        system = str(getattr(module, "system", "")).strip()
        return [Message("system", system)] * bool(system), Message("user", str(module).strip())
