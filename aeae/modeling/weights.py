"""Loading a Hugging Face model's weights, or an adapter's and its base's."""

from typing import Any

import torch

from aeae.formats import InputError
from aeae.modeling.encoders import (
    adapter_in,
    base_revision,
    hub_revision,
    load_config,
    load_tokenizer,
    loading,
)


def load_weights(
    kind: Any, name: str, dtype: torch.dtype = torch.float32, merge: bool = True
) -> tuple[Any, set[str]]:
    """The model as one of transformers' auto classes loads it, and the weights that it lacks.

    With `merge`, an adapter leaves a plain model. Without, it stays in layers of its own, so that
    neither a low precision nor tied weights can spoil it.
    """
    options = {"dtype": dtype, "trust_remote_code": False, "output_loading_info": True}
    options["ignore_mismatched_sizes"] = True  # another kind of head counts as missing
    if not (adapter := adapter_in(name)):
        with loading(name):
            model, report = kind.from_pretrained(name, revision=hub_revision(name), **options)
        return model, _untrained(report)
    options |= {"config": load_config(name), "revision": base_revision(adapter)}
    with loading(adapter.base):
        model, report = kind.from_pretrained(adapter.base, **options)
    with loading(name):
        model = adapter.apply(model, _untrained(report), merge)
    config = model.config.get_text_config()
    words, rows = load_tokenizer(name), config.vocab_size
    if adapter.has_tokenizer and getattr(config, "pad_token_id", None) is None:
        config.pad_token_id = words.pad_token_id  # a decoder's head was trained to look past it
    special = {at for at, token in words.added_tokens_decoder.items() if token.special}
    if set(range(rows, len(words))) - special:  # no item's text yields a special token
        raise InputError(
            f"The tokenizer of {name} has tokens for which neither the adapter nor its base has "
            "embeddings. Save the adapter with save_embedding_layers=True."
        )
    return model, set()


def _untrained(report: dict[str, Any]) -> set[str]:
    return {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
