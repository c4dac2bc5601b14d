"""Loading a Hugging Face model or an adapter: config, tokenizer, weights. No remote code is run."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError
from safetensors import SafetensorError
from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerBase
from transformers.utils import cached_file, has_file

from aeae.formats import InputError
from aeae.formats.files import checksum, read_json
from aeae.formats.seen import SeenItems
from aeae.modeling.adapters import (
    FOR_CHOICES,
    LANGUAGE_MODELS,
    SETTINGS_FILE,
    WEIGHTS_FILES,
    Adapter,
)
from aeae.system.warnings import warn

CALIBRATORS_KEY, TRAINING_KEY = "aeae_calibrators", "aeae_training_data"
_HISTORY = {"training_data": TRAINING_KEY, "calibrators": CALIBRATORS_KEY}
ENCODER_FOLDER = "encoder"
"""Where a run and its archive keep the tokenizer and the encoder's config."""
SEEN_FILE = "aeae_seen.json"
"""Beside a config that has one of those keys: the items that the model has seen."""

_POSITIONS_FROM_PADDING = (
    "camembert", "data2vec-text", "ibert", "longformer", "luke", "mpnet", "roberta",
    "roberta-prelayernorm", "xlm-roberta", "xlm-roberta-xl", "xmod",
)  # fmt: skip
_WHOLE_WEIGHTS = (
    "model.safetensors", "model.safetensors.index.json",
    "pytorch_model.bin", "pytorch_model.bin.index.json",
)  # fmt: skip


def archived_encoder(serialization_dir: str | None) -> str | None:
    """The encoder's folder, if this is an unpacked archive and so needs nothing from the hub."""
    if serialization_dir is None:
        return None
    folder = Path(serialization_dir) / ENCODER_FOLDER
    return str(folder) if folder.is_dir() and folder.with_name("weights.th").is_file() else None


@contextmanager
def loading(encoder: str) -> Iterator[None]:
    """For every call that loads a part of `encoder`. If the hub is silent, the cache serves."""
    was_offline, silent = constants.HF_HUB_OFFLINE, False
    try:
        silent = not (was_offline or Path(encoder).exists() or _hub_answers(encoder))
        # Not `local_files_only`, with which transformers still makes some of its calls.
        constants.HF_HUB_OFFLINE = was_offline or silent
        yield
    except InputError:
        raise
    except pickle.UnpicklingError:
        raise InputError(f"{encoder}: the weights hold pickled code, which is never run.") from None
    except Exception as error:
        expected = (OSError, ValueError, ImportError, SafetensorError)
        if not (isinstance(error, expected) or _is_from_the_network(error)):
            raise
        if (silent or was_offline) and isinstance(error, OSError) and not Path(encoder).exists():
            _hub_answers.cache_clear()  # so that a program which tries again asks again
            why = "HF_HUB_OFFLINE is set" if was_offline else "the hub does not answer"
            raise InputError(
                f"Cannot load {encoder}: it is no folder, {why}, and the cache in "
                f"{constants.HF_HUB_CACHE} lacks some or all of its files. To fill the cache, run "
                f"`hf download {encoder}` on a machine that shares it and reaches the hub."
            ) from None
        raise InputError(
            f"Cannot load {encoder} as a Hugging Face model's name or folder: {_cause(error)}"
        ) from None
    finally:
        constants.HF_HUB_OFFLINE = was_offline


@cache
def _hub_answers(name: str) -> bool:
    """Asked once, since with no route out each of transformers' many calls waits for a timeout."""
    url = hf_hub_url(name, "config.json")
    try:
        with suppress(HfHubHTTPError):  # a refusal is an answer, and transformers explains it
            get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    except Exception as error:
        if not _is_from_the_network(error):
            raise
        warn(
            f"The hub does not answer, so {name} is read from the cache. "
            "To skip this wait, set HF_HUB_OFFLINE=1."
        )
        return False
    return True


def _is_from_the_network(error: Exception) -> bool:
    """Whichever library the hub's client uses. httpx, httpx2 and urllib3 share only this name."""
    names = {kind.__name__ for kind in type(error).__mro__}
    return isinstance(error, OSError) or "HTTPError" in names


def _cause(error: Exception) -> str:
    cause = str(error).strip().partition("\n")[0]
    if "custom code" in cause:
        return "it needs code from its repository, which is never run"
    if "`tiktoken` is required" in cause:  # what transformers tries once SentencePiece has failed
        return (
            "its tokenizer's .model file is no sound SentencePiece model. Copy the file again, "
            "or, if it is in tiktoken's format, run `pip install tiktoken`."
        )
    return cause


def hub_revision(encoder: str, branch: str | None = None) -> str | None:
    """The commit that a hub name stands for, all through this process. A folder has none."""
    return None if Path(encoder).exists() else _commit(encoder, branch)


@cache
def _commit(name: str, branch: str | None) -> str:
    with loading(name):
        try:
            config = cached_file(name, "config.json", revision=branch)
        except OSError:
            if not (config := _file(name, SETTINGS_FILE, branch)):
                raise
        if not config:
            raise FileNotFoundError("it has no config.json")
    return Path(config).parent.name


def _file(name: str, file: str, revision: str | None) -> str | None:
    """One that a model need not have. With no hub, the cache has all that there is."""
    return cached_file(
        name,
        file,
        revision=revision,
        _raise_exceptions_for_missing_entries=False,
        _raise_exceptions_for_connection_errors=not constants.HF_HUB_OFFLINE,
    )


