"""The paper's six figures, with one panel for each gold set."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec

from aeae.analysis.figures import style
from aeae.analysis.figures.curves import Curve, Panel, Series, panel
from aeae.analysis.figures.fonts import inches_added, wrapped
from aeae.analysis.loading.evaluation import Evaluation
from aeae.analysis.metrics import METRICS, SLOPES, STRATA
from aeae.analysis.metrics.references import REFERENCES
from aeae.analysis.scorecard import Scorecard
from aeae.formats import InputError

FIGURES = {
    "1-expected-accuracy": "expected_accuracy",
    "2-plurality-accuracy": "plurality_accuracy",
    "3-perplexity": "perplexity",
    "4-kl": "kl",
    "5-expected-accuracy-by-confidence": "expected_accuracy_by_confidence",
    "6-plurality-accuracy-by-confidence": "plurality_accuracy_by_confidence",
}

_FLOOR: dict[str, Any] = {"color": "#222222", "linestyle": "--", "linewidth": 1.1, "marker": ""}
_IF_RIGHT: dict[str, Any] = {"color": "#555555", "linestyle": (0, (1, 1)), "linewidth": 1.4}
_HUMANS: dict[str, Any] = {"color": "#AAAAAA", "linestyle": "-.", "linewidth": 0.9, "marker": ""}
GUIDE: dict[str, Any] = {"color": "#888888", "linestyle": ":", "linewidth": 0.9}


def as_cards(given: Evaluation | Sequence[Evaluation | Scorecard]) -> list[Scorecard]:
    cards = list(map(Scorecard.of, [given] if isinstance(given, Evaluation) else given))
    if plain := [name for card in cards for name in card.evaluation.plain]:
        raise InputError(f"{plain[0]} gave plain labels, and the figures need probabilities.")
    return cards


def figures(evaluations: Evaluation | Sequence[Evaluation | Scorecard]) -> dict[str, Figure]:
    """The six figures of what `load` returned, or of a list of such, by name.

    A recipe has one colour in all of them.
    """
    cards = as_cards(evaluations)
    return {name: draw(key, [panel(card, key) for card in cards]) for name, key in FIGURES.items()}


def caption(name: str) -> str:
    metric, axis = STRATA[FIGURES[name]]
    form = "least-squares lines" if FIGURES[name] in SLOPES else "means in bins"
    return f"{METRICS[metric].title} against {axis.name.lower()}: {form}, with 95% bands."


def draw(stratum: str, panels: Sequence[Panel]) -> Figure:
    names = list(dict.fromkeys(name for gold in panels for name in gold.recipes))
    looks = {name: style.look(number) for number, name in enumerate(names)}
    if stratum in SLOPES:
        looks = {name: look | {"markevery": [0, -1]} for name, look in looks.items()}
    entries = list(looks.items())
    if any(own.if_right for gold in panels for own in gold.recipes.values()):
        entries.append(("If it were right", _IF_RIGHT))
    if any(gold.floor for gold in panels):
        entries.append((REFERENCES["floor"].name, _FLOOR))
    entries += [("Humans", _HUMANS), *((name, GUIDE) for name in panels[0].guides)]
    columns = min(len(panels), 2 if len(panels) == 4 else 3)
    rows = math.ceil(len(panels) / columns)
    metric, axis = STRATA[stratum]
    y_label = METRICS[metric].title
    y_range = min(gold.y_range[0] for gold in panels), max(gold.y_range[1] for gold in panels)
    titles = [wrapped(gold.title, 2.4, points=9) for gold in panels]
    with style.styled():
        figure = style.with_legend(entries, 3.4 * columns, (2.9 + inches_added(titles)) * rows)
        grid = figure.add_gridspec(rows, columns)
        for at, gold in enumerate(panels):
            ax = _draw_panel(figure, grid[at], gold, titles[at], looks)
            ax.set(
                xlabel=axis.name, ylabel=y_label, xlim=_padded(gold.x_range), ylim=_padded(y_range)
            )
    return figure


def draw_curve(ax: Axes, curve: Curve, look: dict[str, Any]) -> None:
    ax.fill_between(curve.x, curve.low, curve.high, color=look["color"], alpha=0.16, linewidth=0)
    ax.plot(curve.x, curve.y, **look)


def _draw_panel(
    figure: Figure, cell: SubplotSpec, gold: Panel, title: str, looks: dict[str, dict[str, Any]]
) -> Axes:
    series: list[tuple[Series, dict[str, Any]]] = [(gold.humans, _HUMANS)]
    series += [(own, looks[name]) for name, own in gold.recipes.items()]
    has_side = any(own.y_density for own, _ in series)
    grid = cell.subgridspec(
        2,
        1 + has_side,
        height_ratios=(1, 7),
        width_ratios=(7, 1)[: 1 + has_side],
        hspace=0,
        wspace=0,
    )
    ax = figure.add_subplot(grid[1, 0])
    top = figure.add_subplot(grid[0, 0], sharex=ax)
    top.set_title(title)
    top.set_axis_off()
    side = figure.add_subplot(grid[1, 1], sharey=ax) if has_side else None
    ax.grid(color="#EEEEEE", linewidth=0.5)
    ax.set_axisbelow(True)
    for line in gold.guides.values():
        ax.plot(*line, **GUIDE)
    if gold.floor:
        ax.plot(gold.floor.x, gold.floor.y, zorder=3, **_FLOOR)
    for own, look in series:
        thin: dict[str, Any] = look | {"marker": "", "linewidth": 0.8, "markevery": None}
        shade: dict[str, Any] = {"color": look["color"], "alpha": 0.08, "linewidth": 0}
        if own.scatter:
            faint = max(0.06, min(0.6, 900 / (len(own.scatter[0]) * len(gold.recipes))))
            ax.scatter(
                *own.scatter, 2.5, look["color"], alpha=faint, lw=0, rasterized=True, zorder=1
            )
        draw_curve(ax, own.curve, look)
        if own.if_right:
            ax.plot(own.if_right.x, own.if_right.y, **_IF_RIGHT | {"color": look["color"]})
        if own.x_density:
            top.plot(*own.x_density, **thin)
            top.fill_between(*own.x_density, **shade)
        if side and own.y_density:
            side.plot(*reversed(own.y_density), **thin)
            side.fill_betweenx(*own.y_density, **shade)
            side.set_axis_off()
    return ax


def _padded(span: tuple[float, float]) -> tuple[float, float]:
    margin = 0.02 * (span[1] - span[0])
    return span[0] - margin, span[1] + margin
