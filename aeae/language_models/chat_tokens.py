"""From a chat to token ids, in the model's own format."""

import re
from typing import Any

from jinja2 import TemplateError

from aeae.encoders import load_tokenizer
from aeae.formats import InputError
from aeae.prompting.questions import Chat, Message

_BREAK = "\U0010fffd"
"""A private character, which for a moment breaks up a special token in the user's text."""


class ChatTokenizer:
    """The chat template's special tokens are special. Those in a message stay text."""

    def __init__(self, name: str) -> None:
        self._name, self.tokenizer = name, load_tokenizer(name)
        added = self.tokenizer.added_tokens_decoder.values()
        special = sorted((one.content for one in added if one.special), key=len, reverse=True)
        self._special = re.compile(f"({'|'.join(map(re.escape, special)) or '(?!)'})")

    def text(self, chat: Chat) -> str:
        if not self.tokenizer.chat_template:
            leads = {"assistant": " ", "user": "\n\n", "system": ""}
            return "".join(leads[role] + content for role, content in chat).lstrip("\n")
        try:
            messages = [message._asdict() for message in chat]
            options: dict[str, Any] = {
                "add_generation_prompt": True,
                "enable_thinking": False,
                "tokenize": False,
            }
            return str(self.tokenizer.apply_chat_template(messages, **options))
        except TemplateError as error:
            raise InputError(
                f"The chat template of {self._name} refuses the prompt: {error}"
            ) from None

    def ids(self, chat: Chat) -> list[int]:
        if not self.tokenizer.chat_template:
            return self.tokenizer(self.text(chat), verbose=False)["input_ids"]
        broken = tuple(Message(role, self._broken(content)) for role, content in chat)
        if broken == chat:
            return self._encoded(self.text(chat), as_text=False)
        pieces = enumerate(self._special.split(self.text(broken)))  # every other one is special
        return [
            id for at, one in pieces for id in self._encoded(one.replace(_BREAK, ""), at % 2 == 0)
        ]

    def _broken(self, text: str) -> str:
        return self._special.sub(lambda match: _BREAK.join(match[0]), text)

    def _encoded(self, text: str, as_text: bool) -> list[int]:
        options = {"add_special_tokens": False, "split_special_tokens": as_text, "verbose": False}
        return self.tokenizer(text, **options)["input_ids"]
