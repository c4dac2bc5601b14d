"""AllenNLP's trainer, with what it needs to resume exactly and to count every item once."""

import inspect
import json
import math
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Optional

import torch
import torch.distributed as dist
from allennlp.models import BasicClassifier
from allennlp.training import GradientDescentTrainer, Trainer
from allennlp.training.callbacks import TensorBoardCallback
from allennlp.training.trainer import TrainerCheckpoint

from aeae.data.mix import Mix
from aeae.formats import InputError
from aeae.formats.items import check_same_kind
from aeae.formats.seen import LEARNT, SeenCount, SeenItems, Use
from aeae.modeling.archives import read_record, seen_by_archived
from aeae.modeling.devices import PRECISIONS, autocast, choose_precision
from aeae.modeling.pair_classifier import PairClassifier, RunningMetrics
from aeae.modeling.readers import VotesReader
from aeae.system.archives import BEST
from aeae.system.errors import listed
from aeae.system.exits import on_request_to_stop
from aeae.training.callbacks import DynamicsRecorder, LearningCurves, ProgressBar, RunDescriber
from aeae.training.checkpointer import AtomicCheckpointer, check_whole, diverged, save_tensors
from aeae.training.loader import FrozenVectors, PairLoader
from aeae.training.log_writers import TensorBoard
from aeae.training.loop import Loop, check_loss, updates_per_round
from aeae.training.optimizer import FusedAdamW

READ_EVERY_ON_A_GPU = 50


