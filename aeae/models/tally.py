"""Loss and accuracy over many batches."""

from collections.abc import Sequence

import torch
from allennlp.nn.util import dist_reduce_sum
from torch import Tensor


class Tally:
    """`sums` is the summed loss, the right answers and the pairs. Adding never waits for a GPU."""

    def __init__(self, sums: Sequence[float] = (0, 0, 0)) -> None:
        self.sums = torch.tensor(sums, dtype=torch.float64)

    def add(self, mean_loss: Tensor, logits: Tensor, label: Tensor) -> None:
        """`label` is `[pairs]`, or shares `[pairs, labels]`."""
        answer = label if label.dim() == 1 else label.argmax(-1)
        right = (logits.argmax(-1) == answer).sum()
        loss = mean_loss.detach().double() * len(label)
        batch = torch.stack([loss, right.double(), loss.new_full((), len(label))])
        self.sums = self.sums.to(batch.device) + batch

    def means(self) -> dict[str, float]:
        """Over all ranks, each of which must call this."""
        loss, right, pairs = dist_reduce_sum(self.sums).tolist()
        return {"loss": loss / max(pairs, 1), "accuracy": right / max(pairs, 1)}
