"""From data files to a prediction file: the path that both predict commands take."""

import json
import logging
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any

from aeae.corpora import locate, read_corpus
from aeae.corpora.addresses import fetched
from aeae.formats import Examples, InputError, write_predictions
from aeae.formats.fields import ColumnNames, Columns
from aeae.formats.files import keeping_pipes
from aeae.formats.filters import Where
from aeae.formats.options import Reading
from aeae.formats.reader import Purpose
from aeae.inference.model import Model
from aeae.system.console import without_messages
from aeae.system.output import check_output
from aeae.system.warnings import warn

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    """The items to predict, and an account of the files that they came from.

    `labels` are those of their votes, if they were asked for.
    """

    examples: Examples
    files: list[dict[str, Any]]
    labels: tuple[str, ...] = ()


@keeping_pipes()
def read_inputs(
    data: Sequence[str],
    output: Path | None,
    columns: ColumnNames = None,
    where: Where = None,
    with_labels: bool = False,
) -> Inputs:
    """Each of `data` is a path, a corpus, an address, or `-` for standard input."""
    columns = Columns.of(columns)
    with tempfile.TemporaryDirectory(prefix="aeae-") as scratch:
        sources = [_local(source, Path(scratch)) for source in data]
        if output is not None:
            check_output(output, map(locate, sources))
        read = [
            read_corpus(source, Purpose.PREDICT, Reading(columns=columns, where=where))
            for source in sources
        ]
        labels = _labels(sources, Reading(columns=columns, where=where)) if with_labels else ()
    columns.check_all_seen()
    parts = [examples for examples, _ in read]
    if len({part.texts_each for part in parts}) > 1:
        raise InputError("Some inputs hold pairs, and some one text an item. Predict each alone.")
    if shared := sum(len(set(a.uids) & set(b.uids)) for a, b in combinations(parts, 2)):
        warn(f"The inputs share {shared:,} ids. To score them, predict each by itself.")
    return Inputs(Examples.concatenate(parts), [asdict(file) for _, file in read], labels)


def _labels(sources: list[str | Path], reading: Reading) -> tuple[str, ...]:
    advice = "Give the labels to choose among, as in --labels yes,no."
    try:
        with without_messages():
            found = {read_corpus(one, Purpose.SCORE, reading)[0].labels for one in sources}
    except InputError as error:
        raise InputError(f"{advice} They cannot be taken from votes: {error}") from None
    if len(set(map(frozenset, found))) > 1:
        raise InputError(f"The inputs' votes have different labels. {advice}")
    return found.pop()


def _local(source: str, scratch: Path) -> str | Path:
    if source == "-":
        with (scratch / "stdin").open("wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
        return scratch / "stdin"
    return fetched(source)


def predict_to_file(model: Model, inputs: Inputs, output: Path | None) -> None:
    """One row for each item, in order. With no `output` they go to standard output."""
    predictions = model(inputs.examples)
    if output is None:
        sys.stdout.writelines(json.dumps(row) + "\n" for row in predictions.rows())
        return
    write_predictions(replace(predictions, meta=predictions.meta | {"data": inputs.files}), output)
    logger.info(f"Wrote {len(predictions):,} predictions to {output}")
