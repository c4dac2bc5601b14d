"""Writing files whole or not at all."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from aeae.formats.errors import InputError

PARTIAL = ".partial"


@contextmanager
def replacing(path: Path, binary: bool = False) -> Iterator[IO[Any]]:
    """A new file that takes the place of `path` once the block has ended without an error."""
    options: Any = {"mode": "wb"} if binary else {"mode": "w", "encoding": "utf-8", "newline": ""}
    if path.is_char_device() or path.is_fifo():  # /dev/stdout is written to, never replaced
        with path.open(**options) as file:
            yield file
        return
    path = path.resolve() if path.is_symlink() else path
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open(**options) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as file:
        file.write(json.dumps(value, indent=2, allow_nan=False) + "\n")


def check_output(output: Path, inputs: Iterable[str | Path]) -> None:
    """Refuse, before any work is done, an output that is a folder or one of the inputs."""
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file to write.")
    for source in map(Path, inputs):
        if output.resolve() == source.resolve() or (
            output.exists() and source.exists() and output.samefile(source)
        ):
            raise InputError(f"{output} is an input of this command. Choose another output.")
