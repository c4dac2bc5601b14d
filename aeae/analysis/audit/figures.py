"""An audit's two figures."""

import numpy as np
from matplotlib.figure import Figure

from aeae.analysis.audit.data_map import DataMap
from aeae.analysis.audit.findings import Audit
from aeae.analysis.audit.tables import range_names
from aeae.analysis.figures import style
from aeae.analysis.figures.curves import Curve
from aeae.analysis.figures.drawing import with_legend

_MOST_POINTS = 25_000


def spread(audit: Audit) -> Figure:
    sets = list(audit.sets.values())
    names, width = range_names(sets[0]), 0.8 / len(sets)
    entries = [
        (one.name, {"color": style.colour(at), "linewidth": 6}) for at, one in enumerate(sets)
    ]
    with style.styled():
        figure = with_legend(entries, 5.5, 2.6)
        ax = figure.add_subplot()
        for at, one in enumerate(sets):
            bars = Curve.of(np.arange(len(names)) + (at + 0.5) * width - 0.4, one.spread)
            ax.bar(bars.x, bars.y, width, color=style.colour(at))
            ax.vlines(bars.x, bars.low, bars.high, "black", linewidth=0.8)
        ax.set_xticks(range(len(names)), names)
        ax.set(xlabel=f"Votes for the top label, out of {audit.number}", ylabel="Share of items")
    return figure


def data_map(found: DataMap) -> Figure:
    """A large set is shown by evenly spaced items."""
    items = np.flatnonzero(found.sightings > 1)
    items = items[:: 1 + len(items) // (_MOST_POINTS + 1)]
    with style.styled():
        figure = style.Picture(figsize=(5.5, 3.6), layout="constrained")
        ax = figure.add_subplot()
        x, y, shade = found.variability[items], found.confidence[items], found.correctness[items]
        size = 8 if len(items) < 2000 else 2
        points = ax.scatter(x, y, size, shade, vmin=0, vmax=1, linewidths=0, rasterized=True)
        figure.colorbar(points, label="Correctness")
        ax.set(xlabel="Variability", ylabel="Confidence", xlim=(0, None), ylim=(0, 1))
    return figure
