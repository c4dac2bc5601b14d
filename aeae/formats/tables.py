"""A table, whatever file it came from. Nothing here knows what its columns mean."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from aeae.formats import values
from aeae.formats.values import bare
from aeae.system.errors import InputError, shown

KEY = "(key)"
"""The column of a JSON object's keys, or of a data frame's index."""
FILE = "(file)"
"""In a folder's table, the column of its files' names."""

Place = Callable[[Any], str]
"""From a row to where it stands: `votes.csv, line 7`."""

_SAMPLE_ROWS, _MOST_PARTS = 500, 30


@dataclass(frozen=True)
class Places:
    """Each row's place is its `unit` and its number or name in `marks`."""

    source: str
    unit: str
    marks: Any

    def __call__(self, row: Any) -> str:
        mark = self.marks[row]
        return f"{self.source}, {self.unit} {shown(mark) if isinstance(mark, str) else mark}"


@dataclass(frozen=True)
class _Taken:
    """The places of some of a table's rows."""

    rows: np.ndarray
    place: Place

    def __call__(self, row: Any) -> str:
        return self.place(self.rows[row])


@dataclass(frozen=True)
class Column:
    """Row `i` holds `values[codes[i]]`, and the values come in the order of their first rows.

    Equal cells share a value, so a function of cells runs once for each and not for every row.
    """

    name: str
    values: list[Any]
    codes: np.ndarray
    place: Place

    @classmethod
    def of(cls, name: str, cells: Any, place: Place) -> "Column":
        """`cells` is a list, a Polars series of text, or a column already."""
        if isinstance(cells, Column):
            return cells
        if not isinstance(cells, list):
            return cls(name, *_distinct(cells), place)
        if (types := set(map(type, cells))) == {float} or types & {list, dict}:
            return cls(name, cells, np.arange(len(cells)), place)  # these are not worth comparing
        firsts: dict[Any, int] = {}
        codes = np.fromiter(map(firsts.setdefault, cells, count()), np.int64, len(cells))
        return cls(name, list(firsts), (codes == np.arange(len(cells))).cumsum()[codes] - 1, place)

    @classmethod
    def zipped(cls, columns: Sequence["Column"]) -> "Column":
        """Each cell is a tuple of theirs."""
        cells = list(zip(*(column.cells for column in columns), strict=True))
        return cls.of("+".join(column.name for column in columns), cells, columns[0].place)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def cells(self) -> list[Any]:
        if not self.has_repeats:
            return self.values
        return np.fromiter(self.values, object, len(self.values))[self.codes].tolist()

    def cell(self, row: Any) -> Any:
        return self.values[self.codes[row]]

    @cached_property
    def first_rows(self) -> np.ndarray:
        """Of each value."""
        return np.maximum.accumulate(self.codes).searchsorted(np.arange(len(self.values)))

    def first_row_of(self, value: Any) -> int:
        return int(self.first_rows[self.values.index(value)]) if value in self.values else 0

    @property
    def has_repeats(self) -> bool:
        return len(self.values) < len(self)

    def is_constant_for(self, groups: "Column") -> bool:
        """Whether rows that have one value there have one value here."""
        return np.array_equal(self.codes, self.codes[groups.first_rows][groups.codes])

    def fault(self, row: Any, message: str) -> InputError:
        return InputError(f"{self.place(row)}: {message}.")

    def refuse(self, faulty: np.ndarray, message: str) -> None:
        """Stop at the first faulty row. In `message`, `{}` stands for its cell."""
        if faulty.any():
            row = faulty.argmax()
            raise self.fault(row, message.replace("{}", shown(self.cell(row)), 1))

    def _each(self, function: Callable[[Any], Any]) -> list[Any]:
        """An error gains the place of the value that caused it."""
        results: list[Any] = []
        try:
            results.extend(map(function, self.values))
        except InputError as error:
            raise self.fault(self.first_rows[len(results)], f"in {self.name}, {error}") from None
        return results

    def map(self, function: Callable[[Any], Any]) -> "Column":
        if (results := self._each(function)) == self.values:
            return self
        new = Column.of(self.name, results, self.place)
        return replace(new, codes=new.codes[self.codes])

    def array(self, function: Callable[[Any], Any], dtype: type = bool) -> np.ndarray:
        return np.array(self._each(function), dtype)[self.codes]

    def as_texts(self) -> "Column":
        is_plain = set(map(type, self.values)) == {str} and all(map(str.isascii, self.values))
        return self if is_plain else self.map(values.text)

    def as_ids(self) -> "Column":
        """As `values.key` makes them, which most columns of ids show at once to be needless."""
        if set(map(type, self.values)) == {str}:
            joined = "\0".join([*self.values, ""])
            is_plain = joined.isascii() and not any(
                part in joined for part in (".0\0", ",0\0", "+", "'")
            )
            if is_plain and list(map(str.strip, self.values)) == self.values:
                return self
        return self.map(values.key)

    def numbers(self) -> np.ndarray:
        """NaN stands for a blank."""
        are_floats = set(map(type, self.values)) == {float}
        if are_floats and not np.isnan(floats := np.array(self.values)).any():
            return floats[self.codes]
        return self.array(values.number, float)

    def holds_only(self, test: Callable[[Any], bool]) -> bool:
        """Whether it holds anything, and all that is not blank passes the test."""
        passes = all(test(value) or values.is_blank(value) for value in self.values)
        return passes and not all(map(values.is_blank, self.values))

    def take(self, rows: np.ndarray) -> "Column":
        old = self.codes[rows]
        if np.array_equal(old, np.arange(len(self.values))):
            return Column(self.name, self.values, old, _Taken(rows, self.place))
        first_rows, codes = renumbered(old)
        kept = [self.values[at] for at in old[first_rows].tolist()]
        return Column(self.name, kept, codes, _Taken(rows, self.place))

    def exploded(self) -> "Entries":
        """Of a column of lists or objects. The keys of a list are its positions."""
        sizes = np.fromiter(map(len, self.values), np.int64, len(self.values))
        each = sizes[self.codes]
        rows = np.repeat(np.arange(len(self)), each)
        at: np.ndarray | slice = slice(None)
        if self.has_repeats:
            at = np.arange(len(rows)) + np.repeat(sizes.cumsum()[self.codes] - each.cumsum(), each)

        def column(parts: Iterable[Iterable[Any]]) -> Column:
            own = Column.of(self.name, list(chain.from_iterable(parts)), _Taken(rows, self.place))
            return replace(own, codes=own.codes[at])

        keys = column(cell if type(cell) is dict else range(len(cell)) for cell in self.values)
        cells = column(cell.values() if type(cell) is dict else cell for cell in self.values)
        return Entries(rows, keys, cells)


