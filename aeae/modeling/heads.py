"""Loading an encoder with a classification head whose labels are known by name."""

import inspect
import logging
from collections.abc import Sequence
from typing import Any, cast

import torch
from transformers import MODEL_FOR_MULTIPLE_CHOICE_MAPPING, PreTrainedConfig, PreTrainedModel
from transformers import AutoModelForMultipleChoice as Chooser
from transformers import AutoModelForSequenceClassification as Classifier

from aeae.formats import InputError
from aeae.formats.labels import LabelOrder, label_name, label_order, position, resolve
from aeae.modeling.adapters import BASE_LABELS_KEY
from aeae.modeling.encoders import (
    CALIBRATORS_KEY,
    adapter_in,
    is_for_choices,
    is_language_model,
    load_config,
    load_tokenizer,
    load_weights,
    loading,
)
from aeae.system.errors import listed
from aeae.system.warnings import warn

logger = logging.getLogger(__name__)

_SAFELY: dict[str, Any] = {"dtype": torch.float32, "trust_remote_code": False}


def head_labels(config: PreTrainedConfig, order: LabelOrder = None) -> tuple[str, ...] | None:
    """The labels of a head's outputs: its own names, else `order`, else None."""
    by_index = cast(dict[int, str], config.id2label)
    names = [label_name(by_index[index]) for index in range(len(by_index))]
    given = label_order(order)
    if len(set(names)) < len(names):
        raise InputError(f"The model has two labels of one name, among {listed(names)}.")
    are_numbers = all(name.isdecimal() for name in names)  # a task's labels may be 0 and 1
    is_renamed = given is not None and set(given) != set(names)
    is_unnamed = all(position(name) is not None for name in names)
    is_overruled = given is not None and getattr(config, BASE_LABELS_KEY, False)
    if is_overruled or (is_unnamed and (is_renamed or not are_numbers)):
        if given and len(given) != len(names):
            raise InputError(f"The model has {len(names)} outputs; the labels are {listed(given)}.")
        return given
    own = tuple(resolve(names, None).values())
    if given and given != own:
        raise InputError(f"The model names its labels {listed(own)}, and not {listed(given)}.")
    return own


def untrained(encoder: str, choices: bool) -> PreTrainedModel:
    """The architecture alone, for an archive's weights to fill."""
    kind: Any = Chooser if choices else Classifier
    with loading(encoder):
        return kind.from_config(load_config(encoder), **_SAFELY)


def pretrained(
    encoder: str, labels: Sequence[str], order: LabelOrder, head: str
) -> PreTrainedModel:
    """The encoder, with its own head if that has `labels`. `PairClassifier` explains `head`."""
    model, missing = _loaded(Classifier, encoder, head)
    has_no_labels = missing or head == "new" or is_for_choices(model.config)
    own = None if has_no_labels else head_labels(model.config, order)
    if vars(model.config).pop(BASE_LABELS_KEY, False) and own and not order:
        warn(
            f"{encoder} does not name its labels, so they are its base's: {listed(own)}. "
            "If it was trained on others, or in another order, give them as --labels or "
            "model.labels."
        )
    if own is not None and set(own) == set(labels):
        logger.info(f"Keeping the head of {encoder}, whose labels are {listed(own)}.")
        return _named(model, own)
    if own is not None and not order and all(map(str.isdecimal, own)):
        own = None  # the numbers may stand for our labels
    if own is not None and (head == "keep" or order):
        raise InputError(
            f"The head of {encoder} has the labels {listed(own)}, not {listed(labels)}."
        )
    could_fit = not has_no_labels and head == "auto" and model.config.num_labels == len(labels)
    if own is None and (could_fit or head == "keep"):
        raise InputError(
            f"The head of {encoder} does not name its labels, and their order is never guessed. "
            'Set model.labels, as in "e,n,c", or set model.head to "new".'
        )
    logger.info(f"Putting a new head on {encoder}.")
    model.config.id2label = dict(enumerate(labels))
    return _named(_with_new_head(Classifier, model, missing), labels)


def pretrained_for_choices(encoder: str, head: str) -> PreTrainedModel:
    """The encoder under a head that scores one choice. It keeps one that was trained for that."""
    config = load_config(encoder)
    if type(config) not in MODEL_FOR_MULTIPLE_CHOICE_MAPPING:
        raise InputError(
            f"transformers has no multiple-choice head for {encoder}, which is a "
            f"{config.model_type}. Use an encoder such as BERT, RoBERTa or DeBERTa."
        )
    model, missing = _loaded(Chooser, encoder, head)
    vars(model.config).pop(BASE_LABELS_KEY, None)
    if is_for_choices(config) and not missing and head != "new":
        return model
    if head == "keep":
        raise InputError(f"{encoder} has no head for multiple choice.")
    return _with_new_head(Chooser, model, missing)


def _loaded(kind: Any, encoder: str, head: str) -> tuple[PreTrainedModel, set[str]]:
    """With the names of the weights that its head lacks."""
    if adapter_in(encoder) and is_language_model(load_config(encoder)):
        raise InputError(
            f"{encoder} is a language model's adapter, so it makes no classifier. "
            "Merge it with peft's merge_and_unload, and name the result."
        )
    model, missing = load_weights(kind, encoder)
    _note_segments(model, encoder)
    body = f"{model.base_model_prefix}."
    if lost := sorted(key for key in missing if key.startswith(body) and "pooler" not in key):
        raise InputError(
            f"{encoder} lacks some of its encoder's weights: {listed(lost, 3)}. "
            "They are absent, or do not have the sizes of its config."
        )
    if missing and head == "keep":
        raise InputError(f"{encoder} has no trained classification head, so it cannot predict.")
    return model, missing


def _with_new_head(kind: Any, model: Any, missing: set[str]) -> PreTrainedModel:
    vars(model.config).pop(CALIBRATORS_KEY, None)  # they went with the old head
    if is_for_choices(model.config):
        model.config.architectures = None
    fresh = kind.from_config(model.config, **_SAFELY)
    fresh.base_model.load_state_dict(model.base_model.state_dict())
    if model.config.model_type == "modernbert" and "head.dense.weight" not in missing:
        fresh.head.load_state_dict(model.head.state_dict())  # pretrained, though outside the body
    return fresh


def _note_segments(model: PreTrainedModel, encoder: str) -> None:
    """Where a config does not say whether its model is given segment ids, the tokenizer does."""
    accepts = "token_type_ids" in inspect.signature(model.forward).parameters
    if accepts and not hasattr(model.config, "type_vocab_size"):
        model.config.takes_segments = "token_type_ids" in load_tokenizer(encoder)("a", "b")


def _named(model: PreTrainedModel, labels: Sequence[str]) -> PreTrainedModel:
    model.config.id2label = dict(enumerate(labels))
    model.config.label2id = {label: index for index, label in enumerate(labels)}
    model.config.problem_type = "single_label_classification"
    return model
