"""BERT's and RoBERTa's forward pass with no work on padding, on transformers' own modules.

The batch's real tokens are laid end to end as `[tokens, width]`. Only attention needs to know
where one pair ends and the next begins. The last layer is computed for first tokens alone.

A layer is called, and so applies any adapter. Its weights are read only if it `_is_plain`.
"""

from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aeae.modeling.cpu_layers import Linear, dropout
from aeae.modeling.devices import to_device
from aeae.modeling.encoders import first_position


class Packing:
    """Moves between `[pairs, longest, ...]` and `[tokens, ...]`, with no wait on the device."""

    def __init__(self, lengths: list[int], longest: int, device: torch.device) -> None:
        mask = np.arange(longest) < np.array(lengths)[:, None]
        real, firsts = np.flatnonzero(mask), np.cumsum(lengths) - lengths
        self.mask, self.real, self.firsts, self.positions = (
            to_device(torch.from_numpy(array), device)
            for array in (mask, real, firsts, real % longest)
        )
        self.runs = [(len(list(run)), length) for length, run in groupby(lengths)]

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.real)

    def pad(self, packed: Tensor) -> Tensor:
        blank = packed.new_zeros(self.mask.numel(), *packed.shape[1:])
        return blank.index_copy_(0, self.real, packed).unflatten(0, self.mask.shape)


class Strip:
    """All the tokens as one sequence, in which masks keep the pairs apart.

    No shape depends on a pair's length, and nothing comes from the host, so the work on one batch
    can be replayed on another. `owners` numbers each token's pair; padding has the next number.
    """

    def __init__(self, owners: Tensor, positions: Tensor, pairs: int) -> None:
        numbers = torch.arange(pairs, device=owners.device)
        self.positions = positions
        self.firsts = torch.searchsorted(owners, numbers)
        self.mask = owners == numbers[:, None]
        apart = owners != owners[:, None]
        self._bias = torch.zeros_like(apart, dtype=torch.float32).masked_fill_(apart, -torch.inf)

    def bias(self, dtype: torch.dtype) -> Tensor:
        """To add to attention's scores. It is cast once, and not in each layer."""
        self._bias = self._bias.to(dtype)
        return self._bias

    def pad(self, packed: Tensor) -> Tensor:
        """Every pair is given all the tokens, and `mask` picks out its own."""
        return packed[None]


def can_pack(config: Any) -> bool:
    return (
        config.model_type in ("bert", "roberta", "xlm-roberta", "camembert")
        and not config.is_decoder
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
    )


def packed_logits(model: Any, token_ids: Tensor, type_ids: Tensor, lengths: list[int]) -> Tensor:
    """The logits `[pairs, labels]` that `model` gives for these right-padded inputs."""
    return head_logits(model, packed_vectors(model, token_ids, type_ids, lengths))


def strip_logits(model: Any, strip: Tensor, pairs: int) -> Tensor:
    """The same, for what `Encoded.strip` gives."""
    token_ids, type_ids, positions, owners = strip
    return head_logits(model, _firsts(model, token_ids, type_ids, Strip(owners, positions, pairs)))


def packed_vectors(model: Any, token_ids: Tensor, type_ids: Tensor, lengths: list[int]) -> Tensor:
    """Each pair's first token's last vector `[pairs, width]`, which is all that the head reads."""
    packing = Packing(lengths, token_ids.shape[1], token_ids.device)
    return _firsts(model, packing.pack(token_ids), packing.pack(type_ids), packing)


def head_logits(model: Any, vectors: Tensor) -> Tensor:
    if model.base_model.pooler is not None:
        return model.classifier(model.dropout(model.base_model.pooler(vectors[:, None])))
    return model.classifier(vectors[:, None])


def _firsts(model: Any, token_ids: Tensor, type_ids: Tensor, packing: Packing | Strip) -> Tensor:
    body = model.base_model
    hidden = body.embeddings(
        input_ids=token_ids[None],
        token_type_ids=type_ids[None],
        position_ids=packing.positions[None] + first_position(model.config),
    ).squeeze(0)
    *layers, last = body.encoder.layer
    for layer in layers:
        hidden = _finish(layer, hidden, _attention(layer.attention.self, hidden, packing))
    firsts = hidden.index_select(0, packing.firsts)
    return _finish(last, firsts, _attention_of_firsts(last.attention.self, firsts, hidden, packing))


def _finish(layer: Any, hidden: Tensor, attended: Tensor) -> Tensor:
    """All of a layer after attention, which treats each token alone."""
    hidden = layer.attention.output(attended, hidden)
    return layer.output(layer.intermediate(hidden), hidden)


