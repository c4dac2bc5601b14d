"""Reading a training config."""

import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from allennlp.common import Params
from allennlp.common.params import parse_overrides, with_overrides

from aeae.corpora import locate
from aeae.data.cache import FileCache
from aeae.data.entries import Draw, MixEntry, parse_mix
from aeae.formats import NLI_LABELS, InputError
from aeae.formats.labels import in_standard_order, label_order
from aeae.modeling.devices import check_device
from aeae.modeling.encoders import load_config
from aeae.modeling.lora import LEARNING_RATE, Lora
from aeae.system.console import without_messages
from aeae.system.errors import listed
from aeae.system.settings import checked
from aeae.system.warnings import warn

logger = logging.getLogger(__name__)

Config = dict[str, Any]


@dataclass(frozen=True)
class Role:
    """Training or dev: its name in `run.json`, and its two keys in a config."""

    name: str
    data_key: str
    reader_key: str

    def mix(self, config: Config) -> list[MixEntry]:
        return [] if config.get(self.data_key) is None else parse_mix(config[self.data_key])

    def split(self, config: Config) -> str:
        return config[self.reader_key].get("split", "train")

    def draw(self, config: Config) -> Draw:
        return Draw.of(config[self.reader_key], f"In {self.reader_key}")

    def files(self, config: Config) -> list[Path]:
        """Its corpora, downloaded if need be, and their teachers."""
        corpora = [locate(entry.corpus, self.split(config)) for entry in self.mix(config)]
        return corpora + [entry.teacher_file for entry in self.mix(config) if entry.teacher_file]


TRAIN = Role("train", "train_data_path", "dataset_reader")
DEV = Role("dev", "validation_data_path", "validation_dataset_reader")
ROLES = (TRAIN, DEV)


def names_an_encoder(dotted_key: str) -> bool:
    return dotted_key.endswith((".encoder", ".model_name"))


def read_config(path: str | Path, overrides: str = "") -> Params:
    """The config with its overrides. `random_seed` seeds every library that has no seed set."""
    written = read_jsonnet(path)
    try:
        changes = parse_overrides(overrides)
        params = Params(with_overrides(written.params, changes)) if changes else written
    except (RuntimeError, ValueError, AttributeError) as error:
        raise InputError(f"Cannot read {path} with its overrides: {error}") from None
    # Only our trainer finds the labels that a config leaves to its data.
    needs_ours = _part(_part(params.params, "vocabulary"), "tokens_to_add").get("labels") == []
    if needs_ours and is_ours(written) and not is_ours(params):
        raise InputError(
            "An object in the overrides replaces the whole trainer. To change one of its "
            'settings, use dots, as in {"trainer.optimizer.lr": 2e-5}.'
        )
    _choose_lora_rate(params.params, written.params, changes)
    return resolved(params)


def _choose_lora_rate(config: Config, written: Config, overrides: Config) -> None:
    """If the overrides turn LoRA on or off and give no rate, the `written` one does not suit."""
    places = ("trainer", "trainer.optimizer", "trainer.optimizer.lr")
    if _has_lora(config) == _has_lora(written) or overrides.keys() & places:
        return
    if not _has_lora(config):
        raise InputError("The config's learning rate is for LoRA. Set trainer.optimizer.lr too.")
    if _optimizer(config) and _optimizer(config).get("lr", 0) < LEARNING_RATE:
        _optimizer(config)["lr"] = LEARNING_RATE
        logger.info(f"With model.lora, trainer.optimizer.lr is {LEARNING_RATE} unless you set it.")


def _has_lora(config: Config) -> bool:
    return _part(config, "model").get("lora") is not None


def _optimizer(config: Config) -> Config:
    return _part(_part(config, "trainer"), "optimizer")


def _part(config: Config, key: str) -> Config:
    return config[key] if isinstance(config.get(key), dict) else {}


