"""`aeae export --calibrator`: plain transformers gives what `aeae calibrate --load` does."""

from pathlib import Path

import numpy as np
import pytest

from tests import tiny
from tests.commands import aeae, train
from tests.files import jsonl, load, probs, rows
from tests.modeling import families

HEAD = ("contradiction", "entailment", "neutral")
IN_OUR_ORDER = [1, 2, 0]
ONE_ROUND = {"trainer.num_epochs": 1}


def fit(model, method):
    aeae("predict", model, "chaos-snli", "-o", "raw.jsonl").ok()
    fitting = ["--gold", "chaos-snli", "--method", method, "--save", "c.json"]
    aeae("calibrate", "raw.jsonl", "-o", "crossed.jsonl", *fitting).ok()
    aeae("calibrate", "raw.jsonl", "-o", "calibrated.jsonl", "--load", "c.json").ok()


def assert_exported_gives_the_same(model, data, order):
    aeae("export", model, "shipped", "--calibrator", "c.json").ok()
    items = rows(data / "chaos-snli/dev.jsonl")[:20]
    plain = tiny.plain_probs("shipped", items, order)
    np.testing.assert_allclose(plain, probs("calibrated.jsonl")[:20], atol=1e-5)
    assert abs(plain - probs("raw.jsonl")[:20]).max() > 0.01


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        *((kind, "matrix") for kind in ("bert", "bart", "deberta-v2", "distilbert", "xlnet")),
        ("gpt2", "temperature"),
    ],
)
def test_any_head_takes_a_calibrator(kind, method, data):
    fit(families.save(kind, "model", HEAD), method)
    assert_exported_gives_the_same("model", data, IN_OUR_ORDER)


def test_an_archive_takes_one_and_its_predictions_say_so(trained, data, monkeypatch):
    fit(trained, "matrix")
    assert_exported_gives_the_same(trained, data, [0, 1, 2])
    aeae("predict", "shipped", "chaos-snli", "-o", "shipped.jsonl").ok()
    aeae("score", "chaos-snli", "shipped.jsonl").refused("learnt from")
    aeae("export", "shipped", "again", "--calibrator", "c.json").refused("another model")
    aeae("calibrate", "crossed.jsonl", "-o", "2.jsonl", "--load", "c.json").refused("another model")
    aeae("submission", "shipped.jsonl", "-o", "entry.json").refused("learnt from")
    for name, warned in [("raw", False), ("crossed", True)]:
        said = aeae("submission", f"{name}.jsonl", "-o", "entry.json").ok().err
        assert ("fitted to the votes" in said) == warned
    monkeypatch.setenv("AEAE_ENCODER", "shipped")
    train("tuned", ONE_ROUND).ok()
    aeae("predict", "tuned", "chaos-snli", "-o", "tuned.jsonl").ok()
    aeae("score", "chaos-snli", "tuned.jsonl").refused("learnt from")
    train("anew", ONE_ROUND | {"model.head": "new"}).ok()
    assert "aeae_calibrators" not in load("anew/encoder/config.json")


def test_what_no_head_can_give_is_refused():
    def export(kind="bert"):
        model = families.save(kind, kind, HEAD)
        return aeae("export", model, "shipped", "--calibrator", "c.json")

    fit(families.save("bert", "bert", HEAD), "dirichlet")
    export().refused("not linear", "--method matrix")
    saved = load("c.json") | {"weights": np.eye(3).tolist(), "members": [], "fingerprints": []}
    jsonl("c.json", [saved])
    export("gpt2").refused("no bias")
    jsonl("c.json", [saved | {"labels": ["a", "b", "c"]}])
    export().refused("labels differ")
    jsonl("c.json", [saved | {"method": "stack", "members": [None]}])
    export().refused("teacher")
    assert not Path("shipped").exists()
