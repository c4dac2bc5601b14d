"""Does ANLI hold less disagreement than SNLI? `python -m benchmarks.anli_disagreement VERIFIERS`.

ANLI asked two verifiers, asked a third after a split, and released the items on which two agreed.
SNLI's validators are put through the same steps, and only the first two votes are compared.
"""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from aeae.analysis.audit import audit, write_audit
from aeae.analysis.audit.agreement import TITLES, independent_difference
from aeae.analysis.tables import Row, Table
from aeae.corpora import locate
from aeae.corpora.provenance import official_name
from aeae.exits import without_tracebacks
from aeae.formats import InputError, read_predictions
from aeae.formats.containers import checksum, read_records
from aeae.formats.names import slug
from aeae.formats.output import replacing
from benchmarks.remedies.public import SMALL, aeae, snapshot

WORK, RESULTS = Path("runs/anli-disagreement"), Path("experiments/results/anli-disagreement.csv")
VERIFIERS_SHA256 = "6d1c595d4a2860c158aac1e6b5b116355c13eeeb96de6af05675097a3aa2a9eb"
SNLI = ("snli/dev", "snli/test")
KEYS = ("agreement", "alpha")
BASELINE, ANLI = "SNLI, selected as ANLI's dev and test were", "ANLI dev and test"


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
    return (row for _, row in read_records(file, lambda _: False))


def snli() -> list[Item]:
    """An item's first label is its writer's."""
    return [
        Item(row["pairID"], row["sentence1"], writer[0], [vote[0] for vote in votes])
        for split in SNLI
        for row in official_rows(split)
        for writer, *votes in [row["annotator_labels"]]
    ]


def anli(verifiers: Path) -> tuple[dict[int, list[Item]], list[Item]]:
    """Each round's dev and test items, and the verified training items, which have no premise."""
    if checksum(verifiers) != VERIFIERS_SHA256:
        raise InputError(f"{verifiers} is not ANLI's verifier_labels_R1-3.jsonl.")
    votes = {
        row["uid"]: row["verifier labels"] for _, row in read_records(verifiers, lambda _: False)
    }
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


def first_two(items: Iterable[Item]) -> list[Item]:
    return [replace(item, votes=item.votes[:2]) for item in items]


def written(name: str, items: list[Item]) -> Path:
    with replacing(file := WORK / "sets" / f"{slug(name)}.jsonl") as out:
        for item in items:
            row = {"uid": item.uid, "group": item.premise, "annotator_labels": item.votes}
            print(json.dumps(row), file=out)
    return file


def main(verifiers: Path) -> None:
    natural, (rounds, training) = snli(), anli(verifiers)
    confirmed = [item for item in natural if item.verdict == item.label]
    sets = {
        BASELINE: first_two(confirmed),
        ANLI: first_two(item for own in rounds.values() for item in own),
        **{f"ANLI round {number}": first_two(own) for number, own in rounds.items()},
        "ANLI's verified training items": first_two(one for one in training if one.verdict),
        "SNLI, all items": first_two(natural),
        "SNLI, where two verifiers agree on any label": first_two(
            item for item in natural if item.verdict
        ),
        "SNLI, selected, and fooling a model too": first_two(filter(fools_a_model(), confirmed)),
    }
    found = audit({name: written(name, items) for name, items in sets.items()})
    print(write_audit(found, WORK / "audit"), end="\n\n")
    rows = []
    for name, own in found.sets.items():
        gap = independent_difference(
            found.sets[ANLI].measures["agreement"], own.measures["agreement"]
        )
        cells = [f"{len(own.votes):,}", *(own.measures[key] for key in KEYS)]
        rows.append(Row(name, [*cells, gap if name.startswith("SNLI") else ""]))
    columns = ["Items", *(TITLES[key] for key in KEYS), f"{ANLI} less this, in agreement"]
    table = Table("first-two", "The first two verifiers, with 95% intervals", columns, rows)
    print(table.to_markdown())
    with replacing(RESULTS) as out:
        out.write(table.to_csv())


if __name__ == "__main__":
    with without_tracebacks():
        if len(sys.argv) != 2:
            raise InputError("Name ANLI's file, as in VERIFIERS=verifier_labels_R1-3.jsonl.")
        main(Path(sys.argv[1]))
