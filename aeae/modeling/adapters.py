"""A PEFT adapter that was trained elsewhere: what its files say, and putting it on its base.

peft passes over much with a warning, such as weights that are missing or left over. Here an
adapter is applied whole, or refused.
"""

import copy
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from transformers import (
    MODEL_FOR_MULTIPLE_CHOICE_MAPPING,
    AutoModelForSequenceClassification,
    PreTrainedConfig,
    PreTrainedModel,
)

from aeae.formats import InputError
from aeae.formats.files import read_json
from aeae.system.errors import listed
from aeae.system.warnings import warn

SETTINGS_FILE = "adapter_config.json"
WEIGHTS_FILES = ("adapter_model.safetensors", "adapter_model.bin")
LANGUAGE_MODELS = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
FOR_CHOICES = "ForMultipleChoice"
"""How the names of such models' classes end."""
BASE_LABELS_KEY = "aeae_labels_of_base"
"""In an adapter's config: it has a head of its own, and only its base names the outputs."""

_METHODS = (
    "LORA", "ADALORA", "IA3", "LOHA", "LOKR", "OFT", "HRA", "VERA", "FOURIERFT", "LN_TUNING",
    "TRAINABLE_TOKENS",
)  # fmt: skip
"""These only change layers, in the same way for every input."""
_NOT_APPLIED = ("alora_invocation_tokens", "arrow_config", "layer_replication", "megatron_config")
"""With the last, peft would import whatever module the adapter names."""
_TASKS = {
    "SEQ_CLS": ("ForSequenceClassification", FOR_CHOICES),
    "CAUSAL_LM": LANGUAGE_MODELS,
    "SEQ_2_SEQ_LM": LANGUAGE_MODELS,
}
_NOT_FROM_BESIDE = ("architectures", "model_type", "_name_or_path", "vocab_size", "dtype")
"""Of a `config.json` beside an adapter. These are settled by its base and by its own weights."""
_OF_THE_OLD_HEAD = ("aeae_calibrators", "aeae_texts")


