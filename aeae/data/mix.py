"""A mix: which items of which corpora a run uses."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from aeae.corpora import locate
from aeae.data.cache import FileCache, Teacher
from aeae.data.entries import Draw, MixEntry
from aeae.data.folds import assign_folds
from aeae.formats import Examples, InputError
from aeae.formats.items import check_same_kind
from aeae.formats.labels import NO_LABEL, in_standard_order
from aeae.system.errors import listed, shown
from aeae.system.warnings import warn


@dataclass(frozen=True)
class Mix:
    """The `examples` in use, and a summary of each entry's items, as `run.json` keeps it.

    `origins` `[items]` numbers the entry that each came from. `teachers` are the entries'.
    """

    examples: Examples
    summaries: list[dict[str, Any]]
    origins: np.ndarray
    teachers: list[Teacher]

    @cached_property
    def labelled_items(self) -> np.ndarray:
        """The hashes of the items whose own labels reach a model, directly or through a teacher."""
        has_own_labels = np.array(["teacher" not in summary for summary in self.summaries])
        own = self.examples.text_hashes[has_own_labels[self.origins]]
        return np.concatenate([own, *(teacher.has_seen for teacher in self.teachers)])

    @property
    def has_soft_targets(self) -> bool:
        return any(summary["targets"] == "votes" for summary in self.summaries)

    def over(self, labels: tuple[str, ...]) -> "Mix":
        """With a model's labels, in its order. A model of multiple choice takes any number."""
        if self.examples.has_choices:
            return self
        if unknown := [label for label in self.examples.used_labels if label not in labels]:
            raise InputError(
                f"{listed(summary['name'] for summary in self.summaries)} has the label "
                f"{listed(map(shown, unknown))}, which training never saw: the model's labels are "
                f"{listed(labels)}. Rename or drop it with a map, as in "
                '{"corpus": "FILE", "map": "FROM=TO"}, or train with every label listed in '
                "vocabulary.tokens_to_add.labels."
            )
        return replace(self, examples=self.examples.with_labels(labels))

    def targets(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The distributions `[rows, labels]` that a model is trained towards."""
        votes, labels = self.examples.counts[rows], self.examples.hard_labels[rows]
        one_vote = np.arange(votes.shape[1]) == labels[:, None]
        is_soft = np.array([summary["targets"] == "votes" for summary in self.summaries])
        counts = np.where(is_soft[self.origins[rows], None], votes, one_vote)
        return counts / counts.sum(axis=1, keepdims=True)


class _Part(NamedTuple):
    examples: Examples
    summary: dict[str, Any]
    teacher: Teacher | None


def read_mix(entries: list[MixEntry], draw: Draw, cache: FileCache | None = None) -> Mix:
    """Smaller draws with one seed lie inside larger ones."""
    # With no cache given, each whole file is let go as soon as its part is drawn.
    parts = [_read_entry(entry, draw, cache or FileCache()) for entry in entries]
    origins = np.repeat(np.arange(len(parts)), [len(part.examples) for part in parts])
    summaries = [part.summary for part in parts]
    if not len(origins):
        overlapping = any(summary.get("left_out") for summary in summaries)
        names = listed(entry.corpus for entry in entries)
        why = ", once the rows that other data has too are left out" if overlapping else ""
        raise InputError(f"No row of {names} is left to use{why}.")
    examples = _joined([part for part in parts if len(part.examples)])
    if draw.cap is not None and draw.cap < len(examples):
        order = np.random.default_rng(draw.seed).permutation(len(examples))
        drawn = np.sort(order[: draw.cap])
        examples, origins = examples.take(drawn), origins[drawn]
    for number, summary in enumerate(summaries):
        summary["used"] = int((origins == number).sum())
    return Mix(examples, summaries, origins, [part.teacher for part in parts if part.teacher])


def _joined(parts: list[_Part]) -> Examples:
    """Over the labels of them all."""
    first = parts[0]
    for part in parts[1:]:
        check_same_kind(first.examples, part.examples, part.summary["name"])
        expected, found = first.examples.labels, part.examples.labels
        if set(found) != set(expected) and not first.examples.has_choices:
            fault = (
                f"{first.summary['name']} has the labels {listed(expected)}, and "
                f"{part.summary['name']} has {listed(found)}. If they mean the same, give one's "
                "entry a map."
            )
            if set(found).isdisjoint(expected):
                raise InputError(fault)
            warn(fault)
    labels = in_standard_order({label for part in parts for label in part.examples.labels})
    joined = Examples.concatenate([part.examples.with_labels(labels) for part in parts])
    return replace(joined, has_totals=all(part.examples.has_totals for part in parts))


def _read_entry(entry: MixEntry, draw: Draw, cache: FileCache) -> _Part:
    file = cache.for_training(entry, draw)
    targets = "votes" if file.teacher else entry.targets or draw.targets
    examples, path = file.examples, locate(entry.corpus, draw.split)
    totals, labelled = examples.counts.sum(axis=1), examples.hard_labels != NO_LABEL
    # A tie has no label to be balanced by.
    tied = ~labelled & (totals > 0) & (targets == "votes" and not entry.balanced)
    usable = labelled | (tied & draw.keep_ties)
    if not usable.any():
        cause = "every item's votes are tied" if totals.any() else "every label is hidden"
        raise InputError(f"{path}: {cause}, so it cannot train or select a model.")
    summary = asdict(file.data) | {"unlabelled": int((~usable).sum()), "targets": targets}
    has_one_vote_each = examples.has_totals and totals.max() == 1
    if file.teacher:
        summary["teacher"] = file.teacher.summary
    elif has_one_vote_each and (entry.asks_for_agreement or entry.targets == "votes"):
        raise InputError(f"{path} has one label an item, so no agreement and no votes to use.")
    elif has_one_vote_each and targets == "votes":
        warn(f"{path} has one label an item, so its targets show no disagreement.")
    eligible = _agreeing(entry, examples)
    if entry.folds:
        eligible &= np.isin(assign_folds(examples, entry.of) + 1, entry.folds)
        summary |= {"folds": entry.folds, "of": entry.of}
    if examples.answer_rows:
        summary |= {"answers": examples.answer_rows, "merged": draw.merge_answers}
    if entry.without:
        overlaps = [file.keys.overlap(cache.keys_of(other)).either for other in entry.without]
        shared = np.any(overlaps, axis=0)
        eligible &= ~shared
        summary |= {"left_out": int(shared.sum()), "without": entry.checksums_of_without()}
    if ties := int((tied & eligible).sum()):
        summary |= {"ties": ties, "ties_kept": draw.keep_ties}
    drawn = _drawn_rows(entry, examples, usable & eligible, draw.seed)
    return _Part(examples.take(drawn), summary, file.teacher)


def _agreeing(entry: MixEntry, examples: Examples) -> np.ndarray:
    """Which items have as much agreement as the entry asks for. One label shows none."""
    if not entry.asks_for_agreement:
        return np.ones(len(examples), bool)
    top, totals = examples.counts.max(axis=1), examples.counts.sum(axis=1)
    least, most = entry.min_agreement * totals - 1e-9, entry.max_agreement * totals + 1e-9
    has_several_votes = totals > 1 if examples.has_totals else totals > 0  # shares do not say
    return has_several_votes & (least <= top) & (top <= most)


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
