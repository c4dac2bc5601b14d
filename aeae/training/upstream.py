"""AllenNLP's trainer under public names. Nothing else in training uses its private ones."""

from typing import Any, Optional

from allennlp.commands.train import _train_worker
from allennlp.common import cached_transformers
from allennlp.training import GradientDescentTrainer
from allennlp.training.callbacks import TrainerCallback
from allennlp.training.metric_tracker import MetricTracker
from allennlp.training.moving_average import MovingAverage
from allennlp.training.scheduler import Scheduler

train_worker = _train_worker
forget_cached_encoders = cached_transformers._clear_caches


def _alias(private_name: str) -> Any:
    return property(
        lambda trainer: getattr(trainer, private_name),
        lambda trainer, value: setattr(trainer, private_name, value),
    )


class UpstreamTrainer(GradientDescentTrainer):
    """It behaves as AllenNLP's does. Our rounds are its epochs, and our updates its batches."""

    serialization_dir: str = _alias("_serialization_dir")
    dev_loader: Any = _alias("_validation_data_loader")
    checkpointer: Any = _alias("_checkpointer")
    callbacks: list[TrainerCallback] = _alias("_callbacks")
    metric_tracker: MetricTracker = _alias("_metric_tracker")
    wrapped_model: Any = _alias("_pytorch_model")
    rate_scheduler: Optional[Scheduler] = _alias("_learning_rate_scheduler")
    momentum_scheduler: Optional[Scheduler] = _alias("_momentum_scheduler")
    moving_average: Optional[MovingAverage] = _alias("_moving_average")
    best_weights_file: Optional[str] = _alias("_best_model_filename")

    most_norm: float | bool = _alias("_grad_norm")
    rounds: int = _alias("_num_epochs")
    batches_per_update: int = _alias("_num_gradient_accumulation_steps")
    updates_done: int = _alias("_total_batches_completed")
    updates_of_round: int = _alias("_batches_in_epoch_completed")
    recovered_rounds: int = _alias("_start_after_epochs_completed")
    recovered_updates_of_round: int = _alias("_start_after_batches_in_epoch_completed")

    is_distributed: bool = _alias("_distributed")
    is_primary: bool = _alias("_primary")
    rank: int = _alias("_rank")
    ranks: int = _alias("_world_size")

    @property
    def clips_gradients(self) -> bool:
        return bool(self._grad_norm or self._grad_clipping)

    def save_best_weights(self, path: str) -> None:
        """With the moving average in their place, if there is one."""
        self._finalize_model()
        self.save_weights(path)
        if self.moving_average is not None:
            self.moving_average.restore()

    # Each step that a subclass may replace, followed by the private one that AllenNLP calls.

    def train_rounds(self) -> tuple[dict[str, Any], int]:
        """The run's metrics, and the number of its last round."""
        return super()._try_train()

    def _try_train(self) -> tuple[dict[str, Any], int]:
        return self.train_rounds()

    def train_round(self, number: int) -> dict[str, float]:
        return super()._train_epoch(number)

    def _train_epoch(self, epoch: int) -> dict[str, float]:
        return self.train_round(epoch)

    def score_dev(self, round_number: int) -> tuple[float, Optional[float], int]:
        """This rank's summed loss, its summed penalty, and how many terms those sums have."""
        return super()._validation_loss(round_number)

    def _validation_loss(self, epoch: int) -> tuple[float, Optional[float], int]:
        return self.score_dev(epoch)

    def restore(self) -> None:
        """AllenNLP would leave a moving average following the checkpoint's copy of the weights."""
        average: Any = self.moving_average
        live = average and average._parameters
        super()._maybe_restore_checkpoint()
        if average:
            average._parameters = live
            for kept in (average._shadows, average._backups):
                kept.update({name: one.to(self.cuda_device) for name, one in kept.items()})

    def _maybe_restore_checkpoint(self) -> None:
        self.restore()

    def load_weights(self, path: str) -> None:
        super()._load_model_state(path)

    def _load_model_state(self, path: str) -> None:
        self.load_weights(path)

    def save_weights(self, path: str) -> None:
        super()._save_model_state(path)

    def _save_model_state(self, path: str) -> None:
        self.save_weights(path)
