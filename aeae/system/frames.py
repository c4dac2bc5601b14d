"""Handing results to pandas, which aeae does not otherwise need."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame


def data_frame(data: Any, index: Sequence[str] = ()) -> "DataFrame":
    """From a list of rows, or from columns by name."""
    try:
        import pandas
    except ImportError:
        raise ImportError("to_frame needs pandas. Run `pip install pandas`.") from None
    frame = pandas.DataFrame(data)
    return frame.set_index(list(index)) if index else frame
