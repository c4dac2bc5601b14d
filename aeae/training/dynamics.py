"""Recording the probabilities that each training example gets, from the passes that train on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from allennlp.training.callbacks import TrainerCallback

from aeae.data import dynamics

if TYPE_CHECKING:
    from aeae.training.trainer import ResumableTrainer


@dataclass(frozen=True)
class _Seen:
    """One batch. Its logits stay on the device until they are written."""

    update: int
    items: np.ndarray
    logits: torch.Tensor


class DynamicsRecorder(TrainerCallback):
    """Each rank writes its own part before each checkpoint, so recovery loses and repeats none."""

    def __init__(self, serialization_dir: str) -> None:
        super().__init__(serialization_dir)
        self._folder = Path(serialization_dir)
        self._seen: list[_Seen] = []

    def on_start(self, trainer: "ResumableTrainer", is_primary: bool = True, **kwargs: Any) -> None:
        if is_primary:
            mix = trainer.data_loader.mix
            dynamics.begin(
                self._folder, mix.examples.labels, mix.accounts, trainer.recovered_updates
            )

    def on_batch(self, trainer: Any, batches: Any, outputs: Any, *args: Any, **kwargs: Any) -> None:
        if trainer.model.training:
            for batch, own in zip(batches, outputs, strict=True):
                if batch.size:
                    self._seen.append(_Seen(trainer.updates_done, batch.rows, own["logits"]))

    def write(self, trainer: "ResumableTrainer") -> None:
        if self._seen:
            first = self._seen[0].update
            dynamics.write_part(self._folder, first, trainer.rank, self._rows(trainer))
            self._seen.clear()

    def _rows(self, trainer: "ResumableTrainer") -> Iterator[dict[str, Any]]:
        mix = trainer.data_loader.mix
        probs = torch.cat([one.logits for one in self._seen]).double().softmax(-1).tolist()
        sightings = ((one.update, item) for one in self._seen for item in one.items)
        for (update, item), own in zip(sightings, probs, strict=True):
            yield {
                "uid": mix.examples.uids[item],
                "entry": int(mix.origins[item]),
                "update": update,
                "label_probs": dict(zip(mix.examples.labels, own, strict=True)),
            }
