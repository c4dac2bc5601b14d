"""Each item's scores as a CSV file."""

import csv
import math
from pathlib import Path

from aeae.analysis.loading import Evaluation
from aeae.analysis.metrics.per_item import item_columns
from aeae.analysis.tables.table import csv_text
from aeae.formats.output import replacing


def write_items(evaluation: Evaluation, path: Path) -> None:
    columns = item_columns(evaluation.votes, evaluation.recipes)
    with replacing(path) as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(map(_cell, row) for row in zip(*columns.values(), strict=True))


def _cell(value: str | float) -> str | float:
    if isinstance(value, str):
        return csv_text(value)
    return "" if math.isnan(value) else value
