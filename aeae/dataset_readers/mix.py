"""A mix: which rows of which corpora a run uses."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from allennlp.common import Params

from aeae.corpora import DataFile, describe, locate
from aeae.dataset_readers.overlap import Comparable
from aeae.formats import NLI_LABELS, InputError, Pairs, read_pairs
from aeae.formats.columns import Columns
from aeae.formats.errors import listed, shown
from aeae.formats.pairs import NO_LABEL
from aeae.formats.text import checksum


@dataclass(frozen=True)
class Source:
    """One corpus in a mix. docs/configs.md explains each key."""

    corpus: str
    count: int | None = None
    share: float | None = None
    balanced: bool = False
    min_agreement: float = 0.0
    targets: str = "labels"
    labels: str | list[str] | None = None
    columns: str | dict[str, str] | None = None
    without: Sequence[str] = ()

    def __post_init__(self) -> None:
        def fraction(value: Any) -> bool:
            return type(value) in (int, float) and 0 <= value <= 1

        counted = type(self.count) is int and self.count >= 0
        names = isinstance(self.without, list | tuple) and {*map(type, self.without)} <= {str}
        for valid, rule in [
            (isinstance(self.corpus, str), "corpus is a name or a path"),
            (self.count is None or counted, "count is a whole number"),
            (self.share is None or fraction(self.share), "share lies between 0 and 1"),
            (self.count is None or self.share is None, "give count or share, not both"),
            (isinstance(self.balanced, bool), "balanced is true or false"),
            (fraction(self.min_agreement), "min_agreement lies between 0 and 1"),
            (self.targets in ("labels", "votes"), 'targets is "labels" or "votes"'),
            (names, "without is a list of corpora or paths"),
        ]:
            if not valid:
                raise InputError(f"In the mix's entry for {self.corpus}: {rule}.")


def parse_sources(data_path: Any) -> list[Source]:
    """A config's `train_data_path` or the like: one entry or a list, each a name or an object."""
    sources = []
    keys = [field.name for field in fields(Source)]
    for entry in data_path if isinstance(data_path, list) else [data_path]:
        entry = entry.as_dict(quiet=True) if isinstance(entry, Params) else entry
        entry = {"corpus": str(entry)} if isinstance(entry, str | Path) else entry
        if not isinstance(entry, dict) or "corpus" not in entry or entry.keys() - set(keys):
            raise InputError(
                f"Expected a corpus, or an object with the keys {listed(keys)}; "
                f"found {shown(entry)}."
            )
        sources.append(Source(**entry))
    if not sources:
        raise InputError("The mix names no corpus.")
    return sources


@dataclass(frozen=True)
class Mix:
    """The `pairs` in use, and an account of each source's rows.

    `pairs.votes` holds each pair's target: one vote, unless its source trains on votes.
    """

    pairs: Pairs
    sources: list[dict[str, Any]]

    @property
    def has_soft_targets(self) -> bool:
        return any(source["targets"] == "votes" for source in self.sources)


class Shelf:
    """Reads each file once, however many mixes draw on it."""

    def __init__(self) -> None:
        self._files: dict[str, tuple[Comparable, DataFile]] = {}

    def read(
        self, source: Source, split: str, labelled: bool = True
    ) -> tuple[Comparable, DataFile]:
        path = locate(source.corpus, split)
        key = repr((path, source.labels, source.columns, labelled))
        if key not in self._files:
            columns = Columns(source.columns)
            pairs = read_pairs(path, source.labels, columns, labelled=labelled)
            columns.check_all_seen()
            self._files[key] = Comparable(pairs), describe(path, len(pairs))
        return self._files[key]


def read_mix(
    sources: list[Source], split: str, seed: int, examples: int | None, shelf: Shelf | None = None
) -> Mix:
    """`examples` caps the whole mix. Smaller draws with one seed lie inside larger ones."""
    read = (_read_source(source, split, seed, shelf or Shelf()) for source in sources)
    parts, accounts = zip(*read, strict=True)
    pairs = Pairs.concatenate(parts)
    origins = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    if not len(pairs):
        names = listed(source.corpus for source in sources)
        overlapping = any(account.get("left_out") for account in accounts)
        why = ", once the rows that other data has too are left out" * overlapping
        raise InputError(f"No row of {names} is left to use{why}.")
    if examples is not None and examples < len(pairs):
        drawn = np.sort(np.random.default_rng(seed).permutation(len(pairs))[:examples])
        pairs, origins = pairs.take(drawn), origins[drawn]
    for account, used in zip(accounts, np.bincount(origins, minlength=len(parts)), strict=True):
        account["used"] = int(used)
    return Mix(pairs, list(accounts))


def _read_source(
    source: Source, split: str, seed: int, shelf: Shelf
) -> tuple[Pairs, dict[str, Any]]:
    path = locate(source.corpus, split)
    file, data = shelf.read(source, split)
    pairs = file.pairs
    labelled = pairs.labels != NO_LABEL
    if not labelled.any():
        raise InputError(f"{path}: every label is hidden, so it cannot train or select a model.")
    totals = pairs.votes.sum(axis=1)
    if (source.min_agreement or source.targets == "votes") and totals.max() == 1:
        raise InputError(f"{path} has one label an item, so no agreement and no votes to use.")
    agreed = pairs.votes.max(axis=1) >= source.min_agreement * totals - 1e-9
    if source.min_agreement:
        agreed &= totals > 1  # one label is no evidence of agreement
    account = asdict(data) | {
        "unlabelled": int((~labelled).sum()),
        "targets": source.targets,
    }
    shared = np.zeros(len(pairs), bool)
    for other in source.without:
        shared |= file.overlap(shelf.read(Source(other), "dev", labelled=False)[0]).rows
    if source.without:
        account |= {"left_out": int(shared.sum()), "without": checksums_of_without(source)}
    pairs = pairs.take(_draw(source, pairs.labels, labelled & agreed & ~shared, seed))
    if source.targets == "labels":
        pairs = replace(pairs, votes=np.eye(len(NLI_LABELS), dtype=np.int64)[pairs.labels])
    return pairs, account


def checksums_of_without(source: Source) -> list[str]:
    return [checksum(locate(other)) for other in source.without]


def _draw(source: Source, labels: np.ndarray, eligible: np.ndarray, seed: int) -> np.ndarray:
    order = np.random.default_rng([seed, len(labels)]).permutation(len(labels))
    order = order[eligible[order]]
    if source.balanced:  # deal the labels out in turn, for as long as each lasts
        piles = [order[labels[order] == label] for label in range(len(NLI_LABELS))]
        order = np.stack([pile[: min(map(len, piles))] for pile in piles], axis=1).ravel()
    count = source.count if source.share is None else round(source.share * len(order))
    if count is not None and count > len(order):
        apart = ", with overlapping rows left out" * bool(source.without)
        raise InputError(
            f"The mix asks for {count:,} rows of {source.corpus}; {len(order):,} fit{apart}."
        )
    return np.sort(order[:count])
