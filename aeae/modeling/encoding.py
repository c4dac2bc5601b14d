"""From items' texts to arrays of token ids, in bulk."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import torch

from aeae.formats import NLI_LABELS, Examples, InputError
from aeae.formats.examples import WITH_CHOICES
from aeae.formats.items import KINDS
from aeae.inference.files import without_choices
from aeae.modeling.devices import to_device
from aeae.modeling.encoders import is_for_choices, load_config, load_tokenizer, longest_input
from aeae.system.errors import listed

_CHUNK = 2048
_STRIP_STEP = 32
_COLUMNS = {1: "text=NAME", 2: "premise=NAME,hypothesis=NAME", WITH_CHOICES: "choices=NAME"}
LONGEST_STRIP = 2048
"""Past this, attention over a whole strip costs too much, and launching kernels matters little."""

Texts = Sequence[tuple[str, ...]]
"""Each item's one text, or each item's two."""


TEXTS_KEY = "aeae_texts"
"""In a trained model's Hugging Face config: the `texts_each` of its items."""


def plural(items: Examples) -> str:
    return {1: "texts", 2: "pairs"}.get(items.texts_each, "items")


@dataclass(frozen=True)
class Encoded:
    """Items laid end to end. `ids` and `segments` are `[tokens]`; the rest are `[items]`."""

    ids: np.ndarray
    segments: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    truncated: np.ndarray
    pad_id: int

    def padded(self, rows: np.ndarray) -> dict[str, torch.Tensor]:
        """`[rows, longest]` tensors, under the names that AllenNLP's transformer embedder takes."""
        offsets = np.arange(self.lengths[rows].max())
        mask = offsets < self.lengths[rows, None]
        at = np.where(mask, self.starts[rows, None] + offsets, 0)
        return {
            "token_ids": torch.from_numpy(np.where(mask, self.ids[at], self.pad_id)).long(),
            "type_ids": torch.from_numpy(self.segments[at] * mask).long(),
            "mask": torch.from_numpy(mask),
        }

    def strip(self, rows: np.ndarray) -> torch.Tensor:
        """`[4, tokens]`: each token's id, segment, position and item, end to end.

        Padding rounds the length up, so that batches have few shapes. It is an item of its own.
        """
        lengths = self.lengths[rows]
        owners = np.repeat(np.arange(len(rows)), lengths)
        positions = np.concatenate(list(map(np.arange, lengths)))
        at = self.starts[rows][owners] + positions
        real = np.stack([self.ids[at], self.segments[at], positions, owners])
        padding = np.tile([[self.pad_id], [0], [0], [len(rows)]], -len(at) % _STRIP_STEP)
        return torch.from_numpy(np.hstack([real, padding])).long()

    def inputs(
        self, rows: np.ndarray, device: torch.device, as_strip: bool = False
    ) -> dict[str, Any]:
        """A model's arguments. The lengths stay on the host, so that no step waits to read them."""
        fits = as_strip and self.lengths[rows].sum() <= LONGEST_STRIP
        on_host = {"strip": self.strip(rows)} if fits else self.padded(rows)
        tensors = {name: to_device(tensor, device) for name, tensor in on_host.items()}
        return {"tokens": {"tokens": tensors}, "metadata": self.lengths[rows].tolist()}

    def by_length(self, batch_size: int) -> list[np.ndarray]:
        """Batches of rows, longest first, for when the order does not matter."""
        return _by_length(self.lengths, batch_size)


