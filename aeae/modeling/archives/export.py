"""A model as a folder that plain transformers loads."""

import aeae.compat  # noqa: F401  # isort: skip
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from allennlp.models import Model

from aeae.formats import InputError
from aeae.formats.seen import SeenItems
from aeae.modeling.archives.folding import Calibrator, fold
from aeae.modeling.encoders import SEEN_FILE, TRAINING_KEY
from aeae.modeling.pair_classifier import PairClassifier
from aeae.modeling.readers.encoding import PairTokenizer


def export(
    model: Model,
    tokenizer: PairTokenizer,
    folder: Path,
    calibrator: Calibrator | None,
    training_data: Sequence[dict[str, Any]],
    seen: SeenItems,
) -> None:
    """`folder` must be new or empty, and appears only once it is complete.

    A `calibrator` is folded into the model's own head. `training_data`, as a prediction file's meta
    lists it, is kept in the model's config, and the items that it has `seen` beside that.
    """
    if not isinstance(model, PairClassifier):
        raise InputError(
            "This model's head is one that transformers does not have, so it cannot be exported. "
            "Models from classical.jsonnet, adversarial.jsonnet and all.jsonnet can."
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not empty. Name a new folder.")
    if calibrator is not None:
        fold(calibrator, model.transformer)
    if training_data:
        setattr(model.transformer.config, TRAINING_KEY, list(training_data))
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".export-") as scratch:
        staged = Path(scratch) / "model"
        model.transformer.save_pretrained(staged)
        tokenizer.tokenizer.model_max_length = tokenizer.max_length
        tokenizer.tokenizer.save_pretrained(staged)
        if seen.hashes:
            seen.save(staged / SEEN_FILE)
        staged.replace(folder)
