"""Does ANLI hold less disagreement than SNLI? `make anli-disagreement VERIFIERS=FILE`.

ANLI asked two verifiers, asked a third after a split, and released the items on which two agreed.
SNLI's validators are put through the same steps in every order, so its counts of items are means.
Only the first two votes count, and never the writer's label, which was chosen before the sentence.

ANLI's verified training items are no random sample. The file gives neither their writers' labels
nor their premises. So they are compared under a looser rule, in which two may agree on any label,
and their interval takes them as independent, which makes it too narrow.

Of 29,803 items with verifiers' labels, only 31 have no two that agree. Three-way splits are thus
hardly released, and the check's own effect on ANLI is unknown. ANLI's writers also faced other
models than the one that stands for them here.
"""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import cycle, islice, permutations
from pathlib import Path
from typing import Any

from aeae.analysis import Estimate
from aeae.analysis.loading.arrays import numbered_groups, votes_from_array
from aeae.analysis.people.agreement import TITLES, independent_difference, measures
from aeae.analysis.tables import Row, Table
from aeae.corpora import locate
from aeae.corpora.provenance import official_name
from aeae.formats import InputError, read_predictions
from aeae.formats.files import File, checksum
from aeae.system.exits import without_tracebacks
from benchmarks.commands import aeae
from benchmarks.experiments.public import SMALL, snapshot

WORK, RESULTS = Path("runs/anli-disagreement"), Path("experiments/results/anli-disagreement.csv")
VERIFIERS_SHA256 = "6d1c595d4a2860c158aac1e6b5b116355c13eeeb96de6af05675097a3aa2a9eb"
SNLI = ("snli/dev", "snli/test")
KEYS = ("agreement", "alpha")
HELD_OUT, TRAINING = "ANLI dev and test", "ANLI's verified training items"
ORDERS = 24
"""Of four validators."""


@dataclass(frozen=True)
class Item:
    """`label` is the writer's in SNLI, and the released one in ANLI. `votes` are other people's."""

    uid: str
    premise: str
    label: str | None
    votes: list[str]

    @property
    def verdict(self) -> str | None:
        """The label that two of the first three verifiers gave."""
        first = self.votes[:3]
        return next((vote for vote in first if first.count(vote) > 1), None)


def official_rows(split: str) -> Iterator[dict[str, Any]]:
    file = locate(split)
    if official_name(checksum(file)) != split:
        raise InputError(f"{file} is not the official {split}, which this comparison needs.")
    return json_lines(file)


def json_lines(file: Path) -> Iterator[dict[str, Any]]:
    return map(json.loads, File.read(file).text())


def snli() -> list[Item]:
    """Each item once for each order of its validators. Its first label is its writer's."""
    return [
        Item(row["pairID"], row["sentence1"], writer, list(order))
        for split in SNLI
        for row in official_rows(split)
        for writer, *votes in [[label[0] for label in row["annotator_labels"]]]
        for order in islice(cycle(permutations(votes)), ORDERS)
    ]


def anli(verifiers: Path) -> tuple[dict[int, list[Item]], list[Item]]:
    """Each round's dev and test items, and the verified training items, which have no premise."""
    if checksum(verifiers) != VERIFIERS_SHA256:
        raise InputError(f"{verifiers} is not ANLI's verifier_labels_R1-3.jsonl.")
    votes = {row["uid"]: row["verifier labels"] for row in json_lines(verifiers)}
    rounds = {
        number: [
            Item(row["uid"], row["context"], row["label"], votes.pop(row["uid"]))
            for split in ("dev", "test")
            for row in official_rows(f"anli-r{number}/{split}")
        ]
        for number in (1, 2, 3)
    }
    return rounds, [Item(uid, uid, None, own) for uid, own in votes.items()]


def fools_a_model() -> Callable[[Item], bool]:
    """Whether a public model's label for an SNLI item is not its writer's."""
    if not (file := WORK / "snli-predictions.jsonl").exists():
        aeae("predict", snapshot(SMALL), *SNLI, "-o", file)
    top = {row["uid"]: row["label"][0] for row in read_predictions(file).rows()}
    return lambda item: top[item.uid] != item.label


def first_two(items: list[Item]) -> dict[str, Estimate]:
    """An item's orders are in one group, so they narrow no interval."""
    counts = [[item.votes[:2].count(label) for label in "enc"] for item in items]
    groups = numbered_groups([item.premise for item in items], len(items))
    return measures(replace(votes_from_array(counts), groups=groups))


def main(verifiers: Path) -> None:
    natural, (rounds, training), fools = snli(), anli(verifiers), fools_a_model()
    confirmed = [item for item in natural if item.verdict == item.label]
    agreed = [item for item in natural if item.verdict]
    ours = {
        HELD_OUT: [item for own in rounds.values() for item in own],
        **{f"Round {number} of those": own for number, own in rounds.items()},
        TRAINING: [item for item in training if item.verdict],
    }
    theirs = {  # each beside the part of ANLI that was chosen most like it
        "SNLI, all items": (natural, HELD_OUT),
        "SNLI, where verifiers confirm the writer": (confirmed, HELD_OUT),
        "The same, where a model is fooled too": (list(filter(fools, confirmed)), HELD_OUT),
        "SNLI, where two verifiers agree on any label": (agreed, TRAINING),
        "The same, where a model is fooled as well": (list(filter(fools, agreed)), TRAINING),
    }
    found = {name: first_two(items) for name, items in ours.items()}
    rows = [
        Row(name, [len(items), *(found[name][key] for key in KEYS), "", ""])
        for name, items in ours.items()
    ]
    for name, (items, match) in theirs.items():
        own = first_two(items)
        gap = independent_difference(found[match]["agreement"], own["agreement"])
        gaps: list[Estimate | str] = [gap if match == part else "" for part in (HELD_OUT, TRAINING)]
        rows.append(Row(name, [round(len(items) / ORDERS), *(own[key] for key in KEYS), *gaps]))
    columns = ["Items", *(TITLES[key] for key in KEYS), "Dev and test less this"]
    caption = "The first two verifiers, with 95% intervals"
    table = Table("first-two", caption, [*columns, "Training less this"], rows)
    print(table.to_markdown())
    RESULTS.write_text(table.to_csv())


if __name__ == "__main__":
    with without_tracebacks():
        if len(sys.argv) != 2:
            raise InputError("Name ANLI's file, as in VERIFIERS=verifier_labels_R1-3.jsonl.")
        main(Path(sys.argv[1]))
