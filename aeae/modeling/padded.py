"""transformers' own forward pass on a batch, such that each pair scores as it would alone.

A decoder's head scores the last token that is not its config's `pad_token_id`. The tokenizer's pad
token does not matter, and neither need have one.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, groupby

import torch
from torch import Tensor
from transformers import PreTrainedModel

from aeae.modeling.adapters import FOR_CHOICES

_SEE_PADDING = ("canine", "convbert", "fnet", "funnel", "mobilebert", "nystromformer", "yoso")
"""These mix neighbouring positions outside attention, where no mask hides the padding."""


def padded_logits(
    model: PreTrainedModel, token_ids: Tensor, type_ids: Tensor, mask: Tensor, lengths: list[int]
) -> Tensor:
    """The logits `[pairs, labels]` for these right-padded inputs."""
    config = model.config
    inputs = {"input_ids": token_ids, "attention_mask": mask.long()}
    # An archive of the first release has no `takes_segments`, and is fed as it was trained.
    takes_segments = getattr(config, "takes_segments", config.model_type == "xlnet")
    if takes_segments or getattr(config, "type_vocab_size", 0) > 1:
        inputs["token_type_ids"] = type_ids
    if config.model_type in _SEE_PADDING:
        return torch.cat([_logits(model, run) for run in _unpadded_runs(inputs, lengths)])
    with _pad_id(model, token_ids, lengths) as pad_id:
        inputs["input_ids"] = token_ids.masked_fill(~mask, pad_id)
        if config.model_type == "xlnet":  # it classifies the last position, so pad on the left
            order = mask.argsort(dim=1, stable=True)
            inputs = {name: tensor.gather(1, order) for name, tensor in inputs.items()}
        return _logits(model, inputs)


def _logits(model: PreTrainedModel, inputs: dict[str, Tensor]) -> Tensor:
    """A multiple-choice head scores each pair alone, so each can be an item with one choice."""
    if type(model).__name__.endswith(FOR_CHOICES):
        inputs = {name: tensor[:, None] for name, tensor in inputs.items()}
    return model(**inputs).logits


def _unpadded_runs(inputs: dict[str, Tensor], lengths: list[int]) -> Iterator[dict[str, Tensor]]:
    """Each run of equally long pairs."""
    end = 0
    for length, run in groupby(lengths):
        start, end = end, end + len(list(run))
        yield {name: tensor[start:end, :length] for name, tensor in inputs.items()}


@contextmanager
def _pad_id(model: PreTrainedModel, token_ids: Tensor, lengths: list[int]) -> Iterator[int]:
    """The id to pad with, whatever the tokenizer's is.

    A decoder's head ignores the mask, and scores the last token that is not its config's pad id.
    A config that has none is lent one for this batch, in which no pair ends.
    """
    config = model.config.get_text_config()
    own = getattr(config, "pad_token_id", None)
    if own is not None and 0 <= own < config.vocab_size:
        yield own
        return
    last_tokens = set(token_ids[range(len(lengths)), [length - 1 for length in lengths]].tolist())
    config.pad_token_id = lent = next(token for token in count() if token not in last_tokens)
    try:
        yield lent
    finally:
        config.pad_token_id = own
