"""What hosted services and Ollama do, as mocks."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from aeae.system.warnings import gathering
from tests.commands import aeae
from tests.files import probs, rows
from tests.language_models import small
from tests.language_models.mock_server import completion, error, honest, options
from tests.language_models.served import RIGHT, counts, predict

MANY = [(f"Item {at}.", "So.") for at in range(12)]
SAMPLE = ["--method", "sample", "--samples", "6"]


def bare(finish_reason, usage=None, **choice):
    return 200, {"choices": [{"finish_reason": finish_reason, **choice}], "usage": usage}


def is_about(word, body):
    return word in body["messages"][-1]["content"]


@pytest.mark.parametrize("flags", [[], SAMPLE])
@pytest.mark.parametrize("empty", [completion(""), completion(None), bare("stop")])
def test_an_empty_reply_is_asked_for_again(empty, flags, server):
    server.respond = lambda body, _: empty if is_about("baker", body) else honest(body)
    assert "Empty replies are asked for again" in predict(server, *flags).ok().err
    assert counts()["unanswered"] == ["i0"]
    server.respond, server.requests = honest, []
    for _ in range(2):
        predict(server, *flags).ok()
    assert (len(server.requests), counts()["unanswered"]) == (6, [])


@pytest.mark.parametrize("message", [{}, {"message": None}, {"message": {"content": "A"}}])
def test_a_filtered_reply_counts_as_refused(message, server):
    filtered = bare("content_filter", **message)
    server.respond = lambda body, _: filtered if is_about("baker", body) else honest(body)
    with gathering() as warnings:
        predict(server).ok()
    assert any("content filter" in warning for warning in warnings)
    assert (counts()["refused"], counts()["unanswered"]) == (6, ["i0"])
    np.testing.assert_allclose(probs("out.jsonl"), RIGHT[1:])


@pytest.mark.parametrize(
    ("busy", "seconds"),
    [
        (error(429, "Slow down"), 65),
        (error(503, "Loading"), 65),
        ((*error(429, "Slow down"), ("Retry-After", 1)), 65),
        ((*error(429, "Slow down"), ("Retry-After", "soon")), 65),
    ],
)
def test_retries_outlast_a_minute(busy, seconds, server, waits):
    server.respond = lambda body, _: busy if sum(waits) < seconds else honest(body)
    predict(server).ok()
    np.testing.assert_allclose(probs("out.jsonl"), RIGHT)


def test_a_dropped_connection_is_retried_for_a_while(server, waits):
    def drop(*_):
        raise ConnectionError

    server.respond = drop
    predict(server).refused("does not answer")
    assert (sum(waits), len(server.requests)) == (15, 5)


def test_retry_after_is_honoured(server, waits):
    busy = (*error(429, "Slow down"), ("Retry-After", 300))
    server.respond = lambda body, number: busy if number == 1 else honest(body)
    predict(server).ok()
    assert (sum(waits), len(server.requests)) == (300, 25)


@pytest.mark.parametrize(
    ("fault", "phrase"),
    [
        ((*error(429, "For today"), ("Retry-After", 7200)), "7,200 seconds"),
        ((429, {"error": {"code": "insufficient_quota"}}), "insufficient_quota"),
    ],
)
def test_a_quota_that_will_not_come_back_soon_is_not_waited_for(fault, phrase, server, waits):
    server.respond = lambda *_: fault
    predict(server).refused(phrase)
    assert not waits


@pytest.mark.parametrize("ours", [{}, {"max_tokens": None}])
def test_the_limit_on_tokens_reaches_a_server_that_knows_only_one_name(ours, server):
    flags = ["--request", json.dumps(ours | {"max_completion_tokens": 99})]
    predict(server, *flags).ok()
    assert {request["max_tokens"] for request in server.requests} == {99}
    Path("out.jsonl.answers.jsonl").unlink()
    unsupported, server.requests = error(400, "Unsupported parameter: 'max_tokens'"), []
    server.respond = lambda body, _: unsupported if "max_tokens" in body else honest(body)
    predict(server, *flags).ok()
    assert [request["max_completion_tokens"] for request in server.requests] == [99] * 25


@pytest.mark.parametrize("flags", [[], SAMPLE])
@pytest.mark.parametrize(
    "thinking",
    [
        bare("length", message={"content": "", "reasoning": "Okay"}),
        bare("length", message={"content": None, "reasoning_content": "Okay"}),
        bare("length", message={"content": "<think>\nOkay"}),
        bare("length", {"completion_tokens_details": {"reasoning_tokens": 1}}, message={}),
        bare("length", message={"content": ""}),
        error(400, "Use 'max_completion_tokens' instead."),
    ],
)
def test_a_thinking_model_is_told_not_to(thinking, flags, server):
    server.respond = lambda body, _: (
        honest(body) if body.get("reasoning_effort") == "none" else thinking
    )
    predict(server, *flags, pairs=MANY).refused("reasoning_effort: none")
    predict(server, *flags, "--request", '{"reasoning_effort": "none"}').ok()


def test_thoughts_are_never_read_as_the_answer(server):
    def respond(body, _):
        status, reply = honest(body)
        letters = dict(map(reversed, options(body)))
        reply["choices"][0]["message"]["content"] = f"<think>A</think>\n{letters['neutral']}"
        reply["choices"][0]["logprobs"]["content"].append({"token": "</think>"})
        return status, reply

    server.respond, flags = respond, ["--request", '{"max_tokens": 500}']
    predict(server, *flags).refused("reasoning_effort: none")
    predict(server, *flags, *SAMPLE).ok()
    np.testing.assert_allclose(probs("out.jsonl"), np.tile([0.5, 6.5, 0.5], (4, 1)) / 7.5)


def seeded(body, _):
    return completion(random.Random(body["seed"]).choice("ABC"))


def test_a_seed_gives_different_samples_that_can_be_repeated(server):
    server.respond, found = seeded, []
    for seed in (7, 7, 8):
        Path("out.jsonl.answers.jsonl").unlink(missing_ok=True)
        predict(server, "--method", "sample", "--request", json.dumps({"seed": seed})).ok()
        found.append(rows("out.jsonl"))
    assert len({request["seed"] for request in server.requests[:120]}) == 120
    assert found[0] == found[1] != found[2]


@pytest.mark.parametrize(
    ("flags", "asked_again"),
    [
        ([], 1),
        (["--request", '{"seed": 7}'], 0),
        (["--request", '{"max_tokens": null, "max_completion_tokens": 99}'], 0),
        (["--method", "stated"], 0),
        (SAMPLE, 1),
        ([*SAMPLE, "--request", '{"seed": 7}'], 6),
    ],
)
def test_of_the_replies_that_7cdf0e5_kept_only_wrong_ones_are_asked_again(flags, asked_again):
    """That release wrote the file for these flags, and got two empty replies. Nothing is sent."""
    shutil.copy(Path(__file__).with_name("7cdf0e5.answers.jsonl"), "out.jsonl.answers.jsonl")
    command = ["predict", "mock", small.items(small.PAIRS[:1]), "-o", "out.jsonl", "--dry-run"]
    out = aeae(*command, "--server", "http://127.0.0.1:47651/v1", *flags).ok().out
    assert out.startswith(f"{asked_again} requests")
