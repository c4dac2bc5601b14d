"""The report's HTML page."""

import base64
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

import aeae
from aeae.analysis.figures import style
from aeae.analysis.report.browser import browser_data
from aeae.analysis.report.origins import origin
from aeae.analysis.report.section import Section
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables.table import Table


def render_page(
    title: str,
    notes: Sequence[str],
    cards: dict[str, Scorecard],
    sets: dict[str, dict[str, list[Table]]],
    drawn: dict[str, tuple[str, Figure]],
    sections: Sequence[Section],
    files: dict[str, bytes],
) -> str:
    """`sets` holds each card's tables by kind, and `files` the figures' images."""
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    first = next(iter(cards.values()))
    recipes = [
        {"name": name, "colour": style.colour(number), "seeds": len(probs)}
        | origin([meta for card in cards.values() for meta in card.evaluation.meta.get(name, [])])
        for number, (name, probs) in enumerate(first.evaluation.recipes.items())
    ]
    return environment.get_template("index.html").render(
        title=title,
        notes=notes,
        cards=cards,
        sets=sets,
        drawn=drawn,
        sections=sections,
        image=lambda name: base64.b64encode(files[f"figures/{name}.png"]).decode(),
        recipes=recipes,
        scope=first.scope,
        browser=browser_data([card.evaluation for card in cards.values()]),
        version=aeae.__version__,
    )
