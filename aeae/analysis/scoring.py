"""The verbs `score` and `compare`."""

from __future__ import annotations  # so that help() shows the types by their names

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Unpack

from aeae.analysis.arguments import (
    File,
    LoadOptions,
    as_list,
    check_keywords,
    check_outputs,
    input_files,
    model_name,
)
from aeae.analysis.loading import Gold, Recipe, load
from aeae.analysis.metrics.per_item import item_columns
from aeae.analysis.people.vote_scores import VoteScorecard
from aeae.analysis.results import Comparison, Scores
from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables.csv_lines import csv_text
from aeae.analysis.tables.terminal import screen
from aeae.formats import InputError
from aeae.system.output import replacing
from aeae.system.warnings import gathering


def score(
    gold: Gold,
    predictions: Recipe | Mapping[str, Recipe],
    *,
    by: str | Sequence[str] | None = None,
    all: bool = False,
    strata: bool = False,
    items: File | None = None,
    plot: File | None = None,
    **options: Unpack[LoadOptions],
) -> Scores:
    """One recipe's scores, with 95% intervals and reference rows.

    The result holds every number, and shows the headline ones. With `all` it shows every metric,
    and with `strata` the bins. `items` is a CSV file for each item's scores, and `plot` a PNG or
    PDF for the slices of `by`. The recipe may be named, as in `{"mine": "predictions.jsonl"}`.
    Predictions with a row for each annotator are scored on those people's own votes. Plain labels
    are scored on what needs no probabilities.
    `load` explains the other arguments.
    """
    if not isinstance(predictions, Mapping):
        predictions = {model_name(predictions): predictions}
    if len(predictions) != 1:
        raise InputError(f"Expected one recipe, found {len(predictions)}. Use compare for several.")
    with gathering() as warnings:
        card = _scorecard(gold, predictions, by, strata, items, plot, options)
        if isinstance(card, VoteScorecard):
            return replace(card.scores(), warnings=tuple(warnings))
        [(name, scores)] = card.scores.items()
        references = card.references | card.references_of(name)
    return replace(
        scores,
        references=references,
        gold={"scope": card.scope} | card.gold_to_json(),
        warnings=tuple(warnings),
        text=partial(screen, card, all, strata),
    )


def compare(
    gold: Gold,
    recipes: Mapping[str, Recipe],
    *,
    by: str | Sequence[str] | None = None,
    all: bool = False,
    strata: bool = False,
    items: File | None = None,
    plot: File | None = None,
    **options: Unpack[LoadOptions],
) -> Comparison:
    """Paired differences from the first recipe. The other arguments are those of `score`."""
    if not isinstance(recipes, Mapping) or len(recipes) < 2:
        raise InputError("A comparison needs two or more recipes by name, as in a=P1 b=P2.")
    with gathering() as warnings:
        card = _scorecard(gold, recipes, by, strata, items, plot, options)
        if isinstance(card, VoteScorecard):
            return replace(card.comparison(), warnings=tuple(warnings))
        comparison = card.comparison
    return replace(comparison, warnings=tuple(warnings), text=partial(screen, card, all, strata))


def _scorecard(
    gold: Gold,
    recipes: Mapping[str, Recipe],
    by: str | Sequence[str] | None,
    strata: bool,
    items: File | None,
    plot: File | None,
    options: LoadOptions,
) -> Scorecard | VoteScorecard:
    """Once the files that were asked for are written."""
    check_keywords(options)
    if plot and not by:
        raise InputError("--plot draws slices, so it needs --by FIELD.")
    if plot and Path(plot).suffix.lower() not in (".png", ".pdf"):
        raise InputError(f"--plot writes a .png or a .pdf file, and not {plot}.")
    seeds = [seed for recipe in recipes.values() for seed in as_list(recipe)]
    check_outputs([items, plot], input_files([gold], seeds, options))
    card = Scorecard(load(gold, recipes, by=by, of_people=True, plain=True, **options))
    if card.evaluation.of_votes:
        if strata or items or plot:
            raise InputError(
                "--strata, --items and --plot take predictions with a row for each item."
            )
        return VoteScorecard(card.evaluation)
    if items:
        joined = card.evaluation
        columns = item_columns(joined.votes, joined.recipes, joined.plain)
        with replacing(Path(items)) as file:
            file.write(csv_text(chain([list(columns)], zip(*columns.values(), strict=True))))
    if plot:
        _write_plot(card, Path(plot))
    return card


def _write_plot(card: Scorecard, path: Path) -> None:
    from aeae.analysis.figures import style  # Matplotlib is slow to import
    from aeae.analysis.figures.charts import forest_plot

    gold = card.evaluation
    caption, figure = forest_plot(card, gold.votes.sliced_by, len(gold.recipes) > 1)
    style.stamp(figure, caption)
    with replacing(path, binary=True) as file:
        file.write(style.rendered(figure, path.suffix.lower()[1:]))
