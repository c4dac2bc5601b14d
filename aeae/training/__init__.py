"""Training: its registered parts, a run's identity, and a run's folder."""

import aeae.modeling.plugin  # noqa: F401
from aeae.training import checkpointer, loader, optimizer, trainer  # noqa: F401