@dataclass(frozen=True)
class Adapter:
    """`folder` holds its settings, its weights and any `config.json`, also for a hub's `name`."""

    name: str
    folder: Path
    has_tokenizer: bool

    @cached_property
    def settings(self) -> dict[str, Any]:
        settings = read_json(self.folder / SETTINGS_FILE)
        if not isinstance(settings, dict) or not settings.get("base_model_name_or_path"):
            raise InputError(
                f"{self.name} names no base model. Set base_model_name_or_path in {SETTINGS_FILE}."
            )
        if settings.get("peft_type") not in _METHODS:
            raise InputError(
                f"{self.name} is an adapter of the kind {settings.get('peft_type')}, which aeae "
                f"cannot apply. It applies {', '.join(_METHODS)}."
            )
        if used := [key for key in _NOT_APPLIED if settings.get(key)]:
            raise InputError(f"{self.name} uses {listed(used)}, which aeae cannot apply.")
        if str(settings.get("init_lora_weights")).startswith("pissa_niter"):
            raise InputError(
                f"{self.name} began with PiSSA's quick start, which changed its base at random. "
                "Save it as plain LoRA, with peft's path_initial_model_for_weight_conversion."
            )
        return settings

    @property
    def base(self) -> str:
        return self.settings["base_model_name_or_path"]

    @cached_property
    def shapes(self) -> dict[str, list[int]]:
        """Of its tensors, by the names that they have in a model with no adapter."""
        safe, pickled = (self.folder / name for name in WEIGHTS_FILES)
        if safe.is_file():
            with safe_open(safe, "pt") as file:
                shapes = {key: file.get_slice(key).get_shape() for key in file.keys()}  # noqa: SIM118
        elif pickled.is_file():
            tensors = torch.load(pickled, "meta", weights_only=True)
            shapes = {key: list(tensor.shape) for key, tensor in tensors.items()}
        else:
            raise InputError(f"{self.name} has an {SETTINGS_FILE}, and no {safe.name}.")
        return {_plain_name(key): shape for key, shape in shapes.items()}

    def config(self, base: PreTrainedConfig) -> PreTrainedConfig:
        """Its base's, with the kind of head that the adapter was trained with, and its labels."""
        config = copy.deepcopy(base)
        config.name_or_path, config.architectures = self.name, [self._architecture(base)]
        own = self._beside(base)
        if config.architectures[0].endswith((*LANGUAGE_MODELS, FOR_CHOICES)):
            config.update(own)
            return config
        if outputs := self._outputs(base):
            setattr(config, BASE_LABELS_KEY, outputs == base.num_labels and "id2label" not in own)
            if outputs != base.num_labels:
                config.num_labels, config.problem_type = outputs, None
                for key in _OF_THE_OLD_HEAD:
                    vars(config).pop(key, None)
        config.update(own)
        config.id2label = {int(at): label for at, label in (config.id2label or {}).items()}
        if outputs and outputs != config.num_labels:
            raise InputError(
                f"The head of {self.name} has {outputs} outputs, and the config.json beside it "
                f"names {config.num_labels} labels."
            )
        return config

    def _beside(self, base: PreTrainedConfig) -> dict[str, Any]:
        """The settings that it was trained with, such as its labels and its pooling."""
        file = self.folder / "config.json"
        own = read_json(file) if file.is_file() else {}
        if own.get("model_type", base.model_type) != base.model_type:
            raise InputError(
                f"{file} is for a {own['model_type']}, and the base is a {base.model_type}."
            )
        return {
            key: value
            for key, value in own.items()
            if value is not None and key not in (*_NOT_FROM_BESIDE, *base.sub_configs)
        }

    def _architecture(self, base: PreTrainedConfig) -> str:
        """By the head that it holds, or else by its task. With no task, peft records the class."""
        task, names = self.settings.get("task_type"), base.architectures or ["an unknown model"]
        if task in (None, "SEQ_CLS") and (head := self.shapes.get("classifier.weight")):
            if head[0] == 1 and type(base) in MODEL_FOR_MULTIPLE_CHOICE_MAPPING:
                return FOR_CHOICES
            if task:
                return "ForSequenceClassification"
        if task in _TASKS:
            return next((name for name in names if name.endswith(_TASKS[task])), _TASKS[task][0])
        name = task or (self.settings.get("auto_mapping") or {}).get("base_model_class") or names[0]
        if not any(map(name.endswith, _TASKS.values())):
            raise InputError(
                f"{self.name} is an adapter for {name}, and not for a sequence classifier or a "
                "language model."
            )
        return name

    def _outputs(self, base: PreTrainedConfig) -> int | None:
        """Of the head that it holds, whose last layer is the one that grows with the labels."""
        config = copy.deepcopy(base)
        config.num_labels = unlike_any_width = 1009
        with torch.device("meta"):
            model = AutoModelForSequenceClassification.from_config(config, trust_remote_code=False)
        last = (key for key, part in model.named_parameters() if len(part) == unlike_any_width)
        return next((self.shapes[key][0] for key in last if key in self.shapes), None)

    def apply(self, model: PreTrainedModel, untrained: set[str], merge: bool) -> PreTrainedModel:
        """`untrained` names the weights that its base lacks, which the adapter must supply."""
        if lost := sorted((untrained | self._resize(model)) - self.shapes.keys()):
            raise InputError(
                f"Neither {self.name} nor its base {self.base} holds {listed(lost, 3)}, which "
                "would be random. Train the adapter with those layers in modules_to_save, or save "
                "the base that it was trained on and name that in base_model_name_or_path."
            )
        with warnings.catch_warnings(), torch.random.fork_rng([]):
            warnings.simplefilter("ignore")  # what they tell of is checked here
            adapted = self._loaded(model).eval()
            if not merge:
                return adapted.get_base_model()
            with keeping_outputs(model, self.name):
                merged = adapted.merge_and_unload()
        return merged.requires_grad_()

    def _resize(self, model: PreTrainedModel) -> set[str]:
        """To the adapter's vocabulary. Returns the names of the weights that this has changed."""
        tables = (model.get_input_embeddings(), model.get_output_embeddings())
        names = [f"{name}.weight" for name, part in model.named_modules() if part in tables]
        rows = {self.shapes[name][0] for name in names if name in self.shapes}
        if rows <= {model.config.get_text_config().vocab_size}:
            return set()
        if not self.has_tokenizer:
            raise InputError(
                f"{self.name} has another vocabulary than its base, and no tokenizer. "
                "Save the tokenizer beside the adapter."
            )
        model.resize_token_embeddings(max(rows), mean_resizing=False)
        return set(names)

    def _loaded(self, model: PreTrainedModel) -> Any:
        import peft  # which takes a second

        settings = peft.PeftConfig.from_pretrained(str(self.folder))
        settings.inference_mode, known = True, {field.name for field in fields(settings)}
        if unknown := [key for key, value in self.settings.items() if value and key not in known]:
            warn(f"peft {peft.__version__} ignores {listed(unknown)} in {self.name}. Upgrade it.")
        kind = peft.MODEL_TYPE_TO_PEFT_MODEL_MAPPING.get(settings.task_type or "", peft.PeftModel)
        renamed = getattr(model, "_checkpoint_conversion_mapping", None)
        unfit = f"{self.name} does not fit its base {self.base}"
        try:
            adapted = kind(model, settings)
            report = adapted.load_adapter(
                str(self.folder), "default", torch_device="cpu", key_mapping=renamed
            )
        except KeyError as error:
            raise InputError(f"{self.name} lacks some of its weights: {error}.") from None
        except (RuntimeError, ValueError) as error:
            raise InputError(f"{unfit}: {' '.join(str(error).split())[:400]}") from None
        if lost := sorted(report.missing_keys):
            raise InputError(f"{self.name} lacks some of its weights: {listed(lost, 3)}.")
        # Embeddings that were both resized and trained are saved a second time, under such a name.
        if spare := sorted(key for key in report.unexpected_keys if ".modules_to_save." not in key):
            raise InputError(f"{unfit}, which has no place for {listed(spare, 3)}.")
        return adapted


def _plain_name(key: str) -> str:
    wrappers = ("base_layer", "token_adapter", "original_module")
    parts = key.removeprefix("base_model.model.").split(".")
    return ".".join(part for part in parts if part not in wrappers)


@contextmanager
def keeping_outputs(model: PreTrainedModel, adapter: str) -> Iterator[None]:
    """For merging, which goes wrong in silence where an adapted layer shares its weights."""
    ids = torch.arange(4, 20)[None] % model.config.get_text_config().vocab_size
    inputs = {"decoder_input_ids": ids} if model.config.is_encoder_decoder else {}

    @torch.no_grad()
    def outputs() -> torch.Tensor:
        return model.eval().base_model(input_ids=ids, **inputs)[0]

    before = outputs()
    yield
    if (outputs() - before).norm() > 1e-3 * before.norm():
        raise InputError(f"Cannot merge {adapter} into its base: that changes its outputs.")
