"""One progress bar for a whole run."""

import logging
import sys
import time
from contextlib import AbstractContextManager
from functools import partial
from typing import Any
from unittest.mock import patch

from allennlp.common import Tqdm
from allennlp.common import logging as allennlp_logging
from allennlp.training.callbacks import TrainerCallback
from tqdm import tqdm

logger = logging.getLogger(__name__)


def progress_bar(**options: Any) -> tqdm:
    """On a terminal it redraws often; in a log file, twice a minute."""
    live = sys.stderr.isatty() and not allennlp_logging.FILE_FRIENDLY_LOGGING
    return tqdm(mininterval=0.2 if live else 30, maxinterval=60, dynamic_ncols=live, **options)


def without_allennlp_bars() -> AbstractContextManager[Any]:
    """AllenNLP has no switch for its own bars, of which it draws two a round."""
    return patch.object(Tqdm, "tqdm", partial(tqdm, disable=True))


class Progress(TrainerCallback):
    """Shows updates, tokens a second and the time left if no early stop comes."""

    def on_start(self, trainer: Any, is_primary: bool = True, **kwargs: Any) -> None:
        done = trainer._start_after_epochs_completed * trainer.updates_per_round
        done += trainer._start_after_batches_in_epoch_completed
        if done:
            logger.info(f"Recovered after {done:,} updates.")
        total = trainer._num_epochs * trainer.updates_per_round
        self._bar = progress_bar(total=total, initial=done, unit="update", smoothing=0)
        self._tokens, self._seconds, self._since = 0, 0.0, time.perf_counter()

    def on_batch(
        self,
        trainer: Any,
        batch_inputs: list[Any],
        batch_outputs: list[dict[str, Any]],
        batch_metrics: dict[str, Any],
        epoch: int,
        batch_number: int,
        is_training: bool,
        **kwargs: Any,
    ) -> None:
        since, self._since = self._since, time.perf_counter()
        self._bar.set_description(f"round {epoch + 1}/{trainer._num_epochs}", refresh=False)
        if is_training:
            self._tokens += sum(batch.tokens for batch in batch_inputs)
            self._seconds += self._since - since
            status = f"loss {batch_metrics['batch_loss']:.3f}"
        else:
            status = f"dev batch {batch_number}"
        rate = f"{self._tokens / self._seconds:,.0f} tokens/s, " if self._seconds else ""
        self._bar.set_postfix_str(rate + status, refresh=False)
        self._bar.miniters = 0  # redraw during dev too
        self._bar.update(int(is_training))

    def on_epoch(self, trainer: Any, metrics: dict[str, Any], epoch: int, **kwargs: Any) -> None:
        parts = [f"training loss {metrics['training_loss']:.3f}"]
        if "validation_accuracy" in metrics:
            best = " (the best so far)" if metrics["best_epoch"] == epoch else ""
            parts.append(f"dev accuracy {metrics['validation_accuracy']:.4f}{best}")
        if metrics["training_truncated"]:
            parts.append(f"{metrics['training_truncated']:,} training pairs truncated")
        logger.info(f"Round {epoch + 1}: {', '.join(parts)}")

    def on_end(self, trainer: Any, **kwargs: Any) -> None:
        self._bar.close()
