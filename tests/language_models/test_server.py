"""A model on a server, and all that can go wrong on the way."""

import signal
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest

from tests.commands import aeae, program, score
from tests.files import jsonl, load, probs, rows, write
from tests.language_models import small
from tests.language_models.mock_server import BELIEFS, completion, error, honest, options, serving
from tests.language_models.served import KEY, RIGHT, arguments, counts, predict
from tests.pages import blocks


def test_a_favourite_letter_favours_no_label_and_nothing_is_asked_twice(server):
    assert "24 requests" in predict(server, "--dry-run").ok().out
    assert not server.requests
    for _ in range(2):
        assert "20.0% of the probability fell outside" in predict(server).ok().err
        np.testing.assert_allclose(probs("out.jsonl"), RIGHT)
    assert (len(server.requests), server.keys) == (24, {None})
    meta = load("out.jsonl.meta.json")
    assert (meta["model"], meta["server"], meta["served_by"]) == ("mock", server.url, ["mock-1"])


def test_other_settings_are_asked_anew(server):
    predict(server).ok()
    predict(server, "--request", '{"max_tokens": null, "top_logprobs": 5}').ok()
    assert len(server.requests) == 48
    assert "max_tokens" not in server.requests[-1] and server.requests[-1]["top_logprobs"] == 5
    assert load("out.jsonl.meta.json")["settings"]["max_tokens"] is None
    predict(server, "--request", f'{{"api_key": "{KEY}"}}').refused("may not hold the key")


@pytest.mark.parametrize(
    ("fault", "phrase"),
    [
        (error(429, "No quota"), "429"),
        (error(500, "Broken"), "500"),
        (error(401, f"Wrong key {KEY}"), "--key-env"),
        (error(400, "Unknown parameter"), "--request"),
        (completion("A"), "--method sample"),
        ((200, {"error": {"message": "Upstream is down"}}), "Upstream is down"),
        ((404, {"error": "model 'mock' not found"}), "model 'mock' not found"),
        ((422, {"detail": [{"msg": "Field required"}]}), "Field required"),
        ((400, [{"error": {"message": "Unknown name"}}]), "Unknown name"),
        ((400, {"error": {"message": "Failed", "metadata": {"raw": "No credit"}}}), "No credit"),
        ((502, "The upstream is asleep"), "The upstream is asleep"),
        ((200, {"choices": [{"error": {"message": "Provider is gone"}}]}), "Provider is gone"),
        ((200, {"choices": [{"message": "A"}]}), "no chat completion"),
        ((200, "<html>"), "no chat completion"),
        ((200, {"choices": []}), "no chat completion"),
    ],
)
def test_a_lasting_fault_is_one_message_and_loses_no_answer(fault, phrase, server):
    server.respond = lambda body, number: honest(body) if number <= 10 else fault
    predict(server).refused(phrase, "the same command goes on")
    assert not Path("out.jsonl").exists()
    server.respond, server.requests = honest, []
    predict(server).ok()
    assert len(server.requests) == 14
    np.testing.assert_allclose(probs("out.jsonl"), RIGHT)


def test_a_fault_at_the_start_costs_one_request(server):
    server.respond = lambda *_: completion("A")
    predict(server).refused("no log-probabilities")
    assert len(server.requests) == 1


@pytest.mark.parametrize(("stop", "kept"), [(signal.SIGKILL, 10), (signal.SIGTERM, 11)])
def test_a_kill_half_way_loses_no_answer(stop, kept, server):
    reached, release = threading.Event(), threading.Event()

    def respond(body, number):
        if number == 11:
            reached.set()
            release.wait(60)
        return honest(body)

    server.respond = respond
    with subprocess.Popen([program("aeae"), *arguments(server, "--concurrency", "1")]) as process:
        assert reached.wait(120)
        process.send_signal(stop)
        threading.Timer(0.5, release.set).start()
    assert len(rows("out.jsonl.answers.jsonl")) >= kept
    paid = len(rows("out.jsonl.answers.jsonl"))
    with Path("out.jsonl.answers.jsonl").open("a") as file:
        file.write('{"question": "cut sh')
    server.respond, server.requests = honest, []
    for _ in range(2):
        predict(server).ok()
    assert len(server.requests) == 24 - paid > 0
    np.testing.assert_allclose(probs("out.jsonl"), RIGHT)


