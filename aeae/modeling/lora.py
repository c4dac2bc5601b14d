"""Training low-rank adapters with peft, in the body of a model with any head."""

from collections import Counter
from typing import Annotated

import torch
from pydantic import Field
from transformers import PreTrainedModel

from aeae.formats import InputError
from aeae.modeling.adapters import keeping_outputs
from aeae.system.errors import listed
from aeae.system.settings import Settings, expecting

LEARNING_RATE = 3e-4
"""For LoRA that overrides turn on. `recipe.libsonnet` has the same, for LoRA in a config."""

_Layers = Annotated[str | list[str], Field(min_length=1), expecting("layers' names, or a pattern")]


class Lora(Settings):
    """`model.lora`. Each key means what it does in peft's `LoraConfig`."""

    r: Annotated[int, Field(ge=1)] = 8
    lora_alpha: Annotated[float, Field(gt=0)] = 32.0
    lora_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    target_modules: _Layers = "all-linear"
    use_rslora: bool = False
    use_dora: bool = False

    def add_to(self, model: PreTrainedModel) -> None:
        """Of the body, only the adapters then train, and the pooler, where BERT's head begins."""
        import peft  # which takes a second

        body = model.base_model
        names = [f".{name}" for name, _ in body.named_modules()]
        targets = self.target_modules if isinstance(self.target_modules, list) else []
        # peft is content if any one of them is found.
        if absent := [end for end in targets if not any(n.endswith(f".{end}") for n in names)]:
            layers = {
                name.rpartition(".")[2] for name, part in body.named_modules() if _dense(part)
            }
            raise InputError(
                f"model.lora.target_modules names {listed(absent)}, which the encoder lacks. "
                f"It has {listed(sorted(layers))}. The head is trained whole."
            )
        try:
            peft.inject_adapter_in_model(peft.LoraConfig(**self.model_dump()), body)
        except ValueError as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"Cannot apply model.lora.target_modules: {cause}") from None
        uses = Counter(id(part) for _, part in model.named_parameters(remove_duplicate=False))
        for name, layer in body.named_modules():
            if hasattr(layer, "base_layer") and uses[id(layer.base_layer.weight)] > 1:
                raise InputError(
                    f"model.lora.target_modules names {name}, which shares its weights with "
                    "another layer, so its adapter could never be merged."
                )
        for name, weights in body.named_parameters():
            weights.requires_grad |= name.startswith("pooler.")


def _dense(module: torch.nn.Module) -> bool:
    return getattr(getattr(module, "weight", None), "ndim", 0) == 2


def merge_lora(model: PreTrainedModel) -> None:
    """Leave a plain model, with the same bits wherever this is done: they are its fingerprint."""
    if not hasattr(model.base_model, "peft_config"):
        return
    from peft.tuners.lora import LoraLayer

    device = model.device
    with keeping_outputs(model.cpu(), "this model's adapter"):
        for name, layer in list(model.named_modules()):
            if isinstance(layer, LoraLayer):
                model.get_submodule(name).double()
                layer.merge()
                model.set_submodule(name, layer.get_base_layer().float())
    del model.base_model.peft_config
    model.to(device)
