"""Invented files of kinds that people really have, and then real ones as they were released."""

import gzip
import json
import shlex
from pathlib import Path

import numpy as np
import pytest

from aeae.formats import read_votes
from tests.commands import aeae, score
from tests.files import jsonl, load

CASES = sorted((Path(__file__).parent / "cases").iterdir())
ENTRIES = {
    f"{case.name} {' '.join(entry['flags'])}".strip(): (case, entry)
    for case in CASES
    for entry in load(case / "right.json")
}


def scored(case, flags):
    [gold], [predictions] = case.glob("gold.*"), case.glob("pred.*")
    return aeae("score", gold, predictions, "--json", *flags)


@pytest.mark.parametrize("name", ENTRIES)
def test_a_case_gets_its_right_result(name):
    case, entry = ENTRIES[name]
    outcome = scored(case, entry["flags"])
    said = outcome.err.replace(str(case), "")
    if entry.get("refused"):
        assert outcome.status == 2
    if "names" in entry:
        assert entry["names"] in said
    else:
        assert outcome.json()["metrics"]["kl"]["mean"] == pytest.approx(entry["kl"], abs=1e-6)


def advised(outcome, flag):
    """The flag and its value, as the last message to give them has them."""
    text = outcome.err[outcome.err.rindex(flag) - 1 :].splitlines()[0]
    words = shlex.split(text.partition(". ")[0].removesuffix("."))
    return words[:1] if "=" in words[0] else words[:2]


@pytest.mark.parametrize(
    ("name", "flags", "flag"),
    [
        ("answers-on-another-scale", [], "--gold-map"),
        ("first-vote-under-another-name", [], "--columns"),
        ("rejected-answers", [], "--where"),
        ("skipped-answers", [], "--where"),
        ("top-label-contradicts-the-order", ["--labels", "e,n,c"], "--labels"),
        ("votes-in-a-nested-field", [], "--columns answers"),
    ],
)
def test_following_a_cases_own_message_gives_the_right_score(name, flags, flag):
    case = CASES[0].with_name(name)
    outcome = scored(case, advised(scored(case, flags), flag))
    right = load(case / "right.json")[-1]["kl"]
    assert outcome.json()["metrics"]["kl"]["mean"] == pytest.approx(right, abs=1e-6)
    assert "Warning" not in outcome.err


def released(file):
    text = gzip.decompress(file.read_bytes()).decode()
    return json.loads(text) if ".jsonl" not in file.name else map(json.loads, text.splitlines())


def kl_of_the_truth(file, truth, *flags):
    """0 only if the votes are read as `truth` has them."""
    return score(file, as_predictions(truth), *flags)["kl"]


def as_predictions(truth):
    rows = [
        {"uid": uid, "probs": {label: n / sum(votes.values()) for label, n in votes.items()}}
        for uid, votes in truth.items()
    ]
    return jsonl("truth.jsonl", rows)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["CSC", "HS-Brexit", "MD-Agreement", "MP", "Paraphrase"])
def test_lewidis_votes_give_its_soft_labels(name, shared):
    files = list(shared.glob(f"other/lewidi/{name}_*"))
    assert files
    for file in files:
        truth = {uid: item["soft_label"] for uid, item in released(file).items()}
        assert kl_of_the_truth(file, truth) < 1e-3, file  # they are rounded


def test_convabuse_names_the_map_that_it_needs(shared):
    file = shared / "other/lewidi/ConvAbuse_dev.json.gz"
    truth = {uid: item["soft_label"] for uid, item in released(file).items()}
    refusal = aeae("score", file, as_predictions(truth)).refused("soft_label")
    assert advised(refusal, "--gold-map") == ["--gold-map=-3=1,-2=1,-1=1,1=0"]
    assert kl_of_the_truth(file, truth, *advised(refusal, "--gold-map")) < 1e-3


def test_varierr_gives_a_vote_for_each_label_in_an_answer(shared):
    file = shared / "other/lewidi/VariErrNLI_dev.json.gz"
    votes = read_votes(file)
    assert votes.counts[0].tolist() == [2, 3, 0]
    totals = [item["number of annotations"] for item in released(file).values()]
    assert votes.counts.sum(axis=1).tolist() == totals


def test_nope_names_the_flags_that_it_needs(shared):
    file = shared / "other/nope/nli_corpus.main.jsonl.gz"
    truth = {
        item["uid"]: {label: item["metadata"]["nli_labels"].count(label) for label in "ENC"}
        for item in released(file)
    }
    assert kl_of_the_truth(file, truth) == pytest.approx(0, abs=1e-12)  # known by its checksum
    file = jsonl("edited.jsonl", list(released(file))[1:])
    flags = advised(aeae("score", file, as_predictions(truth)), "--columns answers")
    assert flags == ["--columns", "answers=metadata.nli_labels"]
    assert kl_of_the_truth(file, truth, *flags) == pytest.approx(0, abs=1e-12)
    table = shared / "other/nope/main_corpus.nli_labels.csv"
    said = aeae("score", table, "truth.jsonl")
    assert advised(said, "--columns answers") == ["--columns", "answers=all_labels"]
    votes = read_votes(table, columns="id=sent_id+type,answers=all_labels")
    assert (votes.uids[0], set(votes.counts.sum(axis=1))) == ("1-target-negated", {5})
    np.testing.assert_array_equal(votes.counts[0], [5, 0, 0])


def test_dynasent_counts_the_workers_under_each_label(shared):
    files = list(shared.glob("other/dynasent/*"))
    assert len(files) == 2
    for file in files:
        truth = {
            item["text_id"]: {label: len(who) for label, who in item["label_distribution"].items()}
            for item in released(file)
        }
        assert "--columns id=NAME" in aeae("score", file, as_predictions(truth)).refused().err
        assert kl_of_the_truth(file, truth, "--columns", "id=text_id") == pytest.approx(
            0, abs=1e-12
        )
