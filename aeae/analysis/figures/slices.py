"""Scores by the values of a field, as a forest plot."""

from matplotlib.figure import Figure

from aeae.analysis.figures.charts import forest
from aeae.analysis.figures.curves import Curve
from aeae.analysis.metrics import METRICS
from aeae.analysis.results import Scores
from aeae.analysis.scorecard import Scorecard

_DRAWN = ("plurality_accuracy", "kl", "confidence_gap")


def forest_plot(card: Scorecard, fields: list[str], differences: bool) -> tuple[str, Figure]:
    """Its caption, and a figure with a row for each value of each field."""
    recipes = card.comparison.differences if differences else card.scores
    first = next(iter(recipes.values()))
    places = [(field, value) for field in fields for value in first.by[field]]
    rows = [
        f"{f'{field}: ' if len(fields) > 1 else ''}{value} ({first.by[field][value].items:,})"
        for field, value in places
    ]

    def curve(scores: Scores, key: str) -> Curve:
        estimates = [scores.by[field][value].metrics[key] for field, value in places]
        return Curve.of(range(len(rows) + 1), [*estimates, scores.metrics[key]])

    panels = {
        METRICS[key].title: {name: curve(scores, key) for name, scores in recipes.items()}
        for key in _DRAWN
    }
    guide = "no gap", {METRICS["confidence_gap"].title: 0.0}
    less = ""
    if differences:
        guide, less = (
            ("no difference", dict.fromkeys(panels, 0.0)),
            f"less {card.comparison.baseline}",
        )
    caption = (
        f"{card.evaluation.name}: scores {f'{less}, ' if less else ''}by {' and '.join(fields)}, "
        "with 95% intervals. Brackets hold the number of items."
    )
    rows.append(f"All items ({first.items:,})")
    # Among differences the baseline is absent, and the others keep their colours.
    return caption, forest(panels, rows, guide, less, first_look=int(differences))
