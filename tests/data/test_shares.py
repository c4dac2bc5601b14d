"""A mix whose file gives shares, and no totals of votes."""

import numpy as np
import pytest

from aeae.data.entries import Draw, parse_mix
from aeae.data.mix import read_mix
from aeae.system.warnings import gathering
from tests.files import jsonl, named, write

SHARES = [(1, 0, 0), (0.75, 0.25, 0), (0.5, 0.5, 0), (0.25, 0.25, 0.5)]


@pytest.fixture
def shares():
    lines = [f"s{at},P{at},H,{e},{n},{c}\n" for at, (e, n, c) in enumerate(SHARES)]
    header = "uid,premise,hypothesis,entailment,neutral,contradiction\n"
    return {"corpus": str(write("shares.csv", header + "".join(lines))), "targets": "votes"}


def test_shares_are_the_targets_beside_another_files_votes(shares):
    item = {"uid": "v", "premise": "P", "hypothesis": "I", "votes": named([1, 3, 0])}
    votes = {"corpus": str(jsonl("votes.jsonl", [item])), "targets": "votes"}
    with gathering() as warnings:
        mix = read_mix(parse_mix([shares, votes]), Draw())
    np.testing.assert_allclose(mix.targets(), [*SHARES, (0.25, 0.75, 0)])
    assert not mix.examples.has_totals
    assert not any("one label an item" in warning for warning in warnings)


@pytest.mark.parametrize(
    ("keys", "uids"),
    [
        ({"min_agreement": 0.75}, ["s0", "s1"]),
        ({"max_agreement": 0.5}, ["s2", "s3"]),
        ({"targets": "labels"}, ["s0", "s1", "s3"]),
    ],
)
def test_agreement_and_the_label_are_those_of_the_top_share(keys, uids, shares):
    assert read_mix(parse_mix(shares | keys), Draw()).examples.uids == uids
