"""The loader. Its batches are a function of the seed, the round and the rank, and nothing else."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Optional

import numpy as np
import torch
from allennlp.data import DataLoader, DatasetReader, Instance, Vocabulary

from aeae.formats import NLI_LABELS, InputError
from aeae.modeling.devices import autocast, to_device
from aeae.modeling.encoding import EncodedItems, PairTokenizer, Texts, plural
from aeae.modeling.pair_classifier import PairClassifier, vocabulary_labels
from aeae.modeling.readers import VotesReader
from aeae.system.warnings import warn

_VECTORS_AT_ONCE = 32


class Batch(dict[str, Any]):
    """A model's arguments, for this rank's `size` pairs out of `total` over all ranks.

    `tokens` counts all ranks' tokens. A rank with no pair gets a stand-in, and `size` is 0.
    `rows` are the pairs' places in the mix.
    """

    size: int
    total: int
    tokens: int
    rows: np.ndarray


class FrozenVectors:
    """A frozen encoder's output for each item of a mix, which a run then computes only once.

    They are computed in fixed batches, so a recovered run gets the same ones to the last bit.
    """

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
            for rows in encoded.by_length(_VECTORS_AT_ONCE):
                inputs = encoded.inputs(rows, self._device)
                vectors[rows] = self._model.vectors(**inputs).float().cpu()
        return vectors


@DataLoader.register("pairs")
class PairLoader(DataLoader):
    """Keeps a mix as plain text, and encodes it in bulk one round at a time.

    # Parameters

    batch_size : Items in a batch, over all ranks together.
    shuffle : Draw batches at random. Otherwise they hold items of like length, for evaluation.
    examples_per_round : The length of a trainer epoch. Each round goes on through the shuffled
        data from where the last one stopped. By default, a round is one pass.
    """

    def __init__(
        self,
        reader: DatasetReader,
        data_path: Any,
        batch_size: int,
        shuffle: bool = False,
        examples_per_round: Optional[int] = None,
    ) -> None:
        if not isinstance(reader, VotesReader):
            raise InputError('The data loader "pairs" needs the dataset reader "nli" or "votes".')
        if batch_size < 1 or (examples_per_round is not None and examples_per_round < 1):
            raise InputError("batch_size and examples_per_round must be at least 1.")
        if examples_per_round and not shuffle:
            raise InputError("examples_per_round needs shuffle: true.")
        self.reader = reader
        self.mix = reader.read_mix(data_path)
        self.batch_size = batch_size
        self.shuffle = shuffle
        self.round_size = examples_per_round or len(self.mix.examples)
        self.round = 0
        self.rank, self.ranks = 0, 1
        self.truncated = 0  # in the latest round
        self._device = torch.device("cpu")
        self.gives_votes = False  # beside the targets, for a model that measures KL
        self.gives_strips = False  # in place of padded tokens, for a packed model on a GPU
        self.vectors: Optional[FrozenVectors] = None  # in place of any tokens, for a frozen encoder

    def __len__(self) -> int:
        return math.ceil(self.round_size / self.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        return self._random_batches() if self.shuffle else self._sorted_batches()

    def rows_of_round(self, number: int) -> np.ndarray:
        size, start = len(self.mix.examples), number * self.round_size
        passes = range(start // size, math.ceil((start + self.round_size) / size))
        orders = [
            np.random.default_rng([self.reader.draw.seed, 1, n]).permutation(size) for n in passes
        ]
        return np.concatenate(orders)[start % size :][: self.round_size]

    def _random_batches(self) -> Iterator[Batch]:
        rows = self.rows_of_round(self.round)
        self.round += 1
        self.truncated = 0
        stretch = self.batch_size * 1024  # a round may be a whole corpus
        for start in range(0, len(rows), stretch):
            items = rows[start : start + stretch]
            encoded = self._encode(items)
            self.truncated += int(encoded.truncated.sum())
            for at in range(0, len(items), self.batch_size):
                together = np.arange(at, min(at + self.batch_size, len(items)))
                yield self._batch(items, encoded, together[self.rank :: self.ranks], together)

    def _sorted_batches(self) -> Iterator[Batch]:
        self.truncated = int(self.encoded.truncated.sum())
        items = np.arange(len(self.mix.examples))
        for rows in self.encoded.by_length(self.batch_size)[self.rank :: self.ranks]:
            yield self._batch(items, self.encoded, rows, rows)

    @cached_property
    def encoded(self) -> EncodedItems:
        """The whole mix, for evaluation."""
        encoded = self.reader.tokenizer.encode_items(self.mix.examples)
        if truncated := encoded.truncated.sum():
            length = self.reader.tokenizer.max_length
            items = plural(self.mix.examples)
            warn(f"Truncated {truncated:,} evaluation {items} to {length} tokens.")
        return encoded

    def _encode(self, items: np.ndarray) -> EncodedItems:
        return self.reader.tokenizer.encode_items(self.mix.examples.take(items))

    def _batch(
        self, items: np.ndarray, encoded: EncodedItems, own: np.ndarray, together: np.ndarray
    ) -> Batch:
        """`items` gives the mix's item for each row of `encoded`."""
        rows, examples = own if len(own) else together[:1], self.mix.examples
        chosen = items[rows]
        arrays = {"label": examples.hard_labels[chosen]}
        if self.mix.has_soft_targets:
            arrays["label"] = self.mix.targets(chosen).astype(np.float32)
        if self.gives_votes:
            votes = examples.counts[chosen]
            arrays["votes"] = (votes / votes.sum(axis=1, keepdims=True)).astype(np.float32)
        if self.vectors:
            batch = Batch(self.vectors.inputs(chosen))
        else:
            batch = Batch(encoded.inputs(rows, self._device, self.gives_strips))
        for name, array in arrays.items():
            batch[name] = to_device(torch.from_numpy(array), self._device)
        batch.size, batch.total, batch.rows = len(own), len(together), chosen
        batch.tokens = int(encoded.lengths[together].sum())
        return batch

    def first_inputs(self) -> dict[str, Any]:
        """A model's arguments for the mix's first few pairs, with no labels."""
        rows = np.arange(min(self.batch_size, len(self.mix.examples)))
        encoded = self._encode(rows)
        return encoded.inputs(rows, self._device)

    def iter_instances(self) -> Iterator[Instance]:
        return self.reader.instances(self.mix.examples)

    def index_with(self, vocab: Vocabulary) -> None:
        labels = vocabulary_labels(vocab)
        if self.reader.draw.nli and set(labels) != set(NLI_LABELS):
            raise InputError(
                f"Expected NLI's three labels in the vocabulary, found {list(labels)}."
            )
        self.mix = self.mix.over(labels)

    def set_target_device(self, device: torch.device) -> None:
        self._device = device
