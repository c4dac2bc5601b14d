"""Names that AllenNLP uses and that transformers and huggingface_hub no longer have."""

import sys
from typing import Any

import huggingface_hub
import torch

# Loaded before the stand-ins are, so that transformers' own checks for packages see the truth.
# Loading ProcessorMixin also replaces the module `transformers`, and would undo our changes to it.
from transformers import (  # noqa: F401
    AutoModel,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    ProcessorMixin,
)


class _Removed:
    """Only `push-to-hf` uses these, and it is not offered."""


def _encode_plus(self: Any, text: str, text_pair: str | None = None, **kwargs: Any) -> Any:
    return self(text, text_pair, **kwargs)


def _build_inputs_with_special_tokens(self: Any, ids: list[int]) -> list[int]:
    probe = self("a", return_special_tokens_mask=True)
    text = [at for at, special in enumerate(probe["special_tokens_mask"]) if not special]
    return probe["input_ids"][: text[0]] + ids + probe["input_ids"][text[-1] + 1 :]


def restore_removed_names() -> None:
    for owner, name, value in [
        (huggingface_hub, "HfFolder", _Removed),
        (huggingface_hub, "Repository", _Removed),
        (sys.modules["transformers"], "AdamW", torch.optim.AdamW),
        (PreTrainedTokenizerBase, "encode_plus", _encode_plus),
        (
            PreTrainedTokenizerBase,
            "build_inputs_with_special_tokens",
            _build_inputs_with_special_tokens,
        ),
    ]:
        if not hasattr(owner, name):
            setattr(owner, name, value)
