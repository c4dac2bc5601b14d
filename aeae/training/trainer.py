"""AllenNLP's trainer, with what it needs to resume exactly and to count every item once."""

import inspect
import json
import logging
import math
import signal
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Optional

import numpy as np
import torch
import torch.distributed as dist
from allennlp.nn.util import dist_reduce_sum
from allennlp.training import GradientDescentTrainer, Trainer
from allennlp.training.callbacks import TensorBoardCallback
from allennlp.training.trainer import TrainerCheckpoint

from aeae.formats import InputError
from aeae.formats.errors import listed
from aeae.models.pair_classifier import PairClassifier, count_correct
from aeae.training.checkpointer import AtomicCheckpointer, diverged, save_tensors
from aeae.training.loader import Batch, PairLoader
from aeae.training.optimizer import FusedAdamW
from aeae.training.progress import Progress
from aeae.training.record import Record
from aeae.training.signals import on_signals

logger = logging.getLogger(__name__)

BEST = "best.th"


@Trainer.register("resumable", constructor="from_partial_objects")
class ResumableTrainer(GradientDescentTrainer):
    """Takes the parameters of `gradient_descent`, and needs our loader and checkpointer.

    # Parameters

    precision : `"bf16"` autocast, `"float32"`, or `"auto"`: bf16 on a GPU that has it.
    """

    def __init__(self, *args: Any, precision: str = "auto", **kwargs: Any) -> None:
        if unknown := kwargs.keys() - inspect.signature(super().__init__).parameters.keys():
            raise InputError(f"The trainer has no parameter {listed(sorted(unknown))}.")
        if precision not in ("auto", "bf16", "float32") or kwargs.get("use_amp"):
            raise InputError('Set trainer.precision to "auto", "bf16" or "float32"; not use_amp.')
        super().__init__(*args, **kwargs)
        self._check_parts()
        if precision == "auto":
            capable = self.cuda_device.type == "cuda" and torch.cuda.is_bf16_supported(False)
            precision = "bf16" if capable else "float32"
        self.precision = precision
        self.folder = Path(self._serialization_dir)
        self.seed = torch.initial_seed()
        self.updates_per_round = math.ceil(
            len(self.data_loader) / self._num_gradient_accumulation_steps
        )
        self.data_loader.rank, self.data_loader.ranks = self._rank, self._world_size
        # Other models' metrics make ranks wait for each other, so each rank scores all of dev.
        if self._validation_data_loader is not None and isinstance(self.model, PairClassifier):
            self._validation_data_loader.rank = self._rank
            self._validation_data_loader.ranks = self._world_size
        if self._can_use_sparse_gradient():
            self.model.transformer.get_input_embeddings().sparse = True
        # This rank's summed loss, right answers and pairs, so far in the round.
        self._tally = torch.zeros(3, dtype=torch.float64, device=self.cuda_device)
        self._seeded_update = -1
        if self._primary:
            self._callbacks += [Record(self._serialization_dir), Progress(self._serialization_dir)]
            if find_spec("tensorboardX") and not any(
                isinstance(callback, TensorBoardCallback) for callback in self._callbacks
            ):
                self._callbacks.append(TensorBoardCallback(self._serialization_dir, 10))

    def _check_parts(self) -> None:
        train, dev = self.data_loader, self._validation_data_loader
        if not isinstance(self._checkpointer, AtomicCheckpointer):
            raise InputError('The trainer "resumable" needs the checkpointer "atomic".')
        if not (isinstance(train, PairLoader) and train.shuffle):
            raise InputError('The trainer "resumable" needs the data_loader "pairs", shuffled.')
        if dev is not None and (not isinstance(dev, PairLoader) or dev.shuffle):
            raise InputError('Dev needs its own validation_data_loader: "pairs", not shuffled.')
        soft = any(loader and loader.mix.has_soft_targets for loader in (train, dev))
        if soft and not isinstance(self.model, PairClassifier):
            raise InputError('Votes as targets need the model "pair_classifier".')
        if self._num_epochs < 1:
            raise InputError("trainer.num_epochs must be at least 1.")

    def _can_use_sparse_gradient(self) -> bool:
        """Only where our optimiser is all that reads it, and on a CPU, where it saves time."""
        return (
            getattr(self.model, "packed", False)
            and isinstance(self.optimizer, FusedAdamW)
            and self.cuda_device.type == "cpu"
            and not (self._distributed or self._grad_norm or self._grad_clipping)
            and self.model.get_regularization_penalty() is None
        )

    def train(self) -> dict[str, Any]:
        def request_stop(*_: Any) -> None:
            self._checkpointer.stop_requested = True

        with on_signals(request_stop, signal.SIGTERM, signal.SIGINT):
            try:
                return super().train()
            except ValueError as error:
                if str(error) == "nan loss encountered":
                    raise diverged("the loss is") from None
                raise

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.cuda_device.type, torch.bfloat16, self.precision == "bf16")

    def batch_outputs(self, batch: Batch, for_training: bool) -> dict[str, torch.Tensor]:
        if self._seeded_update != self._total_batches_completed:
            self._seed_dropout()
        with self._autocast():
            outputs = super().batch_outputs(batch, for_training)
        if batch.size:
            self._tally[0] += outputs["loss"].detach().double() * batch.size
            self._tally[1] += count_correct(outputs["logits"], batch["label"])
            self._tally[2] += batch.size
        if self._distributed:  # DDP averages over ranks, whose shares of a batch may differ
            outputs["loss"] = outputs["loss"] * (batch.size * self._world_size / batch.total)
        return outputs

    def _seed_dropout(self) -> None:
        """From the seed, the update and the rank, so that no random state needs saving."""
        self._seeded_update = self._total_batches_completed
        entropy = np.random.SeedSequence([self.seed, 2, self._seeded_update, self._rank])
        seed = int(entropy.generate_state(1)[0])
        torch.default_generator.manual_seed(seed)
        if self.cuda_device.type == "cuda":
            torch.cuda.default_generators[self.cuda_device.index].manual_seed(seed)

    def _train_epoch(self, epoch: int) -> dict[str, float]:
        if epoch < self._start_after_epochs_completed:
            self._total_batches_completed += self.updates_per_round
            return {}
        if (
            epoch > self._start_after_epochs_completed
            or not self._start_after_batches_in_epoch_completed
        ):
            self._tally.zero_()
        self.data_loader.round = epoch
        metrics = super()._train_epoch(epoch)
        loss, correct, pairs = dist_reduce_sum(self._tally.clone()).tolist()
        truncated = self.data_loader.truncated
        return metrics | {"loss": loss / pairs, "accuracy": correct / pairs, "truncated": truncated}

    def _validation_loss(self, epoch: int) -> tuple[float, Optional[float], int]:
        """The summed loss and the count of this rank's pairs, which the caller adds over ranks.

        AllenNLP's own loop stops at the shortest shard, and weighs batches and not pairs.
        """
        in_step = self._distributed and self._validation_data_loader.ranks == 1
        self.model.eval()
        total, pairs = torch.zeros((), dtype=torch.float64, device=self.cuda_device), 0
        if self._moving_average is not None:
            self._moving_average.assign_average_value()
        for number, batch in enumerate(self._validation_data_loader, 1):
            if self._checkpointer.stop_requested and not in_step:
                break
            with self._autocast():
                outputs = self.model(**batch)
            total += outputs["loss"].double() * batch.size
            pairs += batch.size
            for callback in self._callbacks:
                callback.on_batch(
                    self, [batch], [outputs], {}, epoch, number, False, is_primary=self._primary
                )
        if self._moving_average is not None:
            self._moving_average.restore()
        if not total.isfinite():
            raise diverged("the dev loss is")
        self._checkpointer.save_or_stop(self)
        return total.item(), None, pairs

    def _try_train(self) -> tuple[dict[str, Any], int]:
        rounds = self._start_after_epochs_completed
        if rounds < self._num_epochs and not self._metric_tracker.should_stop_early():
            return super()._try_train()
        # Stopped after the last round's checkpoint: there is nothing left to train.
        self._load_model_state(str(self.folder / BEST))
        last = self.folder / f"metrics_epoch_{rounds - 1}.json"
        return json.loads(last.read_text()), rounds - 1

    def get_checkpoint_state(self) -> Optional[TrainerCheckpoint]:
        tallies: list[Any] = [self._tally.tolist()] * self._world_size
        if self._distributed:
            dist.all_gather_object(tallies, self._tally.tolist())
        state = super().get_checkpoint_state()
        if state is not None:
            state.trainer_state.update(tallies=tallies, best_model_filename=None)
        return state

    def _maybe_restore_checkpoint(self) -> None:
        super()._maybe_restore_checkpoint()
        state, self._checkpointer.restored = self._checkpointer.restored, None
        if state is None:
            return
        self._tally.copy_(torch.tensor(state["tallies"][self._rank], dtype=torch.float64))
        if state["epochs_completed"]:
            self._best_model_filename = str(self.folder / BEST)  # the folder may have moved
        # A round's checkpoint is written before its best weights, and a kill may fall between.
        between_rounds = state["batches_in_epoch_completed"] == 0
        if between_rounds and self._metric_tracker.is_best_so_far() and self._primary:
            self._finalize_model()
            self._save_model_state(self._best_model_filename)
            if self._moving_average is not None:
                self._moving_average.restore()
        if self._distributed:
            dist.barrier()

    def _save_model_state(self, path: str) -> None:
        save_tensors(self.model.state_dict(), Path(path))

    def get_best_weights_path(self) -> None:
        """None, or AllenNLP would archive an interrupted run as though it had finished."""
