"""Prediction files: the seam between models and the analysis."""

import gzip
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from aeae.formats.files import File, checksum, read_json
from aeae.formats.labels import CHAOS_ORDERS, NO_LABEL, choice_labels, in_standard_order
from aeae.formats.made_from import VOTERS_KEY, VOTES_KEY, MadeFrom
from aeae.formats.seen import USES, Use
from aeae.formats.text_hashes import UNRANKED, unpacked, written
from aeae.system.errors import InputError, listed, shown
from aeae.system.output import replacing, write_json
from aeae.system.results import data_frame
from aeae.system.warnings import warn

if TYPE_CHECKING:
    from pandas import DataFrame


META_FORMAT = 1
HASH_KEY, USES_KEY, SET_KEY, RANKS_KEY = "text_hash", "seen_in", "label_set", "choice_ranks"
BY_ANNOTATOR = "annotator"
"""The method of calibration that gives a row for each vote."""
_IN_ATTRS = "aeae_items"


@dataclass(frozen=True, repr=False)
class Predictions:
    """One model's distributions. `probs` is `[rows, labels]`, and so is `logits` if it is known.

    `meta` says where they came from, and `place` where a row stood in `source`. `text_hashes`
    `[rows]` stands for each item's texts, and `uses` `[rows]` flags what the model used its labels
    for. Both are 0 where nothing is known.

    With `annotators` `[rows]`, a row is for one person's vote. With `multi_label`, each label has
    a probability of its own. An aggregate says what it was `made_from`.

    For multiple choice, `choice_ranks` `[rows, labels]` gives the order in which each item had its
    choices, as `text_hashes.choice_ranks` does. A choice that it lacks has the probability 0.

    If it `is_plain`, the model gave only labels. `probs` is then one-hot over those that it used,
    which may be only one, and holds no probabilities.
    """

    uids: list[str]
    labels: tuple[str, ...]
    probs: np.ndarray
    logits: np.ndarray | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    source: str = "the predictions"
    place: Callable[[int], str] | None = None
    positional: bool = False  # from an array: rows are matched by position, and not by id
    frame_index: Literal["ids", "numbers"] | None = None  # what `uids` are, if a frame gave them
    typed: dict[str, str] = field(default_factory=dict)  # the labels as the file spells them
    text_hashes: np.ndarray = field(default_factory=lambda: np.zeros(0))
    uses: np.ndarray = field(default_factory=lambda: np.zeros(0))
    warnings: tuple[str, ...] = ()  # those of reading it
    annotators: list[str] | None = None
    multi_label: bool = False
    made_from: MadeFrom | None = None
    unanswered: tuple[str, ...] = ()  # the ids of the file's rows that had no plain label
    label_sets: np.ndarray | None = None  # `[rows, labels]`: which are in each row's set
    is_plain: bool = False
    choice_ranks: np.ndarray | None = None
    order: tuple[str, ...] | None = None  # of the labels, as the user gave it
    may_count_from_0: bool = False  # its plain labels, if they turn out to number choices

    def __post_init__(self) -> None:
        for name in ("text_hashes", "uses"):
            if not getattr(self, name).any():
                object.__setattr__(self, name, np.zeros(len(self), np.int64))

    def __len__(self) -> int:
        return len(self.uids)

    def __repr__(self) -> str:
        return f"<{len(self):,} predictions over {listed(self.labels)}>"

    @property
    def offered(self) -> np.ndarray:
        """`[rows, labels]`: whether the row's item has that label."""
        if self.choice_ranks is None:
            return np.broadcast_to(True, self.probs.shape)
        return self.choice_ranks != 0

    def over_choices(self, count: int) -> "Predictions":
        """With labels for so many choices. A row that has more is cut short, so it is of no use."""

        def resized(array: np.ndarray) -> np.ndarray:
            return np.pad(array, [(0, 0), (0, max(count - array.shape[1], 0))])[:, :count]

        return replace(
            self,
            labels=choice_labels(count),
            probs=resized(self.probs),
            logits=None,
            label_sets=None if self.label_sets is None else resized(self.label_sets),
            choice_ranks=None if self.choice_ranks is None else resized(self.choice_ranks),
        )

    def rows(self) -> Iterator[dict[str, Any]]:
        """The rows of a prediction file."""
        by_label = {} if self.is_plain else {"label_probs": self.probs, "logits": self.logits}
        if self.made_from:
            by_label[VOTES_KEY] = self.made_from.counts
        for at, (uid, count) in enumerate(zip(self.uids, self.offered.sum(axis=1), strict=True)):
            row: dict[str, Any] = {"uid": uid}
            if self.annotators:
                row["annotator"] = self.annotators[at]
            if not self.multi_label:
                row["label"] = self.labels[self.probs[at].argmax()]
            for key, values in by_label.items():
                if values is not None:
                    row[key] = dict(zip(self.labels, values[at, :count].tolist(), strict=False))
            if self.label_sets is not None:
                row[SET_KEY] = list(compress(self.labels, self.label_sets[at]))
            if self.made_from and self.made_from.voters[at]:
                row[VOTERS_KEY] = self.made_from.voters[at]
            if self.text_hashes[at]:
                row[HASH_KEY] = written(self.text_hashes[at])
            if self.choice_ranks is not None and self.choice_ranks[at, 0] != UNRANKED:
                row[RANKS_KEY] = self.choice_ranks[at, :count].tolist()
            if flags := self.uses[at]:
                row[USES_KEY] = [name for name, use in USES.items() if flags & use]
            yield row

    def take(self, rows: Sequence[int]) -> "Predictions":
        at = np.array(rows, int)
        return replace(
            self,
            uids=[self.uids[row] for row in rows],
            probs=self.probs[at],
            logits=None if self.logits is None else self.logits[at],
            place=None,
            text_hashes=self.text_hashes[at],
            uses=self.uses[at],
            annotators=self.annotators and [self.annotators[row] for row in rows],
            label_sets=None if self.label_sets is None else self.label_sets[at],
            made_from=self.made_from and self.made_from.take(at),
            choice_ranks=None if self.choice_ranks is None else self.choice_ranks[at],
        )

    def answered(self, fault: str) -> "Predictions":
        """Of plain labels, the rows that have one. `fault` says what is wrong with the others'."""
        rows, place = np.flatnonzero(self.probs.any(axis=1)), self.place
        if len(rows) == len(self):
            return self
        if not len(rows):
            raise InputError(f"{self.source}: the label {fault} in every row.")
        warn(
            f"{self.source}: the label {fault} in {len(self) - len(rows):,} of {len(self):,} rows, "
            "which are left out. To count them as wrong, give them a label that no person used."
        )
        blank = (*self.unanswered, *compress(self.uids, self.probs.sum(axis=1) == 0))
        answered = replace(self.take(rows.tolist()), unanswered=blank)
        return replace(answered, place=place and (lambda row: place(rows[row])))

    def aggregated(self) -> list[MadeFrom | None]:
        """What it passes on to a file that is made of it: nothing, its votes, or unknown ones."""
        return [self.made_from] if (self.uses & Use.AGGREGATION).any() else []

    def to_frame(self) -> "DataFrame":
        """A row for each item, indexed by `uid`, and a column of probabilities for each label.

        Predictions of each person's vote have a row for each, and a column `annotator`.
        Plain labels have only the column `label`.
        Its `attrs` keep what is known of each item, as text, which pandas can copy and save.
        """
        if self.is_plain:
            frame = data_frame({"label": np.array(self.labels)[self.probs.argmax(axis=1)]})
        else:
            frame = data_frame(dict(zip(self.labels, self.probs.T, strict=True)))
        frame = frame.set_axis(self.uids).rename_axis("uid")
        if self.label_sets is not None:
            frame[SET_KEY] = [list(compress(self.labels, own)) for own in self.label_sets]
        if self.annotators:
            frame.insert(0, "annotator", self.annotators)
        ranks = [] if self.choice_ranks is None else [self.choice_ranks]
        known = np.column_stack([self.text_hashes, self.uses, *ranks]).tolist()
        frame.attrs[_IN_ATTRS] = json.dumps(dict(zip(self.uids, known, strict=True)))
        return frame

    def with_attrs_of(self, table: object) -> "Predictions":
        """These were read from `table`, which `to_frame` may have made."""
        known = json.loads(getattr(table, "attrs", {}).get(_IN_ATTRS, "{}"))
        if not known or (self.positional and not self.frame_index):
            return self
        width = len(next(iter(known.values()))) - 2
        rows = np.array([known.get(uid, [0, 0] + [UNRANKED] * width) for uid in self.uids])
        ranks = rows[:, 2:] if self.labels == choice_labels(width) else self.choice_ranks
        return replace(self, text_hashes=rows[:, 0], uses=rows[:, 1], choice_ranks=ranks)

    def check_has_probabilities(self, needs: str = "this command") -> None:
        if self.is_plain:
            raise InputError(
                f"{self.source} has plain labels, and {needs} needs a probability for each label: "
                "`label_probs`, `logits`, or a column for each. `score` and `compare` take it."
            )

    def repeated(self, row: int) -> InputError:
        place = self.place(row) if self.place else self.source
        return InputError(f"{place}: the id {shown(self.uids[row])} is repeated.")

    def index(self) -> dict[str, int]:
        """Each id's row. A repeated id is an error."""
        rows: dict[str, int] = {}
        for row, uid in enumerate(self.uids):
            if rows.setdefault(uid, row) != row:
                raise self.repeated(row)
        return rows