def read_jsonnet(path: str | Path) -> Params:
    for name in ("AEAE_EXAMPLES", "AEAE_SEED"):
        if not re.fullmatch(r"[0-9]{0,9}", os.environ.get(name, "")):
            raise InputError(f"{name} must be a whole number, not {os.environ[name]!r}.")
    if Path(path).is_dir():  # Jsonnet would abort
        raise InputError(f"{path} is a folder. Name a Jsonnet file.")
    try:
        return Params.from_file(path)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. `aeae init .` copies our configs here.") from None
    except (RuntimeError, ValueError, AttributeError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def resolved(params: Params) -> Params:
    """Check a config of ours, and fill in what Python decides."""
    if is_ours(params):
        for key in ("numpy_seed", "pytorch_seed"):
            params.params.setdefault(key, params.get("random_seed", 0))
        _check_data(params.params)
        _resolve_corpora(params.params)
        _resolve_labels(params.params)
        _resolve_encoder(params.params)
        _resolve_lora(params.params)
        check_device(params.params["trainer"].get("cuda_device"))
    return params


def _check_data(config: Config) -> None:
    """Refuse what AllenNLP would answer with a score on the wrong data."""
    for key in ("dataset_reader", "model"):
        if not isinstance(config.get(key), dict):
            raise InputError(f"The config needs an object for {key}.")
    if config.get("test_data_path") or config.get("evaluate_on_test"):
        raise InputError(
            "Score test data after the run, as in `allennlp evaluate ARCHIVE snli/test`."
        )
    for role in ROLES:
        if config.get(role.data_key) == []:
            raise InputError(
                f"{role.data_key} names no corpus. Give your files, as in -o '"
                """{"train_data_path": ["train.csv"], "validation_data_path": ["dev.csv"]}'"""
            )
    train = config["dataset_reader"]
    if not config.get("validation_dataset_reader"):
        config["validation_dataset_reader"] = train | {"split": "dev", "seed": 0}
    dev = config["validation_dataset_reader"]
    dev.setdefault("split", "dev")
    if dev.get("max_length") != train.get("max_length"):
        raise InputError(
            "Set dataset_reader.max_length and validation_dataset_reader.max_length alike: "
            "dev and predictions are read with the second."
        )


def _resolve_corpora(config: Config) -> None:
    """How a registered corpus is read goes into the config, and so into the run's identity."""
    for role in ROLES:
        mix = role.mix(config)
        settled = [entry.with_corpus_settings() for entry in mix]
        if settled != mix:
            config[role.data_key] = [entry.as_config() for entry in settled]


def _resolve_labels(config: Config) -> None:
    """For the reader `votes`: the labels that the config lists, or else the training files'.

    If those are multiple choice, the model is told so.
    """
    if config["dataset_reader"].get("type") != "votes" or not TRAIN.mix(config):
        return
    tokens = config.setdefault("vocabulary", {}).setdefault("tokens_to_add", {})
    if tokens.get("labels"):
        tokens["labels"] = list(label_order(tokens["labels"]) or ())
        return
    with without_messages():  # the loader reads the files again, and says it all
        draw = TRAIN.draw(config)
        files = [FileCache().for_training(entry, draw) for entry in TRAIN.mix(config)]
    labels = in_standard_order({label for file in files for label in file.examples.labels})
    if len(labels) < 2:
        raise InputError(f"Training needs two or more labels, and its data has {listed(labels)}.")
    tokens["labels"] = list(labels)
    if files[0].examples.has_choices and config["model"].get("type") == "pair_classifier":
        config["model"]["choices"] = True


def config_labels(config: Config) -> tuple[str, ...]:
    """Those of the model that a resolved config trains."""
    if TRAIN.draw(config).nli:
        return NLI_LABELS
    return tuple(config["vocabulary"]["tokens_to_add"]["labels"])


def _resolve_encoder(config: Config) -> None:
    """Check that one encoder is named throughout, and give AllenNLP's pooler its width."""
    named = {
        key: value for key, value in Params(config).as_flat_dict().items() if names_an_encoder(key)
    }
    if len(set(named.values())) > 1:
        found = ", ".join(f"{key} is {value}" for key, value in named.items())
        raise InputError(f"The tokenizer must be the model's, but {found}. Use AEAE_ENCODER.")
    pooler = config["model"].get("seq2vec_encoder", {})
    if named and pooler.get("embedding_dim", 0) is None:
        pooler["embedding_dim"] = load_config(next(iter(named.values()))).hidden_size


def _resolve_lora(config: Config) -> None:
    """Every default is written out, so that an archive and a run's identity hold them."""
    model = config["model"]
    if model.get("type") != "pair_classifier" or (settings := model.pop("lora", None)) is None:
        return
    model["lora"] = checked(Lora, settings, "In model.lora").model_dump()
    rate = _optimizer(config).get("lr")
    if isinstance(rate, float) and rate < LEARNING_RATE / 9:
        warn(f"trainer.optimizer.lr is {rate}. LoRA usually needs about {LEARNING_RATE}.")


def is_ours(params: Params) -> bool:
    """Whether it uses our trainer. Any other config is AllenNLP's to train."""
    trainer = params.params.get("trainer")
    return isinstance(trainer, dict) and trainer.get("type") == "resumable"
