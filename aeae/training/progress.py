"""One progress bar for a whole run."""

import logging
import time
from typing import TYPE_CHECKING, Any

from allennlp.common import logging as allennlp_logging
from allennlp.training.callbacks import TrainerCallback

from aeae.modeling.encoding import plural
from aeae.system.console import progress_bar

if TYPE_CHECKING:
    from aeae.training.trainer import ResumableTrainer

logger = logging.getLogger(__name__)


def dev_scores(metrics: dict[str, Any], prefix: str) -> str:
    names = {"accuracy": "accuracy", "loss": "loss", "kl": "KL"}
    found = {name: metrics.get(f"{prefix}_{key}") for key, name in names.items()}
    return ", ".join(f"{name} {value:.4f}" for name, value in found.items() if value is not None)


class Progress(TrainerCallback):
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
            items = plural(trainer.data_loader.mix.examples.texts)
            parts.append(f"{metrics['training_truncated']:,} training {items} truncated")
        logger.info(f"Round {epoch + 1}: {', '.join(parts)}")

    def on_end(self, trainer: "ResumableTrainer", **kwargs: Any) -> None:
        self._bar.close()
