"""A trainer that takes the GPU's path on torch's `meta` device, which has shapes and no values."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

import aeae.predictors  # noqa: F401  # isort: skip
import torch

from aeae.training.config import Config
from aeae.training.trainer import ResumableTrainer
from aeae.training.workers import started_trainer


@contextmanager
def on_meta(config: Config) -> Iterator[ResumableTrainer]:
    own = copy.deepcopy(config)
    own["trainer"] |= {"cuda_device": 0, "precision": "float32"}
    with (
        patch("allennlp.training.gradient_descent_trainer.check_for_gpu"),
        patch("allennlp.training.trainer.check_for_gpu"),
        patch("allennlp.training.trainer.int_to_device", return_value=torch.device("meta")),
        patch("allennlp.models.Model.cuda", lambda model, _: model.to("meta")),
        patch("torch.optim.optimizer._get_fused_kernels_supported_devices", lambda: ["meta"]),
        started_trainer(own) as trainer,
    ):
        yield trainer
