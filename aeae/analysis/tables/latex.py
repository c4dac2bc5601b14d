"""Tables as LaTeX floats that fit a sheet, with users' text in a form that any engine compiles."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest

_KNOWN = (
    "&%$#_{}\\~^<>–—−…‘’“”°†‡§€£ßæÆœŒøØłŁı≥≤≠≈±×÷·∞→←↔↑↓∈∪∩ℓ⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉"
    "αβγδεϵζηθικλμµνξπρστυφϕχψωΓΔΘΛΞΠΣΦΨΩ"
)
"""pylatexenc has commands for many more, but those need packages that a paper may not load."""

_OWN = {
    "[": "{[}",  # these three would be arguments of the `\\` before them
    "]": "{]}",
    "*": "{*}",
    "|": r"\textbar{}",  # and these would print as other signs
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
}
_ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u",
    "\u0307": ".", "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0327": "c",
}  # fmt: skip
_FONT = r"% With no \usepackage{fontspec} \setmainfont{THAT FONT}, they are left blank." + "\n"

_LINES_A_SHEET = 36
_MOST_WAITING = 2
"""Floats wait for a free page, and LaTeX stops with an error if too many do."""

_NO_TALLER = r"\resizebox*{!}{\ifdim\totalheight>.8\textheight.8\textheight\else\totalheight\fi}{%"
_NO_WIDER = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def escaped(text: str) -> str:
    """What pdfLaTeX cannot set without more packages is left as it is."""
    pieces = re.split("(?<=-)(?=-)", unicodedata.normalize("NFC", text))  # `--` would be a dash
    return "{}".join("".join(map(_character, piece)) for piece in pieces)


@cache
def _character(char: str) -> str:
    apart = unicodedata.normalize("NFD", char)
    letter, marks = apart[0], apart[1:]
    if letter.isascii() and letter.isalpha() and marks in _ACCENTS:
        return f"\\{_ACCENTS[marks]}{{{letter}}}"
    if char not in _KNOWN:
        return _OWN.get(char, char)
    from pylatexenc.latexencode import unicode_to_latex  # only a report needs it

    return unicode_to_latex(char)


@dataclass(frozen=True)
class Row:
    """The lines of each cell, the row's name first."""

    cells: Sequence[Sequence[str]]
    is_reference: bool

    @property
    def height(self) -> int:
        return max(map(len, self.cells))


def source(headings: Sequence[Sequence[str]], rows: Sequence[Row], caption: str, label: str) -> str:
    """A long table goes on in further floats, under the same headings and the same number.

    All the text is escaped already. A first line says if pdfLaTeX will not do.
    """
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
    text = "\n".join([*lines, ""])
    if left := "".join(dict.fromkeys(char for char in text if not char.isascii())):
        return f"% Needs XeLaTeX or LuaLaTeX, and a font that has these: {left}\n{_FONT}{text}"
    return text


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
