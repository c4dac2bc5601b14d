"""What every verb returns: its numbers and warnings as data, and views of them."""

from abc import ABC, abstractmethod
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame


class Result(ABC):
    """A subclass that is a dataclass needs `repr=False`, to show as its text."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`."""

    @abstractmethod
    def to_frame(self) -> "DataFrame":
        """The numbers, for pandas."""

    @abstractmethod
    def to_text(self) -> str:
        """The short table that the command prints."""

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.to_text())}</pre>"
