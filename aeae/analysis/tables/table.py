"""A table, and its forms: terminal, CSV, Markdown and LaTeX. Users' text stays text in each."""

import csv
import io
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from aeae.analysis.intervals import Estimate
from aeae.analysis.tables import latex
from aeae.analysis.tables.rounding import printed

Cell = Estimate | str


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
        return (cell, "") if isinstance(cell, str) else printed(cell, self.signed)

    def to_text(self) -> str:
        lines = [["", *self.columns]]
        for row in self.rows:
            values, spans = zip(*map(self.texts, row.cells), strict=True)
            lines.append([_one_line(row.name), *values])
            if any(spans):
                lines.append(["", *spans])
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        body = [
            "  ".join([name.ljust(first), *map(str.center, cells, widths)]).rstrip()
            for name, *cells in lines
        ]
        return "\n".join([_one_line(self.caption), *body])

    def to_csv(self, note: str = "") -> str:
        """One row for each cell, with its numbers in full, and a column for any `note`."""
        notes = [csv_text(note)] if note else []
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["row", "column", "value", "ci_low", "ci_high"] + ["note"] * len(notes))
        for row in self.rows:
            for column, cell in zip(self.columns, row.cells, strict=True):
                value = csv_text(cell) if isinstance(cell, str) else cell.mean
                span = cell.ci if isinstance(cell, Estimate) and cell.ci else ("", "")
                writer.writerow([csv_text(row.name), csv_text(column), value, *span, *notes])
        return text.getvalue()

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
        lines = [_latex_line("", map(_latex_heading, self.columns)), r"\midrule"]
        for at, row in enumerate(self.rows):
            if at and row.is_reference and not self.rows[at - 1].is_reference:
                lines.append(r"\midrule")
            lines.append(_latex_line(row.name, map(self._latex_value, row.cells)))
            spans = [self.texts(cell)[1] for cell in row.cells]
            if any(spans):
                lines.append(_latex_line("", [one and rf"\scriptsize${one}$" for one in spans]))
        head = [
            r"\begin{table*}",
            r"\centering",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'c' * len(self.columns)}}}",
            r"\toprule",
        ]
        foot = [r"\bottomrule", r"\end{tabular}}", rf"\caption{{{_latex_text(self.caption)}}}"]
        source = "\n".join(
            [*head, *lines, *foot, rf"\label{{tab:{self.key}}}", r"\end{table*}", ""]
        )
        return latex.engine_note(source) + source

    @property
    def needs_unicode_engine(self) -> bool:
        return not self.to_latex().isascii()

    def _latex_value(self, cell: Cell) -> str:
        value, _ = self.texts(cell)
        return _latex_text(value) if isinstance(cell, str) or cell.mean is None else f"${value}$"

    def _markdown_cell(self, cell: Cell) -> str:
        return _markdown_text(cell) if isinstance(cell, str) else " ".join(self.texts(cell)).strip()


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)


def csv_text(text: str) -> str:
    """A spreadsheet would run text that begins like a formula."""
    is_formula = re.match(r"\s*[=+\-@]", text) and not re.fullmatch(r"-[0-9]+(\.[0-9]+)?", text)
    return f"'{text}" if is_formula else text


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", _one_line(text))


def _latex_text(text: str) -> str:
    return latex.escaped(_one_line(text))


def _latex_heading(text: str) -> str:
    """Wrapped, since a table that is too wide for the page is shrunk."""
    lines = textwrap.wrap(text, 14, break_long_words=False, break_on_hyphens=False)
    joined = r"\\".join(map(_latex_text, lines))
    return rf"\shortstack{{{joined}}}" if len(lines) > 1 else joined


def _latex_line(name: str, cells: Iterable[str]) -> str:
    return " & ".join([_latex_text(name), *cells]) + r" \\"
