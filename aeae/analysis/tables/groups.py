"""The tables of the groups that a trait divides the annotators into."""

from collections.abc import Mapping

from aeae.analysis.intervals import Estimate
from aeae.analysis.metrics import METRICS
from aeae.analysis.people.agreement import TITLES
from aeae.analysis.people.groups import NEARNESS, OF_PLURALITY, Groups
from aeae.analysis.results import GroupScores
from aeae.analysis.tables.table import Row, Table
from aeae.system.errors import counted
from aeae.system.names import slug

_MOST_LABELS = 12
_APART = {
    "agreement_with_others": "Agrees with the others",
    "distance_from_others": "Squared distance from the others",
}
_INTERVALS = "with 95% intervals over people and items"


def vote_tables(groups: Groups, title: str) -> list[Table]:
    """Each group's shares of its commonest labels, those less the others', and its agreement."""
    each, key, by = groups.by_value.items(), slice_key(groups.trait), f"{title} by {groups.trait}"
    first = next(iter(groups.by_value.values()))
    labels = list(first.shares)
    votes = {label: sum(own.shares[label].mean or 0 for _, own in each) for label in labels}
    commonest = sorted(labels, key=votes.__getitem__, reverse=True)[:_MOST_LABELS]
    labels = [label for label in labels if label in commonest]
    titles = {key: TITLES[key] for key in first.measures} | _APART
    return [
        Table(
            f"{key}-shares",
            f"{by}: each label's share of the group's votes, {_INTERVALS}",
            ["People", "Votes", *labels],
            [
                Row(value, [own.people, int(own.own.counts.sum()), *_picked(own.shares, labels)])
                for value, own in each
            ],
        ),
        Table(
            f"{key}-shares-less-others",
            f"{by}: that share less the others' on the same items, {_INTERVALS}",
            labels,
            [Row(value, _picked(own.shares_less_others, labels)) for value, own in each],
            signed=True,
        ),
        Table(
            key,
            f"{by}: agreement at {counted(groups.number, 'vote')} an item, {_INTERVALS}",
            ["Items", *titles.values()],
            [
                Row(value, [own.items, *_picked(own.measures | own.apart, list(titles))])
                for value, own in each
            ],
        ),
    ]


def nearness_tables(
    trait: str,
    title: str,
    recipes: Mapping[str, Mapping[str, GroupScores]],
    baseline: str | None = None,
    is_plain: bool = False,
) -> list[Table]:
    """Each recipe's scores on each group's votes, and those less its scores on the others'."""
    rows = [
        (value if len(recipes) == 1 else f"{value}: {name}", own[value])
        for value in next(iter(recipes.values()))
        for name, own in recipes.items()
    ]
    subject = next(iter(recipes)) if len(recipes) == 1 else "scores"
    subject += "" if baseline is None else f", less {baseline},"
    key = f"{'differences-' * (baseline is not None)}{slice_key(trait)}-scores"
    keys = [key for key in NEARNESS if METRICS[key].label_suffices or not is_plain]
    own_keys = [*keys, *OF_PLURALITY] if is_plain else keys
    return [
        Table(
            key,
            f"{title}: {subject} by {trait}, {_INTERVALS}",
            ["People", "Items", *(METRICS[key].title for key in own_keys)],
            [
                Row(name, [own.people, own.items, *_picked(own.metrics, own_keys)])
                for name, own in rows
            ],
            signed=baseline is not None,
        ),
        Table(
            f"{key}-less-others",
            f"{title}: {subject} on each group by {trait}, less on the others, for the same items, "
            + _INTERVALS,
            [METRICS[key].title for key in keys],
            [Row(name, _picked(own.less_others, keys)) for name, own in rows],
            signed=True,
        ),
    ]


def slice_key(field: str) -> str:
    """For the names of the files about a field or a trait."""
    return f"by-{slug(field)}"


def _picked(estimates: Mapping[str, Estimate], keys: list[str]) -> list[Estimate]:
    return [estimates[key] for key in keys]
