"""The updates of a round. AllenNLP's own loop waits for the device twice in each batch."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Optional

import numpy as np
import torch
from allennlp.common.util import lazy_groups_of, peak_cpu_memory, peak_gpu_memory
from allennlp.training import GradientDescentTrainer
from allennlp.training.callbacks import TrainerCallback

from aeae.modeling.devices import autocast
from aeae.modeling.pair_classifier import PairClassifier, RunningMetrics
from aeae.system.warnings import warn
from aeae.training.checkpointer import diverged
from aeae.training.graphs import Graphs, Outputs
from aeae.training.loader import Batch


def _alias(private_name: str) -> Any:
    return property(
        lambda trainer: getattr(trainer, private_name),
        lambda trainer, value: setattr(trainer, private_name, value),
    )


class Loop(GradientDescentTrainer):
    """Losses are summed on the device, and read once in `read_every` updates.

    A loss that is NaN leaves the sum NaN, so none is missed between readings.
    """

    # Our rounds are AllenNLP's epochs, and our updates its batches.
    dev_loader: Any = _alias("_validation_data_loader")
    callbacks: list[TrainerCallback] = _alias("_callbacks")
    rounds: int = _alias("_num_epochs")
    batches_per_update: int = _alias("_num_gradient_accumulation_steps")
    updates_done: int = _alias("_total_batches_completed")
    updates_of_round: int = _alias("_batches_in_epoch_completed")
    recovered_rounds: int = _alias("_start_after_epochs_completed")
    recovered_updates_of_round: int = _alias("_start_after_batches_in_epoch_completed")
    rank: int = _alias("_rank")
    ranks: int = _alias("_world_size")

    precision: str
    read_every: int

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.seed = torch.initial_seed()
        self.running = RunningMetrics()  # of this rank, so far in the round
        self.graphs: Optional[Graphs] = None
        self._penalties: list[torch.Tensor] = []  # the regulariser's, in each update of the round

    def use_strips(self, capture: bool) -> None:
        """For a GPU, where launching kernels costs more than running them."""
        self.data_loader.gives_strips = type(self.model) is PairClassifier and self.model.packed
        if capture and (obstacle := self._obstacle_to_capture()):
            warn(f"Updates are not captured, because {obstacle}.")
        elif capture:
            self.graphs = Graphs(self.passes, self.model)

    def _obstacle_to_capture(self) -> Optional[str]:
        if not self.data_loader.gives_strips:
            return "only a packed BERT or RoBERTa can be"
        if self.model.choices:
            return "the items are multiple choice"
        if self._distributed:
            return "the run has several devices"
        kinds = [type(callback) for callback in self.callbacks]
        if any(kind.on_backward is not TrainerCallback.on_backward for kind in kinds):
            return "a callback takes part in the backward pass"
        return None

    def groups_of_round(self, number: int) -> Iterator[list[Batch]]:
        """The batches of each update."""
        self.data_loader.round = number
        return lazy_groups_of(self.data_loader, self.batches_per_update)

    def run_round(self, number: int, done: int) -> dict[str, float]:
        """After its first `done` updates, which a recovered run has made already."""
        memory = _peak_memory()
        if not done:
            self.running.reset()
        self._penalties.clear()
        self.updates_of_round, self.updates_done = done, self.updates_done + done
        self.run_updates(islice(self.groups_of_round(number), done, None), number)
        means = self.running.means()
        check_loss(means["loss"])
        return self.model.get_metrics(reset=True) | means | self._mean_penalty() | memory

    def run_updates(self, groups: Iterable[list[Batch]], number: int) -> None:
        self._pytorch_model.train()
        for batches in groups:
            outputs, norm = self.update(batches)
            metrics = {} if self.updates_done % self.read_every else self._read(outputs)
            for callback in self.callbacks:
                callback.on_batch(
                    self,
                    batches,
                    outputs,
                    metrics,
                    number,
                    self.updates_of_round,
                    is_training=True,
                    is_primary=self._primary,
                    batch_grad_norm=norm.item() if metrics and norm is not None else None,
                )
            self._checkpointer.maybe_save_checkpoint(self, number, self.updates_of_round)

    def update(self, batches: list[Batch]) -> tuple[list[Outputs], Optional[torch.Tensor]]:
        """Each batch's outputs, and the gradient's norm if the config asks for it."""
        _seed_dropout(self.seed, self.updates_done, self.rank, self.cuda_device)
        if self.graphs is None:
            self.optimizer.zero_grad()
        else:
            self.graphs.zero_gradients()
        passes = self.passes if self.graphs is None else self.graphs
        outputs = [passes(batch, len(batches)) for batch in batches]
        if "reg_loss" in outputs[0]:
            self._penalties.append(outputs[0]["reg_loss"])
        norm = self._rescale()
        self.clip_gradient()
        for scheduler in filter(None, (self._learning_rate_scheduler, self._momentum_scheduler)):
            scheduler.step_batch(self.updates_done + 1)
        self.optimizer.step()
        if self._moving_average is not None:
            self._moving_average.apply(self.updates_done + 1)
        self.updates_of_round += 1
        self.updates_done += 1
        return outputs, norm

    def _rescale(self) -> Optional[torch.Tensor]:
        """As `rescale_gradients`, which would read the norm. With `true` it is only measured."""
        if self._grad_norm is False:
            return None
        most = math.inf if self._grad_norm is True else self._grad_norm
        return torch.nn.utils.clip_grad_norm_(self.model.parameters(), most)

    def passes(self, batch: Batch, batches: int) -> Outputs:
        """Forward and backward, for one of an update's `batches`."""
        outputs, is_done = self.batch_outputs(batch, for_training=True), False
        for callback in self.callbacks:
            is_done |= callback.on_backward(self, outputs, is_done)
        if not is_done:
            (outputs["loss"] / batches).backward()
        tensors = {key: value.detach() for key, value in outputs.items() if torch.is_tensor(value)}
        return outputs | tensors

    def batch_outputs(self, batch: Batch, for_training: bool) -> Outputs:
        with autocast(self.precision, self.cuda_device):
            outputs = super().batch_outputs(batch, for_training)
        if batch.size:
            self.running.add(outputs["loss"], outputs["logits"], batch["label"])
        if self._distributed:  # DDP averages over ranks, whose shares of a batch may differ
            outputs["loss"] = outputs["loss"] * (batch.size * self.ranks / batch.total)
        return outputs

    def _read(self, outputs: list[Outputs]) -> dict[str, float]:
        """This rank's numbers, under the names that AllenNLP gives its callbacks."""
        total, _, items = self.running.sums.tolist()
        check_loss(total)
        losses = {
            f"batch_{key}": sum(output[key].item() for output in outputs) / len(outputs)
            for key in ("loss", "reg_loss")
            if key in outputs[0]
        }
        mean = {"loss": total / max(items, 1)}
        return self.model.get_metrics() | losses | mean | self._mean_penalty()

    def _mean_penalty(self) -> dict[str, float]:
        return {"reg_loss": torch.stack(self._penalties).mean().item()} if self._penalties else {}


def updates_per_round(examples: int, batch_size: int, batches_per_update: int) -> int:
    return math.ceil(examples / (batch_size * batches_per_update))


def _seed_dropout(seed: int, update: int, rank: int, device: torch.device) -> None:
    """From these alone, so that no random state needs saving."""
    entropy = np.random.SeedSequence([seed, 2, update, rank])
    own_seed = int(entropy.generate_state(1)[0])
    torch.default_generator.manual_seed(own_seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(own_seed)


def check_loss(loss: float) -> None:
    if not math.isfinite(loss):
        raise diverged("the loss is")


def _peak_memory() -> dict[str, float]:
    peaks = {"worker": peak_cpu_memory(), "gpu": peak_gpu_memory()}
    return {
        f"{kind}_{number}_memory_MB": size / 2**20
        for kind, sizes in peaks.items()
        for number, size in sizes.items()
    }
