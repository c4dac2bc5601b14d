"""The registered dataset readers."""

import logging
from collections.abc import Iterator
from typing import Any, Optional

import numpy as np
import torch
from allennlp.data import DatasetReader, Instance
from allennlp.data.fields import Field, LabelField, MetadataField
from torch.nn.functional import pad

from aeae.data.entries import Draw, parse_mix
from aeae.data.mix import Mix, read_mix
from aeae.formats import Examples, InputError
from aeae.formats.labels import NO_LABEL
from aeae.formats.seen import SeenItems
from aeae.modeling.encoders import archived_encoder, seen_by
from aeae.modeling.encoding import Encoded, PairTokenizer
from aeae.system.errors import listed
from aeae.system.warnings import warn

logger = logging.getLogger(__name__)


@DatasetReader.register("votes")
class VotesReader(DatasetReader):
    """Reads a mix of corpora, with one text an item or two. Rows with no target are counted.

    # Parameters

    encoder : The Hugging Face name or folder whose tokenizer to use.
    split : The split that a bare corpus name stands for.
    max_length : A longer item is truncated, longest side first, and counted.
    examples : Use at most this many rows, drawn from the whole mix.
    seed : Of the draws. By default it is the run's.
    merge_answers : With a row for each annotator's answer, an item's rows are its votes. If this
        is false, each row is an example of its own.
    targets : `"votes"` or `"labels"`, for each entry of the mix that does not say.
    keep_ties : Where the targets are votes, keep the items whose votes have no winner.
    """

    kind = "votes"

    def __init__(
        self,
        encoder: str,
        split: str = "train",
        max_length: int = 512,
        examples: Optional[int] = None,
        seed: Optional[int] = None,
        max_instances: Optional[int] = None,
        serialization_dir: Optional[str] = None,
        merge_answers: bool = True,
        targets: Optional[str] = None,
        keep_ties: bool = True,
    ) -> None:
        keys = {
            "type": self.kind,
            "split": split,
            "seed": torch.initial_seed() if seed is None else seed,
            "examples": examples,
            "max_instances": max_instances,
            "merge_answers": merge_answers,
            "targets": targets,
            "keep_ties": keep_ties,
        }
        self.draw = Draw.of(keys, "In the dataset reader")
        super().__init__(max_instances=max_instances, serialization_dir=serialization_dir)
        archived = archived_encoder(serialization_dir)
        self.tokenizer = PairTokenizer(archived or encoder, max_length)
        # By the encoder, if it was trained here. An archive's record goes to its model.
        self.seen = SeenItems() if archived else seen_by(self.tokenizer.config)

    def read_mix(self, data_path: object) -> Mix:
        """The mix as plain text: what our own loader takes in place of instances."""
        mix = read_mix(parse_mix(data_path), self.draw)
        for entry in mix.summaries:
            _log_entry(entry)
        if not self.draw.nli and mix.examples.has_totals:
            votes = zip(mix.examples.labels, mix.examples.counts.sum(axis=0), strict=True)
            logger.info(
                f"Votes by label: {listed((f'{label} {n:,.0f}' for label, n in votes), 40)}."
            )
        return mix

    def _read(self, file_path: object) -> Iterator[Instance]:
        mix = self.read_mix(file_path)
        if mix.has_soft_targets:
            raise InputError('Votes as targets need the data loader "pairs".')
        return self.instances(mix.examples)

    def instances(self, examples: Examples) -> Iterator[Instance]:
        if examples.has_choices:
            raise InputError('Multiple choice needs the data loader "pairs".')
        encoded = self.tokenizer.encode(examples.texts)
        for row, label in enumerate(examples.hard_labels):
            yield _instance(encoded, row, None if label == NO_LABEL else examples.labels[label])

    def text_to_instance(
        self, premise: str, hypothesis: Optional[str] = None, label: Optional[str] = None
    ) -> Instance:
        texts = (premise,) if hypothesis is None else (premise, hypothesis)
        return _instance(self.tokenizer.encode([texts]), 0, label)


@DatasetReader.register("nli")
class NliReader(VotesReader):
    """Takes only pairs with NLI's three labels, which are the targets unless it is told otherwise.

    Its parameters are those of `VotesReader`.
    """

    kind = "nli"


def _instance(encoded: Encoded, row: int, label: Optional[str]) -> Instance:
    tensors = {name: batch[0] for name, batch in encoded.padded(np.array([row])).items()}
    tokens = PairField(tensors, encoded.pad_id)
    instance = Instance({"tokens": tokens, "metadata": MetadataField(len(tokens))})
    if label is not None:
        instance.add_field("label", LabelField(label))
    return instance


def _log_entry(entry: dict[str, Any]) -> None:
    """What was read and used of one entry of a mix."""
    name = entry["name"]
    if entry.get("merged"):
        logger.info(f"{name}: {entry['answers']:,} answers make {entry['rows']:,} rows of votes.")
    elif "answers" in entry:
        warn(
            f"{name} has a row for each annotator's answer, and this run takes each as an example "
            "of its own. Scoring, and a new run with merge_answers true, take them as votes."
        )
    logger.info(
        "{name}: using {used:,} of {rows:,} rows; {unlabelled:,} skipped for having no "
        "label ({status})".format(**entry)
    )
    if teacher := entry.get("teacher"):
        logger.info(f"{name}: the targets are the predictions in {teacher['name']}.")
    if entry.get("ties_kept"):
        logger.info(f"{name}: {entry['ties']:,} rows have tied votes, and are not skipped.")
    elif "ties" in entry:
        warn(
            f"{name}: this run skips the {entry['ties']:,} rows whose votes are tied. "
            "A new run with keep_ties true uses them."
        )
    if left_out := entry.get("left_out"):
        logger.info(f"{name}: left out {left_out:,} rows that other data has.")


class PairField(Field):
    """For AllenNLP's own loaders: the tensors of a `TextField` with a transformer's indexer."""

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
        stacked = {name: torch.stack([row[name] for row in tensor_list]) for name in self.tensors}
        return {"tokens": stacked}

    def human_readable_repr(self) -> list[int]:
        return self.tensors["token_ids"].tolist()
