"""A Hugging Face sequence classifier, as an AllenNLP model."""

from collections.abc import Sequence
from typing import Any, Optional, Self, cast

import torch
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from allennlp.nn import RegularizerApplicator
from allennlp.nn.util import dist_reduce_sum
from torch import Tensor
from torch.nn.functional import cross_entropy

from aeae.formats import InputError
from aeae.formats.labels import choice_labels
from aeae.modeling.cpu_layers import replace_dropout, use_onednn
from aeae.modeling.devices import attention_without_cudnn, onednn_is_faster
from aeae.modeling.encoders import archived_encoder
from aeae.modeling.heads import pretrained, pretrained_for_choices, untrained
from aeae.modeling.lora import Lora
from aeae.modeling.packed import can_pack, head_logits, packed_logits, packed_vectors, strip_logits
from aeae.modeling.padded import padded_logits
from aeae.system.settings import checked

_IMPOSSIBLE = -1e9
"""The logit of a choice that an item lacks. Minus infinity would make the loss NaN."""


@Model.register("pair_classifier")
class PairClassifier(Model):
    """An encoder under its standard Hugging Face head. Logits come in the vocabulary's order.

    # Parameters

    encoder : A Hugging Face name or folder.
    head : `"auto"` keeps the encoder's head if it has our labels, matched by name, and else makes
        a new one. `"new"` always makes one. `"keep"` refuses an encoder that has none.
    labels : The order of a head whose labels are only numbered, as in `"e,n,c"`.
    packed : Do no work on padding, where the encoder is a BERT or a RoBERTa.
    label_smoothing : The share of each training target that is spread evenly over the labels.
    freeze_encoder : Train the head alone. The encoder then has no dropout either.
    lora : Train low-rank adapters and the head, as in `{"r": 8}`. `Lora` has the keys.
    choices : The items are multiple choice. The head scores each choice alone, beside its text, so
        their order and their number do not matter. Training sets this by itself.
    """

    default_predictor = "nli"

    def __init__(
        self,
        vocab: Vocabulary,
        encoder: str,
        head: str = "auto",
        labels: Optional[str] = None,
        packed: bool = True,
        regularizer: Optional[RegularizerApplicator] = None,
        serialization_dir: Optional[str] = None,
        label_smoothing: float = 0.0,
        freeze_encoder: bool = False,
        lora: Optional[dict[str, Any]] = None,
        choices: bool = False,
    ) -> None:
        super().__init__(vocab, regularizer, serialization_dir)
        if head not in ("auto", "new", "keep"):
            raise InputError(f'model.head is "auto", "new" or "keep", not "{head}".')
        if not 0 <= label_smoothing < 1:
            raise InputError("model.label_smoothing must be at least 0, and less than 1.")
        if type(freeze_encoder) is not bool:
            raise InputError("Set model.freeze_encoder to true or false.")
        if freeze_encoder and lora is not None:
            raise InputError("model.lora trains the encoder, so leave out model.freeze_encoder.")
        self.label_smoothing, self.freeze_encoder = label_smoothing, freeze_encoder
        self.labels, self.choices = vocabulary_labels(vocab), choices
        if archived := archived_encoder(serialization_dir):
            self.transformer = untrained(archived, choices)
        elif choices:
            self.transformer = pretrained_for_choices(encoder, head).train()
        else:
            self.transformer = pretrained(encoder, self.labels, labels, head).train()
        if lora is not None:
            checked(Lora, lora, "In model.lora").add_to(self.transformer)
        config = self.transformer.config
        if not choices:
            by_name = cast(dict[str, int], config.label2id)
            outputs = torch.tensor([by_name[label] for label in self.labels])
            self.register_buffer("outputs", outputs, persistent=False)
        self.packed = packed and can_pack(config)
        replace_dropout(self.transformer)
        if onednn_is_faster():
            use_onednn(self.transformer)
        if freeze_encoder:
            for name, weights in self.transformer.base_model.named_parameters():
                weights.requires_grad = name.startswith("pooler.")  # BERT's head begins there
            self.train()
        self._running, self._running_kl = RunningMetrics(), RunningMetrics()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.freeze_encoder:
            self.transformer.base_model.eval()
        return self

    def vectors(self, tokens: TextFieldTensors, metadata: list[int]) -> Tensor:
        """What a packed model's head reads. `forward` takes them back, as the tokens `vectors`."""
        inputs = tokens["tokens"]
        with attention_without_cudnn():
            return packed_vectors(
                self.transformer, inputs["token_ids"], inputs["type_ids"], metadata
            )

    def forward(
        self,
        tokens: TextFieldTensors,
        metadata: list[int],
        label: Optional[Tensor] = None,
        votes: Optional[Tensor] = None,
    ) -> dict[str, Tensor]:
        """`metadata` is each item's length. `label` is `[items]`, or shares `[items, labels]`.

        `votes` is people's shares `[items, labels]`, for measuring KL whatever the target is.
        """
        with attention_without_cudnn():
            logits = self._logits(tokens["tokens"], metadata).float()
        if (offered := tokens["tokens"].get("offered")) is None:
            logits = logits.index_select(1, self.outputs)
        else:
            logits = logits.new_full(offered.shape, _IMPOSSIBLE).masked_scatter(offered, logits)
        output = {"logits": logits, "probs": logits.softmax(-1)}
        if label is not None:
            smoothing = self.label_smoothing if self.training else 0.0
            output["loss"] = _loss(logits, label, smoothing, offered)
            self._running.add(output["loss"], logits, label)
        if votes is not None:
            kl = torch.nn.functional.kl_div(logits.log_softmax(-1), votes, reduction="batchmean")
            self._running_kl.add(kl, logits, votes)
        return output

    def _logits(self, inputs: dict[str, Tensor], lengths: list[int]) -> Tensor:
        if "vectors" in inputs:
            return head_logits(self.transformer, inputs["vectors"])
        if "strip" in inputs:
            return strip_logits(self.transformer, inputs["strip"], len(lengths))
        token_ids, type_ids = inputs["token_ids"], inputs["type_ids"]
        if self.packed:
            return packed_logits(self.transformer, token_ids, type_ids, lengths)
        return padded_logits(self.transformer, token_ids, type_ids, inputs["mask"], lengths)

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        """They are read only at a reset: reading them waits for the device and for other ranks."""
        if not reset:
            return {}
        metrics = {"accuracy": self._running.means()["accuracy"]}
        if not self.training and self._running_kl.counts_any():
            metrics["kl"] = self._running_kl.means()["loss"]
        self._running.reset()
        self._running_kl.reset()
        return metrics

    def make_output_human_readable(self, output_dict: dict[str, Any]) -> dict[str, Any]:
        names = choice_labels(output_dict["logits"].shape[1]) if self.choices else self.labels
        labels = [names[index] for index in output_dict["logits"].argmax(-1).tolist()]
        return {**output_dict, "label": labels}


def _loss(logits: Tensor, label: Tensor, smoothing: float, offered: Optional[Tensor]) -> Tensor:
    """Smoothing spreads its share over the choices that are `offered`."""
    if offered is None:
        return cross_entropy(logits, label, label_smoothing=smoothing)
    even = offered / offered.sum(-1, keepdim=True)
    return (1 - smoothing) * cross_entropy(logits, label) + smoothing * cross_entropy(logits, even)


def vocabulary_labels(vocab: Vocabulary) -> tuple[str, ...]:
    names = vocab.get_index_to_token_vocabulary("labels")
    return tuple(names[index] for index in range(len(names)))


class RunningMetrics:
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
