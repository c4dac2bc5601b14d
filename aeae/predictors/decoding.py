"""Reading many prompts with little work, and writing replies to them.

A state is a batch of sequences that a model has read. Its `logits` `[rows, vocabulary]` are for
what follows.
"""

import copy
import inspect
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, Self

import numpy as np
import torch
from more_itertools import chunked, map_reduce
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from aeae.formats import InputError

Prompts = Sequence[list[int]]


@dataclass(frozen=True)
class Causal:
    """Reading uses a state up, so `fork` one that is needed again. No row is ever padded.

    Unless it `uses_cache`, each reading starts from the first token.
    """

    model: Any
    uses_cache: bool
    ids: Tensor
    cache: Any = None
    logits: Any = None

    @classmethod
    def start(cls, model: Any, uses_cache: bool) -> Self:
        return cls(model, uses_cache, torch.empty(1, 0, dtype=torch.long, device=model.device))

    def fork(self, rows: list[int]) -> Self:
        index, own = torch.tensor(rows, device=self.ids.device), copy.deepcopy(self.cache)
        if own is not None:
            own.reorder_cache(index)
        logits = None if self.logits is None else self.logits[index]
        return replace(self, ids=self.ids[index], cache=own, logits=logits)

    def read(self, tokens: Tensor) -> Self:
        if not tokens.shape[1]:
            return self
        ids = torch.cat([self.ids, tokens], dim=1)
        options: dict[str, Any] = {"attention_mask": torch.ones_like(ids)}
        if _takes(self.model, "logits_to_keep"):
            options["logits_to_keep"] = 1
        if not self.uses_cache or _positions_move(self.model, ids.shape[1]):
            logits = self.model(input_ids=ids, **options).logits[:, -1]
            return replace(self, ids=ids, cache=None, logits=logits)
        cache, logits = _step(self.model, self.cache, input_ids=tokens, **options)
        return replace(self, ids=ids, cache=cache, logits=logits)


@dataclass(frozen=True)
class Seq2Seq:
    """The encoder has read the prompts, and `read` feeds the decoder."""

    model: Any
    encoded: Any
    mask: Tensor
    cache: Any = None
    logits: Any = None

    @classmethod
    def start(cls, model: Any, prompts: list[list[int]]) -> Self:
        rows = [torch.tensor(prompt, device=model.device) for prompt in prompts]
        ids = pad_sequence(rows, batch_first=True)
        mask = pad_sequence(list(map(torch.ones_like, rows)), batch_first=True)
        encoded = model.get_encoder()(input_ids=ids, attention_mask=mask)
        config = model.generation_config
        first = config.decoder_start_token_id
        opening = [config.bos_token_id if first is None else first, config.forced_bos_token_id]
        tokens = ids.new_tensor([token for token in opening if token is not None])
        return cls(model, encoded, mask).read(tokens.expand(len(prompts), -1))

    def fork(self, rows: list[int]) -> Self:
        index, own = torch.tensor(rows, device=self.mask.device), copy.deepcopy(self.cache)
        own.reorder_cache(index)
        encoded = type(self.encoded)(last_hidden_state=self.encoded.last_hidden_state[index])
        return type(self)(self.model, encoded, self.mask[index], own, self.logits[index])

    def read(self, tokens: Tensor) -> Self:
        cache, logits = _step(
            self.model,
            self.cache,
            encoder_outputs=self.encoded,
            attention_mask=self.mask,
            decoder_input_ids=tokens,
        )
        return replace(self, cache=cache, logits=logits)


def _step(model: Any, cache: Any, **inputs: Any) -> tuple[Any, Tensor]:
    output = model(**inputs, **{_cache_name(model): cache}, use_cache=True)
    return output[_cache_name(model)], output.logits[:, -1]


