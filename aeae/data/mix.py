"""A mix: which items of which corpora a run uses."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from aeae.corpora import locate
from aeae.data.cache import FileCache
from aeae.data.entries import MixEntry
from aeae.formats import Examples, InputError
from aeae.formats.errors import listed
from aeae.formats.labels import NO_LABEL
from aeae.formats.schema import Settings


class Draw(Settings):
    """The keys of a reader that decide which items it gives. `NliReader` explains them."""

    split: str = "train"
    seed: NonNegativeInt = 0
    examples: PositiveInt | None = None
    max_instances: PositiveInt | None = None
    merge_answers: bool = True

    @property
    def cap(self) -> int | None:
        return min(filter(None, [self.examples, self.max_instances]), default=None)


@dataclass(frozen=True)
class Mix:
    """The `examples` in use, and an account of each entry's items, as `run.json` keeps it.

    `examples.counts` holds each item's target: one vote, unless its entry trains on votes.
    """

    examples: Examples
    accounts: list[dict[str, Any]]

    @property
    def has_soft_targets(self) -> bool:
        return any(account["targets"] == "votes" for account in self.accounts)


def read_mix(entries: list[MixEntry], draw: Draw, cache: FileCache | None = None) -> Mix:
    """Smaller draws with one seed lie inside larger ones."""
    # With no cache given, each whole file is let go as soon as its part is drawn.
    parts = [_read_entry(entry, draw, cache or FileCache()) for entry in entries]
    examples = Examples.concatenate([part for part, _ in parts])
    origins = np.repeat(np.arange(len(parts)), [len(part) for part, _ in parts])
    accounts = [account for _, account in parts]
    if not len(examples):
        overlapping = any(account.get("left_out") for account in accounts)
        why = ", once the rows that other data has too are left out" if overlapping else ""
        raise InputError(f"No row of {listed(one.corpus for one in entries)} is left to use{why}.")
    if draw.cap is not None and draw.cap < len(examples):
        order = np.random.default_rng(draw.seed).permutation(len(examples))
        drawn = np.sort(order[: draw.cap])
        examples, origins = examples.take(drawn), origins[drawn]
    for number, account in enumerate(accounts):
        account["used"] = int((origins == number).sum())
    return Mix(examples, accounts)


def _read_entry(entry: MixEntry, draw: Draw, cache: FileCache) -> tuple[Examples, dict[str, Any]]:
    file = cache.for_training(entry, draw.split, draw.merge_answers)
    examples, path = file.examples, locate(entry.corpus, draw.split)
    labelled = examples.hard_labels != NO_LABEL
    if not labelled.any():
        cause = "every item's votes are tied" if examples.counts.any() else "every label is hidden"
        raise InputError(f"{path}: {cause}, so it cannot train or select a model.")
    totals = examples.counts.sum(axis=1)
    if (entry.min_agreement or entry.targets == "votes") and totals.max() == 1:
        raise InputError(f"{path} has one label an item, so no agreement and no votes to use.")
    eligible = labelled & (examples.counts.max(axis=1) >= entry.min_agreement * totals - 1e-9)
    if entry.min_agreement:
        eligible &= totals > 1  # one label is no evidence of agreement

    account = asdict(file.data) | {"unlabelled": int((~labelled).sum()), "targets": entry.targets}
    if examples.answer_rows:
        account |= {"answers": examples.answer_rows, "merged": draw.merge_answers}
    if entry.without:
        overlaps = [file.keys.overlap(cache.keys_of(other)).either for other in entry.without]
        shared = np.any(overlaps, axis=0)
        eligible &= ~shared
        account |= {"left_out": int(shared.sum()), "without": entry.checksums_of_without()}

    drawn = examples.take(_drawn_rows(entry, examples, eligible, draw.seed))
    if entry.targets == "labels":
        one_vote = np.eye(len(drawn.labels), dtype=np.int64)[drawn.hard_labels]
        drawn = replace(drawn, counts=one_vote)
    return drawn, account


def _drawn_rows(entry: MixEntry, examples: Examples, eligible: np.ndarray, seed: int) -> np.ndarray:
    order = np.random.default_rng([seed, len(examples)]).permutation(len(examples))
    order = order[eligible[order]]
    if entry.balanced:  # deal the labels out in turn, for as long as each lasts
        labels = examples.hard_labels[order]
        piles = [order[labels == label] for label in range(len(examples.labels))]
        smallest = min(map(len, piles))
        order = np.stack([pile[:smallest] for pile in piles], axis=1).ravel()
    count = entry.count if entry.share is None else round(entry.share * len(order))
    if count is not None and count > len(order):
        apart = ", with overlapping rows left out" if entry.without else ""
        raise InputError(
            f"The mix asks for {count:,} rows of {entry.corpus}; {len(order):,} fit{apart}."
        )
    return np.sort(order[:count])
