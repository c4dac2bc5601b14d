"""Prediction files: the seam between models and the analysis."""

import gzip
import json
import logging
import math
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from aeae.formats import cells
from aeae.formats.columns import ColumnNames, Row
from aeae.formats.errors import InputError, listed, shown
from aeae.formats.json_records import read_json
from aeae.formats.labels import CHAOS_ORDERS, LabelOrder, in_standard_order, label_order, resolve
from aeae.formats.output import replacing, write_json
from aeae.formats.rows import parse_rows
from aeae.formats.text import checksum, plain

logger = logging.getLogger(__name__)

META_FORMAT = 1
_FLAG = "--labels"


@dataclass(frozen=True)
class Predictions:
    """One model's distributions. `probs` is `[rows, labels]`, and so is `logits` if it is known.

    `meta` says where they came from, and `places` where each row stood in `source`.
    """

    uids: list[str]
    labels: tuple[str, ...]
    probs: np.ndarray
    logits: np.ndarray | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    source: str = "the predictions"
    places: Sequence[str] = ()
    positional: bool = False  # from an array: rows are matched by position, and not by id
    texts: Sequence[str] = ()  # each row's pair, made plain, if the file has any

    def __len__(self) -> int:
        return len(self.uids)

    def rows(self) -> Iterator[dict[str, Any]]:
        """The rows of a prediction file."""
        for at, uid in enumerate(self.uids):
            row = {
                "uid": uid,
                "label": self.labels[self.probs[at].argmax()],
                "label_probs": dict(zip(self.labels, self.probs[at].tolist(), strict=True)),
            }
            if self.logits is not None:
                row["logits"] = dict(zip(self.labels, self.logits[at].tolist(), strict=True))
            yield row

    def repeated(self, row: int) -> InputError:
        place = f", {self.places[row]}" if self.places else ""
        return InputError(f"{self.source}{place}: the id {shown(self.uids[row])} is repeated.")

    def index(self) -> dict[str, int]:
        """Each id's row. A repeated id is an error."""
        rows: dict[str, int] = {}
        for row, uid in enumerate(self.uids):
            if rows.setdefault(uid, row) != row:
                raise self.repeated(row)
        return rows


def sum_tolerance(labels: int) -> float:
    """How far from 1 probabilities may sum: what rounding to two places can do."""
    return min(max(0.02, 0.005 * labels), 0.1) + 1e-9


def split_model(source: str | Path) -> tuple[Path, str | None]:
    """`FILE#MODEL` names one model in a scoreboard file."""
    if Path(source).exists() or "#" not in str(source):
        return Path(source), None
    file, _, model = str(source).rpartition("#")
    return Path(file), model


def read_predictions(
    path: str | Path, labels: LabelOrder = None, columns: ColumnNames = None
) -> Predictions:
    """Every row of the file, in order. `labels` is the order of unnamed or numbered values."""
    file, model = split_model(path)
    parser = _Parser(label_order(labels), model)
    uids, places, values = [], [], array("d")
    for place, (uid, probs) in parse_rows(file, parser.parse, columns, parser.order, model):
        uids.append(uid)
        places.append(place)
        values.extend(probs)
    if parser.logits_sum_to_one:
        logger.warning(
            f"{path}: in every row the `logits` are not negative and sum to 1. "
            "If they are probabilities, these scores are wrong: name the field `label_probs`."
        )
    probs_ = np.array(values).reshape(len(uids), -1)
    probs_ /= probs_.sum(axis=1, keepdims=True)
    meta, texts = _read_meta(file), parser.texts if any(parser.texts) else ()
    return Predictions(uids, parser.labels, probs_, None, meta, str(path), places, texts=texts)