def test_what_is_missing_is_counted_and_never_made_up(server):
    def respond(body, _):
        prompt, letters = body["messages"][-1]["content"], dict(map(reversed, options(body)))
        if "baker" in prompt:
            return completion("Sorry", [("Sorry", 1), ("A", 1e-9)])
        if "sailor" in prompt:
            return error(403, "This was flagged")
        if not letters:
            return completion("A")
        if "judge" in prompt and letters["neutral"] == "A":
            return completion("Hm", [("Hm", 1)])
        return completion("A", [(letters["entailment"], 0.6), (letters["neutral"], 0.2)])

    server.respond = respond
    err = predict(server).ok().err
    assert "2 items have no usable answer" in err and "This was flagged" in err
    np.testing.assert_allclose(probs("out.jsonl"), [[6 / 9, 2 / 9, 1 / 9]] * 2)
    assert counts() == {
        "asked": 24,
        "refused": 6,
        "unreadable": 8,
        "lacking_orders": ["i2"],
        "unanswered": ["i0", "i3"],
        "mass_outside": pytest.approx((8 + 10 * 0.2) / 18),
        "mostly_outside": 8,
        "missing_options": 10,
    }
    scored = aeae("score", "items.jsonl", "out.jsonl", "--allow-missing").ok()
    assert "of 24 prompts, 6 were refused and 8 gave a reply" in scored.err


def test_samples_are_counted_with_a_small_prior(server):
    def respond(body, number):
        letters = dict(map(reversed, options(body)))
        return completion(letters["neutral"] if number % 2 else "I cannot say.")

    server.respond = respond
    outcome = predict(server, "--method", "sample", "--samples", "11", "--concurrency", "1").ok()
    assert "24 of 48 replies could not be read" in outcome.err
    np.testing.assert_allclose(probs("out.jsonl"), np.tile([0.5, 6.5, 0.5], (4, 1)) / 7.5)
    assert load("out.jsonl.meta.json")["settings"]["samples"] == 12
    assert {(one["temperature"], "logprobs" in one) for one in server.requests} == {(1, False)}


@pytest.mark.parametrize(
    ("written", "people"),
    [
        (["60%", "30%", "10%"], [60.5, 30.5, 10.5]),
        (["0.6", "0.3", "0.1"], [60.5, 30.5, 10.5]),
        (["100", "0", "0"], [100.5, 0.5, 0.5]),
        (["1.0", "0", "0"], [100.5, 0.5, 0.5]),
    ],
)
def test_stated_numbers_count_as_100_people_with_a_small_prior(written, people, server):
    numbers = dict(zip(BELIEFS, written, strict=True))
    server.respond = lambda body, _: completion(
        ", ".join(f"{letter}: {numbers[label]}" for letter, label in options(body))
    )
    predict(server, "--method", "stated").ok()
    np.testing.assert_allclose(probs("out.jsonl"), np.tile(people, (4, 1)) / 101.5)
    assert score("items.jsonl", "out.jsonl")["kl"] < 1.2


@pytest.mark.parametrize(
    ("listed", "masses"),
    [
        ({"entailment": 0.7, "neutral": 0.1, "The": 0.02}, [0.7, 0.1, 0.01]),  # the least token
        ({"entailment": 0.7, "neutral": 0.28}, [0.7, 0.28, 0.01]),  # the mass that is left
        ({"entailment": 0.96}, [0.96, 0.01, 0.01]),  # two share it
        ({"entailment": 0.5, "neutral": 0.5}, [0.5, 0.5, 5e-7]),  # only rounding is left
    ],
)
def test_an_unlisted_option_gets_half_of_what_it_could_have(listed, masses, server):
    def respond(body, _):
        letters = dict(map(reversed, options(body)))
        return completion("A", [(letters.get(name, name), mass) for name, mass in listed.items()])

    server.respond = respond
    assert "missing from a reply's top tokens" in predict(server).ok().err
    np.testing.assert_allclose(probs("out.jsonl"), np.tile(masses, (4, 1)) / sum(masses))


def test_with_no_usable_answer_nothing_is_written(server):
    server.respond = lambda *_: completion("No.")
    predict(server, "--method", "stated").refused("No item has a usable answer")
    assert not Path("out.jsonl").exists()


def test_a_run_that_gives_nothing_usable_stops_early(server):
    server.respond = lambda *_: completion("")
    data = small.items([(f"Item {at}.", "So.") for at in range(200)], "many.jsonl")
    flags = ["--server", server.url, "--method", "stated", "--concurrency", "1"]
    aeae("predict", "mock", data, "-o", "out.jsonl", *flags).refused("among the first 10")
    assert len(server.requests) < 200


def test_the_manuals_template_works(server):
    data = jsonl("own.jsonl", [{"text": "Go {{ home }}", "votes": {"0": 1, "1": 2}}])
    prompt = write("own.jinja", blocks("models.md", "jinja")[0])
    flags = ["--server", server.url, "--prompt", prompt, "--dry-run"]
    out = aeae("predict", "mock", data, "-o", "out.jsonl", *flags).ok().out
    assert "[system]\nYou label" in out and "Go {{ home }}\n\nA. No\nB. Yes\n" in out


def test_nothing_goes_to_a_proxy_or_after_a_redirect(server, monkeypatch):
    with serving() as other:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "OPENAI_BASE_URL"):
            monkeypatch.setenv(name, other.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        server.respond = lambda *_: (307, "", ("Location", f"{other.url}/chat/completions"))
        predict(server).refused("307")
        assert not other.requests
    server.url = server.url.replace("//", f"//me:{KEY}@")
    predict(server).refused("no password")
