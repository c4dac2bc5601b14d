"""Language models from Python, and where their labels come from."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import aeae
from aeae.formats import InputError
from aeae.inference.loading import predict
from tests.files import NLI, ROOT, jsonl, load, probs, rows
from tests.language_models import small
from tests.language_models.mock_server import error, honest
from tests.language_models.served import RIGHT

PROGRAM = """
import sys
import pandas
import aeae

frame = pandas.read_json("items.jsonl", lines=True)
predictor = aeae.load_predictor("my-model", server=sys.argv[1], method="logprobs")
print(*predictor.predict_all(frame).uids, "torch" in sys.modules)
"""


def test_a_server_predicts_a_frame_without_torch_and_writes_nothing(server):
    data = small.items()
    command = [sys.executable, "-c", PROGRAM, server.url]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(ROOT)})
    assert printed == b"i0 i1 i2 i3 False\n"
    assert list(Path().iterdir()) == [Path(data)]


def test_without_an_output_the_predictor_keeps_the_replies(server):
    predictor = aeae.load_predictor("mock", server=server.url, request={"top_logprobs": 5})
    votes = aeae.read_votes(small.items())
    server.respond = lambda body, number: honest(body) if number <= 10 else error(404, "Gone")
    with pytest.raises(InputError, match="Gone"):
        predictor.predict_all(votes)
    server.respond, server.requests = honest, []
    assert predictor.preview(votes).startswith("14 requests")
    np.testing.assert_allclose(predictor.predict_all(votes).probs, RIGHT)
    assert [request["top_logprobs"] for request in server.requests] == [5] * 14


def test_one_item_needs_the_labels(server):
    with pytest.raises(InputError, match="--labels"):
        aeae.load_predictor("mock", server=server.url).predict(*small.PAIRS[0])
    row = aeae.load_predictor("mock", "c,n,e", server=server.url).predict(*small.PAIRS[0])
    assert row["label_probs"] == pytest.approx(dict(zip(NLI, RIGHT[0], strict=True)))


def test_the_verb_takes_the_commands_flags_and_frames_for_files(server):
    examples = pd.DataFrame({"left": ["A cook."], "hypothesis": ["So."], "label": ["neutral"]})
    data = pd.DataFrame(rows(small.items())).rename(columns={"premise": "left"})
    flags = {"server": server.url, "examples": examples, "columns": "premise=left"}
    assert "Premise: A cook." in predict("mock", data, dry_run=True, **flags)
    assert not server.requests
    predictions = predict("mock", data, "out.jsonl", where="uid!=i0", **flags)
    assert rows("out.jsonl") == list(predictions.rows())
    np.testing.assert_allclose(predictions.probs, RIGHT[1:])
    assert load("out.jsonl.meta.json")["examples"] == {"rows": 1}
    with pytest.raises(InputError, match="logprobs, sample, stated"):
        predict("mock", data, method="guess", **flags)


def test_labels_and_items_come_from_one_reading_of_a_pipe(server):
    content = Path(small.items()).read_bytes()
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[content], daemon=True).start()
    predict("mock", "pipe", "out.jsonl", server=server.url)
    np.testing.assert_allclose(probs("out.jsonl"), RIGHT)


def test_votes_are_read_only_if_no_labels_are_given(server):
    other = jsonl("other.jsonl", [{"premise": "a", "hypothesis": "b", "votes": {"x": 1, "y": 1}}])
    broken = jsonl("broken.jsonl", [{"premise": "a", "hypothesis": "b", "votes": {"x": -1}}])
    for data in ([small.items(), other], broken):
        with pytest.raises(InputError, match="--labels yes,no"):
            predict("mock", data, server=server.url)
        assert predict("mock", data, server=server.url, labels=NLI).labels == NLI


def test_no_output_replaces_the_prompt_or_the_examples(server):
    examples = small.items([("A cook.", "So.")], "examples.jsonl")
    for flag in ("prompt", "examples"):
        predictor = aeae.load_predictor("mock", server=server.url, **{flag: examples})
        with pytest.raises(InputError, match="is an input"):
            predictor.predict_all(small.items(), examples)


def test_a_local_model_loads_as_any_other():
    folder = small.save("gpt2", Path("model"))
    predictions = aeae.load_predictor(folder, batch_size=2).predict_all(small.items())
    assert (predictions.labels, predictions.meta["method"]) == (NLI, "logprobs")
    assert aeae.score("items.jsonl", predictions).to_json()["items"] == 4
