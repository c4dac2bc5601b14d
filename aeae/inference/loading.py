"""`load_predictor` and `predict`, for a model of any kind."""

from dataclasses import fields
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from aeae.formats import InputError, Predictions
from aeae.formats.files import Data
from aeae.formats.labels import LabelOrder
from aeae.inference.language_model import LanguageModelPredictor
from aeae.inference.predictor import ModelOptions, Output, Predictor
from aeae.inference.server import Server
from aeae.system.output import check_output

_MODEL_FILES = (
    "config.json", "run.json", "model*", "*.bin", "*.th", "*token*", "vocab*", "merges.txt",
    "adapter_*",
)  # fmt: skip


def load_predictor(
    model: str | PathLike[str],
    labels: LabelOrder = None,
    cuda_device: int | None = None,
    **flags: Any,
) -> Predictor:
    """An archive, a run's folder, a Hugging Face name or folder, or a model on a `server`.

    `labels` is the order of a classifier's outputs if it only numbers them, or a language model's
    options. `flags` are the other flags of `aeae predict` about the model, such as `batch_size`,
    `method` or `server`. `request` may be a dictionary, and `examples` a data frame or a dataset.

    The predictor's `predict(*texts)` answers one item, for which a language model needs `labels`.
    `predict_all(data, output)` takes the flags about reading, such as `columns` and `where`. A
    language model's `preview(data)` is `--dry-run`. With no `output`, its replies are kept only as
    long as the predictor lives, so name a file for any run that costs time or money.
    """
    name, options = fspath(model), ModelOptions(labels, cuda_device, **flags)
    predictor: Predictor
    if options.server is not None:
        predictor = LanguageModelPredictor(Server(name, options.server, options), options)
    else:
        from aeae.predictors.loading import load_local  # a server needs no torch

        predictor = load_local(name, options)
    predictor.own_files += model_files(name)
    return predictor


def predict(
    model: str | PathLike[str],
    data: Data,
    output: Output = None,
    *,
    dry_run: bool = False,
    **flags: Any,
) -> Predictions | str:
    """`load_predictor` and `predict_all` in one. A `dry_run` only tells what would be asked."""
    if output is not None:  # before the model, which is slow to load
        check_output(Path(output), model_files(fspath(model)))
    own = {
        field.name: flags.pop(field.name) for field in fields(ModelOptions) if field.name in flags
    }
    predictor = load_predictor(model, **own)
    if not dry_run:
        return predictor.predict_all(data, output, **flags)
    if not isinstance(predictor, LanguageModelPredictor):
        raise InputError(f"Leave out --dry-run: {fspath(model)} is no language model.")
    return predictor.preview(data, output, **flags)


def model_files(model: str) -> tuple[Path, ...]:
    own = [file for kind in _MODEL_FILES for file in Path(model).glob(kind)]
    return Path(model), *(file for file in own if ".jsonl" not in file.name)
