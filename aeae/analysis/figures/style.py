"""How figures look, and how they are saved."""

import textwrap
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from aeae.analysis.figures import fonts
from aeae.system.warnings import gathering

# Okabe and Ito's colours, then Paul Tol's muted ones: both are safe for colour-blind readers.
COLOURS = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9",
    "#332288", "#882255", "#999933", "#44AA99", "#117733", "#AA4499",
)  # fmt: skip
MARKERS = "os^Dv<>PXph"

_RC: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.2,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,  # a `$` in a name is a dollar sign
    "text.usetex": False,
}


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def look(number: int) -> dict[str, Any]:
    """The look of the recipe with this number. Markers tell lines apart in grey, too."""
    return {"color": colour(number), "marker": MARKERS[number % len(MARKERS)]}


def styled() -> AbstractContextManager[None]:
    return matplotlib.rc_context(_RC)


def with_legend(
    entries: Sequence[tuple[str, dict[str, Any]]], width: float, height: float
) -> Figure:
    """An empty figure with `height` inches above a legend, however long that is."""
    labels = [fonts.wrapped(name, 2.6) for name, _ in entries]
    widest = max(map(fonts.inches_wide, labels))
    columns = max(1, min(len(labels), int(width / (0.55 + widest))))
    heights = [label.count("\n") + 1 for label in labels]
    lines = max(column.sum() for column in np.array_split(heights, columns))
    figure = Picture(figsize=(width, height + 0.1 + 0.17 * lines), layout="constrained")
    handles = [Line2D([], [], **look) for _, look in entries]
    for handle in handles:
        handle.set_markevery(None)
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)
    return figure


def stamp(figure: Figure, text: str) -> None:
    if text:
        with styled():
            lines = textwrap.fill(text, int(17 * figure.get_figwidth()))
            figure.suptitle(lines, fontsize=7, color="#555555")


def rendered(figure: Figure, kind: str) -> bytes:
    """A `png` or a `pdf`, with no date in it, so that a second run gives the same bytes."""
    file = BytesIO()
    metadata = {"CreationDate": None} if kind == "pdf" else None
    with styled(), gathering():  # it draws more than once, and should warn once
        figure.savefig(file, format=kind, dpi=220, metadata=metadata)
    return file.getvalue()


class Picture(Figure):
    """A Matplotlib figure that takes text in any script, and shows in a notebook without pyplot."""

    def draw(self, renderer: RendererBase) -> None:
        fonts.add_fallback_fonts(self)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"Glyph \d+ .* missing")  # `fonts` says it once
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        return rendered(self, "png")
