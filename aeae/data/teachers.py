"""Distillation: a prediction file's probabilities stand in the place of a corpus's votes."""

from dataclasses import replace
from typing import Any

import numpy as np

from aeae.corpora import DataFile
from aeae.data.entries import MixEntry
from aeae.formats import Examples, read_predictions
from aeae.formats.containers import checksum
from aeae.formats.matching import check_row_numbers, rows_for
from aeae.formats.warnings import warn


def taught(items: Examples, data: DataFile, entry: MixEntry) -> tuple[Examples, dict[str, Any]]:
    """The items with their teacher's distributions, and an account of the teacher.

    An item that the teacher lacks has no votes.
    """
    assert entry.teacher and entry.teacher_file
    teacher = read_predictions(entry.teacher, entry.labels, map=entry.map)
    check_row_numbers(items, data.name, data.sha256, teacher)
    teacher = replace(teacher, positional=teacher.uids == items.uids)  # a corpus may repeat an id
    rows = rows_for(items, data.name, teacher, allow_missing=True)
    if missing := int((rows < 0).sum()):
        warn(
            f"{entry.teacher} has no prediction for {missing:,} of the {len(items):,} items of "
            f"{data.name}, which are skipped."
        )
    counts = np.where(rows[:, None] >= 0, teacher.probs[rows], 0)
    examples = replace(items, labels=teacher.labels, counts=counts, stated=None)
    account = {"name": entry.teacher_file.name, "sha256": checksum(entry.teacher_file)}
    has_seen = {key: teacher.meta.get(key, []) for key in ("calibrators", "training_data")}
    return examples, account | has_seen
