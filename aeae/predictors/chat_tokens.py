"""From a chat to token ids, in the model's own format."""

import re
from collections.abc import Collection
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import Any

from jinja2 import TemplateError

from aeae.formats import InputError
from aeae.inference.prompts import Chat, Message
from aeae.modeling.encoders import load_tokenizer
from aeae.system.warnings import warn

_BREAK = "\U0010fffd"
"""A private character. It marks where to cut a special token that stands in the user's text."""

_TODAY = datetime(2024, 7, 26)
"""For a chat template that prints the date. Llama 3's uses this one where it has no clock."""


class ChatTokenizer:
    """The chat template's special tokens are special. Those in a message stay text."""

    def __init__(self, name: str) -> None:
        self._name, self.tokenizer = name, load_tokenizer(name)
        added = self.tokenizer.added_tokens_decoder.values()
        special = [token.content for token in added if token.special or token.content[:1] == "<"]
        self._special = re.compile("|".join(map(re.escape, special)) or "(?!)")

    def text(self, chat: Chat) -> str:
        if not self.tokenizer.chat_template:
            leads = {"assistant": " ", "user": "\n\n", "system": ""}
            return "".join(leads[role] + content for role, content in chat).lstrip("\n")
        try:
            text = self._rendered(chat, self._takes_parts)
        except TemplateError as error:
            raise InputError(
                f"The chat template of {self._name} refuses the prompt: {error}"
            ) from None
        if text.rstrip().endswith("<think>"):
            raise InputError(
                f"The chat template of {self._name} always makes it think first, so its first "
                "tokens are no answer. Run it on a server, with --method sample or stated and a "
                "larger max_tokens in --request."
            )
        return text

    def _rendered(self, chat: Chat, in_parts: bool) -> str:
        messages: list[dict[str, Any]] = [
            {"role": role, "content": [{"type": "text", "text": text}] if in_parts else text}
            for role, text in chat
        ]
        options: dict[str, Any] = {
            "add_generation_prompt": True,
            "enable_thinking": False,
            "chat_template": _with_fixed_date(self.tokenizer.get_chat_template()),
            "tokenize": False,
        }
        return str(self.tokenizer.apply_chat_template(messages, **options))

    @cached_property
    def _takes_parts(self) -> bool:
        """A template that looks for images among a message's parts may drop a plain string."""
        chat, fault = (Message("user", _BREAK),), TemplateError("it leaves the text out")
        for in_parts in (False, True):
            try:
                if _BREAK in self._rendered(chat, in_parts):
                    return in_parts
            except TemplateError as error:
                fault = error
        raise fault

    def ids(self, chat: Chat) -> list[int]:
        """The two parts of a special token are encoded apart, so no tokenizer can join them."""
        marked = tuple(Message(role, self._special.sub(_broken, text)) for role, text in chat)
        options = {"add_special_tokens": False, "split_special_tokens": False, "verbose": False}
        parts = self.tokenizer(self.text(marked).split(_BREAK), **options)["input_ids"]
        before, after = self._frame
        return [*before, *chain.from_iterable(parts), *after]

    @cached_property
    def _frame(self) -> tuple[list[int], list[int]]:
        """What goes before and after plain text. A chat template writes its own."""
        if self.tokenizer.chat_template:
            return [], []
        found = self.tokenizer("a", return_special_tokens_mask=True)
        ids, is_added = found["input_ids"], found["special_tokens_mask"]
        return ids[: is_added.index(0)], ids[len(ids) - is_added[::-1].index(0) :]

    def warn_of_unknown(self, prompts: Collection[list[int]]) -> None:
        unknown = self.tokenizer.unk_token_id
        count = sum(unknown in ids for ids in prompts)
        if count and unknown not in (self.tokenizer.eos_token_id, self.tokenizer.bos_token_id):
            warn(f"{count:,} of {len(prompts):,} prompts hold characters that the tokenizer lacks.")


def _with_fixed_date(template: str) -> str:
    """A macro hides transformers' `strftime_now`, since a template can be given no function."""
    if "strftime_now" not in template:
        return template
    codes = sorted(set(re.findall(r"%[-_0^]?[A-Za-z]", template)))
    filters = "".join(f" | replace({code!r}, {_TODAY.strftime(code)!r})" for code in codes)
    macro = "{% macro strftime_now(format) %}{{ format" + filters + " }}{% endmacro %}"
    return macro + "{{ '' }}" + template  # a block would swallow a newline that follows it


def _broken(token: re.Match[str]) -> str:
    return token[0][0] + _BREAK + token[0][1:]
