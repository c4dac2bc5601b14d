"""A model as a folder that plain transformers loads."""

import aeae.compat  # noqa: F401  # isort: skip
import tempfile
from pathlib import Path

from allennlp.models import Model

from aeae.archives.folding import Calibrator, fold
from aeae.dataset_readers.encoding import PairTokenizer
from aeae.formats import InputError
from aeae.models import PairClassifier


def export(
    model: Model, tokenizer: PairTokenizer, folder: Path, calibrator: Calibrator | None = None
) -> None:
    """`folder` must be new or empty, and appears only once it is complete.

    A `calibrator` is folded into the model's own head.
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
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".export-") as scratch:
        staged = Path(scratch) / "model"
        model.transformer.save_pretrained(staged)
        tokenizer.tokenizer.model_max_length = tokenizer.max_length
        tokenizer.tokenizer.save_pretrained(staged)
        staged.replace(folder)
