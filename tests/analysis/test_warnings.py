"""Each warning that a command prints is in its result, and a wrong number is no mere warning."""

import html
import re
from pathlib import Path

import pytest

from aeae import analysis
from aeae.analysis.audit import audit
from aeae.formats import read_predictions, read_votes
from tests.commands import aeae
from tests.files import jsonl, load, named, overconfident, probs_file, votes_file, write

COUNTS, PROBS = overconfident(40)
PHRASES = ["is never 'bad'", "no label maybe to map", "has changed since"]
FLAGS = ["--where", "status!=bad", "--map", "maybe=neutral"]


@pytest.fixture(autouse=True)
def files():
    """Each of `PHRASES` comes from another step of reading them."""
    lines = [f"{at},ok,{e},{n},{c}\n" for at, (e, n, c) in enumerate(COUNTS)]
    write("gold.csv", "".join(["id,status,entailment,neutral,contradiction\n", *lines]))
    write(f"{probs_file(PROBS)}.meta.json", '{"sha256": "of another file"}')


def printed(outcome):
    return re.findall("^Warning: (.*)", outcome.ok().err, re.MULTILINE)


@pytest.mark.parametrize(
    "command",
    [
        "score gold.csv pred.jsonl",
        "compare gold.csv a=pred.jsonl b=pred.jsonl",
        "plan gold.csv a=pred.jsonl b=pred.jsonl",
        "report --gold gold.csv pred.jsonl",
        "audit gold.csv --pred pred.jsonl -o out",
    ],
)
def test_the_json_has_each_warning_that_was_printed(command):
    outcome = aeae(*command.split(), *FLAGS, "--json")
    assert outcome.json()["warnings"] == printed(outcome)
    assert all(phrase in outcome.err for phrase in PHRASES)


def test_an_audits_page_has_them_too_and_names_no_folder(tmp_path):
    arguments = [tmp_path / "gold.csv", "--pred", tmp_path / "pred.jsonl"]
    warnings = printed(aeae("audit", *arguments, *FLAGS, "-o", "out"))
    shared = [one.replace(f"{tmp_path}/", "") for one in warnings]
    assert load("out/metrics.json")["warnings"] == shared and len(shared) >= len(PHRASES)
    page = html.unescape(Path("out/index.html").read_text())
    assert all(page.count(one) == 1 for one in shared)
    assert str(tmp_path) not in page + Path("out/metrics.json").read_text()


def test_a_result_in_python_has_those_of_files_that_were_read_earlier():
    votes, predictions = read_votes("gold.csv", where="status!=bad"), read_predictions("pred.jsonl")
    for result in (
        analysis.score(votes, predictions),
        analysis.compare(votes, {"a": predictions, "b": predictions}),
        audit({"mine": votes}, predictions),
    ):
        assert [phrase in str(result.to_json()["warnings"]) for phrase in PHRASES[::2]] == [
            True
        ] * 2


def test_probabilities_under_the_key_logits_are_refused():
    file = jsonl("own.jsonl", [{"uid": at, "logits": named(q)} for at, q in enumerate(PROBS)])
    gold = votes_file(COUNTS)
    aeae("score", gold, file).refused("--columns label_probs=")
    right = aeae("score", gold, "pred.jsonl", "--json").json()["metrics"]
    assert (
        aeae("score", gold, file, "--columns", "label_probs=logits", "--json").json()["metrics"]
        == right
    )


@pytest.mark.parametrize(
    "numbers", [PROBS.round(1), (100 * PROBS).round()], ids=["rounded", "in %"]
)
def test_so_are_rough_ones(numbers):
    file = jsonl("own.jsonl", [{"uid": at, "logits": named(q)} for at, q in enumerate(numbers)])
    aeae("score", votes_file(COUNTS), file).refused("as probabilities do")


def test_one_model_is_not_two_seeds():
    once, twice = (analysis.score(votes_file(COUNTS), ["pred.jsonl"] * n) for n in (1, 2))
    assert (twice.seeds, twice.metrics) == (1, once.metrics)
    assert "count as 1 seed" in twice.warnings[-1]
