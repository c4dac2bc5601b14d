"""NOPE, LeWiDi and DynaSent by name."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from aeae import analysis
from aeae.corpora import CORPORA, read_corpus
from aeae.corpora.catalog import OTHER_TASKS
from aeae.formats.reader import Purpose
from tests.commands import aeae
from tests.files import jsonl, write

PINNED = [
    (name, split) for name in OTHER_TASKS for split, one in CORPORA[name].items() if one.sha256
]


@pytest.fixture
def by_hand(shared, monkeypatch):
    """Puts a released file in the data folder, under its own name."""
    monkeypatch.setenv("AEAE_DATA", "data")

    def put(name, split):
        file = CORPORA[name][split].download.name
        [source] = shared.glob(f"other/*/{file}.gz")
        return write(f"data/{file}", gzip.decompress(source.read_bytes()))

    return put


@pytest.mark.parametrize(("name", "split"), PINNED)
def test_a_released_file_is_verified_and_gives_its_own_soft_labels(name, split, by_hand):
    file = by_hand(name, split)
    examples, data = read_corpus(name, Purpose.TRAIN, split=split)
    assert (data.status, data.rows) == ("official release", CORPORA[name][split].rows)
    if file.suffix == ".jsonl":
        assert set(examples.counts.sum(axis=1)) == {5}
        assert not examples.numbered
    elif name != "varierr-nli":  # whose soft label is one for each label
        items = json.loads(file.read_text()).values()
        soft = [
            [one["soft_label"][key] for key in sorted(one["soft_label"], key=float)]
            for one in items
        ]
        np.testing.assert_allclose(examples.shares[:, -len(soft[0]) :], soft, atol=0.0101)


def test_a_users_map_follows_the_corpus_own(by_hand):
    by_hand("convabuse", "dev")
    probs = np.full((812, 2), 0.5)
    plain = analysis.load("convabuse", {"a": probs}, labels="0,1").votes
    named = analysis.load(
        "convabuse", {"a": probs}, labels="abuse,ok", gold_map="0=ok,1=abuse"
    ).votes
    np.testing.assert_array_equal(named.counts, plain.counts[:, ::-1])


def test_pairs_that_share_their_first_text_are_one_group(by_hand):
    by_hand("csc", "dev")
    jsonl("csc.jsonl", [{"uid": "a prediction, and not the corpus"}])
    for columns in (None, "premise=text.context,hypothesis=text.response"):
        gold = analysis.load(
            "csc", {"a": np.full((704, 6), 1 / 6)}, labels="1,2,3,4,5,6", columns=columns
        )
        assert gold.votes.groups.max() + 1 == 71


def test_nope_is_sliced_by_trigger_type(by_hand):
    by_hand("nope", "dev")
    gold = analysis.load(
        "nope", {"a": np.full((2386, 3), 1 / 3)}, labels="e,n,c", by="trigger_type"
    )
    kinds = gold.votes.fields["trigger_type"]
    assert (len(set(kinds)), len(kinds)) == (10, 2386)


def test_what_cannot_be_fetched_says_where_to_put_it(monkeypatch):
    monkeypatch.setenv("AEAE_DATA", "data")
    aeae("data", "dynasent-r2").refused(
        "round02-dynabench-train.jsonl", "data/dynasent-r2/train.jsonl"
    )
    aeae("audit", "csc/train").refused("no address", "CSC_train.json", "data/csc/train.json")
    votes = {"positive": ["w1", "w2"], "negative": ["w3"]}
    item = {"text_id": "r2-7", "sentence": "Fine.", "label_distribution": votes}
    jsonl("data/dynasent-r2/train.jsonl", [item])
    examples, data = read_corpus("dynasent-r2/train", Purpose.TRAIN)
    assert (examples.uids, data.status) == (["r2-7"], "not verified by checksum")
    write("data/HS-Brexit_train.json", "{}")
    aeae("data", "hs-brexit").refused("has the checksum")


def test_a_users_own_folder_keeps_a_name_that_the_catalog_has_too():
    own = jsonl("paraphrase/dev.jsonl", [{"id": "own", "votes": {"yes": 1, "no": 2}}])
    assert read_corpus("paraphrase", Purpose.SCORE)[0].uids == ["own"]
    assert list(Path().rglob("*.json*")) == [own]
