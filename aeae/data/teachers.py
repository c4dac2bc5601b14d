"""Distillation: a prediction file's probabilities stand in the place of a corpus's votes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aeae.corpora import DataFile
from aeae.corpora.provenance import is_made_from
from aeae.data.entries import MixEntry
from aeae.formats import Examples, read_predictions
from aeae.formats.files import checksum
from aeae.formats.join import rows_for
from aeae.formats.seen import LEARNT, Use
from aeae.system.warnings import warn


@dataclass(frozen=True)
class Teacher:
    """Its `account` for `run.json`, and the hashes of the items whose labels it passes on."""

    account: dict[str, Any]
    has_seen: np.ndarray


def taught(items: Examples, data: DataFile, entry: MixEntry) -> tuple[Examples, Teacher]:
    """The items with their teacher's distributions. One that the teacher lacks has no votes."""
    assert entry.teacher and entry.teacher_file
    teacher = read_predictions(entry.teacher, entry.labels, map=entry.map)
    is_its_source = is_made_from(teacher.meta, data)
    in_order = teacher.uids == items.uids  # a corpus may repeat an id
    if in_order and len(set(items.uids)) < len(items):
        teacher = replace(teacher, positional=True)
    rows = rows_for(items, data.name, teacher, True, is_its_source)
    if missing := int((rows < 0).sum()):
        warn(
            f"{entry.teacher} has no prediction for {missing:,} of the {len(items):,} items of "
            f"{data.name}, which are skipped."
        )
    counts = np.where(rows[:, None] >= 0, teacher.probs[rows], 0)
    examples = replace(items, labels=teacher.labels, counts=counts, stated=None)
    account = {"name": entry.teacher_file.name, "sha256": checksum(entry.teacher_file)}
    account |= {key: teacher.meta.get(key, []) for key in ("calibrators", "training_data")}
    passed_on = teacher.uses & (LEARNT | Use.CROSS_FITTING) > 0
    hashes = [teacher.text_hashes[passed_on], items.text_hashes[(rows >= 0) & passed_on[rows]]]
    return examples, Teacher(account, np.concatenate(hashes))