class _Parser:
    def __init__(self, order: tuple[str, ...] | None, model: str | None) -> None:
        self.order, self.model = order, model
        self.texts: list[str] = []
        self.label_columns = cells.LabelColumns(order, _FLAG)
        self.labels: tuple[str, ...] = ()
        self.logits_sum_to_one = True
        self.spellings: dict[tuple[str, ...], list[str]] = {}

    def parse(self, row: Row) -> tuple[str, list[float]]:
        fields = row.fields
        if self.model is not None and fields.get("scoreboard") is None:
            raise InputError(f"this is not the scoreboard's format, so it has no #{self.model}")
        pair = fields.get("premise"), fields.get("hypothesis")
        self.texts.append(plain(*pair) if all(isinstance(one, str) for one in pair) else "")
        key = next((k for k in ("label_probs", "logits") if fields.get(k) is not None), None)
        if key is not None:
            order, value = self.order, fields[key]
            if fields.get("scoreboard") is True and isinstance(value, list):
                order = CHAOS_ORDERS.get(len(value), order)
            named = cells.by_label(value, order, _FLAG)
        elif fields.keys() & {"votes", "label_count", "answers", "annotator"}:
            raise InputError("this file holds votes, not predictions. The gold file comes first")
        elif not (named := self.label_columns.cells(row)):
            raise InputError(
                f"no probabilities among the columns {listed([*fields, *row.other])}. "
                "Expected `label_probs`, `logits`, or one column for each label"
            )
        values = [cells.number(named[name]) for name in self._names(tuple(named))]
        if self.logits_sum_to_one:
            self.logits_sum_to_one = key == "logits" and _is_distribution(values)
        probs = _softmax(values) if key == "logits" else self._checked(values, key is None)
        return cells.uid(row.require("uid")), probs

    def _names(self, names: tuple[str, ...]) -> list[str]:
        """The row's names for the file's labels, in the labels' order."""
        if names not in self.spellings:
            spelling = {label: name for name, label in resolve(names, self.order).items()}
            if len(spelling) < max(len(names), 2):
                raise InputError(f"expected two or more different labels, found {listed(names)}")
            self.labels = self.labels or in_standard_order(spelling)
            if set(spelling) != set(self.labels):
                raise InputError(
                    f"the labels are {listed(names)}, but earlier rows have {listed(self.labels)}"
                )
            self.spellings[names] = [spelling[label] for label in self.labels]
        return self.spellings[names]

    def _checked(self, values: list[float], from_columns: bool) -> list[float]:
        if _is_distribution(values):
            return values
        fault = "has a negative value" if min(values) < 0 else f"sums to {sum(values):.4g}, not 1"
        advice = "Logits go under `logits`; other scores are no probabilities"
        if all(value >= 0 and value.is_integer() for value in values):
            advice = "If these are votes: the gold file comes first. Percentages need their %"
        elif _is_distribution([value / 100 for value in values]):
            advice = "Percentages need their %"
        elif from_columns:
            advice += f". If not all of {listed(self.labels)} are labels, give {_FLAG}"
        raise InputError(f"the distribution {shown(values)} {fault}. {advice}")


def _is_distribution(values: list[float]) -> bool:
    return min(values) >= 0 and abs(sum(values) - 1) <= sum_tolerance(len(values))


def _softmax(logits: list[float]) -> list[float]:
    """Up to a factor."""
    top = max(logits)
    if math.isinf(top):
        raise InputError(f"the logits {shown(logits)} are infinite")
    return [math.exp(logit - top) for logit in logits]


def meta_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.meta.json")


def _read_meta(path: Path) -> dict[str, Any]:
    if not meta_path(path).is_file():
        return {}
    meta = read_json(meta_path(path))
    try:
        for step in meta.get("calibrators", []):
            _ = step["method"], step["folds"], [gold.get("name") for gold in step["on"]]
    except (AttributeError, KeyError, TypeError):
        raise InputError(
            f"{meta_path(path)}: expected an object, whose `calibrators` are as aeae writes them."
        ) from None
    if "sha256" in meta and meta.pop("sha256") != checksum(path):
        logger.warning(f"{meta_path(path)} is ignored: {path.name} has changed since.")
        return {}
    meta.pop("format", None)
    return meta


def write_predictions(predictions: Predictions, path: str | Path) -> None:
    """Write JSON Lines, gzipped if the name ends in `.gz`, and `FILE.meta.json` beside it."""
    path = Path(path)
    _write_lines(path, predictions.rows())
    if path.is_file() and not path.is_relative_to("/dev"):
        meta = {"format": META_FORMAT, **predictions.meta, "sha256": checksum(path)}
        write_json(meta_path(path), meta)


def write_scoreboard(predictions: Predictions, path: Path, model: str) -> None:
    """Write the ChaosNLI scoreboard's format."""
    if predictions.labels not in CHAOS_ORDERS.values():
        raise InputError(
            f"{predictions.source}: the scoreboard takes NLI's labels, or 1 and 2 for αNLI; "
            f"found {listed(predictions.labels)}."
        )
    rows = {}
    for uid, row in predictions.index().items():
        label = predictions.labels[predictions.probs[row].argmax()]
        rows[uid] = {
            "uid": uid,
            "predicted_probabilities": predictions.probs[row].tolist(),
            "predicted_label": int(label) if label.isdigit() else label,
        }
    _write_lines(path, [{model: rows}])


def _write_lines(path: Path, values: Iterable[Any]) -> None:
    with replacing(path, binary=True) as file:
        zipped = path.suffix == ".gz"
        with gzip.GzipFile("", "wb", fileobj=file, mtime=0) if zipped else nullcontext(file) as out:
            for value in values:
                out.write(json.dumps(value, allow_nan=False).encode() + b"\n")
