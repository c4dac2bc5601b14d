"""Writing replies. transformers' `generate` would add the cuts and penalties that a maker set."""

from collections.abc import Container

import numpy as np
from torch import Tensor

from aeae.formats import InputError
from aeae.predictors.language.states import Causal, Seq2Seq


def probabilities(logits: Tensor) -> Tensor:
    probs = logits.double().softmax(-1)
    if probs.isnan().any():
        raise InputError("The model gives NaN or infinite logits: its weights are damaged.")
    return probs


def generated(
    state: Causal | Seq2Seq, uniforms: np.ndarray, ends: Container[int], is_greedy: bool
) -> list[list[int]]:
    """`uniforms` `[rows, most tokens]` are each row's own, so no reply depends on its batch."""
    rows, most = uniforms.shape
    written: list[list[int]] = [[] for _ in range(rows)]
    going = list(range(rows))
    for step in range(most):
        probs = probabilities(state.logits)
        if is_greedy:
            tokens = probs.argmax(-1)
        else:
            tokens = (probs.cumsum(-1)[:, :-1] < probs.new_tensor(uniforms[going, step, None])).sum(
                -1
            )
        alive = [at for at, token in enumerate(tokens.tolist()) if token not in ends]
        going, tokens = [going[at] for at in alive], tokens[alive]
        for row, token in zip(going, tokens.tolist(), strict=True):
            written[row].append(token)
        if not going or step + 1 == most:
            break
        state = (state.fork(alive) if len(alive) < len(probs) else state).read(tokens[:, None])
    return written
