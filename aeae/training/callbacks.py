"""What our trainer does beside training: `run.json`, a progress bar, curves and dynamics."""

import logging
import os
import platform
import time
from collections.abc import Iterator
from importlib.metadata import version
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import allennlp
import numpy as np
import torch
from allennlp.common import logging as allennlp_logging
from allennlp.training.callbacks import TrainerCallback

import aeae
from aeae.data import dynamics
from aeae.formats import InputError
from aeae.formats.files import read_json
from aeae.formats.seen import BY_ITEM
from aeae.modeling.archives import read_record
from aeae.modeling.encoders import ENCODER_FOLDER, SEEN_FILE, hub_revision, load_tokenizer
from aeae.modeling.encoding import TEXTS_KEY, plural
from aeae.modeling.pair_classifier import PairClassifier
from aeae.system.archives import CURVES, RECORD, RECORD_FORMAT
from aeae.system.console import progress_bar
from aeae.system.output import replacing, write_json
from aeae.system.warnings import warn

if TYPE_CHECKING:
    from aeae.training.trainer import ResumableTrainer

logger = logging.getLogger(__name__)

_CPU_ADVICE = (
    "There is no GPU in use, and this run is {updates:,} updates of {parameters:,.0f} million "
    "parameters. To make it smaller, set AEAE_ENCODER=distilbert/distilroberta-base and "
    "AEAE_EXAMPLES=1000."
)
_PANELS = {"loss": "Loss (nats)", "accuracy": "Accuracy", "kl": "KL from the votes (nats)"}
_LINES = {"training": ("training", "o-", "#0072B2"), "validation": ("dev", "s-", "#D55E00")}
_SECONDS_BETWEEN_DRAWINGS = 30


class RunDescriber(TrainerCallback):
    """Writes `run.json`, the encoder's files and the items seen, before the first step.

    Each recovery adds an entry to `attempts`.
    """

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
        trainer.seen.save(folder / ENCODER_FOLDER / SEEN_FILE)
        record = {
            "format": RECORD_FORMAT,
            "encoder": tokenizer.config.name_or_path,
            "encoder_revision": revision,
            "seed": trainer.seed,
            "train": [source | {BY_ITEM: True} for source in train.mix.summaries],
            "dev": dev.mix.summaries if dev else [],
            "dev_truncated": int(dev.encoded.truncated.sum()) if dev else 0,
            "dev_learnt_from": trainer.dev_learnt_from,
            "attempts": [*earlier.get("attempts", []), _environment(trainer)],
        }
        write_json(folder / RECORD, record)
        updates = trainer.planned_updates
        parameters = sum(weights.numel() for weights in model.parameters()) / 1e6
        if trainer.cuda_device.type == "cpu" and (parameters > 150 or updates > 10_000):
            warn(_CPU_ADVICE.format(updates=updates, parameters=parameters))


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


def dev_scores(metrics: dict[str, Any], prefix: str) -> str:
    names = {"accuracy": "accuracy", "loss": "loss", "kl": "KL"}
    found = {name: metrics.get(f"{prefix}_{key}") for key, name in names.items()}
    return ", ".join(f"{name} {value:.4f}" for name, value in found.items() if value is not None)


class ProgressBar(TrainerCallback):
    """Shows updates, tokens a second and the time left if no early stop comes."""

    def on_start(self, trainer: "ResumableTrainer", is_primary: bool = True, **kwargs: Any) -> None:
        if done := trainer.recovered_updates:
            logger.info(f"Recovered after {done:,} updates.")
        for_a_log = allennlp_logging.FILE_FRIENDLY_LOGGING
        self._bar = progress_bar(trainer.planned_updates, "update", done, for_a_log=for_a_log)
        self._tokens, self._seconds, self._since = 0, 0.0, time.perf_counter()
        self._loss = ""

    def on_batch(
        self,
        trainer: "ResumableTrainer",
        batch_inputs: list[Any],
        batch_outputs: list[dict[str, Any]],
        batch_metrics: dict[str, Any],
        epoch: int,
        batch_number: int,
        is_training: bool,
        **kwargs: Any,
    ) -> None:
        since, self._since = self._since, time.perf_counter()
        self._bar.set_description(f"round {epoch + 1}/{trainer.rounds}", refresh=False)
        if is_training:
            self._tokens += sum(batch.tokens for batch in batch_inputs)
            self._seconds += self._since - since
            if batch_metrics:  # on a GPU they are not read after every update
                self._loss = f"loss {batch_metrics['batch_loss']:.3f}"
            status = self._loss
        else:
            status = f"dev batch {batch_number}"
        rate = f"{self._tokens / self._seconds:,.0f} tokens/s" if self._seconds else ""
        self._bar.set_postfix_str(", ".join(filter(None, [rate, status])), refresh=False)
        self._bar.miniters = 0  # redraw during dev too
        self._bar.update(int(is_training))

    def on_epoch(
        self, trainer: "ResumableTrainer", metrics: dict[str, Any], epoch: int, **kwargs: Any
    ) -> None:
        parts = [f"training loss {metrics['training_loss']:.3f}"]
        if "validation_accuracy" in metrics:
            best = " (the best so far)" if metrics["best_epoch"] == epoch else ""
            parts.append(f"dev {dev_scores(metrics, 'validation')}{best}")
        if metrics["training_truncated"]:
            items = plural(trainer.data_loader.mix.examples)
            parts.append(f"{metrics['training_truncated']:,} training {items} truncated")
        logger.info(f"Round {epoch + 1}: {', '.join(parts)}")

    def on_end(self, trainer: "ResumableTrainer", **kwargs: Any) -> None:
        self._bar.close()


