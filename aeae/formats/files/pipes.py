"""A pipe can be read only once, and we read a file several times: for its checksum, too."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_copies: ContextVar[dict[Path, Path] | None] = ContextVar("copies", default=None)


@contextmanager
def keeping_pipes() -> Iterator[None]:
    """For the length of the outermost such block, each pipe gives the same bytes every time."""
    if _copies.get() is not None:
        yield
        return
    copies: dict[Path, Path] = {}
    before = _copies.set(copies)
    try:
        yield
    finally:
        _copies.reset(before)
        for copy in copies.values():
            copy.unlink()


def rereadable(path: Path) -> Path:
    """The path itself, or for a pipe its copy. Call it inside `keeping_pipes`."""
    copies = _copies.get()
    assert copies is not None
    if path not in copies and path.is_fifo():
        with tempfile.NamedTemporaryFile(prefix="aeae-", delete=False) as copy:
            copies[path] = Path(copy.name)
            with path.open("rb") as pipe:
                shutil.copyfileobj(pipe, copy)
    return copies.get(path, path)
