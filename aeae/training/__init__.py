"""Training: the verb, its registered parts, a run's identity, and a run's folder."""

import aeae.modeling.plugin  # noqa: F401
from aeae.training import checkpointer, hooks, loader, optimizer, trainer  # noqa: F401
from aeae.training.run import TrainedRun, train

__all__ = ["TrainedRun", "train"]
