"""One checkpoint file, replaced whole, so that a kill at any moment leaves a good one."""

import pickle
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Optional

import torch
import torch.distributed as dist
from allennlp.training import Checkpointer, Trainer
from allennlp.training.trainer import TrainerCheckpoint

from aeae.formats import InputError
from aeae.system.archives import CHECKPOINT, is_damaged
from aeae.system.exits import Stopped
from aeae.system.output import replacing

CHECKPOINT_FORMAT = 1


def save_tensors(value: Any, path: Path) -> None:
    with replacing(path, binary=True) as file:
        try:
            torch.save(value, file)
        except RuntimeError as error:  # how torch reports a failed write
            cause = error.__context__
            raise cause if isinstance(cause, OSError) else OSError(str(error)) from None


def load_tensors(path: Path, device: str = "cpu") -> Any:
    with suppress(OSError, RuntimeError, EOFError, pickle.UnpicklingError):
        if not is_damaged(path):
            return torch.load(path, map_location=device, weights_only=True)
    raise InputError(
        f"{path} is damaged. Put a sound copy in its place, or delete {path.parent} to start again."
    )


def check_whole(path: Path) -> None:
    load_tensors(path, "meta")


def diverged(what: str) -> InputError:
    return InputError(
        f"Training diverged: {what} NaN or infinite. The last good checkpoint, if there is one, "
        "is intact. Start again with a lower trainer.optimizer.lr."
    )


@Checkpointer.register("atomic")
class AtomicCheckpointer(Checkpointer):
    """Saves after every round, when asked to stop, and as often as these say.

    # Parameters

    save_every_num_seconds : Within a round. `null` for never.
    save_every_num_batches : Within a round, in updates.
    """

    def __init__(
        self,
        serialization_dir: str,
        save_every_num_seconds: Optional[float] = 900,
        save_every_num_batches: Optional[int] = None,
    ) -> None:
        super().__init__(serialization_dir)
        self.path = Path(serialization_dir) / CHECKPOINT
        self.stop_requested = False
        self._saved_at = time.time()
        self.restored: Optional[dict[str, Any]] = None  # the trainer's state, as last loaded
        self._seconds, self._batches = save_every_num_seconds, save_every_num_batches
        # Ranks agree on when to save through the CPU, so that no step waits for the device.
        self._group = dist.new_group(backend="gloo") if dist.is_initialized() else None

    def request_stop(self) -> None:
        self.stop_requested = True

    def maybe_save_checkpoint(
        self, trainer: Trainer, num_epochs_completed: int, num_batches_in_epoch_completed: int
    ) -> bool:
        """Always False, which has the trainer write the best weights itself."""
        updates = num_batches_in_epoch_completed
        due = updates == 0 or bool(self._batches and updates % self._batches == 0)
        due |= self._seconds is not None and time.time() - self._saved_at >= self._seconds
        self.save_or_stop(trainer, due)
        return False

    def save_or_stop(self, trainer: Trainer, due: bool = False) -> None:
        """Every rank must call this, and all do what any one of them wants."""
        wishes = torch.tensor([due, self.stop_requested], dtype=torch.int32)
        if self._group is not None:
            dist.all_reduce(wishes, group=self._group)
        if wishes.any():
            self.save_checkpoint(trainer)
        if wishes[1]:
            if self._group is not None:
                dist.barrier(self._group)  # the first rank to exit takes the others with it
            raise Stopped

    def save_checkpoint(self, trainer: Trainer) -> None:
        if (state := trainer.get_checkpoint_state()) is not None:
            trainer.check_weights()
            save_tensors({"format": CHECKPOINT_FORMAT, **state._asdict()}, self.path)
        self._saved_at = time.time()

    def load_checkpoint(self) -> Optional[TrainerCheckpoint]:
        if not self.path.is_file():
            return None
        saved = load_tensors(self.path)
        if saved["format"] > CHECKPOINT_FORMAT:
            raise InputError(f"{self.path} was written by a newer aeae. Upgrade to recover it.")
        self.restored = saved["trainer_state"]
        return TrainerCheckpoint(saved["model_state"], saved["trainer_state"])
