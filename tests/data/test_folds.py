"""A mix's `folds` and `max_agreement`."""

import pytest

from aeae.data.entries import Draw, parse_mix
from aeae.data.mix import read_mix
from aeae.formats import InputError
from tests.files import jsonl, named


def drawn(**keys):
    items = [
        {"uid": at, "premise": f"P{at // 3}", "hypothesis": f"H{at}", "votes": named(votes)}
        for at, votes in enumerate([(5, 0, 0), (3, 2, 0), (2, 2, 1), (1, 0, 0)] * 15)
    ]
    entry = {"corpus": str(jsonl("own.jsonl", items)), "targets": "votes"} | keys
    return [int(uid) for uid in read_mix(parse_mix(entry), Draw()).examples.uids]


def test_folds_share_out_the_items_and_keep_each_premise_whole():
    folds = [drawn(folds=[fold], of=4) for fold in (1, 2, 3, 4)]
    assert sorted(item for fold in folds for item in fold) == list(range(60))
    assert [len({item // 3 for item in fold}) for fold in folds] == [5] * 4
    assert drawn(folds=[1, 3], of=4) == sorted(folds[0] + folds[2])


def test_a_fold_is_the_same_whatever_else_the_entry_asks():
    assert set(drawn(folds=[2], targets="labels", count=5)) < set(drawn(folds=[2]))


def test_max_agreement_keeps_the_contested_items():
    assert {item % 4 for item in drawn(max_agreement=0.6)} == {1, 2}
    assert {item % 4 for item in drawn(min_agreement=0.6, max_agreement=0.6)} == {1}


@pytest.mark.parametrize(
    ("keys", "phrase"),
    [
        ({"folds": [0]}, "greater than 0"),
        ({"folds": [6]}, "from 1 to 5"),
        ({"folds": []}, "at least 1"),
        ({"of": 3}, "give folds too"),
        ({"folds": [1], "of": 21}, "20 groups"),
    ],
)
def test_folds_that_do_not_exist_are_refused(keys, phrase):
    with pytest.raises(InputError, match=phrase):
        drawn(**keys)
