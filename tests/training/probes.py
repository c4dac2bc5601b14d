"""A callback that tests put into real runs, with --include-package.

The process that such runs fork from imports this, so it loads what each of them would.
"""

import os
import signal
from pathlib import Path

import aeae.compat  # noqa: F401  # isort: skip
import matplotlib.backends.backend_agg
import matplotlib.figure  # noqa: F401
import torch
import torch._dynamo
import transformers.models.roberta.modeling_roberta  # noqa: F401
from allennlp.training.callbacks import TrainerCallback
from transformers.conversion_mapping import get_checkpoint_conversion_mapping

get_checkpoint_conversion_mapping("roberta")  # the first call compiles hundreds of patterns

FLAGS = ("--include-package", __name__)
ON = {"trainer.callbacks": ["probe"]}


@TrainerCallback.register("probe")
class Probe(TrainerCallback):
    """Does what $PROBE says, as in `SIGKILL@3`, after that update. `SIGTERM@dev` is during dev."""

    def on_batch(self, trainer, inputs, outputs, metrics, epoch, number, is_training, **kwargs):
        action, _, moment = os.environ.get("PROBE", "").partition("@")
        if action == "log" and is_training:
            with Path("updates.log").open("a") as log:
                print(trainer.optimizer.param_groups[0]["lr"], file=log)
        elif moment == (str(trainer.updates_done) if is_training else "dev"):
            if action == "nan":
                next(trainer.model.parameters()).data.fill_(torch.nan)
            else:
                os.kill(os.getpid(), getattr(signal, action))

    def on_epoch(self, trainer, metrics, epoch, **kwargs):
        if os.environ.get("PROBE") == "spoil":  # keep each round's weights, then ruin them
            torch.save(trainer.model.state_dict(), f"round-{epoch}.th")
            self.spoil = epoch == 1

    def on_backward(self, trainer, batch_outputs, backward_called, **kwargs):
        if getattr(self, "spoil", False):
            (-batch_outputs["loss"]).backward()
        return getattr(self, "spoil", False)
