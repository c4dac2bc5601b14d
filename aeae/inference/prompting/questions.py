"""What is put to a language model, what comes back, and what any such model must offer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol


class Message(NamedTuple):
    role: str
    content: str


Chat = tuple[Message, ...]

HARMLESS: Chat = (Message("user", "Reply with the letter A."),)
"""No server should refuse it or cut it."""


@dataclass(frozen=True)
class Question:
    """`draw` numbers the samples of one chat. The chats of one `item` are likely to begin alike."""

    chat: Chat
    draw: int
    item: int = field(compare=False)


@dataclass(frozen=True)
class Decoding:
    """With `first_token`, a reply gives the probabilities of its first token."""

    tokens: int
    temperature: float
    first_token: bool = False

    def settings(self, request: dict[str, Any]) -> dict[str, Any]:
        """As they are after a user's own keys for a server's requests."""
        limit = {} if request.get("max_completion_tokens") else {"max_tokens": self.tokens}
        return limit | {"temperature": self.temperature} | request


@dataclass(frozen=True)
class Reply:
    """`first` holds probabilities by token. `model` is the name that a server gave itself.

    It `is_cut` if it reached the limit on tokens.
    """

    text: str = ""
    first: dict[str, float] | None = None
    model: str | None = None
    is_cut: bool = False

    @property
    def is_empty(self) -> bool:
        return not (self.text.strip() or self.first)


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