def metrics_by_round(folder: Path) -> list[dict[str, Any]]:
    files = (folder / f"metrics_epoch_{number}.json" for number in count())
    return list(map(read_json, takewhile(Path.is_file, files)))


class LearningCurves(TrainerCallback):
    """Draws them when training ends or stops, and after any round that is long enough to watch."""

    def on_start(self, trainer: Any, **kwargs: Any) -> None:
        self._drawn_at = time.monotonic()

    def on_epoch(self, trainer: Any, **kwargs: Any) -> None:
        if time.monotonic() - self._drawn_at > _SECONDS_BETWEEN_DRAWINGS:
            self.on_end(trainer)

    def on_end(self, trainer: Any, **kwargs: Any) -> None:
        folder = Path(self.serialization_dir)
        if rounds := metrics_by_round(folder):
            _draw_curves(rounds, folder / CURVES)
        self._drawn_at = time.monotonic()


def _draw_curves(rounds: list[dict[str, Any]], path: Path) -> None:
    """`rounds` holds each round's metrics. A dotted line marks the one whose weights are kept."""
    from matplotlib.figure import Figure  # a run that fails at the start never waits for this
    from matplotlib.ticker import MaxNLocator

    last, numbers = rounds[-1], range(1, len(rounds) + 1)
    panels = [key for key in _PANELS if any(f"{side}_{key}" in last for side in _LINES)]
    figure = Figure(figsize=(3.6 * len(panels), 3))
    layout = {"left": 0.2 / len(panels), "right": 0.98, "bottom": 0.17, "top": 0.9, "wspace": 0.3}
    for key, ax in zip(
        panels, figure.subplots(1, len(panels), squeeze=False, gridspec_kw=layout)[0], strict=True
    ):
        for side, (name, style, colour) in _LINES.items():
            if f"{side}_{key}" in last:
                values = [metrics.get(f"{side}_{key}", float("nan")) for metrics in rounds]
                ax.plot(numbers, values, style, color=colour, markersize=4, label=name)
        if "validation_loss" in last:
            ax.axvline(last["best_epoch"] + 1, color="#888888", linestyle=":", label="kept")
        ax.set(title=_PANELS[key], xlabel="Round")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.axes[0].legend(frameon=False)
    with replacing(path, binary=True) as file:
        figure.savefig(file, format="png", dpi=120)


class DynamicsRecorder(TrainerCallback):
    """Records the probabilities that each training example gets, in the passes that train on it.

    Each rank writes its own part before each checkpoint, so recovery loses and repeats none.
    """

    def __init__(self, serialization_dir: str) -> None:
        super().__init__(serialization_dir)
        self._folder = Path(serialization_dir)
        # Each batch's update, items and logits, which stay on the device until they are written.
        self._batches: list[tuple[int, np.ndarray, torch.Tensor]] = []

    def on_start(self, trainer: "ResumableTrainer", is_primary: bool = True, **kwargs: Any) -> None:
        if is_primary:
            mix = trainer.data_loader.mix
            dynamics.begin(
                self._folder, mix.examples.labels, mix.summaries, trainer.recovered_updates
            )

    def on_batch(self, trainer: Any, batches: Any, outputs: Any, *args: Any, **kwargs: Any) -> None:
        if trainer.model.training:
            for batch, own in zip(batches, outputs, strict=True):
                if batch.size:
                    self._batches.append((trainer.updates_done, batch.rows, own["logits"]))

    def write(self, trainer: "ResumableTrainer") -> None:
        if self._batches:
            first, _, _ = self._batches[0]
            dynamics.write_part(self._folder, first, trainer.rank, self._rows(trainer))
            self._batches.clear()

    def _rows(self, trainer: "ResumableTrainer") -> Iterator[dict[str, Any]]:
        mix = trainer.data_loader.mix
        logits = torch.cat([logits for _, _, logits in self._batches])
        probs = logits.double().softmax(-1).tolist()
        sightings = ((update, item) for update, items, _ in self._batches for item in items)
        for (update, item), own in zip(sightings, probs, strict=True):
            yield {
                "uid": mix.examples.uids[item],
                "entry": int(mix.origins[item]),
                "update": update,
                "label_probs": dict(zip(mix.examples.labels, own, strict=True)),
            }
