"""A file's records as rows, whose fields go by our names."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from aeae.formats import scoreboard
from aeae.formats.columns import ColumnNames, Row, RowMaker
from aeae.formats.containers import read_records
from aeae.formats.errors import InputError

T = TypeVar("T")


def parse_rows(
    path: Path,
    parse: Callable[[Row], T],
    columns: ColumnNames = None,
    labels: Sequence[str] | None = None,
    model: str | None = None,
) -> Iterator[tuple[str, T]]:
    """Each row's place and `parse(row)`. An error from `parse` gains the file and the place."""
    maker = RowMaker(columns, labels)
    records = scoreboard.unwrapped(read_records(path, maker.is_header), path, model)
    place = None
    for place, record in records:
        try:
            parsed = parse(maker.row(record, place))
        except InputError as error:
            raise InputError(f"{path}, {place}: {error}.") from None
        yield place, parsed
    if place is None:
        raise InputError(f"{path}: the file has no rows of data.")
