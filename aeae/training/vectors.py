"""A frozen encoder's output for each item of a mix, which a run then computes only once."""

from functools import cached_property
from typing import Any

import numpy as np
import torch

from aeae.modeling.devices import autocast, to_device
from aeae.modeling.encoding import PairTokenizer, Texts
from aeae.modeling.pair_classifier import PairClassifier

_BATCH_SIZE = 32


class Vectors:
    """They are computed in fixed batches, so a recovered run gets the same ones to the last bit."""

    def __init__(
        self, model: PairClassifier, precision: str, tokenizer: PairTokenizer, texts: Texts
    ) -> None:
        self._model, self._precision = model, precision
        self._tokenizer, self._texts = tokenizer, texts
        self._device = next(model.parameters()).device

    def inputs(self, items: np.ndarray) -> dict[str, Any]:
        """The model's arguments."""
        vectors = to_device(self._on_host[items], self._device)
        return {"tokens": {"tokens": {"vectors": vectors}}, "metadata": [1] * len(items)}

    @cached_property
    def _on_host(self) -> torch.Tensor:
        encoded = self._tokenizer.encode(self._texts)
        vectors = torch.empty(len(self._texts), self._model.transformer.config.hidden_size)
        with torch.no_grad(), autocast(self._precision, self._device):
            for rows in encoded.by_length(_BATCH_SIZE):
                inputs = encoded.inputs(rows, self._device)
                vectors[rows] = self._model.vectors(**inputs).float().cpu()
        return vectors
