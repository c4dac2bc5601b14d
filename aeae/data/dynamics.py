"""A run's training dynamics: the probabilities that it gave each example, each time it saw it.

The folder holds `mix.json`, and files of JSON lines that are named after their first update.
"""

import json
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from aeae.formats.files import read_json
from aeae.system.errors import InputError
from aeae.system.output import replacing, write_json

FOLDER = "dynamics"
FORMAT = 1
_MIX = "mix.json"


@dataclass(frozen=True)
class Dynamics:
    """Of one entry of the mix, which `summary` describes as `run.json` does.

    `probs` is `[sightings, labels]`, and `items` `[sightings]` indexes `uids`.
    """

    summary: dict[str, Any]
    labels: tuple[str, ...]
    uids: list[str]
    items: np.ndarray
    probs: np.ndarray


def begin(run: Path, labels: Sequence[str], summaries: list[dict[str, Any]], update: int) -> None:
    """Make way for a run that goes on after `update`, and so makes the later ones again."""
    write_json(run / FOLDER / _MIX, {"format": FORMAT, "labels": labels, "entries": summaries})
    for part in _parts(run):
        if int(part.name.split("-")[1]) > update:
            part.unlink()


def write_part(run: Path, first_update: int, rank: int, rows: Iterable[dict[str, Any]]) -> None:
    with replacing(run / FOLDER / f"update-{first_update:09}-rank-{rank}.jsonl") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def read_dynamics(run: Path) -> list[Dynamics]:
    """Of each entry that training drew on. `run` is a run's folder, alone or in a study."""
    run = run / "model" if (run / "model" / FOLDER).is_dir() else run
    if not (run / FOLDER / _MIX).is_file() or not _parts(run):
        raise InputError(
            f"{run} holds no training dynamics. Name the folder of a run that was trained with "
            """-o '{"trainer.record_dynamics": true}'."""
        )
    try:
        return _read(run)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"{run / FOLDER} is damaged ({error!r}).") from None


def _read(run: Path) -> list[Dynamics]:
    mix = read_json(run / FOLDER / _MIX)
    if mix["format"] > FORMAT:
        raise InputError(f"{run / FOLDER} was written by a newer aeae. Upgrade to read it.")
    labels = tuple(mix["labels"])
    entries = [(dict[str, int](), array("q"), array("d")) for _ in mix["entries"]]
    for part in _parts(run):
        with part.open(encoding="utf-8") as lines:
            for row in map(json.loads, lines):
                uids, items, probs = entries[row["entry"]]
                items.append(uids.setdefault(row["uid"], len(uids)))
                probs.extend(row["label_probs"][label] for label in labels)
    return [
        Dynamics(summary, labels, list(uids), np.array(items), np.reshape(probs, (len(items), -1)))
        for summary, (uids, items, probs) in zip(mix["entries"], entries, strict=True)
        if items
    ]


def _parts(run: Path) -> list[Path]:
    return sorted((run / FOLDER).glob("update-*-rank-*.jsonl"))
