"""A server that cuts long prompts in silence, as Ollama does, and others that only look like it."""

import threading
from itertools import takewhile

import numpy as np
import pytest

from tests.files import jsonl, probs
from tests.language_models import small
from tests.language_models.mock_server import error, honest
from tests.language_models.served import RIGHT, counts, predict

CONTEXT = 1024


class Ollama:
    """It drops the oldest turns that do not fit, and then the start of what is left.

    If it `hides_cached`, its count leaves out the prefix that it has from the last prompt.
    """

    def __init__(self, bytes_a_token=4, hides_cached=False, context=CONTEXT, kept=CONTEXT):
        self.size, self.hides_cached = bytes_a_token, hides_cached
        self.context, self.kept = context, kept
        self.last, self.lock = [], threading.Lock()

    def tokens(self, messages):
        text = "".join(f"<{turn['role']}>{turn['content']}" for turn in messages).encode()
        return [text[at : at + self.size] for at in range(0, len(text), self.size)]

    def __call__(self, body, _):
        messages = body["messages"]
        while len(self.tokens(messages)) > self.context and len(messages) > 1:
            messages = messages[1:]
        tokens = self.tokens(messages)
        if len(tokens) > self.context:
            tokens = tokens[-self.kept :]
        with self.lock:
            pairs, self.last = zip(self.last, tokens, strict=False), tokens
        cached = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        status, reply = honest(body)
        return status, reply | {
            "usage": {"prompt_tokens": len(tokens) - self.hides_cached * cached}
        }


def with_premise_of(size):
    return [*small.PAIRS[:2], ("x" * size, "So."), ("y" * 3000, "So.")]


def examples(size):
    shots = [{"premise": letter * size, "hypothesis": "So.", "label": "neutral"} for letter in "pq"]
    return ["--examples", jsonl("shots.jsonl", shots)]


@pytest.mark.parametrize("size", [3900, 40_000])
@pytest.mark.parametrize("kind", [{}, {"hides_cached": True}, {"kept": CONTEXT // 2}])
def test_a_prompt_that_was_cut_gives_no_answer(kind, size, server):
    server.respond = Ollama(**kind)
    assert "cuts prompts" in predict(server, pairs=with_premise_of(size)).ok().err
    assert (counts()["refused"], counts()["unanswered"]) == (6, ["i2"])
    server.respond = Ollama(context=100_000)
    predict(server, pairs=with_premise_of(size)).ok()
    np.testing.assert_allclose(probs("out.jsonl"), RIGHT)


@pytest.mark.parametrize("hides_cached", [False, True])
def test_examples_that_were_dropped_give_no_answer(hides_cached, server):
    server.respond = Ollama(hides_cached=hides_cached)
    predict(server, *examples(1200), pairs=with_premise_of(1100)).ok()
    assert counts()["unanswered"] == ["i2", "i3"]


def test_a_cache_that_other_requests_change_is_not_taken_for_room(server):
    def respond(body, number):
        """Once turns are dropped, all is cached but what another request has displaced."""
        status, reply = ollama(body, number)
        if len(body["messages"]) > 1 and len(ollama.tokens(body["messages"])) > CONTEXT:
            reply["usage"]["prompt_tokens"] = body["messages"][0]["content"].count(" and and") * 2
        return status, reply

    server.respond, ollama = respond, Ollama()
    predict(server, *examples(1200), pairs=with_premise_of(1100)).ok()
    assert counts()["unanswered"] == ["i2", "i3"]


def test_long_examples_are_measured_once(server):
    server.respond = Ollama()
    predict(server, *examples(700)).ok()
    assert (counts()["refused"], len(server.requests)) == (0, 24 + 5)


def reporting(usage):
    return lambda body, _: (200, honest(body)[1] | {"usage": usage})


def refusing_long_prompts(status):
    def respond(body, number):
        is_long = len(body["messages"][-1]["content"]) > 12_000
        return error(status, "Too long") if is_long else Ollama(context=100_000)(body, number)

    return respond


@pytest.mark.parametrize(
    "respond",
    [
        Ollama(bytes_a_token=12),
        Ollama(bytes_a_token=12, hides_cached=True),
        Ollama(hides_cached=True, context=100_000),
        reporting(None),
        reporting({"prompt_tokens": 0}),
        reporting({"prompt_tokens": 10}),
        refusing_long_prompts(400),
        refusing_long_prompts(500),
    ],
)
def test_a_low_count_is_no_cut(respond, server):
    server.respond = respond
    predict(server, pairs=with_premise_of(9000)).ok()
    assert counts()["refused"] == 0


def test_short_prompts_cost_no_further_request(server):
    server.respond = Ollama()
    predict(server).ok()
    assert len(server.requests) == 24