def as_one_hot(names: Sequence[str], codes: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
    """The labels and the `probs` of plain labels, where row `i` has `names[codes[i]]`.

    A row whose name is `""` is all zeros.
    """
    labels = in_standard_order(set(names) - {""})
    places = np.array([labels.index(name) if name else NO_LABEL for name in names])
    return labels, (places[codes, None] == np.arange(len(labels))).astype(float)


def sum_tolerance(labels: int) -> float:
    """How far from 1 probabilities may sum: what rounding to two places can do."""
    return min(max(0.02, 0.005 * labels), 0.1) + 1e-9


def meta_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.meta.json")


def read_meta(file: File) -> dict[str, Any]:
    if not meta_path(path := file.path).is_file():
        return {}
    meta = read_json(meta_path(path))
    try:
        for step in meta.get("calibrators", []):
            _ = step["method"], step["folds"], [gold.get("name") for gold in step["on"]]
            unpacked(step.get("texts", ""))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{meta_path(path)}: expected an object, whose `calibrators` are as aeae writes them."
        ) from None
    if "sha256" in meta and meta.pop("sha256") != file.sha256:
        warn(f"{meta_path(path)} is ignored: {path.name} has changed since.")
        return {}
    meta.pop("format", None)
    return meta


def write_predictions(predictions: Predictions, path: str | Path) -> None:
    """Write JSON Lines, gzipped if the name ends in `.gz`, and `FILE.meta.json` beside it."""
    path = Path(path)
    _write_json_lines(path, predictions.rows())
    if path.is_file() and not path.is_relative_to("/dev"):
        meta = {"format": META_FORMAT, **predictions.meta, "sha256": checksum(path)}
        write_json(meta_path(path), meta)