@Trainer.register("resumable", constructor="from_partial_objects")
class ResumableTrainer(Loop):
    """Takes the parameters of `gradient_descent`, and needs our loader and checkpointer.

    # Parameters

    precision : `"bf16"` autocast, `"float32"`, or `"auto"`: the faster one on this device.
    capture : On a GPU, replay the forward and backward passes from CUDA graphs. With this, or with
        `read_every` above 1, a callback there sees a batch's tokens as one `strip`, and not padded.
    read_every : Updates between readings of the loss, each of which waits for the device. By
        default it is 50 on a GPU, but 1 on a CPU or if the config has callbacks. Between
        readings a callback's `batch_metrics` is empty, and a loss that diverges goes unnoticed,
        though never past a checkpoint.
    record_dynamics : Keep the probabilities that each training example gets, for `aeae audit`.
    allow_seen : Train although over 5% of dev is among the items that the model learns from.
    """

    def __init__(
        self,
        *args: Any,
        precision: str = "auto",
        capture: bool = False,
        read_every: Optional[int] = None,
        record_dynamics: bool = False,
        allow_seen: bool = False,
        **kwargs: Any,
    ) -> None:
        if unknown := kwargs.keys() - inspect.signature(GradientDescentTrainer).parameters.keys():
            raise InputError(f"The trainer has no parameter {listed(sorted(unknown))}.")
        if precision not in PRECISIONS or kwargs.get("use_amp"):
            raise InputError('Set trainer.precision to "auto", "bf16" or "float32"; not use_amp.')
        switches = {
            "capture": capture,
            "record_dynamics": record_dynamics,
            "allow_seen": allow_seen,
        }
        for name, value in switches.items():
            if type(value) is not bool:
                raise InputError(f"Set trainer.{name} to true or false.")
        if read_every is not None and (type(read_every) is not int or read_every < 1):
            raise InputError("trainer.read_every must be a whole number, and at least 1.")
        has_callbacks = bool(kwargs.get("callbacks"))
        super().__init__(*args, **kwargs)
        self._check_parts()
        loader, dev = self.data_loader, self.dev_loader
        self.seen, self.dev_learnt_from = seen_items(
            self.model, loader.reader, loader.mix, dev and dev.mix, allow_seen or self._has_begun
        )
        self.folder = Path(self._serialization_dir)
        self.precision = self._precision(precision)
        on_cpu = self.cuda_device.type == "cpu"
        self.read_every = read_every or (1 if on_cpu or has_callbacks else READ_EVERY_ON_A_GPU)
        self.updates_per_round = updates_per_round(
            loader.round_size, loader.batch_size, self.batches_per_update
        )
        self.planned_updates = self.rounds * self.updates_per_round
        loader.rank, loader.ranks = self.rank, self.ranks
        # Other models' metrics make ranks wait for each other, so each rank scores all of dev.
        if dev is not None and isinstance(self.model, PairClassifier):
            dev.rank, dev.ranks = self.rank, self.ranks
            dev.gives_votes = True
        if self._can_use_sparse_gradient():
            self.model.transformer.get_input_embeddings().sparse = True
        if self._can_keep_vectors():
            for side in filter(None, (loader, dev)):
                tokenizer, texts = side.reader.tokenizer, side.mix.examples.texts
                side.vectors = FrozenVectors(self.model, self.precision, tokenizer, texts)
        elif not on_cpu and (capture or self.read_every > 1):  # else callbacks see padded batches
            self.use_strips(capture)
        self._dynamics = DynamicsRecorder(self._serialization_dir) if record_dynamics else None
        self.callbacks += filter(None, [self._dynamics])
        if self._primary:
            self._add_our_callbacks()

    def _precision(self, asked: str) -> str:
        """A run that has begun keeps its own, whatever the device is now."""
        if self._has_begun and (record := read_record(self.folder)):
            return record["attempts"][0]["precision"]
        config = self.data_loader.reader.tokenizer.config
        return choose_precision(asked, self.cuda_device, config)

    @property
    def _has_begun(self) -> bool:
        """Such a run goes on as it began, and no check that is newer than it may stop it."""
        return self._checkpointer.path.exists()

    @property
    def recovered_updates(self) -> int:
        return self.recovered_rounds * self.updates_per_round + self.recovered_updates_of_round

    def _check_parts(self) -> None:
        train, dev = self.data_loader, self.dev_loader
        if not isinstance(self._checkpointer, AtomicCheckpointer):
            raise InputError('The trainer "resumable" needs the checkpointer "atomic".')
        if not (isinstance(train, PairLoader) and train.shuffle):
            raise InputError('The trainer "resumable" needs the data_loader "pairs", shuffled.')
        if dev is not None and (not isinstance(dev, PairLoader) or dev.shuffle):
            raise InputError('Dev needs its own validation_data_loader: "pairs", not shuffled.')
        if dev is not None:
            check_same_kind(train.mix.examples, dev.mix.examples, "dev")
        if train.mix.examples.has_choices != getattr(self.model, "choices", False):
            raise InputError(
                'Multiple choice, and only that, needs "pair_classifier" with choices.'
            )
        soft = any(loader and loader.mix.has_soft_targets for loader in (train, dev))
        if soft and not isinstance(self.model, PairClassifier):
            raise InputError('Votes as targets need the model "pair_classifier".')
        if self.rounds < 1:
            raise InputError("trainer.num_epochs must be at least 1.")
        if not self._has_begun:
            self._check_names()

    def _check_names(self) -> None:
        """AllenNLP would find a misspelt metric after the first round, and a group's key never."""
        if self.dev_loader is not None and type(self.model) in (PairClassifier, BasicClassifier):
            tracked = {name for _, name in self._metric_tracker.tracked_metrics}
            choices = ["+accuracy", "-loss"] + ["-kl"] * isinstance(self.model, PairClassifier)
            if unknown := tracked - {"reg_loss", *(choice[1:] for choice in choices)}:
                raise InputError(
                    f"trainer.validation_metric names {listed(sorted(unknown))}. "
                    f"Use {' or '.join(map(json.dumps, choices))}."
                )
        known = list(self.optimizer.defaults)
        keys = {key for group in self.optimizer.param_groups for key in group}
        added = {"params", "name", "requires_grad", *(f"initial_{key}" for key in known)}
        if unknown := keys - {*known, *added}:
            raise InputError(
                f"trainer.optimizer.parameter_groups sets {listed(sorted(unknown))}, which the "
                f"optimiser would ignore. It has {listed(known)}."
            )

    def _can_keep_vectors(self) -> bool:
        """Of a frozen encoder, where the run would otherwise read its items more than once."""
        return (
            type(self.model) is PairClassifier
            and self.model.freeze_encoder
            and not self.model.choices
            and self.model.packed
            and self.rounds * self.data_loader.round_size > len(self.data_loader.mix.examples)
        )

    def _can_use_sparse_gradient(self) -> bool:
        """Only where our optimiser is all that reads it, and on a CPU, where it saves time."""
        return (
            getattr(self.model, "packed", False)
            and isinstance(self.optimizer, FusedAdamW)
            and self.cuda_device.type == "cpu"
            and not (self._distributed or self._grad_norm or self._grad_clipping)
            and self.model.get_regularization_penalty() is None
        )

    def _add_our_callbacks(self) -> None:
        ours = (RunDescriber, ProgressBar, LearningCurves)
        self.callbacks += [kind(self._serialization_dir) for kind in ours]
        kinds = (TensorBoard, TensorBoardCallback)
        has_curves = any(isinstance(callback, kinds) for callback in self.callbacks)
        if find_spec("tensorboardX") and not has_curves:
            interval = math.lcm(10, self.read_every)
            self.callbacks.append(TensorBoard(self._serialization_dir, interval))

    def train(self) -> dict[str, Any]:
        with on_request_to_stop(self._checkpointer.request_stop):
            return super().train()

    def _try_train(self) -> tuple[dict[str, Any], int]:
        if self.recovered_rounds < self.rounds and not self._metric_tracker.should_stop_early():
            return super()._try_train()
        # Stopped after the last round's checkpoint: there is nothing left to train.
        self._load_model_state(str(self.folder / BEST))
        last = self.recovered_rounds - 1
        return json.loads((self.folder / f"metrics_epoch_{last}.json").read_text()), last

    def _train_epoch(self, number: int) -> dict[str, float]:
        if number < self.recovered_rounds:
            self.updates_done += self.updates_per_round
            return {}
        done = self.recovered_updates_of_round if number == self.recovered_rounds else 0
        return self.run_round(number, done) | {"truncated": self.data_loader.truncated}

    def _validation_loss(self, epoch: int) -> tuple[float, Optional[float], int]:
        """AllenNLP's own loop stops at the shortest shard, and weighs batches and not pairs."""
        ranks_in_step = self._distributed and self.dev_loader.ranks == 1
        running = RunningMetrics()
        self.model.eval()
        if self._moving_average is not None:
            self._moving_average.assign_average_value()
        for number, batch in enumerate(self.dev_loader, 1):
            if self._checkpointer.stop_requested and not ranks_in_step:
                break
            with autocast(self.precision, self.cuda_device):
                outputs = self.model(**batch)
            running.add(outputs["loss"], outputs["logits"], batch["label"])
            for callback in self.callbacks:
                callback.on_batch(
                    self,
                    [batch],
                    [outputs],
                    {},
                    epoch,
                    number,
                    False,
                    is_primary=self._primary,
                )
        if self._moving_average is not None:
            self._moving_average.restore()
        loss, _, pairs = running.sums.tolist()
        if not math.isfinite(loss):
            raise diverged("the dev loss is")
        self._checkpointer.save_or_stop(self)
        return loss, None, int(pairs)

    def check_weights(self) -> None:
        """An update may leave them finite, and yet so large that the model overflows."""
        sums = [weights.sum() for weights in self.model.parameters()]
        if not torch.stack(sums).isfinite().all():
            raise diverged("some weights are")
        was_training = self.model.training
        self.model.eval()
        with torch.no_grad(), autocast(self.precision, self.cuda_device):
            logits = self.model(**self.data_loader.first_inputs())["logits"]
        self.model.train(was_training)
        if not logits.isfinite().all():
            raise diverged("the model's outputs are")

    def get_checkpoint_state(self) -> Optional[TrainerCheckpoint]:
        if self._dynamics:  # before the ranks meet, so that none is behind the checkpoint
            self._dynamics.write(self)
        sums = [self.running.sums.tolist()] * self.ranks
        if self._distributed:
            dist.all_gather_object(sums, self.running.sums.tolist())
        check_loss(sum(loss for loss, _, _ in sums))
        state = super().get_checkpoint_state()
        if state is not None:
            state.trainer_state.update(tallies=sums, best_model_filename=None)
        return state

    def _maybe_restore_checkpoint(self) -> None:
        average = self._moving_average
        live = average and average._parameters
        super()._maybe_restore_checkpoint()
        if average:  # AllenNLP would leave it following the checkpoint's copy of the weights
            average._parameters = live
            for kept in (average._shadows, average._backups):
                kept.update({name: weights.to(self.cuda_device) for name, weights in kept.items()})
        state, self._checkpointer.restored = self._checkpointer.restored, None
        if state is None:
            return
        self.running = RunningMetrics(state["tallies"][self.rank])
        if state["epochs_completed"]:
            self._best_model_filename = str(self.folder / BEST)  # the folder may have moved
        # A round's checkpoint is written before its best weights, and a kill may fall between.
        between_rounds = state["epochs_completed"] and not state["batches_in_epoch_completed"]
        if between_rounds and self._metric_tracker.is_best_so_far() and self._primary:
            self._finalize_model()  # which puts any moving average in the weights' place
            self._save_model_state(str(self.folder / BEST))
            if average:
                average.restore()
        if self._distributed:
            dist.barrier()
        if (self.folder / BEST).is_file():  # now, and not after hours of training
            check_whole(self.folder / BEST)

    def _load_model_state(self, path: str) -> None:
        check_whole(Path(path))
        super()._load_model_state(path)

    def _save_model_state(self, path: str) -> None:
        save_tensors(self.model.state_dict(), Path(path))

    def get_best_weights_path(self) -> None:
        """None, or AllenNLP would archive an interrupted run as though it had finished."""


def seen_items(
    model: torch.nn.Module, reader: VotesReader, train: Mix, dev: Optional[Mix], allow_seen: bool
) -> tuple[SeenItems, int]:
    """All that the model will have seen after this run, and how many dev items it learns from.

    Unless `allow_seen`, too many of those stop the run.
    """
    seen = (reader.seen | seen_by_archived(model)).adding(Use.TRAINING, train.labelled_items)
    if dev is None:
        return seen, 0
    count = SeenCount.of(seen.uses(dev.examples.text_hashes) & LEARNT)
    count.check("The model", "dev", allow_seen)
    return seen.adding(Use.SELECTION, dev.labelled_items), count.learnt
