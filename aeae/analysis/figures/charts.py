"""Two plain kinds of figure, each in panels: curves with bands, and forest plots."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aeae.analysis.figures import style
from aeae.analysis.figures.curves import Curve
from aeae.analysis.figures.drawing import GUIDE, draw_curve
from aeae.analysis.figures.fonts import inches_added, inches_wide, wrapped
from aeae.analysis.metrics import METRICS
from aeae.analysis.results import Scores
from aeae.analysis.scorecard import Scorecard

Panels = Mapping[str, Mapping[str, Curve]]
"""Curves by the panel's title, and then by their own names."""

_SLICED = ("plurality_accuracy", "kl", "confidence_gap")
_OF_GROUPS = ("expected_accuracy", "squared_error", "confidence_gap")
_OF_LABELS = ("expected_accuracy", "plurality_accuracy", "macro_f1")
_COLUMNS = 3
_TEXT_INCHES = 2.0
"""The width of a title, an axis' label or a row's name."""


def curves(panels: Panels, x_label: str, y_label: str) -> Figure:
    names = next(iter(panels.values()))
    looks = {name: style.look(number) for number, name in enumerate(names)}
    x_label, y_label = wrapped(x_label, _TEXT_INCHES), wrapped(y_label, _TEXT_INCHES)
    with style.styled():
        figure = _figure(list(looks.items()), panels, 1, 2.5 + inches_added([x_label]))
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
    labels, x_label = [wrapped(row, _TEXT_INCHES) for row in rows], wrapped(x_label, _TEXT_INCHES)
    least = max(0.36, 0.08 * len(names))  # a row's height, in inches
    spans = np.array([max(1, (0.2 + inches_added([label])) / least) for label in labels])
    places = spans.cumsum() - spans / 2 - 0.5  # 0, 1, 2, ... if no name is long
    margin = max(map(inches_wide, labels))
    height = 1.1 + least * spans.sum() + inches_added([x_label])
    with style.styled():
        figure = _figure(entries, panels, max(1, 0.2 + margin), height)
        for (ax, own), panel in zip(_axes(figure, panels), panels, strict=True):
            for number, (name, curve) in enumerate(own.items()):
                heights = places[curve.x] + step * (number - (len(names) - 1) / 2)
                ax.hlines(heights, curve.low, curve.high, looks[name]["color"], linewidth=1)
                ax.plot(curve.y, heights, **looks[name])
            if guide and panel in guide[1]:
                ax.axvline(guide[1][panel], **GUIDE)
            ax.set_yticks(places, labels)
            ax.set(xlabel=x_label, ylim=(spans.sum() - 0.5, -0.5), xlim=(left, None))
            ax.tick_params(labelleft=list(panels).index(panel) % _COLUMNS == 0)
    return figure


def forest_plot(card: Scorecard, fields: list[str], differences: bool) -> tuple[str, Figure]:
    """Its caption, and a figure with a row for each value of each field."""
    recipes = card.scores_or_differences(differences)
    first = next(iter(recipes.values()))
    places = [(field, value) for field in fields for value in first.by[field]]
    rows = [
        f"{f'{field}: ' if len(fields) > 1 else ''}{value} ({first.by[field][value].items:,})"
        for field, value in places
    ]

    def curve(scores: Scores, key: str) -> Curve:
        estimates = [scores.by[field][value].metrics[key] for field, value in places]
        return Curve.of(range(len(rows) + 1), [*estimates, scores.metrics[key]])

    keys = _OF_GROUPS if card.groups.keys() & fields else _SLICED
    panels = {
        METRICS[key].title: {name: curve(scores, key) for name, scores in recipes.items()}
        for key in (_OF_LABELS if card.is_plain(differences) else keys)
    }
    gap = METRICS["confidence_gap"].title
    guide = ("no gap", {gap: 0.0}) if gap in panels else None
    less = ""
    if differences:
        guide = "no difference", dict.fromkeys(panels, 0.0)
        less = f"less {card.comparison.baseline}"
    caption = (
        f"{card.evaluation.name}: scores {f'{less}, ' if less else ''}by {' and '.join(fields)}, "
        "with 95% intervals. Brackets hold the number of items."
    )
    rows.append(f"All items ({first.items:,})")
    # Among differences the baseline is absent, and the others keep their colours.
    return caption, forest(panels, rows, guide, less, first_look=int(differences))


def _shape(panels: Panels) -> tuple[int, int]:
    return math.ceil(len(panels) / _COLUMNS), min(len(panels), _COLUMNS)


def _title(text: str) -> str:
    return wrapped(text, _TEXT_INCHES, points=9)


def _figure(
    entries: Sequence[tuple[str, dict[str, Any]]], panels: Panels, margin: float, height: float
) -> Figure:
    """In inches: the `margin` on the left, and the `height` of a panel with a short title."""
    rows, columns = _shape(panels)
    height += inches_added(map(_title, panels))
    return style.with_legend(entries, margin + 2.4 * columns, height * rows)


def _axes(figure: Figure, panels: Panels) -> Iterator[tuple[Axes, Mapping[str, Curve]]]:
    for number, (title, own) in enumerate(panels.items(), 1):
        ax = figure.add_subplot(*_shape(panels), number)
        ax.set_title(_title(title))
        ax.grid(color="#EEEEEE", linewidth=0.5)
        ax.set_axisbelow(True)
        yield ax, own
