"""A table as LaTeX floats, each of which fits a sheet. All text here is already escaped."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

_LINES_A_SHEET = 36
_MOST_WAITING = 2
"""Floats wait for a free page, and LaTeX stops with an error if too many do."""

_NO_TALLER = r"\resizebox*{!}{\ifdim\totalheight>.8\textheight.8\textheight\else\totalheight\fi}{%"
_NO_WIDER = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


@dataclass(frozen=True)
class Row:
    """The lines of each cell, the row's name first."""

    cells: Sequence[Sequence[str]]
    is_reference: bool

    @property
    def height(self) -> int:
        return max(map(len, self.cells))


def source(headings: Sequence[Sequence[str]], rows: Sequence[Row], caption: str, label: str) -> str:
    """A long table goes on in further floats, under the same headings and the same number."""
    parts, lines = _parts(rows), []
    for number, part in enumerate(parts, 1):
        lines += [r"\begin{table*}", r"\centering", _NO_TALLER, _NO_WIDER]
        lines += [rf"\begin{{tabular}}{{l{'c' * len(headings)}}}", *_body(headings, part)]
        lines.append(r"\end{tabular}}}")
        if number == 1:
            lines += [rf"\caption{{{caption}}}", rf"\label{{{label}}}"]
        else:
            lines.append(rf"\par\medskip\tablename~\thetable, continued ({number} of {len(parts)})")
        lines.append(r"\end{table*}")
        if len(parts) > _MOST_WAITING:
            lines.append(r"\clearpage")
    return "\n".join([*lines, ""])


def _parts(rows: Sequence[Row]) -> list[list[Row]]:
    """Of about equal heights."""
    total, above = sum(row.height for row in rows), 0
    sheets = math.ceil(total / _LINES_A_SHEET)
    parts: dict[int, list[Row]] = {0: []}
    for row in rows:
        parts.setdefault(above * sheets // total, []).append(row)
        above += row.height
    return list(parts.values())


def _body(headings: Sequence[Sequence[str]], rows: Sequence[Row]) -> Iterator[str]:
    yield from (r"\toprule", _line(["", *map(_stacked, headings)]), r"\midrule")
    for at, row in enumerate(rows):
        if at and row.is_reference and not rows[at - 1].is_reference:
            yield r"\midrule"
        yield from map(_line, zip_longest(*row.cells, fillvalue=""))
    yield r"\bottomrule"


def _stacked(lines: Sequence[str]) -> str:
    joined = r"\\".join(lines)
    return rf"\shortstack{{{joined}}}" if len(lines) > 1 else joined


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"
