"""Results, as the terminal shows them."""

import json
from collections.abc import Iterable
from typing import Any

from aeae.analysis.results import Results
from aeae.analysis.table import Table


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_tables(results: Results, tables: Iterable[Table]) -> None:
    print(results.summary, results.scope, sep="\n")
    for table in tables:
        print(f"\n{table.to_text()}")
