"""Finding the prompts that a server cuts in silence, from the tokens that it says it read.

One count shows nothing: it may be low because a prefix was cached, or because the tokenizer packs
many bytes into a token. But words that are added to a prompt raise the count only if it all fits.
"""

import math
import secrets
import threading
from collections.abc import Callable
from functools import cached_property

from aeae.inference.connection import ServerError
from aeae.inference.prompts import HARMLESS, Chat, Message

_LEAST_CONTEXT = 512
"""In tokens. Every server is taken to have this much."""
_WORD = " and"
"""At least one token, in any tokenizer."""
_ADDED_WORDS = 16
_TOKENS_AROUND_A_MESSAGE = 8


class TruncationCheck:
    """`count` sends a chat and gives the tokens that were read, or None if it was refused."""

    def __init__(self, count: Callable[[Chat], int | None]) -> None:
        self._count, self._lock = count, threading.Lock()
        self._room: float = _LEAST_CONTEXT
        self._may_have_more_room = True
        self._verdicts: dict[Chat, bool] = {}
        self._most_tokens_of_opening: dict[Chat, int] = {}

    def is_cut(self, chat: Chat) -> bool:
        """Whether the server loses a part of the chat, or would if it were a little longer."""
        with self._lock:
            if chat not in self._verdicts:
                most = self._most_tokens(chat)
                if most > self._room and self._may_have_more_room:
                    self._find_room(most + most // 2)
                self._verdicts[chat] = most > self._room and self._loses_added_words(chat)
            return self._verdicts[chat]

    def _most_tokens(self, chat: Chat) -> int:
        """No token is shorter than a byte. Examples, which chats share, may have been counted."""
        *opening, last = (len(text.encode()) + _TOKENS_AROUND_A_MESSAGE for _, text in chat)
        return min(sum(opening), self._most_tokens_of_opening.get(chat[:-1], sum(opening))) + last

    def _find_room(self, tokens: int) -> None:
        """One long prompt clears all the shorter ones. A server that refuses it cuts none."""
        try:
            read = self._count(_marked(HARMLESS, tokens))
        except ServerError:  # it may be more than a quota allows, and each chat can still be tried
            read = 0
        self._room = math.inf if read is None else max(self._room, read)
        self._may_have_more_room = self._room >= tokens

    def _loses_added_words(self, chat: Chat) -> bool:
        least, growth = self._short_prompt
        if growth <= 0:  # the server's counts mean nothing
            return False
        before, after = (self._count(_marked(chat, words)) for words in (0, _ADDED_WORDS))
        if before is None or after is None:
            return False
        # Under `least`, the number at its start was lost, so a cache may account for any growth.
        if before < least or abs(after - before - growth) > growth / 2:
            return True
        known = self._most_tokens_of_opening
        known[chat[:-1]] = min(before, known.get(chat[:-1], before))
        self._room = max(self._room, after)
        return False

    @cached_property
    def _short_prompt(self) -> tuple[int, int]:
        """Its tokens, and those that the added words add."""
        before, after = (self._count(_marked(HARMLESS, words)) for words in (0, _ADDED_WORDS))
        return (before, after - before) if before and after else (0, 0)


def _marked(chat: Chat, words: int) -> Chat:
    """With a number that no cache has seen, and with `words` more in the turn that goes first.

    Ollama drops whole turns, from the oldest on, before it cuts one. It keeps the system's.
    """
    texts = [message.content for message in chat]
    oldest = next(at for at, message in enumerate(chat) if message.role != "system")
    texts[oldest] = f"So{_WORD * words}\n{texts[oldest]}"
    texts[0] = f"{secrets.randbelow(10**6):06}\n{texts[0]}"
    return tuple(Message(message.role, text) for message, text in zip(chat, texts, strict=True))
