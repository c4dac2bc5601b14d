"""Against scores that other people's evaluation code gave, on the real corpora."""

import numpy as np
import pytest

from aeae import analysis
from aeae.formats import read_votes
from tests.commands import aeae, score
from tests.files import SHARED, load, write

EXPECTED = load(SHARED / "expected.json") if SHARED.is_dir() else []
MINI = "cross-encoder/nli-MiniLM2-L6-H768"


def check(entry, predictions, tolerance):
    flags = ["--labels", entry["labels"]] if "labels" in entry else []
    found = aeae("score", SHARED / entry["gold"], predictions, "--json", *flags).json()
    assert found["items"] == entry["items"]
    assert found["data"]["status"] == "official release"
    means = {key: found["metrics"][key]["mean"] for key in entry["metrics"]}
    assert means == pytest.approx(entry["metrics"], abs=tolerance)
    for at, expected in enumerate(entry.get("expected_accuracy_by_bin", [])):
        own = found["strata"]["expected_accuracy"][at]
        assert {key: own[key] for key in expected} == pytest.approx(expected, abs=tolerance)


def test_prediction_files_score_as_expected(shared):
    entries = [entry for entry in EXPECTED if "predictions" in entry]
    assert len(entries) == 5
    for entry in entries:
        check(entry, shared / entry["predictions"], 1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["chaosNLI_snli", pytest.param("chaosNLI_mnli_m", marks=pytest.mark.long)]
)
def test_a_hub_model_scores_as_expected_and_calibrates(name, shared):
    [entry] = [entry for entry in EXPECTED if entry.get("model") == MINI and name in entry["gold"]]
    gold = shared / entry["gold"]
    aeae("predict", MINI, gold, "-o", "raw.jsonl").ok()
    check(entry, "raw.jsonl", 1e-3)
    aeae("calibrate", "raw.jsonl", "-o", "out.jsonl", "--gold", gold, "--method", "dirichlet").ok()
    assert score(gold, "out.jsonl")["kl"] <= 0.19


def test_the_traps_in_real_prediction_files_are_caught(shared):
    gold = shared / "released/chaosNLI_v1.0/chaosNLI_mnli_m.jsonl"
    file = shared / "predictions/baan_mnli_roberta-base_seed0.jsonl.gz"
    aeae("score", gold, file).refused("--labels")
    aeae("score", gold, file, "--labels", "e,c,n").refused("30 of the 1,599")
    right = aeae("score", gold, file, "--labels", "e,c,n", "--allow-missing", "--json")
    assert right.json()["items"] == 1569
    assert "label order" not in right.err
    assert "label order" in aeae("score", gold, file, "--labels", "e,n,c", "--allow-missing").err


def test_snlis_five_labels_are_votes(shared):
    votes = read_votes(shared / "released/snli_1.0/snli_1.0_dev.jsonl.gz")
    assert len(votes) == 10_000
    assert set(votes.counts.sum(axis=1)) == {4, 5}
    assert (votes.original < 0).sum() == 158


def test_lewidi_keeps_its_whole_scale(shared):
    file = shared / "other/lewidi_Paraphrase_dev.json"
    assert read_votes(file).labels == tuple(map(str, range(-5, 6)))
    lines = [
        ",".join([uid, *map(str, item["soft_label"].values())]) for uid, item in load(file).items()
    ]
    perfect = write("pred.csv", "\n".join(["id,-5,-4,-3,-2,-1,0,1,2,3,4,5", *lines]))
    assert score(file, perfect)["kl"] == pytest.approx(0)


def test_cifar10h_works_as_arrays(shared):
    counts = np.load(shared / "other/cifar10h-counts.npy")
    scores = analysis.score(counts, counts / counts.sum(axis=1, keepdims=True))
    assert (scores.items, scores.metrics["jsd"].mean) == (10_000, 0)
    assert scores.strata["expected_accuracy"][0].low == 0.1
