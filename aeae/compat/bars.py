"""A switch for AllenNLP's progress bars, which has none."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from allennlp.common import Tqdm

_hidden = ContextVar("hidden", default=False)
_stock_bar = Tqdm.tqdm


def _bar(*args: Any, **kwargs: Any) -> Any:
    return _stock_bar(*args, **{"disable": _hidden.get(), **kwargs})


Tqdm.tqdm = staticmethod(_bar)


@contextmanager
def without_allennlp_bars() -> Iterator[None]:
    before = _hidden.set(True)
    try:
        yield
    finally:
        _hidden.reset(before)