def _attention(module: Any, hidden: Tensor, packing: Packing | Strip) -> Tensor:
    heads = (module.num_attention_heads, module.attention_head_size)
    parts, rate = (module.query, module.key, module.value), module.dropout.p * module.training
    if isinstance(packing, Strip):
        qkv = _in_one_product(parts, hidden).unflatten(1, (3, *heads))
        return attend_in_strip(qkv, packing, rate).flatten(1)
    attend = attend_in_runs if hidden.is_cpu else attend_padded
    return attend([part(hidden).unflatten(1, heads) for part in parts], packing, rate).flatten(1)


def _is_plain(layer: torch.nn.Module) -> bool:
    """Whether its weight and its bias are all that it applies."""
    return type(layer) in (torch.nn.Linear, Linear)


def _in_one_product(layers: tuple[Any, ...], hidden: Tensor) -> Tensor:
    if not all(map(_is_plain, layers)):
        return torch.cat([layer(hidden) for layer in layers], dim=1)
    weight = torch.cat([layer.weight for layer in layers])
    bias = torch.cat([layer.bias for layer in layers])
    return functional.linear(hidden, weight, bias)


def attend_in_strip(qkv: Tensor, strip: Strip, rate: float) -> Tensor:
    """`qkv` is `[tokens, 3, heads, size]`. The work grows with the square of all the tokens."""
    query, key, value = (part.transpose(0, 1)[None] for part in qkv.unbind(1))
    bias = strip.bias(query.dtype)
    attended = functional.scaled_dot_product_attention(query, key, value, bias, rate)
    return attended.squeeze(0).transpose(0, 1)


def attend_in_runs(qkv: list[Tensor], packing: Packing, rate: float) -> Tensor:
    """One call for each run of equally long pairs: on a CPU, calls are cheap and padding is not."""
    sizes = [pairs * length for pairs, length in packing.runs]
    outputs = []
    for run, *parts in zip(packing.runs, *(part.split(sizes) for part in qkv), strict=True):
        query, key, value = (part.unflatten(0, run).transpose(1, 2) for part in parts)
        if rate:  # with dropout, torch has no fused CPU kernel, and its fallback is slower
            scores = (query * query.shape[-1] ** -0.5) @ key.transpose(2, 3)
            attended = dropout(scores.softmax(-1), rate) @ value
        else:
            attended = functional.scaled_dot_product_attention(query, key, value)
        outputs.append(attended.transpose(1, 2).flatten(0, 1))
    return torch.cat(outputs)


def attend_padded(qkv: list[Tensor], packing: Packing, rate: float) -> Tensor:
    """One call for the batch: on a GPU, launching a kernel costs more than the padding does."""
    query, key, value = (packing.pad(part).transpose(1, 2) for part in qkv)
    mask = packing.mask[:, None, None]
    attended = functional.scaled_dot_product_attention(query, key, value, mask, rate)
    return packing.pack(attended.transpose(1, 2))


def _attention_of_firsts(
    module: Any, firsts: Tensor, hidden: Tensor, packing: Packing | Strip
) -> Tensor:
    """With one query a pair, no token needs a key or a value, unless those are adapted.

    The key's matrix moves onto the query, and the value's is applied after the weighted sum.
    Indices: p pair, t token, h head, d within a head, w width.
    """
    heads = (module.num_attention_heads, module.attention_head_size)
    key, value = module.key, module.value
    query = module.query(firsts).unflatten(1, heads) * module.attention_head_size**-0.5

    def weighed(scores: Tensor) -> Tensor:
        return module.dropout(scores.masked_fill(~packing.mask[:, None], -torch.inf).softmax(-1))

    if not (_is_plain(key) and _is_plain(value)):
        keys, values = (packing.pad(part(hidden)).unflatten(2, heads) for part in (key, value))
        weights = weighed(torch.einsum("phd,pthd->pht", query, keys))
        return torch.einsum("pht,pthd->phd", weights, values).flatten(1)
    tokens = packing.pad(hidden)
    probe = torch.einsum("phd,hdw->phw", query, key.weight.unflatten(0, heads))
    scores = torch.einsum("phw,ptw->pht", probe, tokens)
    weights = weighed(scores + (query * key.bias.view(heads)).sum(-1, keepdim=True))
    mixed = torch.einsum("pht,ptw->phw", weights, tokens)
    attended = torch.einsum("phw,hdw->phd", mixed, value.weight.unflatten(0, heads))
    return (attended + weights.sum(-1, keepdim=True) * value.bias.view(heads)).flatten(1)
