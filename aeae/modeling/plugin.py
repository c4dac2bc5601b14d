"""Importing this lets AllenNLP's own functions read and train our configs."""

import os
from functools import wraps
from importlib import import_module
from typing import Any

from allennlp.commands import train
from allennlp.common import Registrable
from allennlp.data import DataLoader
from allennlp.modules.token_embedders import PretrainedTransformerEmbedder, TokenEmbedder
from allennlp.training import Checkpointer, Trainer
from allennlp.training.optimizers import Optimizer

import aeae.modeling.archives  # noqa: F401
from aeae.formats import InputError
from aeae.modeling.encoders import adapter_in, loading

# Jsonnet has no default for an external variable, and the configs read these.
for _name in ("AEAE_ENCODER", "AEAE_EXAMPLES", "AEAE_SEED", "AEAE_TEACHER"):
    os.environ.setdefault(_name, "")


class _WithOurTrainingParts(dict[str, Any]):
    """A registry that imports them when AllenNLP first looks in it, so predicting never does."""

    def keys(self) -> Any:
        import_module("aeae.training")
        return super().keys()

    def __contains__(self, name: object) -> bool:
        return name in self.keys()


for _kind in (DataLoader, Trainer, Checkpointer, Optimizer):
    Registrable._registry[_kind] = _WithOurTrainingParts(Registrable._registry[_kind])

_stock_train_model = train.train_model


@wraps(_stock_train_model)
def _train_model(*args: Any, **kwargs: Any) -> Any:
    import_module("aeae.training")  # its hooks resolve a config before any part is looked for
    return _stock_train_model(*args, **kwargs)


train.train_model = _train_model


@TokenEmbedder.register("pretrained_transformer", exist_ok=True)
class StockEmbedder(PretrainedTransformerEmbedder):
    """The parameters are AllenNLP's. A hub that does not answer is not waited for again."""

    def __init__(self, model_name: str, **kwargs: Any) -> None:
        if adapter_in(model_name):
            raise InputError(
                f"{model_name} is an adapter, which AllenNLP's embedder would not apply. "
                "Merge it with `aeae export`, and name the result."
            )
        with loading(model_name):
            super().__init__(model_name, **kwargs)
