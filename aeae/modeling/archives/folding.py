"""Folding a calibrator into a classifier's last layer."""

from typing import Any, Protocol

import numpy as np
import torch
from transformers import PreTrainedModel

from aeae.formats import InputError
from aeae.modeling.encoders import CALIBRATORS_KEY, calibrators_in
from aeae.system.errors import listed


class Calibrator(Protocol):
    """`softmax(weights @ log q + bias)`, as `aeae.analysis.Calibrator` is, which lies above us."""

    @property
    def labels(self) -> tuple[str, ...]: ...
    @property
    def weights(self) -> np.ndarray: ...
    @property
    def bias(self) -> np.ndarray: ...
    @property
    def step(self) -> dict[str, Any]: ...


def check_foldable(calibrator: Calibrator) -> None:
    """`log q` is the logits less their log-sum-exp, which no linear layer can compute.

    That term moves every label alike, and so drops out, only if the weights' rows have one sum.
    """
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


def fold(calibrator: Calibrator, model: PreTrainedModel) -> None:
    """In place. Labels are matched by name."""
    check_foldable(calibrator)
    labels = [label for _, label in sorted((model.config.id2label or {}).items())]
    if set(labels) != set(calibrator.labels):
        raise InputError(
            f"The labels differ: the model has {listed(labels)}, and the calibrator has "
            f"{listed(calibrator.labels)}."
        )
    order = [calibrator.labels.index(label) for label in labels]
    weights = torch.from_numpy(calibrator.weights[np.ix_(order, order)]).double()
    bias = torch.from_numpy(calibrator.bias[order]).double()
    last = _last_layer(model)
    if last.bias is None and bias.any():
        raise InputError("This model's last layer has no bias, so it takes only a temperature.")
    with torch.no_grad():
        last.weight.copy_(weights @ last.weight.double())
        if last.bias is not None:
            last.bias.copy_(weights @ last.bias.double() + bias)
    setattr(model.config, CALIBRATORS_KEY, [*calibrators_in(model.config), calibrator.step])


def _last_layer(model: PreTrainedModel) -> torch.nn.Linear:
    body = set(model.base_model.modules())
    layers = [
        one
        for one in model.modules()
        if isinstance(one, torch.nn.Linear) and one.out_features == model.config.num_labels
        if one not in body
    ]
    if len(layers) != 1:
        raise InputError("This model's head does not end in one linear layer to fold it into.")
    return layers[0]