def adapter_in(name: str, branch: str | None = None) -> Adapter | None:
    """None for a whole model."""
    revision = hub_revision(name, branch)
    with loading(name):
        if Path(name).is_file() or not (settings := _file(name, SETTINGS_FILE, revision)):
            return None
        if _file(name, "config.json", revision) and any(
            has_file(name, file, revision) for file in _WHOLE_WEIGHTS
        ):
            raise InputError(
                f"{name} holds both a whole model and an adapter, which may or may not be merged "
                "into it. Put the one that you mean in a folder of its own."
            )
        any(_file(name, file, revision) for file in WEIGHTS_FILES)  # to download it
        words = (
            _file(name, file, revision) for file in ("tokenizer_config.json", "tokenizer.json")
        )
        return Adapter(name, Path(settings).parent, has_tokenizer=any(words))


def base_revision(adapter: Adapter) -> str | None:
    """The commit of its base, at the revision that it asks for."""
    return hub_revision(adapter.base, adapter.settings.get("revision"))


def origin(name: str) -> dict[str, str]:
    """What a prediction file's meta says of where a model came from."""
    meta = {"model": short_name(name), "encoder_revision": hub_revision(name)}
    if adapter := adapter_in(name):
        meta |= {"base_model": short_name(adapter.base), "base_revision": base_revision(adapter)}
    return {key: value for key, value in meta.items() if value}


def contents(encoder: str) -> list[Any]:
    """What tells one model from another: a hub model's name and commit, or a folder's files.

    An adapter's are followed by its base's.
    """
    load_config(encoder)
    own = _contents(encoder, hub_revision(encoder))
    adapter = adapter_in(encoder)
    return [own, _contents(adapter.base, base_revision(adapter))] if adapter else own


def _contents(name: str, revision: str | None) -> list[Any]:
    if revision:
        return [name, revision]
    files = sorted(Path(name).iterdir())
    return [[file.name, checksum(file)] for file in files if file.is_file()]


def load_config(encoder: str) -> PreTrainedConfig:
    if not (adapter := adapter_in(encoder)):
        return _config(encoder, hub_revision(encoder))
    name = adapter.base
    try:
        if adapter_in(name, adapter.settings.get("revision")):
            raise InputError("It is an adapter too. Merge that one with `aeae export`.")
        base = _config(name, base_revision(adapter))
    except InputError as error:
        raise InputError(
            f"{encoder} is an adapter, and the base_model_name_or_path in its {SETTINGS_FILE} is "
            f"{name}. {error}"
        ) from None
    with loading(encoder):
        return adapter.config(base)


def _config(name: str, revision: str | None) -> PreTrainedConfig:
    with loading(name):
        return AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)


def load_tokenizer(encoder: str) -> PreTrainedTokenizerBase:
    """A `</s>` or `<pad>` in a sentence stays text. An adapter that has none takes its base's."""
    options: dict[str, Any] = {"revision": hub_revision(encoder)}
    if adapter := adapter_in(encoder):
        options["config"] = load_config(encoder)
        if not adapter.has_tokenizer:
            encoder, options["revision"] = adapter.base, base_revision(adapter)
    with loading(encoder):
        tokenizer = AutoTokenizer.from_pretrained(
            encoder, trust_remote_code=False, split_special_tokens=True, **options
        )
        # With no files, transformers makes one of the special tokens, and at most a word boundary.
        if len(tokenizer.get_vocab().keys() - tokenizer.get_added_vocab().keys()) <= 1:
            raise FileNotFoundError(
                "it has no tokenizer files. Save the tokenizer beside the model."
            )
        # A model that also takes images may keep its template where only its processor looks.
        if not tokenizer.chat_template and (
            file := _file(encoder, "chat_template.json", options["revision"])
        ):
            tokenizer.chat_template = read_json(Path(file)).get("chat_template")
    return tokenizer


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


def first_position(config: PreTrainedConfig) -> int:
    """RoBERTa and its kin number their positions from just past the padding token's id."""
    return config.pad_token_id + 1 if config.model_type in _POSITIONS_FROM_PADDING else 0


def longest_input(config: PreTrainedConfig, tokenizer: PreTrainedTokenizerBase) -> int:
    positions = getattr(config, "max_position_embeddings", -1) - first_position(config)
    return min(tokenizer.model_max_length, positions if positions > 0 else 2**31)


def short_name(encoder: str) -> str:
    """A hub name as it is; a folder without its path, which means nothing to a report's reader."""
    return Path(encoder).name if Path(encoder).is_absolute() else encoder


def seen_by(config: PreTrainedConfig) -> SeenItems:
    """Nothing, for a model that was not trained here or that has lost its record."""
    name = str(config.name_or_path)
    revision = hub_revision(name)
    if adapter := adapter_in(name):
        name, revision = adapter.base, base_revision(adapter)
    path = Path(name, SEEN_FILE)
    if not Path(name).exists() and any(hasattr(config, key) for key in _HISTORY.values()):
        with loading(name), suppress(OSError):
            path = Path(cached_file(name, SEEN_FILE, revision=revision) or path)
    return SeenItems.load(path) if path.is_file() else SeenItems()


def history_in(config: PreTrainedConfig) -> dict[str, list[dict[str, Any]]]:
    """What an exported model was trained and calibrated on, by a prediction file's keys."""
    return {name: own for name, key in _HISTORY.items() if (own := getattr(config, key, []))}


def is_for_choices(config: PreTrainedConfig) -> bool:
    return any(name.endswith(FOR_CHOICES) for name in config.architectures or [])


def is_language_model(config: PreTrainedConfig) -> bool:
    """XLNet has such a head, and yet predicts no next token from plain text."""
    return (
        any(name.endswith(LANGUAGE_MODELS) for name in config.architectures or [])
        and config.model_type != "xlnet"
    )
