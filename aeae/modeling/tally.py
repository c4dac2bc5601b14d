"""Loss and accuracy over many batches."""

from collections.abc import Sequence

import torch
from allennlp.nn.util import dist_reduce_sum
from torch import Tensor


class Tally:
    """`sums` is the summed loss, the right answers and the pairs. Adding never waits for a GPU.

    Once on the device they change in place, so that a captured update goes on adding to them.
    """

    def __init__(self, sums: Sequence[float] = (0, 0, 0)) -> None:
        self.sums = torch.tensor(sums, dtype=torch.float64)

    def add(self, mean_loss: Tensor, logits: Tensor, label: Tensor) -> None:
        """`label` is `[pairs]`, or shares `[pairs, labels]`."""
        choice = logits.argmax(-1)
        if label.dim() == 1:
            right = (choice == label).sum()
        else:  # a tie scores what breaking it at random would
            top = label == label.amax(-1, keepdim=True)
            right = (top.gather(1, choice[:, None])[:, 0].double() / top.sum(-1)).sum()
        loss = mean_loss.detach().double() * len(label)
        batch = torch.stack([loss, right.double(), loss.new_full((), len(label))])
        self.sums = self.sums.to(batch.device).add_(batch)

    def reset(self) -> None:
        self.sums.zero_()

    def counts_any(self) -> bool:
        """On any rank, each of which must call this."""
        return bool(dist_reduce_sum(self.sums)[2])

    def means(self) -> dict[str, float]:
        """Over all ranks, each of which must call this."""
        loss, right, pairs = dist_reduce_sum(self.sums).tolist()
        return {"loss": loss / max(pairs, 1), "accuracy": right / max(pairs, 1)}
