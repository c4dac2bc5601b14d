"""What a run's folder says about the run: `run.json`, the encoder's files and the items seen."""

import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import allennlp
import torch
from allennlp.training.callbacks import TrainerCallback

import aeae
from aeae.formats import InputError
from aeae.formats.seen import BY_ITEM, Use
from aeae.modeling.archives import read_record
from aeae.modeling.encoders import ENCODER_FOLDER, SEEN_FILE, hub_revision, load_tokenizer
from aeae.modeling.encoding import TEXTS_KEY
from aeae.modeling.pair_classifier import PairClassifier
from aeae.system.archives import (
    RECORD,
    RECORD_FORMAT,
)
from aeae.system.output import write_json
from aeae.system.warnings import warn

if TYPE_CHECKING:
    from aeae.training.trainer import ResumableTrainer


CPU_ADVICE = (
    "There is no GPU in use, and this run is {updates:,} updates of {parameters:,.0f} million "
    "parameters. To make it smaller, set AEAE_ENCODER=distilbert/distilroberta-base and "
    "AEAE_EXAMPLES=1000."
)


class Record(TrainerCallback):
    """Writes them before the first step. Each recovery adds an entry to `attempts`."""

    def on_start(self, trainer: "ResumableTrainer", is_primary: bool = True, **kwargs: Any) -> None:
        folder, model = Path(self.serialization_dir), trainer.model
        train, dev = trainer.data_loader, trainer.dev_loader
        tokenizer = train.reader.tokenizer
        earlier = read_record(folder)
        if trainer.recovered_updates:
            saved = load_tokenizer(str(folder / ENCODER_FOLDER))
            if saved.get_vocab() != tokenizer.tokenizer.get_vocab():
                raise InputError(f"Cannot recover {folder}: the encoder's tokenizer has changed.")
            revision = earlier.get("encoder_revision")  # the weights come from the checkpoint
        else:
            has_own_head = isinstance(model, PairClassifier)
            config = model.transformer.config if has_own_head else tokenizer.config
            setattr(config, TEXTS_KEY, train.mix.examples.texts_each)
            config.save_pretrained(folder / ENCODER_FOLDER)
            tokenizer.tokenizer.save_pretrained(folder / ENCODER_FOLDER)
            revision = hub_revision(tokenizer.config.name_or_path)
        seen = trainer.seen.adding(Use.SELECTION, dev.mix.labelled_items) if dev else trainer.seen
        seen.save(folder / ENCODER_FOLDER / SEEN_FILE)
        record = {
            "format": RECORD_FORMAT,
            "encoder": tokenizer.config.name_or_path,
            "encoder_revision": revision,
            "seed": trainer.seed,
            "train": [account | {BY_ITEM: True} for account in train.mix.accounts],
            "dev": dev.mix.accounts if dev else [],
            "dev_truncated": int(dev.encoded.truncated.sum()) if dev else 0,
            "dev_learnt_from": trainer.dev_seen.learnt if dev else 0,
            "attempts": [*earlier.get("attempts", []), _environment(trainer)],
        }
        write_json(folder / RECORD, record)
        updates = trainer.planned_updates
        parameters = sum(weights.numel() for weights in model.parameters()) / 1e6
        if trainer.cuda_device.type == "cpu" and (parameters > 150 or updates > 10_000):
            warn(CPU_ADVICE.format(updates=updates, parameters=parameters))


def _environment(trainer: "ResumableTrainer") -> dict[str, Any]:
    on_gpu = trainer.cuda_device.type == "cuda"
    libraries = ("torch", "transformers", "tokenizers", "numpy")
    return {
        "versions": {
            "python": platform.python_version(),
            "aeae": aeae.__version__,
            "allennlp": allennlp.__version__,
            **{name: version(name) for name in libraries},
        },
        "hardware": {
            "platform": platform.platform(),
            "cpu": f"{platform.machine()} {torch.backends.cpu.get_cpu_capability()}",
            "cores": os.cpu_count(),
            "threads": torch.get_num_threads(),
            "gpu": torch.cuda.get_device_name(trainer.cuda_device) if on_gpu else None,
            "processes": trainer.ranks,
        },
        "precision": trainer.precision,
        "captured": trainer.graphs is not None,
    }
