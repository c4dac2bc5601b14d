"""What users first stored with release 7cdf0e5 opens, and gives what that release gave."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.commands import aeae
from tests.files import load, probs, rows
from tests.release.frozen import SECOND, assert_holds_all_of


@pytest.fixture(autouse=True)
def with_the_second_releases_files(in_the_stored_folder):
    shutil.copytree(SECOND / "stored", ".", dirs_exist_ok=True)


def data_map():
    with Path("audit/data-map.csv").open(newline="") as file:
        return {row["uid"]: float(row["confidence"]) for row in csv.DictReader(file)}


def test_an_audit_is_written_again_in_its_folder_from_the_same_dynamics():
    released, confidence = load("audit/metrics.json"), data_map()
    aeae("audit", "chaos-snli", "-o", "audit", "--run", "recorded", "--pred", "stock.jsonl").ok()
    now = load("audit/metrics.json")
    assert set(released.pop("files")) <= set(now["files"])
    del released["aeae"], released["checksums"]
    assert_holds_all_of(now, released, 1e-9)
    assert data_map() == pytest.approx(confidence) and len(confidence) == 30


def test_a_stack_applies_to_its_members_new_predictions():
    aeae("predict", "stock.tar.gz", "chaos-snli", "-o", "new.jsonl").ok()
    aeae(
        "ensemble", "adversarial.jsonl", "new.jsonl", "-o", "now.jsonl", "--load", "stack.json"
    ).ok()
    np.testing.assert_allclose(probs("now.jsonl"), probs("stacked.jsonl"), atol=1e-5)
    aeae("score", "chaos-snli", "crossed-stack.jsonl").ok()


def test_an_exported_model_predicts_what_it_did():
    aeae("predict", "exported", "chaos-snli", "-o", "now.jsonl").ok()
    np.testing.assert_allclose(probs("now.jsonl"), probs("exported.jsonl"), atol=1e-5)


@pytest.mark.parametrize("name", ["recorded", "stacked", "exported"])
def test_a_file_with_no_record_of_items_is_still_caught_on_the_file_that_it_learnt(name):
    aeae("score", "chaos-snli", f"{name}.jsonl").refused("30 of the 30 items", "--allow-seen")
    assert aeae("score", "chaos-snli", f"{name}.jsonl", "--allow-seen", "--json").json()["warnings"]


SERVER = ["mock", "few.jsonl", "--server", "http://127.0.0.1:18765/v1", "--method"]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("local", ["language-model", "few.jsonl"]),
        ("served-logprobs", [*SERVER, "logprobs"]),
        ("served-sample", [*SERVER, "sample"]),
    ],
)
def test_kept_replies_are_not_asked_for_again(name, arguments):
    released, replies = probs(f"{name}.jsonl"), rows(f"{name}.jsonl.answers.jsonl")
    command = ["predict", *arguments, "-o", f"{name}.jsonl"]
    assert aeae(*command, "--dry-run").ok().out.startswith("0 requests")
    aeae(*command).ok()
    np.testing.assert_allclose(probs(f"{name}.jsonl"), released)
    assert rows(f"{name}.jsonl.answers.jsonl") == replies