class Entries(NamedTuple):
    """Several cells to a row, in one long column. `rows` gives the row that each came from."""

    rows: np.ndarray
    keys: Column
    cells: Column

    @classmethod
    def melted(cls, columns: Sequence[Column]) -> "Entries":
        """Row by row, with the columns' names as keys."""
        rows, keys = np.divmod(np.arange(len(columns[0]) * len(columns)), len(columns))
        place, names = _Taken(rows, columns[0].place), [column.name for column in columns]
        starts = np.cumsum([0, *(len(column.values) for column in columns[:-1])])
        codes = (np.stack([column.codes for column in columns], axis=1) + starts).ravel()
        pooled = Column.of("", list(chain.from_iterable(own.values for own in columns)), place)
        name = names[0] if len(names) == 1 else f"{names[0]} to {names[-1]}"
        cells = Column(name, pooled.values, pooled.codes[codes], place).take(np.arange(len(codes)))
        return cls(rows, Column(name, names, keys, place), cells)

    def where(self, kept: np.ndarray) -> "Entries":
        if kept.all():
            return self
        at = np.flatnonzero(kept)
        return Entries(self.rows[at], self.keys.take(at), self.cells.take(at))


@dataclass(frozen=True)
class Table:
    """Each of `cells` is what `Column.of` takes. `numbers` counts the file's rows from 1.

    A column in `faults` is repeated or cut short, which matters only if it is needed.
    """

    source: str
    cells: dict[str, Any]
    place: Place
    numbers: np.ndarray
    faults: dict[str, str] = field(default_factory=dict)
    may_have_decimal_commas: bool = False
    has_types: bool = True  # or else it is a spreadsheet's, whose numbers are text too
    _columns: dict[str, Column] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, name: str) -> Column:
        if name in self.faults:
            raise InputError(self.faults[name])
        return self.peek(name)

    def peek(self, name: str) -> Column:
        """A column, or a field inside one as `find` names it, whatever its faults."""
        if name not in self._columns:
            if name in self.cells:
                column = Column.of(name, self.cells[name], self.place)
            else:
                outer = self._outer(bare(name))
                path = bare(name)[len(bare(outer)) + 1 :]
                column = self.peek(outer).map(lambda cell: values.lookup(cell, path))
            self._columns[name] = replace(column, name=name)
        return self._columns[name]

    def _outer(self, path: str) -> str:
        """The column with the longest name that begins a bare path, or `""`."""
        while path := path.rpartition(".")[0]:
            if path in self._by_bare_name:
                return self._by_bare_name[path]
        return ""

    @cached_property
    def _by_bare_name(self) -> dict[str, str]:
        return {bare(name): name for name in reversed(self.cells)}

    def find(self, wanted: str) -> list[str]:
        """The columns that a user means by `Worker ID`, `meta.labels`, `a+b` or `Q*`."""
        path = bare(wanted)
        if wanted in self.cells or path in self._by_bare_name:
            return [wanted if wanted in self.cells else self._by_bare_name[path]]
        if "+" in path:
            return [name for part in wanted.split("+") for name in self.find(part.strip())]
        if "*" in path:
            pattern = path.replace("[", "[[]").replace("?", "[?]")
            return [name for name in self.cells if fnmatchcase(bare(name), pattern) and name != KEY]
        is_inside = self._outer(path) and not all(map(values.is_empty, self.peek(wanted).values))
        return [wanted] if is_inside else []

    @cached_property
    def sample_rows(self) -> np.ndarray:
        """The first rows, and as many from all over the table."""
        spread = np.linspace(0, len(self) - 1, _SAMPLE_ROWS).astype(int).tolist()
        return np.array(sorted({*range(min(len(self), _SAMPLE_ROWS)), *spread}))

    @cached_property
    def sample(self) -> "Table":
        """It can rule a column out before all of it is looked at."""
        return self if len(self.sample_rows) >= len(self) else self.take(self.sample_rows)

    def holds_only(self, name: str, test: Callable[[Any], bool]) -> bool:
        sample = self.sample.peek(name).values
        is_possible = all(test(value) or values.is_blank(value) for value in sample)
        return is_possible and self.peek(name).holds_only(test)

    def few_values(self, name: str, most: int) -> list[Any]:
        """The column's values, or those in its lists, unless there are more than `most`."""
        for table in (self.sample, self):
            found = table.peek(name).values
            parts = (cell if isinstance(cell, list) else [cell] for cell in found)
            found = list(chain.from_iterable(parts))
            if any(isinstance(part, list | dict) for part in found) or len(set(found)) > most:
                return []
        return list(dict.fromkeys(found))

    def inner_names(self, name: str) -> list[str]:
        """The fields of a column of objects, or of lists of them, if they are few."""
        if all(map(values.is_single, self.sample.peek(name).map(values.nested).values)):
            return []
        cells = self.peek(name).map(values.nested).values
        objects = chain.from_iterable(cell if isinstance(cell, list) else [cell] for cell in cells)
        keys = dict.fromkeys(key for own in objects if isinstance(own, dict) for key in own)
        return [f"{name}.{key}" for key in keys] if len(keys) <= _MOST_PARTS else []

    def take(self, rows: np.ndarray) -> "Table":
        def taken(cells: Any) -> Any:
            if isinstance(cells, list):
                return [cells[row] for row in rows.tolist()]
            return cells.take(rows) if isinstance(cells, Column) else cells.gather(rows)

        cells = {name: taken(own) for name, own in self.cells.items()}
        place = _Taken(rows, self.place)
        return replace(self, cells=cells, place=place, numbers=self.numbers[rows])

    def with_columns(self, cells: dict[str, Any]) -> "Table":
        return replace(self, cells=self.cells | cells)


def _distinct(cells: Any) -> tuple[list[str], np.ndarray]:
    """The values and codes of a Polars series."""
    import polars

    head = cells.head(_SAMPLE_ROWS)
    if 1.5 * len(head.rle()) < len(head):  # an item's rows often come together
        starts = cells.ne_missing(cells.shift()).arg_true()
        distinct, codes = _distinct(cells.gather(starts))
        return distinct, codes.repeat(np.diff(starts.to_numpy(), append=len(cells)))
    if head.is_unique().all() and cells.hash().n_unique() == len(cells):
        return cells.to_list(), np.arange(len(cells))
    categories = polars.Categorical(polars.Categories.random())
    first_rows, codes = renumbered(cells.cast(categories).to_physical().to_numpy())
    return cells.gather(first_rows).to_list(), codes


def renumbered(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each different code, and the codes anew, in the order of those rows."""
    first_rows = np.full(int(codes.max(initial=0)) + 1, len(codes))
    np.minimum.at(first_rows, codes, np.arange(len(codes)))
    order = first_rows.argsort(kind="stable")[: np.count_nonzero(first_rows < len(codes))]
    new_codes = np.empty_like(first_rows)
    new_codes[order] = np.arange(len(order))
    return first_rows[order], new_codes[codes]
