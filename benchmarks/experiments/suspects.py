"""How well the audit finds mistaken votes, given only ChaosNLI's five original ones an item.

A voted label is a mistake if under 5% of the 100 later votes chose it. The intervals come from
resampling premises. Every item was chosen for having three of five votes for one label, which makes
all voted labels look sound, and leaves no fair test of the list of ambiguous items.
"""

import csv
import json
from pathlib import Path

import numpy as np

from aeae.analysis import Estimate, load
from aeae.analysis.tables import Row, Table
from aeae.corpora import locate
from aeae.formats import read_votes
from aeae.system.exits import without_tracebacks
from aeae.system.output import replacing
from benchmarks.commands import aeae
from benchmarks.experiments.public import CHAOS, SMALL, predicted

WORK, RESULTS = Path("runs/suspects"), Path("experiments/results")
MISTAKEN_UNDER, RESAMPLES = 0.05, 2_000
BASELINE = "The vote count alone"


def first_votes(corpus: str) -> Path:
    file = WORK / f"{corpus}.jsonl"
    with locate(corpus).open(encoding="utf-8") as rows, replacing(file) as out:
        for row in map(json.loads, rows):
            pair = {key: row["example"][key] for key in ("uid", "premise", "hypothesis")}
            print(json.dumps(pair | {"annotator_labels": row["old_labels"]}), file=out)
    return file


def audited(gold: Path, *flags: str | Path) -> dict[tuple[str, str], dict[str, str]]:
    aeae(
        "audit", gold, "-o", folder := WORK / f"{gold.stem}{'-with-a-model' * bool(flags)}", *flags
    )
    with (folder / "suspects.csv").open(encoding="utf-8-sig") as file:
        return dict(sorted(((row["uid"], row["label"]), row) for row in csv.DictReader(file)))


def average_precision(scores: np.ndarray, is_mistake: np.ndarray, weights: np.ndarray) -> float:
    """Equal scores are passed together."""
    _, step = np.unique(-scores, return_inverse=True)
    found, passed = np.bincount(step, weights * is_mistake), np.bincount(step, weights).cumsum()
    return float((found * found.cumsum() / passed.clip(min=1)).sum() / found.sum())


def precisions(corpus: str) -> tuple[dict[str, np.ndarray], str]:
    """Each ranking's on all the items, and then on resamples of their premises."""
    later, gold = read_votes(locate(corpus)), first_votes(corpus)
    alone, helped = audited(gold), audited(gold, "--pred", predicted(SMALL))
    item_of = {uid: item for item, uid in enumerate(later.uids)}
    items = np.array([item_of[uid] for uid, _ in alone])
    labels = [later.labels.index(label) for _, label in alone]
    is_mistake = later.shares[items, labels] < MISTAKEN_UNDER
    votes = np.array([int(row["votes"]) for row in alone.values()])
    model = load(corpus, {"model": predicted(SMALL)}).recipes["model"][0, items, labels]
    rankings = {
        BASELINE: -votes,
        "The model alone": -model,
        "The count, with ties broken by the model": -(votes + model),
        "The audit, with no model": [float(row["score"]) for row in alone.values()],
        "The audit, with the model": [float(row["score"]) for row in helped.values()],
    }
    print(
        f"{corpus}: with the model, the mean score is "
        f"{np.mean(rankings['The audit, with the model']):.3f}, and {is_mistake.mean():.3f} of the "
        "voted labels are mistakes."
    )
    groups = later.groups.max() + 1
    resampled = np.random.default_rng(0).multinomial(groups, [1 / groups] * groups, RESAMPLES)
    weights = np.vstack([np.ones(groups), resampled])[:, later.groups[items]]
    found = {
        name: np.array([average_precision(np.array(scores), is_mistake, row) for row in weights])
        for name, scores in rankings.items()
    }
    return found, f"{is_mistake.sum():,} of {len(is_mistake):,}"


def estimate(values: np.ndarray) -> Estimate:
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return Estimate(float(values[0]), (float(low), float(high)))


def publish(table: Table, save: bool = True) -> None:
    print(table.to_markdown(), flush=True)
    if save:
        (RESULTS / f"{table.key}.csv").write_text(table.to_csv())


def main() -> None:
    sets, mistakes = zip(*map(precisions, CHAOS), strict=True)
    rows = [
        Row(
            name,
            [
                cell
                for own in sets
                for cell in (
                    estimate(own[name]),
                    "" if name == BASELINE else estimate(own[name] - own[BASELINE]),
                )
            ],
        )
        for name in sets[0]
    ]
    rows.append(Row("Mistaken labels", [cell for count in mistakes for cell in (count, "")], True))
    columns = [title for name in ("Chaos-SNLI", "Chaos-MNLI") for title in (name, f"{name}, gain")]
    publish(Table("suspects", "Average precision, with 95% intervals", columns, rows))


if __name__ == "__main__":
    with without_tracebacks():
        main()