def cache_is_sound(model: Any) -> bool:
    """Whether a causal model's cache can be forked, and then go on by several tokens.

    It is tried, since transformers promises neither, and some keep state where a fork misses it.
    """
    if model._is_stateful or not _takes(model, _cache_name(model)):
        return False

    def logits(uses_cache: bool) -> Tensor:
        ids = torch.arange(5, 17, device=model.device).view(2, 6)
        state = Causal.start(model, uses_cache).fork([0, 0]).read(ids[:, :4])
        found = state.fork([1, 0, 1]).read(ids[[0, 1, 1], 4:]).logits.float()
        return found - found.mean(-1, keepdim=True)

    whole, tolerance = logits(False), 1e-4 if model.dtype == torch.float32 else 0.05
    try:
        return bool((logits(True) - whole).norm() <= tolerance * whole.norm())
    except (AttributeError, IndexError, KeyError, RuntimeError, TypeError, ValueError):
        return False


def _positions_move(model: Any, length: int) -> bool:
    """LongRoPE moves every position once a text grows long."""
    rope = getattr(model.config.get_text_config(), "rope_parameters", None) or {}
    return rope.get("rope_type") == "longrope" and length > rope["original_max_position_embeddings"]


def _cache_name(model: Any) -> str:
    """transformers has renamed it."""
    return "cache" if _takes(model, "cache") else "past_key_values"


def _takes(model: Any, parameter: str) -> bool:
    return parameter in inspect.signature(model.forward).parameters


def read_seq2seq(model: Any, prompts: Prompts, size: int) -> Iterator[tuple[list[int], Seq2Seq]]:
    """Batches of like length, with their prompts' numbers. An encoder can share no prefix."""
    for rows in chunked(sorted(range(len(prompts)), key=lambda row: -len(prompts[row])), size):
        yield rows, Seq2Seq.start(model, [prompts[row] for row in rows])


def read_causal(
    start: Causal, prompts: Prompts, size: int, items: Sequence[list[int]]
) -> Iterator[tuple[list[int], Causal]]:
    """What all the prompts begin with is read once, and so is what an item's prompts share.

    `items` holds the numbers of each item's prompts. Only pieces of one length go together, so no
    padding can move a token or come into its view.
    """

    def read(state: Causal, rows: list[int], pieces: list[list[int]]) -> Causal:
        return state.fork(rows).read(start.ids.new_tensor(pieces))

    common = _shared(prompts)
    root = read(start, [0], [prompts[0][:common]])
    by_stem = map_reduce(items, lambda rows: _shared([prompts[row] for row in rows]))
    for end, alike in sorted(by_stem.items(), reverse=True):  # the longest may exhaust the memory
        for some in chunked(alike, size):
            stems = read(root, [0] * len(some), [prompts[row][common:end] for row, *_ in some])
            members = [(stem, row) for stem, rows in enumerate(some) for row in rows]
            for equal in map_reduce(members, lambda member: len(prompts[member[1]])).values():
                for batch in chunked(equal, size):
                    parents, rows = map(list, zip(*batch, strict=True))
                    yield rows, read(stems, parents, [prompts[row][end:] for row in rows])


def _shared(prompts: Prompts) -> int:
    """How many tokens they all begin with."""
    columns = zip(min(prompts), max(prompts), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], columns)))


def probabilities(logits: Tensor) -> Tensor:
    probs = logits.double().softmax(-1)
    if probs.isnan().any():
        raise InputError("The model gives NaN or infinite logits: its weights are damaged.")
    return probs


def generated(
    state: Causal | Seq2Seq, uniforms: np.ndarray, ends: Container[int], is_greedy: bool
) -> list[list[int]]:
    """`uniforms` `[rows, most tokens]` are each row's own, so no reply depends on its batch.

    transformers' `generate` would add the cuts and penalties that a model's maker set.
    """
    rows, most = uniforms.shape
    written: list[list[int]] = [[] for _ in range(rows)]
    going = list(range(rows))
    for step in range(most):
        probs = probabilities(state.logits)
        if is_greedy:
            tokens = probs.argmax(-1)
        else:
            thresholds = probs.new_tensor(uniforms[going, step, None])
            tokens = (probs.cumsum(-1)[:, :-1] < thresholds).sum(-1)
        alive = [at for at, token in enumerate(tokens.tolist()) if token not in ends]
        going, tokens = [going[at] for at in alive], tokens[alive]
        for row, token in zip(going, tokens.tolist(), strict=True):
            written[row].append(token)
        if not going or step + 1 == most:
            break
        state = (state.fork(alive) if len(alive) < len(probs) else state).read(tokens[:, None])
    return written
