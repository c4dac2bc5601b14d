"""An encoded pair as a field, for AllenNLP's own loaders and predictors."""

from typing import Any

import torch
from allennlp.data.fields import Field
from torch.nn.functional import pad


class PairField(Field):
    """Gives the tensors that a `TextField` with a transformer's indexer would."""

    def __init__(self, tensors: dict[str, torch.Tensor], pad_id: int) -> None:
        self.tensors = tensors
        self.pad_id = pad_id

    def __len__(self) -> int:
        return len(self.tensors["mask"])

    def get_padding_lengths(self) -> dict[str, int]:
        return {"tokens": len(self)}

    def as_tensor(self, padding_lengths: dict[str, int]) -> dict[str, torch.Tensor]:
        room = (0, padding_lengths["tokens"] - len(self))
        return {
            name: pad(tensor, room, value=self.pad_id if name == "token_ids" else 0)
            for name, tensor in self.tensors.items()
        }

    def batch_tensors(self, tensor_list: list[dict[str, torch.Tensor]]) -> dict[str, Any]:
        stacked = {name: torch.stack([one[name] for one in tensor_list]) for name in self.tensors}
        return {"tokens": stacked}

    def human_readable_repr(self) -> list[int]:
        return self.tensors["token_ids"].tolist()
