"""Two plain kinds of figure, each in panels: curves with bands, and forest plots."""

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aeae.analysis.figures import style
from aeae.analysis.figures.curves import Curve
from aeae.analysis.figures.drawing import GUIDE, draw_curve, with_legend

Panels = Mapping[str, Mapping[str, Curve]]
"""Curves by the panel's title, and then by their own names."""

_COLUMNS = 3


def curves(panels: Panels, x_label: str, y_label: str) -> Figure:
    names = next(iter(panels.values()))
    looks = {name: style.look(number) for number, name in enumerate(names)}
    with style.styled():
        figure = _figure(list(looks.items()), panels, 2.5)
        for ax, own in _axes(figure, panels):
            for name, curve in own.items():
                draw_curve(ax, curve, looks[name])
            ticks = np.unique(np.concatenate([curve.x for curve in own.values()]))
            if ticks[0] >= 0 and np.diff(ticks).min() < np.ptp(ticks) / 20:  # or they would crowd
                ax.set_xscale("symlog", linthresh=ticks[ticks > 0][0], linscale=0.3)
            if len(ticks) <= 10:
                ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
            ax.set(xlabel=x_label, ylabel=y_label)
    return figure


def forest(
    panels: Panels,
    rows: Sequence[str],
    guide: tuple[str, Mapping[str, float]] | None,
    x_label: str,
    left: float | None = None,
    first_look: int = 0,
) -> Figure:
    """A curve's `x` numbers the rows, and its `y` lies along them.

    `guide` is an upright line's name, and its place in each panel that has one.
    """
    names = list(next(iter(panels.values())))
    looks: dict[str, dict[str, Any]] = {
        name: style.look(number) | {"linestyle": ""}
        for number, name in enumerate(names, first_look)
    }
    entries = [*looks.items(), *([(guide[0], GUIDE)] if guide else [])]
    step = min(0.22, 0.8 / len(names))
    with style.styled():
        figure = _figure(entries, panels, 1.1 + max(0.36, 0.08 * len(names)) * len(rows))
        for (ax, own), panel in zip(_axes(figure, panels), panels, strict=True):
            for number, (name, curve) in enumerate(own.items()):
                heights = curve.x + step * (number - (len(names) - 1) / 2)
                ax.hlines(heights, curve.low, curve.high, looks[name]["color"], linewidth=1)
                ax.plot(curve.y, heights, **looks[name])
            if guide and panel in guide[1]:
                ax.axvline(guide[1][panel], **GUIDE)
            ax.set_yticks(
                range(len(rows)),
                [textwrap.fill(row, 32, max_lines=3, placeholder="…") for row in rows],
            )
            ax.set(xlabel=x_label, ylim=(len(rows) - 0.5, -0.5), xlim=(left, None))
            ax.tick_params(labelleft=list(panels).index(panel) % _COLUMNS == 0)
    return figure


def _shape(panels: Panels) -> tuple[int, int]:
    return math.ceil(len(panels) / _COLUMNS), min(len(panels), _COLUMNS)


def _figure(entries: Sequence[tuple[str, dict[str, Any]]], panels: Panels, height: float) -> Figure:
    rows, columns = _shape(panels)
    return with_legend(entries, 1 + 2.4 * columns, height * rows)


def _axes(figure: Figure, panels: Panels) -> Iterator[tuple[Axes, Mapping[str, Curve]]]:
    for number, (title, own) in enumerate(panels.items(), 1):
        ax = figure.add_subplot(*_shape(panels), number)
        ax.set_title(textwrap.fill(title, 36))
        ax.grid(color="#EEEEEE", linewidth=0.5)
        ax.set_axisbelow(True)
        yield ax, own
