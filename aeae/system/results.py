"""What every verb returns: its numbers and warnings as data, and views of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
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


def data_frame(data: Any, index: Sequence[str] = ()) -> "DataFrame":
    """From a list of rows, or from columns by name."""
    try:
        import pandas
    except ImportError:
        raise ImportError("to_frame needs pandas. Run `pip install pandas`.") from None
    frame = pandas.DataFrame(data)
    return frame.set_index(list(index)) if index else frame
