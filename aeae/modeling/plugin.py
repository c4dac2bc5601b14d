"""Importing this lets AllenNLP's own functions read and train our configs."""

import os

import aeae.compat

# isort: split
from allennlp.data import DataLoader
from allennlp.training import Checkpointer, Trainer
from allennlp.training.optimizers import Optimizer

import aeae.modeling.archives.checks
import aeae.modeling.stock_embedder  # noqa: F401
from aeae.compat.on_demand import register_on_demand

# Jsonnet has no default for an external variable, and the configs read these.
for _name in ("AEAE_ENCODER", "AEAE_EXAMPLES", "AEAE_SEED", "AEAE_TEACHER"):
    os.environ.setdefault(_name, "")

# A program that only predicts never pays for these.
register_on_demand("aeae.training", DataLoader, Trainer, Checkpointer, Optimizer)