@dataclass(frozen=True)
class EncodedChoices:
    """Multiple-choice items, as `Encoded` has others. Each choice makes one of the `pairs`.

    `places` `[items, labels]` gives its row among those, or -1 where the item lacks that choice.
    """

    pairs: Encoded
    places: np.ndarray

    @cached_property
    def lengths(self) -> np.ndarray:
        return (self.pairs.lengths[self.places] * (self.places >= 0)).sum(axis=1)

    @cached_property
    def truncated(self) -> np.ndarray:
        return (self.pairs.truncated[self.places] & (self.places >= 0)).any(axis=1)

    def inputs(
        self, rows: np.ndarray, device: torch.device, as_strip: bool = False
    ) -> dict[str, Any]:
        """The pairs, item by item, and which choices they are. They never come as a strip."""
        places = self.places[rows]
        inputs = self.pairs.inputs(places[places >= 0], device)
        inputs["tokens"]["tokens"]["offered"] = to_device(torch.from_numpy(places >= 0), device)
        return inputs

    def by_length(self, batch_size: int) -> list[np.ndarray]:
        """Batches of about so many pairs, as they are what fills the memory."""
        return _by_length(self.lengths, max(batch_size // self.places.shape[1], 1))


EncodedItems = Encoded | EncodedChoices


def _by_length(lengths: np.ndarray, batch_size: int) -> list[np.ndarray]:
    order = np.argsort(-lengths, kind="stable")
    return [order[start : start + batch_size] for start in range(0, len(order), batch_size)]


class PairTokenizer:
    """Truncates to `max_length` tokens, or to what the encoder takes, longest side first."""

    def __init__(self, encoder: str, max_length: int) -> None:
        self.config = load_config(encoder)
        self.tokenizer = load_tokenizer(encoder)
        self.max_length = min(max_length, longest_input(self.config, self.tokenizer))
        if self.max_length < self.tokenizer.num_special_tokens_to_add(pair=True) + 2:
            raise InputError(f"A max_length of {max_length} leaves no room for both sentences.")

    def check_kind(self, texts_each: int, labels: Collection[str]) -> None:
        """Given items of another kind, a model would answer, and mean nothing by it."""
        is_nli = set(labels) == set(NLI_LABELS)
        has_choices = texts_each == WITH_CHOICES
        trained_on = getattr(self.config, TEXTS_KEY, 2 if is_nli or has_choices else texts_each)
        if is_for_choices(self.config):
            trained_on = WITH_CHOICES
        if has_choices and trained_on != WITH_CHOICES:
            raise InputError(
                f"The items are multiple choice, and the model gives the labels {listed(labels)}. "
                "Use a ForMultipleChoice model or a language model, or train one on such items."
            )
        if texts_each != trained_on:
            raise InputError(
                f"The model takes {KINDS[trained_on]}, and each item here is {KINDS[texts_each]}. "
                f"To read the data otherwise, give --columns {_COLUMNS[trained_on]}."
            )

    def encode_items(self, items: Examples) -> EncodedItems:
        """A choice is paired with its item's text. Any text that follows it goes on its side.

        A long text loses its beginning, since its question and its choice meet at its end.
        """
        if not items.has_choices:
            return self.encode(items.texts)
        pairs = [
            (first, " ".join([choice, *after]))
            for (first, *after), choices in zip(without_choices(items), items.choices, strict=True)
            for choice in choices
        ]
        places = np.full(items.offered.shape, -1)
        places[items.offered] = np.arange(len(pairs))
        side, self.tokenizer.truncation_side = self.tokenizer.truncation_side, "left"
        try:
            return EncodedChoices(self.encode(pairs), places)
        finally:
            self.tokenizer.truncation_side = side

    def encode(self, texts: Texts) -> Encoded:
        chunks = [self._encode(texts[at : at + _CHUNK]) for at in range(0, len(texts), _CHUNK)]
        ids, segments, lengths, truncated = map(np.concatenate, zip(*chunks, strict=True))
        if not lengths.all():
            raise InputError(
                f"Item {lengths.argmin() + 1:,} is empty, and gives this model no token to score. "
                "Fill it in or remove it."
            )
        starts = np.cumsum(lengths) - lengths
        return Encoded(ids, segments, starts, lengths, truncated, self.tokenizer.pad_token_id or 0)

    def _encode(self, texts: Texts) -> tuple[np.ndarray, ...]:
        sides = list(map(list, zip(*texts, strict=True)))
        options = {"return_attention_mask": False, "verbose": False}
        encoded = self.tokenizer(*sides, **options)
        truncated = np.array([len(ids) > self.max_length for ids in encoded["input_ids"]])
        if truncated.any():
            options |= {"truncation": True}
            encoded = self.tokenizer(*sides, max_length=self.max_length, **options)
        ids = np.fromiter(chain.from_iterable(encoded["input_ids"]), np.int32)
        segments = np.zeros(len(ids), np.int8)
        if "token_type_ids" in encoded:
            segments[:] = np.fromiter(chain.from_iterable(encoded["token_type_ids"]), np.int8)
        return ids, segments, np.array([len(row) for row in encoded["input_ids"]]), truncated
