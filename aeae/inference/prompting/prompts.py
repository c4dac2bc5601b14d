"""From an item's texts to a chat, through the user's template. A text is never a template."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError
from jinja2.sandbox import SandboxedEnvironment

from aeae.formats import NLI_LABELS, InputError
from aeae.formats.files.text import as_text, open_bytes
from aeae.inference.prompting.options import Options
from aeae.inference.prompting.questions import Chat, Message


@dataclass(frozen=True)
class Shot:
    """An example, and the reply that it is shown with."""

    texts: tuple[str, ...]
    options: Options
    reply: str


class Prompt:
    """A template gives the user's message. If it sets `system`, that is the system's."""

    def __init__(self, file: Path | None, method: str, shots: list[Shot]) -> None:
        self._name, self._method = file or "The default prompt", method
        default = files(__package__) / "default.jinja"
        self.source = _read(file) if file else default.read_text("utf-8")
        jinja = SandboxedEnvironment(
            undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        try:
            self._template = jinja.from_string(self.source)
        except TemplateSyntaxError as error:
            raise InputError(f"{self._name}, line {error.lineno}: {error.message}") from None
        self._shots = [
            message
            for shot in shots
            for message in (
                self._own(shot.texts, shot.options)[1],
                Message("assistant", shot.reply),
            )
        ]

    def check(self, texts_each: int, orders: list[Options]) -> None:
        """A prompt that ignored the item or the order would still give plausible numbers."""
        items = [(word,) * texts_each for word in ("one", "another")]
        shown = {self._own(texts, options)[1] for texts in items for options in orders}
        if len(shown) < len(items) * len(orders):
            raise InputError(
                f"{self._name} must show the item in the user's message, as {{{{ text }}}} or as "
                "{{ premise }} and {{ hypothesis }}, and list `options` there in their order."
            )

    def chat(self, texts: tuple[str, ...], options: Options) -> Chat:
        system, user = self._own(texts, options)
        return (*system, *self._shots, user)

    def _own(self, texts: tuple[str, ...], options: Options) -> tuple[list[Message], Message]:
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


def _read(file: Path) -> str:
    with open_bytes(file) as content:
        return as_text(content).read()