def check_scoreboard_labels(predictions: Predictions) -> None:
    predictions.check_has_probabilities("the scoreboard")
    if predictions.labels not in CHAOS_ORDERS.values():
        raise InputError(
            f"{predictions.source}: the scoreboard takes NLI's labels, or 1 and 2 for αNLI; "
            f"found {listed(predictions.labels)}."
        )


def write_scoreboard(predictions: Predictions, path: Path, model: str) -> None:
    """Write the ChaosNLI scoreboard's format."""
    check_scoreboard_labels(predictions)
    rows = {}
    for uid, row in predictions.index().items():
        label = predictions.labels[predictions.probs[row].argmax()]
        rows[uid] = {
            "uid": uid,
            "predicted_probabilities": predictions.probs[row].tolist(),
            "predicted_label": int(label) if label.isdigit() else label,
        }
    _write_json_lines(path, [{model: rows}])


def _write_json_lines(path: Path, values: Iterable[Any]) -> None:
    write_lines(path, (json.dumps(value, allow_nan=False) + "\n" for value in values))


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Gzipped if the name ends in `.gz`."""
    with replacing(path, binary=True) as file:
        zipped = path.suffix.lower() == ".gz"
        with gzip.GzipFile("", "wb", fileobj=file, mtime=0) if zipped else nullcontext(file) as out:
            out.writelines(line.encode(errors="replace") for line in lines)
