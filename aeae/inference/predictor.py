"""What every model offers, and the one way from data to a prediction file."""

import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from aeae.formats import InputError, Predictions, ReadingOptions, write_predictions
from aeae.formats.files import Data
from aeae.formats.labels import LabelOrder
from aeae.formats.reader import items_to_predict
from aeae.inference.files import Inputs, read_inputs
from aeae.system.errors import listed
from aeae.system.output import check_output
from aeae.system.warnings import gathering

logger = logging.getLogger(__name__)

BATCH_SIZE = 32

Output = str | PathLike[str] | None


@dataclass(frozen=True)
class ModelOptions:
    """The flags of `aeae predict` that bear on the model. Its `--help` explains each."""

    labels: LabelOrder = None
    # For a model that runs here
    cuda_device: int | None = None
    batch_size: int | None = None
    bf16: bool = False
    seed: int | None = None
    # For a classifier
    mc_dropout: int | None = None
    # For a language model
    method: str | None = None
    prompt: str | PathLike[str] | None = None
    examples: Data = None
    samples: int | None = None
    # For a server
    server: str | None = None
    key_env: str | None = None
    concurrency: int | None = None
    request: str | dict[str, Any] | None = None

    def refuse(self, *names: str, why: str) -> None:
        """A flag that would have no effect is a mistake."""
        values = {"--" + name.replace("_", "-"): getattr(self, name) for name in names}
        given = [flag for flag, value in values.items() if value is not None and value is not False]
        if given:
            raise InputError(f"Leave out {listed(given)}: {why}.")


class Predictor(ABC):
    """A model that gives each item a distribution over named labels. A subclass gives `_predict`.

    `labels` is empty if they are taken from the data's votes. No output may replace `own_files`.
    """

    labels: tuple[str, ...]
    own_files: tuple[Path, ...] = ()

    def predict(self, *texts: str, **fields: Any) -> dict[str, Any]:
        """A prediction file's row, for one text or a pair. They may be named as in a file."""
        if len(texts) > 2:
            raise InputError(f"An item is one text or two, and not {len(texts)}.")
        is_pair = len(texts) == 2 or "hypothesis" in fields
        names = ("premise", "hypothesis") if is_pair else ("text",)
        return self.predict_batch_json([dict(zip(names, texts, strict=False), **fields)])[0]

    def predict_batch_json(self, inputs: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return list(self._predict(Inputs(items_to_predict(inputs)), None).rows())

    def predict_all(
        self, data: Data, output: Output = None, **options: Unpack[ReadingOptions]
    ) -> Predictions:
        """A prediction for each item, in order. With `output`, they are also written there.

        `data` is a path, a corpus, a data frame, a dataset or `Examples`, or a list of those.
        """
        path = None if output is None else Path(output)
        with gathering() as warnings:
            inputs = self._read(data, path, **options)
            predictions = self._predict(inputs, path)
        meta = predictions.meta | {"data": inputs.files}
        predictions = replace(predictions, meta=meta, warnings=tuple(warnings))
        if path:
            write_predictions(predictions, path)
            logger.info(f"Wrote {len(predictions):,} predictions to {path}")
        return predictions

    def _read(self, data: Data, output: Path | None, **options: Unpack[ReadingOptions]) -> Inputs:
        if options.get("labels") is not None:
            raise InputError("The labels are the model's, so give them to load_predictor.")
        if output:
            check_output(output, self.own_files)
        return read_inputs(data, output, with_labels=not self.labels, **options)

    @abstractmethod
    def _predict(self, inputs: Inputs, output: Path | None) -> Predictions:
        """For each item that it can answer. It reads no vote, and may keep work beside `output`."""
