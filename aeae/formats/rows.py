"""A file's records as rows, whose fields go by our names."""

from collections.abc import Callable
from pathlib import Path

from aeae.formats import scoreboard
from aeae.formats.account import Contents
from aeae.formats.fields import Row
from aeae.formats.files import InMemory, read_records
from aeae.formats.filters import RowFilter
from aeae.formats.row_maker import RowMaker
from aeae.system.errors import EarlierFault, InputError


def for_each_row(
    source: Path | InMemory,
    take: Callable[[Row], None],
    maker: RowMaker,
    kept: RowFilter,
    contents: Contents | None,
    model: str | None = None,
) -> None:
    """An error from `take` gains the file and the place. `contents` notes each kept row."""
    path = Path(str(source))
    records = scoreboard.unwrapped(read_records(source, maker.is_header), path, model)
    number = 0
    for number, (place, record) in enumerate(records, 1):
        try:
            if (flat := kept.applied(record, maker.flattened)) is not None:
                row = maker.row(flat, place, number)
                row.records = flat, record
                take(row)
                if contents:
                    contents.note(flat)
        except InputError as error:
            place = error.place if isinstance(error, EarlierFault) else place
            raise InputError(f"{path}, {place}: {error}.") from None
    if not number:
        raise InputError(f"{path}: the file has no rows of data.")
    kept.conclude(path)
