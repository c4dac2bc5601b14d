"""Writing files whole or not at all."""

import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from aeae.system.errors import InputError
from aeae.system.folders import OWN_FILES, kind_of

PARTIAL = ".partial"


@contextmanager
def replacing(path: Path, binary: bool = False) -> Iterator[IO[Any]]:
    """A new file that takes the place of `path` once the block has ended without an error."""
    if path.is_char_device() or path.is_fifo():  # /dev/stdout is written to, never replaced
        with _opened(path, binary) as file:
            yield file
        return
    path = _followed(path)
    with _partial_for(path) as partial:
        with _synced(partial, binary) as file:
            yield file
        partial.replace(path)


@contextmanager
def drafted(path: Path | None) -> Iterator[Path | None]:
    """A name for other code to write to bit by bit. Its file becomes `path` once it is complete."""
    if path is None:
        yield None
        return
    with replacing(path, binary=True) as file, tempfile.NamedTemporaryFile() as draft:
        yield Path(draft.name)
        shutil.copyfileobj(draft, file)


def write_together(files: dict[Path, bytes], earlier: Iterable[Path]) -> None:
    """Nothing changes until all of `files` are on the disk.

    Then the `earlier` files go, and `files` take their places, each in the order given.
    """
    with ExitStack() as stack:
        partials = {}
        for path, content in files.items():
            partials[path] = stack.enter_context(_partial_for(_followed(path)))
            with _synced(partials[path], binary=True) as file:
                file.write(content)
        for path in earlier:
            (_followed(path) if path in files else path).unlink(missing_ok=True)
        for path, partial in partials.items():
            partial.replace(_followed(path))


def _followed(path: Path) -> Path:
    return path.resolve() if path.is_symlink() else path


@contextmanager
def _partial_for(path: Path) -> Iterator[Path]:
    """A name beside `path`, under which nothing is left after the block."""
    # Not the process's id, which threads share, and so may processes on two machines.
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}{PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def _opened(path: Path, binary: bool) -> IO[Any]:
    return path.open("wb") if binary else path.open("w", encoding="utf-8", newline="")


@contextmanager
def _synced(path: Path, binary: bool) -> Iterator[IO[Any]]:
    with _opened(path, binary) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as file:
        file.write(json.dumps(value, indent=2, allow_nan=False) + "\n")


def check_output(output: Path, inputs: Iterable[str | Path]) -> None:
    """Refuse, before any work is done, an output that is an input or what makes a folder ours."""
    check_not_an_input(output, inputs)
    if output.name in OWN_FILES and (kind := kind_of(output.parent)):
        raise InputError(f"{output} belongs to the {kind} in its folder. Choose another output.")


def check_not_an_input(output: Path, inputs: Iterable[str | Path]) -> None:
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file to write.")
    for source in map(Path, inputs):
        if output.resolve() == source.resolve() or (
            output.exists() and source.exists() and output.samefile(source)
        ):
            raise InputError(f"{output} is an input of this command. Choose another output.")
