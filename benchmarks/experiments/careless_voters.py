"""Whether the audit names careless people who are planted in real votes, and ranks their votes.

It also audits the sets as they are, and crowds whose true answers are known. The baseline is the
audit without the voters' names or the scale. No model is used. "Others" counts the people who were
not planted, and are named only after a planting. Intervals are over plantings.

`--popquorn` is POPQUORN's offensiveness ratings (Pei and Jurgens 2023), and `--truth` a folder of
the crowds' `X_answer.csv` and `X_truth.csv` that Zheng et al. (2017) gathered. The other sets are
LeWiDi's, from the data folder.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import sem, t

from aeae.analysis import Estimate
from aeae.analysis.audit import audit
from aeae.analysis.audit.results import SetAudit
from aeae.analysis.tables import Row, Table
from aeae.corpora import locate
from aeae.formats import Examples, read_votes
from aeae.formats.examples import Annotators, VoteTable
from aeae.system.exits import without_tracebacks
from benchmarks.experiments.suspects import average_precision, publish

PLANTED_IN = {"MD-Agreement": "md-agreement/train", "CSC": "csc/dev", "MP": "mp/dev"}
TWO_GROUPS = [f"hs-brexit/{split}" for split in ("train", "dev", "test")]
POPQUORN_COLUMNS = "id=instance_id,annotator=user_id,label=offensiveness"
PART, NEWCOMERS, REPEATS, TOP = 0.05, 4, 20, 20
PATTERNS = "random", "constant", "contrary"
NAMED_AS = [f"Named {pattern}" for pattern in PATTERNS]

NAMED = EVENLY, BY_SHARES, CONSTANT = "Evenly random", "Random by shares", "Constant"
TURNS = [(EVENLY, "random"), (CONSTANT, "constant"), (BY_SHARES, "random"), (CONSTANT, "constant")]

Planting = Callable[[Examples, np.random.Generator], tuple[Examples, np.ndarray]]
"""Gives the votes, and the numbers of the people who are to be careless."""


def newcomers(votes: Examples, rng: np.random.Generator) -> tuple[Examples, np.ndarray]:
    """A few new people take over votes at random, none of them two on one item."""
    assert votes.votes
    table, names = votes.votes, votes.annotators.names
    people, careless = table.annotators.copy(), len(names) + np.arange(NEWCOMERS)
    for person in careless:
        free = rng.permutation(np.flatnonzero(people < len(names)))
        one_an_item = free[np.unique(table.items[free], return_index=True)[1]]
        people[rng.choice(one_an_item, round(PART * len(people) / NEWCOMERS), False)] = person
    # They borrow traits, or else having none would give them away.
    lenders = rng.integers(len(names), size=NEWCOMERS)
    traits = {key: np.append(own, own[lenders]) for key, own in votes.annotators.traits.items()}
    everyone = Annotators([*names, *(f"planted {person}" for person in careless)], traits)
    return replace(votes, votes=replace(table, annotators=people), annotators=everyone), careless


def insiders(votes: Examples, rng: np.random.Generator) -> tuple[Examples, np.ndarray]:
    """Some of the set's own people, as many as fit in the share of the votes."""
    assert votes.votes
    sizes, careless, room = np.bincount(votes.votes.annotators), [], PART * len(votes.votes.items)
    for person in rng.permutation(len(sizes)):
        if 0 < sizes[person] <= room:
            careless.append(person)
            room -= sizes[person]
    return votes, np.array(careless)


def made_careless(votes: Examples, careless: np.ndarray, rng: np.random.Generator) -> Examples:
    """In turn: evenly random, always the commonest label, random by the set's shares, and always
    some other label."""
    assert votes.votes
    table, totals = votes.votes, votes.counts.sum(axis=0)
    labels, one_hot, commonest = table.labels.copy(), np.eye(len(totals)), totals.argmax()
    for turn, person in enumerate(careless):
        other = rng.choice(np.delete(np.arange(len(totals)), commonest))
        habit = [np.ones(len(totals)), one_hot[commonest], totals, one_hot[other]][turn % 4]
        own = table.annotators == person
        labels[own] = rng.choice(len(totals), own.sum(), p=habit / habit.sum())
    counts = np.zeros_like(votes.counts)
    np.add.at(counts, (table.items, labels), 1)
    return replace(votes, counts=counts, votes=VoteTable(table.annotators, table.items, labels))


def audited(votes: Examples) -> SetAudit:
    return audit({"votes": votes}).sets["votes"]


def both_rankings(found: SetAudit) -> tuple[np.ndarray, np.ndarray]:
    """Each vote's score by the baseline, and by the audit."""
    table = found.votes.votes
    assert table and found.suspicion.vote_scores is not None
    blind = audited(replace(found.votes, votes=None, annotators=Annotators(), unnamed=True))
    return blind.suspicion.scores[table.items, table.labels], found.suspicion.vote_scores


def top_of(scores: np.ndarray, count: int) -> np.ndarray:
    """Whether each is among that many highest, or tied with one that is."""
    return scores >= np.sort(scores)[-count]


