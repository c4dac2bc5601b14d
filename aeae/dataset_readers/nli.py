"""The reader for every NLI corpus, and for users' own files."""

import logging
from collections.abc import Iterator
from typing import Any, Optional

import numpy as np
import torch
from allennlp.data import DatasetReader, Instance
from allennlp.data.fields import LabelField, MetadataField

from aeae.dataset_readers.encoding import PairTokenizer
from aeae.dataset_readers.mix import Mix, parse_sources, read_mix
from aeae.dataset_readers.pair_field import PairField
from aeae.encoders import archived_encoder
from aeae.formats import NLI_LABELS, InputError, Pairs
from aeae.formats.pairs import NO_LABEL, collect_pairs

logger = logging.getLogger(__name__)


@DatasetReader.register("nli")
class NliReader(DatasetReader):
    """Reads a mix of corpora. Rows with no label are skipped and counted.

    # Parameters

    encoder : The Hugging Face name or folder whose tokenizer to use.
    split : The split that a bare corpus name stands for.
    max_length : A longer pair is truncated, longest side first, and counted.
    examples : Use at most this many rows, drawn from the whole mix.
    seed : Of the draws. By default it is the run's.
    """

    def __init__(
        self,
        encoder: str,
        split: str = "train",
        max_length: int = 512,
        examples: Optional[int] = None,
        seed: Optional[int] = None,
        max_instances: Optional[int] = None,
        serialization_dir: Optional[str] = None,
    ) -> None:
        super().__init__(max_instances=max_instances, serialization_dir=serialization_dir)
        self.tokenizer = PairTokenizer(archived_encoder(serialization_dir) or encoder, max_length)
        self.split = split
        self.examples = min((n for n in (examples, max_instances) if n is not None), default=None)
        self.seed = torch.initial_seed() if seed is None else seed
        if self.examples is not None and self.examples < 1:
            raise InputError(f"Expected at least one example, found {self.examples}.")

    def read_mix(self, data_path: Any) -> Mix:
        """The mix as plain text: what our own loader takes in place of instances."""
        mix = read_mix(parse_sources(data_path), self.split, self.seed, self.examples)
        for account in mix.sources:
            logger.info(
                "{name}: using {used:,} of {rows:,} rows; {unlabelled:,} skipped for having no "
                "label ({status})".format(**account)
            )
            if left_out := account.get("left_out"):
                logger.info(f"{account['name']}: left out {left_out:,} rows that other data has.")
        return mix

    def _read(self, file_path: Any) -> Iterator[Instance]:
        mix = self.read_mix(file_path)
        if mix.has_soft_targets:
            raise InputError('Votes as targets need the data loader "pairs".')
        return self.instances(mix.pairs)

    def instances(self, pairs: Pairs) -> Iterator[Instance]:
        encoded = self.tokenizer.encode(pairs)
        for row, label in enumerate(pairs.labels):
            tensors = {name: one[0] for name, one in encoded.padded(np.array([row])).items()}
            tokens = PairField(tensors, encoded.pad_id)
            instance = Instance({"tokens": tokens, "metadata": MetadataField(len(tokens))})
            if label != NO_LABEL:
                instance.add_field("label", LabelField(NLI_LABELS[label]))
            yield instance

    def text_to_instance(
        self, premise: str, hypothesis: str, label: Optional[str] = None
    ) -> Instance:
        index = NO_LABEL if label is None else NLI_LABELS.index(label)
        return next(self.instances(collect_pairs([(None, premise, hypothesis, index, (0, 0, 0))])))
