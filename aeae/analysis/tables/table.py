"""A table, and its forms: terminal, CSV, Markdown and LaTeX. Users' text stays text in each."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from tabulate import tabulate

from aeae.analysis.intervals import Estimate
from aeae.analysis.tables import latex
from aeae.analysis.tables.csv_lines import csv_text

Cell = Estimate | int | str
"""An `int` is a count. It is printed as `2,386`, and is a plain number in CSV."""

_LATEX_WIDTH = 40  # characters
PLACES = 3
_MOST_PLACES = 9
"""What is still 0 there is an error of floating point."""


def printed(estimate: Estimate, signed: bool = False) -> tuple[str, str]:
    """The value and its interval, with more places if an end would look like 0 and is not."""
    if estimate.mean is None:
        return "n/a", ""
    places = max(map(_places, estimate.ci or ()), default=PLACES)

    def text(number: float) -> str:
        sign = "+" if signed and round(number, places) else ""
        return f"{number:{sign}z.{places}f}"

    span = f"[{text(estimate.ci[0])}, {text(estimate.ci[1])}]" if estimate.ci else ""
    return text(estimate.mean), span


def side_of_zero(estimate: Estimate) -> int | None:
    """1 if the interval as it is printed lies above 0, -1 if below, and 0 if it holds 0."""
    if estimate.ci is None:
        return None
    low, high = (round(end, _MOST_PLACES) for end in estimate.ci)
    return int(low > 0) - int(high < 0)


def is_zero(estimate: Estimate) -> bool:
    return estimate.mean is not None and not round(estimate.mean, _MOST_PLACES)


def _places(end: float) -> int:
    return next((n for n in range(PLACES, _MOST_PLACES + 1) if round(end, n)), PLACES)


@dataclass(frozen=True)
class Row:
    name: str
    cells: Sequence[Cell]
    is_reference: bool = False


@dataclass(frozen=True)
class Table:
    """`key` names its files. In a notebook it shows as Markdown.

    `metric` is the key of the one metric that fills it, if its columns are not metrics.
    """

    key: str
    caption: str
    columns: Sequence[str]
    rows: Sequence[Row]
    signed: bool = False
    metric: str | None = None

    def texts(self, cell: Cell) -> tuple[str, str]:
        """The cell's value and its interval."""
        if isinstance(cell, Estimate):
            return printed(cell, self.signed)
        return (cell if isinstance(cell, str) else f"{cell:,}"), ""

    def to_text(self) -> str:
        lines = [["", *map(one_line, self.columns)]]
        for row in self.rows:
            values, spans = zip(*map(self.texts, row.cells), strict=True)
            lines.append([one_line(row.name), *map(one_line, values)])
            if any(spans):
                lines.append(["", *spans])
        alignment = ["left", *["center"] * len(self.columns)]
        body = tabulate(lines, tablefmt="plain", colalign=alignment, disable_numparse=True)
        return f"{one_line(self.caption)}\n{body}"

    def to_csv(self, note: str = "") -> str:
        """One row for each cell, with its numbers in full, and a column for any `note`."""
        notes = [note] if note else []
        lines: list[Sequence[object]] = [
            ["row", "column", "value", "ci_low", "ci_high"] + ["note"] * len(notes)
        ]
        for row in self.rows:
            for column, cell in zip(self.columns, row.cells, strict=True):
                value = cell.mean if isinstance(cell, Estimate) else cell
                span = cell.ci if isinstance(cell, Estimate) and cell.ci else (None, None)
                lines.append([row.name, column, value, *span, *notes])
        return csv_text(lines)

    def to_markdown(self) -> str:
        lines = [["", *map(_markdown_text, self.columns)], [":--", *["--:"] * len(self.columns)]]
        for row in self.rows:
            name = _markdown_text(row.name)
            cells = list(map(self._markdown_cell, row.cells))
            lines.append([f"*{name}*" if row.is_reference else name, *cells])
        body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        return f"{_markdown_text(self.caption)}\n\n{body}"

    _repr_markdown_ = to_markdown

    def to_latex(self) -> str:
        """Needs the packages booktabs and graphicx. A first line says if pdfLaTeX will not do."""
        rows = [
            latex.Row(list(map(self._latex_lines, [row.name, *row.cells])), row.is_reference)
            for row in self.rows
        ]
        headings = list(map(_latex_heading, self.columns))
        return latex.source(
            headings, rows, latex.escaped(one_line(self.caption)), f"tab:{self.key}"
        )

    @property
    def needs_unicode_engine(self) -> bool:
        return not self.to_latex().isascii()

    def _latex_lines(self, cell: Cell) -> list[str]:
        """Text is wrapped, since a table that is too wide for the page is shrunk."""
        value, span = self.texts(cell)
        if isinstance(cell, Estimate) and cell.mean is not None:
            return [f"${value}$", rf"\scriptsize${span}$"] if span else [f"${value}$"]
        lines = textwrap.wrap(one_line(value), _LATEX_WIDTH, break_on_hyphens=False)
        return list(map(latex.escaped, lines)) or [""]

    def _markdown_cell(self, cell: Cell) -> str:
        return _markdown_text(cell) if isinstance(cell, str) else " ".join(self.texts(cell)).strip()


def one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", one_line(text))


def _latex_heading(text: str) -> list[str]:
    """In narrow lines, which break a word only if it is very long."""
    lines = textwrap.wrap(one_line(text), 14, break_long_words=False, break_on_hyphens=False)
    return [latex.escaped(part) for line in lines for part in textwrap.wrap(line, _LATEX_WIDTH)]
