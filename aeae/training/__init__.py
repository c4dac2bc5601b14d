"""The registered loader, trainer, checkpointer, optimiser and callbacks; runs and archives."""

import os

import aeae.compat  # noqa: F401
from aeae.training import optimizer, trainer  # noqa: F401

# Jsonnet has no default for an external variable, and the configs read these.
for _name in ("AEAE_ENCODER", "AEAE_EXAMPLES", "AEAE_SEED"):
    os.environ.setdefault(_name, "")
