"""A batch of sequences that a model has read. `logits` `[rows, vocabulary]` is for what follows."""

import copy
import inspect
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput


@dataclass(frozen=True)
class Causal:
    """Reading uses a state up, so `fork` one that is needed again. No row is ever padded."""

    model: Any
    ids: Tensor
    cache: Any = None
    logits: Any = None

    @classmethod
    def start(cls, model: Any) -> Self:
        return cls(model, torch.empty(1, 0, dtype=torch.long, device=model.device))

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
        if not _can_go_on(self.model, ids.shape[1]):
            return replace(self, ids=ids, logits=self.model(ids, **options).logits[:, -1])
        cache, logits = _step(self.model, self.cache, input_ids=tokens, **options)
        return replace(self, ids=ids, cache=cache, logits=logits)


@dataclass(frozen=True)
class Seq2Seq:
    """The encoder has read the prompts, and `read` feeds the decoder."""

    model: Any
    encoded: Tensor
    mask: Tensor
    cache: Any = None
    logits: Any = None

    @classmethod
    def start(cls, model: Any, prompts: list[list[int]]) -> Self:
        rows = [torch.tensor(prompt, device=model.device) for prompt in prompts]
        ids, mask = (
            torch.nn.utils.rnn.pad_sequence(one, batch_first=True)
            for one in (rows, list(map(torch.ones_like, rows)))
        )
        encoded = model.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state
        config = model.generation_config
        first = config.decoder_start_token_id
        opening = [config.bos_token_id if first is None else first, config.forced_bos_token_id]
        tokens = ids.new_tensor([token for token in opening if token is not None])
        return cls(model, encoded, mask).read(tokens.expand(len(prompts), -1))

    def fork(self, rows: list[int]) -> Self:
        index, own = torch.tensor(rows, device=self.mask.device), copy.deepcopy(self.cache)
        own.reorder_cache(index)
        return type(self)(
            self.model, self.encoded[index], self.mask[index], own, self.logits[index]
        )

    def read(self, tokens: Tensor) -> Self:
        cache, logits = _step(
            self.model,
            self.cache,
            encoder_outputs=BaseModelOutput(self.encoded),
            attention_mask=self.mask,
            decoder_input_ids=tokens,
        )
        return replace(self, cache=cache, logits=logits)


def _step(model: Any, cache: Any, **inputs: Any) -> tuple[Any, Tensor]:
    output = model(**inputs, **{_cache_name(model): cache}, use_cache=True)
    return output[_cache_name(model)], output.logits[:, -1]


def _can_go_on(model: Any, length: int) -> bool:
    """From its cache, by several tokens. LongRoPE moves every position once a text grows long."""
    rope = getattr(model.config.get_text_config(), "rope_parameters", None) or {}
    moves = (
        rope.get("rope_type") == "longrope" and length > rope["original_max_position_embeddings"]
    )
    return _takes(model, _cache_name(model)) and not (model._is_stateful or moves)


def _cache_name(model: Any) -> str:
    """transformers has renamed it."""
    return "cache" if _takes(model, "cache") else "past_key_values"


def _takes(model: Any, parameter: str) -> bool:
    return parameter in inspect.signature(model.forward).parameters
