"""A predictor from an archive, a run's folder, or a Hugging Face name or folder."""

from typing import Any

from allennlp.data import Vocabulary
from allennlp.models.archival import Archive
from transformers import PreTrainedConfig

from aeae.formats import NLI_LABELS, InputError
from aeae.formats.labels import LabelOrder, choice_labels, in_standard_order
from aeae.formats.seen import BY_ITEM
from aeae.inference.language_model import LanguageModelPredictor
from aeae.inference.predictor import ModelOptions, Predictor
from aeae.modeling.adapters import BASE_LABELS_KEY
from aeae.modeling.archives import is_archive, load_checked
from aeae.modeling.devices import choose_device
from aeae.modeling.encoders import (
    history_in,
    is_for_choices,
    is_language_model,
    load_config,
    origin,
    short_name,
)
from aeae.modeling.heads import head_labels
from aeae.modeling.lora import merge_lora
from aeae.modeling.pair_classifier import PairClassifier
from aeae.modeling.readers import VotesReader
from aeae.predictors.classifier import NliPredictor
from aeae.predictors.language_model import LocalModel

_FOR_A_LANGUAGE_MODEL = ("method", "prompt", "examples", "samples")
_FOR_A_SERVER = ("concurrency", "request", "key_env")
_NO_DISTRIBUTION = ("multi_label_classification", "regression")


def load_local(name: str, options: ModelOptions) -> Predictor:
    """Here each kind of model that needs torch is told from the others."""
    if not is_archive(name) and is_language_model(load_config(name)):
        options.refuse(*_FOR_A_SERVER, why="there is no --server")
        model = LocalModel(
            name, options.batch_size, options.cuda_device, options.bf16, options.seed or 0
        )
        return LanguageModelPredictor(model, options)
    options.refuse(*_FOR_A_LANGUAGE_MODEL, *_FOR_A_SERVER, why=f"{name} is no language model")
    if options.mc_dropout is None:
        options.refuse("seed", why="without --mc-dropout, a classifier draws nothing")
    predictor = load_classifier(name, options.labels, options.cuda_device)
    predictor.options = options
    return predictor


def load_classifier(name: str, labels: LabelOrder, cuda_device: int | None) -> NliPredictor:
    """`labels` is the order of a Hugging Face model's outputs, if it only numbers them."""
    device = choose_device(cuda_device)
    if is_archive(name):
        return from_archive(*load_checked(name, device))
    return _from_hugging_face(name, labels, device)


def from_archive(
    loaded: Archive, record: dict[str, Any], reader: str = "validation"
) -> NliPredictor:
    chosen = loaded.validation_dataset_reader if reader == "validation" else loaded.dataset_reader
    if not isinstance(chosen, VotesReader):
        raise InputError("This archive uses neither of our readers. Try `allennlp predict`.")
    if isinstance(loaded.model, PairClassifier):
        merge_lora(loaded.model.transformer)
    predictor = NliPredictor(loaded.model, chosen)
    if record:
        earlier = history_in(chosen.tokenizer.config)
        predictor.meta |= {
            "model": f"{short_name(record['encoder'])}, fine-tuned",
            "seed": record["seed"],
            **earlier,
            "training_data": [*earlier.get("training_data", []), *record["train"]],
        }
        if commit := record.get("encoder_revision"):
            predictor.meta["encoder_revision"] = commit
    return predictor


def _from_hugging_face(name: str, order: LabelOrder, device: int) -> NliPredictor:
    config = load_config(name)
    model = _chooser(name, order) if is_for_choices(config) else _classifier(name, config, order)
    predictor = NliPredictor(model.cuda(device) if device >= 0 else model, VotesReader(name))
    predictor.meta |= origin(name)
    if getattr(config, BASE_LABELS_KEY, False) and not order:
        predictor.meta["labels_of_base"] = True
    history = history_in(config)
    predictor.meta |= history if predictor.seen.hashes else _by_file(history)
    return predictor


def _chooser(name: str, order: LabelOrder) -> PairClassifier:
    if order is not None:
        raise InputError(f"Leave out --labels: {name} is for multiple choice.")
    vocab = Vocabulary(tokens_to_add={"labels": choice_labels(2)})
    return PairClassifier(vocab, name, head="keep", choices=True)


def _classifier(name: str, config: PreTrainedConfig, order: LabelOrder) -> PairClassifier:
    if config.problem_type in _NO_DISTRIBUTION:
        raise InputError(
            f"{name} is for {config.problem_type.replace('_', ' ')}. It scores each output by "
            "itself, so it gives no distribution over labels."
        )
    own = head_labels(config, order)
    classifies = any("SequenceClassification" in kind for kind in config.architectures or [])
    if own is None and (classifies or not config.architectures):
        raise InputError(
            f"{name} calls its labels LABEL_0 and so on, and their order is never guessed. "
            "Give it, as in --labels e,n,c."
        )
    if own is not None and len(own) < 2:
        raise InputError(f"{name} has a single output, so it gives no distribution over labels.")
    vocab = Vocabulary(tokens_to_add={"labels": in_standard_order(own or NLI_LABELS)})
    labels = ",".join(own) if own and order else None
    return PairClassifier(vocab, name, head="keep", labels=labels)


def _by_file(history: Any) -> Any:
    """For a model that was saved again without its record of items."""
    if isinstance(history, dict):
        return {key: _by_file(part) for key, part in history.items() if key != BY_ITEM}
    return list(map(_by_file, history)) if isinstance(history, list) else history