def mean_of(values: np.ndarray) -> Estimate:
    half = t.ppf(0.975, len(values) - 1) * sem(values)
    return Estimate(float(values.mean()), (values.mean() - half, values.mean() + half))


def planted_row(name: str, real: Examples, planting: Planting) -> Row:
    precisions, sizes, others = [], [], 0
    named: dict[str, list[bool]] = {title: [] for title in NAMED}
    already = {person.name for person in audited(real).annotators if person.pattern}
    for seed in range(REPEATS):
        rng = np.random.default_rng([1, seed])
        votes, careless = planting(real, rng)
        found = audited(made_careless(votes, careless, rng))
        assert found.votes.votes
        planted = np.isin(found.votes.votes.annotators, careless)
        evenly = np.ones(len(planted))
        precisions.append([average_precision(s, planted, evenly) for s in both_rankings(found)])
        patterns = {person.name: person.pattern for person in found.annotators if person.pattern}
        for turn, person in enumerate(careless):
            title, pattern = TURNS[turn % len(TURNS)]
            named[title].append(patterns.pop(votes.annotators.names[person], None) == pattern)
        others += len(patterns.keys() - already)
        sizes.append(planted.sum() / len(careless))
    cells = [f"{sum(hits):,} of {len(hits):,}" for hits in named.values()]
    return Row(name, [round(np.mean(sizes)), *cells, others, *map(mean_of, np.array(precisions).T)])


def planted_table(sets: dict[str, Examples]) -> Table:
    rows = [
        planted_row(f"{name}, {planting.__name__}", votes, planting)
        for planting in (newcomers, insiders)
        for name, votes in sets.items()
    ]
    columns = ["Votes each", *NAMED, "Others", "Baseline", "Audit"]
    caption = f"Planted people who are named, and average precision, over {REPEATS} plantings"
    return Table("suspects-planted", caption, columns, rows)


def real_table(sets: dict[str, Examples]) -> Table:
    rows = []
    for name, votes in sets.items():
        patterns = [person.pattern for person in audited(votes).annotators]
        rows.append(Row(name, [len(patterns), *map(patterns.count, PATTERNS)]))
    columns = ["People", *NAMED_AS]
    return Table("suspects-real", "The sets as they are", columns, rows)


def groups_table(sets: dict[str, Examples]) -> Table:
    rows = []
    for name, votes in sets.items():
        assert votes.votes
        [groups] = votes.annotators.traits.values()
        in_second = (groups == max(groups))[votes.votes.annotators]
        tops = [top_of(scores, TOP) for scores in both_rankings(audited(votes))]
        rows.append(Row(name, [f"{in_second[top].sum()} of {top.sum()}" for top in tops]))
    caption = f"The second group's votes among the top {TOP}, and those tied with them"
    return Table("suspects-groups", caption, ["Baseline", "Audit"], rows)


def truth_rows(folder: Path) -> Iterator[Row]:
    for file in sorted(folder.glob("*_answer.csv*")):
        found = audited(read_votes(file))
        votes, table = found.votes, found.votes.votes
        assert table
        answers = file.with_name(file.name.replace("_answer", "_truth"))
        truth = read_votes(answers, columns="id=question,label=truth").with_labels(votes.labels)
        right = dict(zip(truth.uids, truth.hard_labels, strict=True))
        wrong = table.labels != np.array([right[uid] for uid in votes.uids])[table.items]
        rankings, evenly = both_rankings(found), np.ones(len(wrong))
        precisions = [Estimate(wrong[top_of(scores, 100)].mean()) for scores in rankings]
        precisions += [Estimate(average_precision(scores, wrong, evenly)) for scores in rankings]
        yield Row(file.name.partition("_")[0], [f"{wrong.sum():,} of {len(wrong):,}", *precisions])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--popquorn", type=Path, help="POPQUORN's offensiveness ratings")
    parser.add_argument("--truth", type=Path, help="a folder of X_answer.csv and X_truth.csv")
    arguments = parser.parse_args()
    sets = {name: read_votes(locate(corpus)) for name, corpus in PLANTED_IN.items()}
    if arguments.popquorn:
        sets = {"POPQUORN": read_votes(arguments.popquorn, columns=POPQUORN_COLUMNS)} | sets
    two_groups = {corpus: read_votes(locate(corpus)) for corpus in TWO_GROUPS}
    publish(groups_table(two_groups))
    # Without POPQUORN these lack rows, and must not replace the whole ones.
    publish(real_table(sets | two_groups), save=bool(arguments.popquorn))
    publish(planted_table(sets), save=bool(arguments.popquorn))
    if arguments.truth:
        columns = [
            "Wrong votes",
            "Top 100, baseline",
            "Top 100, audit",
            "All, baseline",
            "All, audit",
        ]
        caption = "The share of the top 100 that are wrong, and the whole list's average precision"
        publish(Table("suspects-truth", caption, columns, list(truth_rows(arguments.truth))))


if __name__ == "__main__":
    with without_tracebacks():
        main()
