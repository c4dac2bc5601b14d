"""Chosen items as a votes file, in JSON Lines or CSV."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from aeae.analysis.tables.csv_lines import UTF8_MARK, csv_cell, csv_lines
from aeae.formats import Examples, InputError
from aeae.formats.predictions import write_lines
from aeae.system.errors import counted, shown
from aeae.system.warnings import warn

Columns = dict[str, list[Any]]


def check_name(path: Path) -> None:
    if _suffix(path) in (".tsv", ".txt", ".parquet", ".xlsx"):
        raise InputError(f"Cannot write {path} in that format. End its name with .jsonl or .csv.")


def columns(items: Examples, scores: np.ndarray) -> Columns:
    """A name with a dot is a field of an object."""
    records = [
        items.record(item) or {f"text.{part}": text for part, text in enumerate(texts, 1)}
        for item, texts in enumerate(items.texts)
    ]
    found: Columns = {"uid": items.uids}
    found |= {key: [record[key] for record in records] for key in records[0]}
    if _needs_groups(items):
        firsts = np.unique(items.groups, return_index=True)[1]
        found["group"] = [items.uids[first] for first in firsts[items.groups].tolist()]
    if items.counts.any():
        for label, typed in items.shown_labels.items():
            found[f"votes.{typed}"] = items.counts[:, items.labels.index(label)].tolist()
    return found | {"score": scores.tolist()}


def write(items: Examples, scores: np.ndarray, path: Path) -> None:
    """Gzipped if the name ends in `.gz`."""
    table = columns(items, scores)
    lines = _csv_lines(table, path) if _suffix(path) == ".csv" else _json_lines(table)
    write_lines(path, lines)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _needs_groups(items: Examples) -> bool:
    """Whether they differ from those that a reader would find by the premises alone."""
    premises = [
        texts[0].strip() or at if len(texts) == 2 else at for at, texts in enumerate(items.texts)
    ]
    groups = items.groups.tolist()
    return not len(set(premises)) == len(set(groups)) == len({*zip(premises, groups, strict=True)})


def _json_lines(table: Columns) -> Iterator[str]:
    paths = [name.partition(".") for name in table]
    for cells in zip(*table.values(), strict=True):
        row: dict[str, Any] = {}
        for (key, dot, inner), cell in zip(paths, cells, strict=True):
            if dot:
                row.setdefault(key, {})[inner] = cell
            else:
                row[key] = cell
        yield json.dumps(row, allow_nan=False) + "\n"


def _csv_lines(table: Columns, path: Path) -> Iterator[str]:
    if "choices" in table:
        table = table | {
            "choices": [json.dumps(own, ensure_ascii=False) for own in table["choices"]]
        }
    texts = [cell for cell in chain(table, *table.values()) if isinstance(cell, str)]
    marked = [own for own in texts if own[:1] != "'" and csv_cell(own).startswith(("'", "\"'"))]
    if marked:
        warn(
            f"{path}: an apostrophe now stands before {counted(len(marked), 'cell')} that a "
            f"spreadsheet would take for a formula, such as {shown(marked[0])}. JSON Lines keeps "
            "ids and texts as they are."
        )
    if not all(map(str.isascii, texts)):
        yield UTF8_MARK
    yield from csv_lines(chain([table], zip(*table.values(), strict=True)))
