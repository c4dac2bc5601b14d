"""Finding a Hugging Face encoder's config and tokenizer. Remote code is never run."""

import logging
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers import AutoConfig, AutoTokenizer
from transformers.utils import cached_file

from aeae.formats import InputError

logger = logging.getLogger(__name__)

ENCODER_FOLDER = "encoder"
"""Where a run and its archive keep the tokenizer and the encoder's config."""


def archived_encoder(serialization_dir: str | None) -> str | None:
    """The encoder's folder, if this is an unpacked archive and so needs nothing from the hub."""
    if serialization_dir is None:
        return None
    folder = Path(serialization_dir) / ENCODER_FOLDER
    return str(folder) if folder.is_dir() and folder.with_name("weights.th").is_file() else None


@contextmanager
def loading(encoder: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except pickle.UnpicklingError:
        raise InputError(f"{encoder}: the weights hold pickled code, which is never run.") from None
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        if "custom code" in cause:
            cause = "it needs code from its repository, which is never run"
        raise InputError(
            f"Cannot load {encoder} as a Hugging Face model's name or folder: {cause}"
        ) from None


def load_config(encoder: str) -> Any:
    with loading(encoder):
        return AutoConfig.from_pretrained(encoder, trust_remote_code=False)


def hub_revision(encoder: str) -> str | None:
    """The commit that a hub name stands for. A folder has none."""
    if Path(encoder).exists():
        return None
    with loading(encoder):
        return Path(str(cached_file(encoder, "config.json"))).parent.name


def load_tokenizer(encoder: str) -> Any:
    """A `</s>` or `<pad>` in a sentence stays text."""
    with loading(encoder):
        tokenizer = AutoTokenizer.from_pretrained(
            encoder, trust_remote_code=False, split_special_tokens=True
        )
    # With no tokenizer files, transformers makes one that knows only the special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"{encoder} has no tokenizer files. Save the tokenizer beside the model.")
    return tokenizer


def first_position(config: Any) -> int:
    """RoBERTa and its kin number their positions from just past the padding token's id."""
    from_padding = ("roberta", "xlm-roberta", "camembert", "mpnet", "longformer")
    return config.pad_token_id + 1 if config.model_type in from_padding else 0


def longest_input(config: Any, tokenizer: Any) -> int:
    positions = getattr(config, "max_position_embeddings", -1) - first_position(config)
    return min(tokenizer.model_max_length, positions if positions > 0 else 2**31)


def short_name(encoder: str) -> str:
    """A hub name as it is; a folder without its path, which means nothing to a report's reader."""
    return Path(encoder).name if Path(encoder).is_absolute() else encoder
