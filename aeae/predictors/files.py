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

from allennlp.common.file_utils import cached_path

from aeae.corpora import locate, read_corpus
from aeae.formats import Examples, write_predictions
from aeae.formats.columns import ColumnNames, Columns
from aeae.formats.output import check_output
from aeae.formats.reader import Purpose
from aeae.predictors.nli import NliPredictor
from aeae.training.memory import reuse_freed_memory

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    """The items to predict, and an account of the files that they came from."""

    examples: Examples
    files: list[dict[str, Any]]


def read_inputs(data: Sequence[str], output: Path | None, columns: ColumnNames = None) -> Inputs:
    """Each of `data` is a path, a corpus, an address, or `-` for standard input."""
    columns = Columns.of(columns)
    with tempfile.TemporaryDirectory(prefix="aeae-") as scratch:
        sources = [_local(source, Path(scratch)) for source in data]
        if output is not None:
            check_output(output, map(locate, sources))
        read = [read_corpus(source, Purpose.PREDICT, columns=columns) for source in sources]
    columns.check_all_seen()
    parts = [examples for examples, _ in read]
    if shared := sum(len(set(a.uids) & set(b.uids)) for a, b in combinations(parts, 2)):
        logger.warning(f"The inputs share {shared:,} ids. To score them, predict each by itself.")
    return Inputs(Examples.concatenate(parts), [asdict(file) for _, file in read])


def _local(source: str, scratch: Path) -> str | Path:
    if source == "-":
        with (scratch / "stdin").open("wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
        return scratch / "stdin"
    return cached_path(source) if "://" in source else source


def predict_to_file(
    predictor: NliPredictor,
    inputs: Inputs,
    output: Path | None,
    batch_size: int | None = None,
    bf16: bool = False,
) -> None:
    """One row for each input row, in order. With no `output` they go to standard output."""
    reuse_freed_memory()
    predictions = predictor.predict_examples(inputs.examples, batch_size, bf16)
    if output is None:
        sys.stdout.writelines(json.dumps(row) + "\n" for row in predictions.rows())
        return
    write_predictions(replace(predictions, meta=predictions.meta | {"data": inputs.files}), output)
    logger.info(f"Wrote {len(predictions):,} predictions to {output}")
