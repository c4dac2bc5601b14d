"""The predictor."""

import hashlib
from dataclasses import asdict, replace
from functools import partial
from typing import Any, Optional

import numpy as np
import torch
from allennlp.common import JsonDict
from allennlp.data import Instance
from allennlp.models import Model
from allennlp.predictors import Predictor
from scipy.special import softmax

from aeae.corpora import read_corpus
from aeae.formats import Examples, InputError, Pairs, Predictions
from aeae.formats.fields import ColumnNames, Columns
from aeae.formats.files import Data, InMemory, as_source
from aeae.formats.filters import Where
from aeae.formats.options import Reading
from aeae.formats.reader import Purpose, items_to_predict, read_examples
from aeae.formats.text_hashes import text_hashes
from aeae.modeling.archives import seen_by_archived
from aeae.modeling.devices import autocast
from aeae.modeling.encoding import Texts, plural
from aeae.modeling.pair_classifier import vocabulary_labels
from aeae.modeling.readers import VotesReader
from aeae.predictors.dropout import mean_of_passes
from aeae.system.console import progress_bar
from aeae.system.warnings import warn

BATCH_SIZE = 32


@Predictor.register("nli")
class NliPredictor(Predictor):
    """Gives rows of a prediction file, on any task, for any model that our readers feed."""

    def __init__(self, model: Model, dataset_reader: VotesReader, frozen: bool = True) -> None:
        super().__init__(model, dataset_reader, frozen)
        self.model, self.tokenizer = model, dataset_reader.tokenizer
        self.labels = vocabulary_labels(model.vocab)
        self.meta: dict[str, Any] = {"weights": _fingerprint(model)}
        self.seen = dataset_reader.seen | seen_by_archived(model)

    def predict(self, premise: str, hypothesis: Optional[str] = None) -> JsonDict:
        """For a pair, or for one text."""
        if hypothesis is None:
            return self.predict_json({"text": premise})
        return self.predict_json({"premise": premise, "hypothesis": hypothesis})

    def predict_json(self, inputs: JsonDict) -> JsonDict:
        return self.predict_batch_json([inputs])[0]

    def predict_batch_json(self, inputs: list[JsonDict]) -> list[JsonDict]:
        return list(self.predict_examples(items_to_predict(inputs)).rows())

    def _json_to_instance(self, json_dict: JsonDict) -> Instance:
        return next(self._dataset_reader.instances(items_to_predict([json_dict])))

    def predict_pairs(
        self, pairs: Pairs, batch_size: Optional[int] = None, bf16: bool = False
    ) -> Predictions:
        """One prediction for each pair, in order."""
        texts = list(zip(pairs.premises, pairs.hypotheses, strict=True))
        return self._predict(pairs.uids, texts, batch_size, bf16)

    def predict_all(
        self,
        data: Data,
        columns: ColumnNames = None,
        *,
        where: Where = None,
        batch_size: Optional[int] = None,
        bf16: bool = False,
        mc_dropout: Optional[int] = None,
        seed: int = 0,
    ) -> Predictions:
        """One prediction for each item of a path, a corpus, a DataFrame or a dataset.

        With `mc_dropout`, it is the mean of that many passes with dropout on, drawn from `seed`.
        """
        source, names = as_source(data), Columns.of(columns)
        reading, files = Reading(columns=names, where=where), []
        if isinstance(source, InMemory):
            examples = read_examples(source, Purpose.PREDICT, reading)
        else:
            examples, file = read_corpus(source, Purpose.PREDICT, reading)
            files.append(asdict(file))
        names.check_all_seen()
        predictions = self.predict_examples(examples, batch_size, bf16, mc_dropout, seed)
        return replace(predictions, meta=predictions.meta | {"data": files})

    def predict_examples(
        self,
        examples: Examples,
        batch_size: Optional[int] = None,
        bf16: bool = False,
        mc_dropout: Optional[int] = None,
        seed: int = 0,
    ) -> Predictions:
        one_pass = partial(self._predict, examples.uids, examples.texts, batch_size, bf16)
        if mc_dropout is None:
            return one_pass()
        return mean_of_passes(self.model, one_pass, mc_dropout, seed)

    def _predict(
        self, uids: list[str], texts: Texts, batch_size: Optional[int], bf16: bool
    ) -> Predictions:
        """Batches hold items of like length."""
        self.tokenizer.check_kind(len(texts[0]), self.labels)
        if batch_size is not None and batch_size < 1:
            raise InputError("The batch size must be at least 1.")
        encoded = self.tokenizer.encode(texts)
        if truncated := int(encoded.truncated.sum()):
            warn(f"Truncated {truncated:,} {plural(texts)} to {self.tokenizer.max_length} tokens.")
        device = next(self.model.parameters()).device
        precision = "bf16" if bf16 else "float32"
        batches, outputs = encoded.by_length(batch_size or BATCH_SIZE), []
        with (
            torch.inference_mode(),
            autocast(precision, device),
            progress_bar(int(encoded.lengths.sum()), "token", delay=2) as bar,
        ):
            for rows in batches:
                outputs.append(self.model(**encoded.inputs(rows, device))["logits"])
                bar.update(int(encoded.lengths[rows].sum()))
        logits = np.empty((len(texts), len(self.labels)))
        logits[np.concatenate(batches)] = torch.cat(outputs).float().cpu().numpy()
        if not np.isfinite(logits).all():
            raise InputError("The model gives NaN or infinite logits: its weights are damaged.")
        meta = self.meta | {"truncated": truncated, "precision": precision}
        probs, hashes = softmax(logits, axis=1), text_hashes(texts)
        return Predictions(
            uids, self.labels, probs, logits, meta, text_hashes=hashes, uses=self.seen.uses(hashes)
        )


def _fingerprint(model: torch.nn.Module) -> str:
    """Of every weight's bits. It is the same on any device, and for a model and its export."""
    bits = (one.detach().float().flatten().view(torch.int32) for one in model.parameters())
    sums = sorted(int(one.sum(dtype=torch.int64)) for one in bits)
    return hashlib.sha256(str(sums).encode()).hexdigest()[:16]
