"""Each item's scores as a CSV file."""

from itertools import chain
from pathlib import Path

from aeae.analysis.loading import Evaluation
from aeae.analysis.metrics.per_item import item_columns
from aeae.analysis.tables.csv_lines import csv_lines
from aeae.system.output import replacing


def write_items(evaluation: Evaluation, path: Path) -> None:
    columns = item_columns(evaluation.votes, evaluation.recipes)
    with replacing(path) as file:
        file.writelines(csv_lines(chain([list(columns)], zip(*columns.values(), strict=True))))
