"""The predictor for a classifier."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from allennlp import predictors
from allennlp.data import Instance
from allennlp.models import Model
from scipy.special import softmax

from aeae.formats import InputError, Predictions
from aeae.formats.files import Data
from aeae.formats.reader import items_to_predict
from aeae.inference.files import Inputs
from aeae.inference.predictor import BATCH_SIZE, ModelOptions, Output, Predictor
from aeae.modeling.archives import seen_by_archived
from aeae.modeling.devices import autocast
from aeae.modeling.encoding import EncodedItems, plural
from aeae.modeling.pair_classifier import vocabulary_labels
from aeae.modeling.readers import VotesReader
from aeae.system.console import progress_bar
from aeae.system.warnings import warn

_FOR_ONE_CALL = ("batch_size", "bf16", "mc_dropout", "seed")


@predictors.Predictor.register("nli")
class NliPredictor(Predictor, predictors.Predictor):
    """Gives rows of a prediction file, on any task, for any model that our readers feed."""

    def __init__(self, model: Model, dataset_reader: VotesReader, frozen: bool = True) -> None:
        super().__init__(model, dataset_reader, frozen)
        self.model, self.tokenizer = model, dataset_reader.tokenizer
        self.labels, self.options = vocabulary_labels(model.vocab), ModelOptions()
        self.meta: dict[str, Any] = {"weights": _fingerprint(model)}
        self.seen = dataset_reader.seen | seen_by_archived(model)

    def predict_json(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return self.predict_batch_json([inputs])[0]

    def _json_to_instance(self, json_dict: dict[str, Any]) -> Instance:
        return next(self._dataset_reader.instances(items_to_predict([json_dict])))

    def predict_all(self, data: Data, output: Output = None, **options: Any) -> Predictions:
        """As for any predictor. `batch_size`, `bf16`, `mc_dropout` and `seed` hold for one call."""
        changes = {name: options.pop(name) for name in _FOR_ONE_CALL if name in options}
        changed = copy(self)
        changed.options = replace(self.options, **changes)
        return Predictor.predict_all(changed, data, output, **options)

    def _predict(self, inputs: Inputs, output: Path | None) -> Predictions:
        examples = inputs.examples
        if not getattr(self.model, "choices", False):
            examples = examples.without_common_choices()
        self.tokenizer.check_kind(examples.texts_each, self.labels)
        encoded, hashes = self.tokenizer.encode_items(examples), examples.text_hashes
        if truncated := int(encoded.truncated.sum()):
            warn(
                f"Truncated {truncated:,} {plural(examples)} to {self.tokenizer.max_length} tokens."
            )
        precision = "bf16" if self.options.bf16 else "float32"
        meta = self.meta | {"truncated": truncated, "precision": precision}
        passes, seed = self.options.mc_dropout, self.options.seed or 0
        if passes is None:
            logits = self._logits(encoded, precision)
            probs = softmax(logits, axis=1)
        else:
            logits, probs = None, self._mean_with_dropout(encoded, precision, passes, seed)
            meta["mc_dropout"] = {"passes": passes, "seed": seed}
        return Predictions(
            examples.uids,
            examples.labels if examples.has_choices else self.labels,
            probs,
            logits,
            meta,
            text_hashes=hashes,
            uses=self.seen.uses(hashes),
            choice_ranks=examples.choice_ranks,
        )

    def _mean_with_dropout(
        self, encoded: EncodedItems, precision: str, passes: int, seed: int
    ) -> np.ndarray:
        """Monte Carlo dropout (Gal and Ghahramani 2016)."""
        if passes < 2:
            raise InputError("Monte Carlo dropout needs at least 2 passes.")
        with _dropping(self.model, seed):
            first = softmax(self._logits(encoded, precision), axis=1)
            total = first.copy()
            for _ in range(passes - 1):
                probs = softmax(self._logits(encoded, precision), axis=1)
                if np.array_equal(probs, first):
                    raise InputError("This model has no dropout, so its passes are all the same.")
                total += probs
        return total / passes

    def _logits(self, encoded: EncodedItems, precision: str) -> np.ndarray:
        """Batches hold items of like length."""
        batch_size, device = self.options.batch_size, next(self.model.parameters()).device
        if batch_size is not None and batch_size < 1:
            raise InputError("The batch size must be at least 1.")
        batches, outputs = encoded.by_length(batch_size or BATCH_SIZE), []
        with (
            torch.inference_mode(),
            autocast(precision, device),
            progress_bar(int(encoded.lengths.sum()), "token", delay=2) as bar,
        ):
            for rows in batches:
                outputs.append(self.model(**encoded.inputs(rows, device))["logits"])
                bar.update(int(encoded.lengths[rows].sum()))
        logits = np.empty((len(encoded.lengths), outputs[0].shape[1]))
        logits[np.concatenate(batches)] = torch.cat(outputs).float().cpu().numpy()
        if not np.isfinite(logits).all():
            raise InputError("The model gives NaN or infinite logits: its weights are damaged.")
        return logits


@contextmanager
def _dropping(model: torch.nn.Module, seed: int) -> Iterator[None]:
    """The model and the caller's random numbers are left as they were."""
    device, was_training = next(model.parameters()).device, model.training
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        for module in model.modules():  # `train` would pass over an encoder that was frozen
            module.training = True
        try:
            yield
        finally:
            model.train(was_training)


def _fingerprint(model: torch.nn.Module) -> str:
    """Of every weight's bits. It is the same on any device, and for a model and its export."""
    bits = (part.detach().float().flatten().view(torch.int32) for part in model.parameters())
    sums = sorted(int(part.sum(dtype=torch.int64)) for part in bits)
    return hashlib.sha256(str(sums).encode()).hexdigest()[:16]
