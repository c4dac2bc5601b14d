"""Running the real commands, and printing what was measured."""

import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def program(name: str) -> Path:
    """Of the environment that this runs in."""
    return Path(sys.executable).with_name(name)


def aeae(*arguments: object) -> None:
    subprocess.run([program("aeae"), *map(str, arguments)], check=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, each row as soon as it is known. All columns but the first are numbers."""
    print(f"| {' | '.join(columns)} |\n| :-- |{' --: |' * (len(columns) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
