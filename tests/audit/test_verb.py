"""`aeae.audit` from Python, and what the command prints."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas
import pytest

from aeae import audit, read_predictions, read_votes
from aeae.analysis.audit import write_audit
from aeae.formats import InputError
from tests.commands import aeae
from tests.files import NLI, load, overconfident, probs_file, snapshot, votes_file, write

COUNTS, PROBS = overconfident(40)
FRAME = pandas.DataFrame(COUNTS, columns=NLI).assign(id=range(40), topic=["a", "b"] * 20)


def test_a_frame_by_topic_gives_what_its_file_does():
    found = audit(FRAME, by="topic")
    FRAME.to_csv("own.csv", index=False)
    of_file = aeae("audit", "Gold=own.csv", "--by", "topic", "--json").json()
    of_file["sets"]["Gold"]["data"] = None
    assert found.to_json() == of_file
    alpha = of_file["sets"]["Gold"]["by"]["topic"]["b"]["alpha"]
    row = found.to_frame("by").loc["Gold", "topic", "b", "alpha"]
    assert row.tolist() == [20, alpha["mean"], *alpha["ci"]]
    assert found.to_frame().loc["Gold", "alpha"]["mean"] == of_file["sets"]["Gold"]["alpha"]["mean"]
    assert [path.name for path in Path().iterdir()] == ["own.csv"]


def test_it_takes_one_set_a_list_or_a_dict():
    file = votes_file(COUNTS)
    forms = [
        (file, ["gold.jsonl"]),
        (read_votes(file), ["Gold"]),
        (COUNTS, ["Gold"]),
        (COUNTS.tolist(), ["Gold"]),
        ([COUNTS, FRAME, file], ["Gold", "Gold (2)", "gold.jsonl"]),
        ([("mine", file), FRAME], ["mine", "Gold"]),
        ({"mine": COUNTS.tolist(), "yours": file}, ["mine", "yours"]),
    ]
    alphas = []
    for gold, names in forms:
        sets = audit(gold).sets
        assert list(sets) == names
        alphas += [own.measures["alpha"].mean for own in sets.values()]
    assert np.ptp(alphas) < 1e-12


def test_a_frame_of_predictions_is_matched_by_its_index():
    gold, pred = votes_file(COUNTS), read_predictions(probs_file(PROBS))
    right, turned = (audit(gold, pred=own) for own in (pred, pred.to_frame()[::-1]))
    pandas.testing.assert_frame_equal(turned.to_frame("suspects"), right.to_frame("suspects"))
    with pytest.raises(InputError, match="does not hold the gold's ids"):
        audit(gold, pred=pred.to_frame().rename(index="other {}".format))


def test_the_folder_holds_what_the_result_does():
    gold, pred = votes_file(COUNTS), probs_file(PROBS)
    found = audit({"mine": gold}, predictions=[pred])
    assert audit({"mine": gold}, pred=pred).to_json() == found.to_json()
    assert write_audit(found, "out") == Path("out/index.html")
    assert load("out/metrics.json").items() >= found.to_json().items()
    for name in ("suspects", "ambiguous"):
        file = pandas.read_csv(f"out/{name}.csv", dtype={"uid": str}, float_precision="round_trip")
        assert file.to_dict("records") == found.to_frame(name).to_dict("records")


def test_the_first_screen_is_short_and_has_the_notes():
    file = votes_file([(3, 2, 0), (5, 0, 0), (1, 0, 0)] * 9)
    printed = aeae("audit", file).ok().out
    assert printed == f"{audit(file)!r}\n"
    assert "27 items" in printed and "99 votes, 1 to 5 an item: 81 for entailment" in printed
    assert "no agreement, on 9 items" in printed
    assert len(lines := printed.splitlines()) < 20 and max(map(len, lines)) <= 100


def test_shares_are_refused_since_agreement_needs_the_votes():
    votes = read_votes(votes_file(COUNTS))
    with pytest.raises(InputError, match="mine has only each label's share"):
        audit({"mine": replace(votes, counts=votes.shares, has_totals=False)})


def test_what_would_be_passed_over_or_lost_is_refused():
    with pytest.raises(TypeError, match="wehre"):
        audit(FRAME, wehre="topic=a")
    with pytest.raises(InputError, match="only one of them"):
        audit(COUNTS, pred=PROBS, predictions=PROBS)
    with pytest.raises(InputError, match="one or more sets"):
        audit([])
    audit(FRAME, output="out")
    gold = write("out/tables/agreement.csv", FRAME.to_csv(index=False))
    before = snapshot("out")
    with pytest.raises(InputError, match="is an input"):
        audit(gold, output="out")
    assert snapshot("out") == before
