"""Results, as the terminal shows them."""

import json
from collections.abc import Iterable
from typing import Any

from aeae.analysis.scorecard import Scorecard
from aeae.analysis.tables import Table


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_tables(card: Scorecard, tables: Iterable[Table]) -> None:
    print(card.summary, card.scope, sep="\n")
    for table in tables:
        print(f"\n{table.to_text()}")
