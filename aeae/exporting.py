"""A model as a folder that plain transformers loads, with any calibrator folded into its head."""

import tempfile
from os import PathLike, fspath
from pathlib import Path

from aeae.predictors.loading import load_classifier  # first: it imports torch the quickest way

# isort: split
import numpy as np
import torch
from transformers import PreTrainedModel

from aeae.analysis import Calibrator
from aeae.formats import InputError
from aeae.formats.labels import LabelOrder
from aeae.formats.seen import Use
from aeae.modeling.encoders import CALIBRATORS_KEY, SEEN_FILE, TRAINING_KEY
from aeae.modeling.pair_classifier import PairClassifier
from aeae.system.errors import listed
from aeae.system.folders import MODEL, check_kind


def export(
    model: str | PathLike[str],
    folder: str | PathLike[str],
    *,
    labels: LabelOrder = None,
    calibrator: str | PathLike[str] | Calibrator | None = None,
) -> Path:
    """Write a classifier to `folder`, which must be new or empty, and appears only once complete.

    What it was trained on is kept in its config, and the items that it has seen beside that.

    A `calibrator` of the method `temperature` or `matrix` is folded into the last layer. That is
    exact but for probabilities under 1e-15, which `calibrate` raises to that floor and a head does
    not.
    """
    folder = Path(folder)
    check_kind(folder, MODEL)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} exists and is not empty. Name a new folder.")
    if isinstance(calibrator, str | PathLike):
        calibrator = Calibrator.load(Path(calibrator))
    if calibrator:
        _check_foldable(calibrator)  # before the model, which is slow to load
    predictor = load_classifier(fspath(model), labels, cuda_device=-1)
    if not isinstance(predictor.model, PairClassifier):
        raise InputError(
            "This model's head is one that transformers does not have, so it cannot be exported. "
            "Models from classical.jsonnet, adversarial.jsonnet and all.jsonnet can."
        )
    transformer, seen = predictor.model.transformer, predictor.seen
    if calibrator:
        calibrator.check_belongs_to(predictor.meta, fspath(model))
        _fold(calibrator, transformer, predictor.model.choices)
        seen = seen.adding(Use.CALIBRATION, calibrator.own_items.texts)
    if training_data := predictor.meta.get("training_data"):
        setattr(transformer.config, TRAINING_KEY, training_data)
    tokenizer = predictor.tokenizer.tokenizer
    tokenizer.model_max_length = predictor.tokenizer.max_length
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".export-") as scratch:
        staged = Path(scratch) / "model"
        transformer.save_pretrained(staged)
        tokenizer.save_pretrained(staged)
        if seen.hashes:
            seen.save(staged / SEEN_FILE)
        staged.replace(folder)
    return folder


def _check_foldable(calibrator: Calibrator) -> None:
    """`log q` is the logits less their log-sum-exp, which no linear layer can compute.

    That term moves every label alike, and so drops out, only if the weights' rows have one sum.
    """
    if calibrator.tilts:
        raise InputError("This calibrator predicts each annotator's own vote, which no head can.")
    if calibrator.step["method"] == "stack":
        raise InputError(
            "A stack combines several models, so it fits in no one head. To get it into one "
            "model, train that with the stack's predictions as its teacher."
        )
    if np.ptp(calibrator.weights.sum(axis=1)) > 1e-9:
        raise InputError(
            "This Dirichlet calibrator is not linear in the model's logits, so no head can give "
            "its probabilities. Fit it again with --method matrix, which is the same but linear."
        )


def _fold(calibrator: Calibrator, model: PreTrainedModel, is_for_choices: bool) -> None:
    """In place. Labels are matched by name."""
    if is_for_choices:
        weight = calibrator.for_choices(calibrator.labels).weights[:1, :1]
        _fold_linear(weight, np.zeros(1), model)
    else:
        order = _order_of_outputs(calibrator, model)
        _fold_linear(calibrator.weights[np.ix_(order, order)], calibrator.bias[order], model)
    earlier = getattr(model.config, CALIBRATORS_KEY, [])
    setattr(model.config, CALIBRATORS_KEY, [*earlier, calibrator.step])


def _order_of_outputs(calibrator: Calibrator, model: PreTrainedModel) -> list[int]:
    labels = [label for _, label in sorted((model.config.id2label or {}).items())]
    if set(labels) != set(calibrator.labels):
        raise InputError(
            f"The labels differ: the model has {listed(labels)}, and the calibrator has "
            f"{listed(calibrator.labels)}."
        )
    return [calibrator.labels.index(label) for label in labels]


def _fold_linear(matrix: np.ndarray, shift: np.ndarray, model: PreTrainedModel) -> None:
    weights, bias = torch.from_numpy(matrix).double(), torch.from_numpy(shift).double()
    last = _last_layer(model, len(bias))
    if last.bias is None and bias.any():
        raise InputError("This model's last layer has no bias, so it takes only a temperature.")
    with torch.no_grad():
        last.weight.copy_(weights @ last.weight.double())
        if last.bias is not None:
            last.bias.copy_(weights @ last.bias.double() + bias)


def _last_layer(model: PreTrainedModel, outputs: int) -> torch.nn.Linear:
    body = set(model.base_model.modules())
    layers = [
        layer
        for layer in model.modules()
        if isinstance(layer, torch.nn.Linear) and layer.out_features == outputs
        if layer not in body
    ]
    if len(layers) != 1:
        raise InputError("This model's head does not end in one linear layer to fold it into.")
    return layers[0]
