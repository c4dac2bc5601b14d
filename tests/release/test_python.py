"""A program that uses the names and arguments that the releases' docs show."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from aeae import analysis, formats
from aeae.analysis.figures import figures
from aeae.analysis.report import write_report
from aeae.analysis.tables import tables
from aeae.corpora.sample import write_sample_predictions
from aeae.predictors import load_predictor
from tests.files import NLI, load, probs, rows, write

GOLD = "data/chaos-snli/dev.jsonl"
OPTIONS = {
    "labels": "e,n,c",
    "gold_labels": ["e", "n", "c"],
    "columns": {"id": "uid"},
    "groups": np.arange(30) // 2,
    "allow_missing": True,
    "name": "Mine",
}


def released(recipe, metric="kl"):
    scores = load("report/metrics.json")["gold"]["Chaos-SNLI"]["scores"]
    return pytest.approx(scores[recipe]["metrics"][metric]["mean"])


def test_score_and_compare():
    seeds = ["adversarial.jsonl", Path("stock.jsonl")]
    scores = analysis.score(gold="chaos-snli", predictions=seeds, **OPTIONS)
    assert isinstance(scores, analysis.Scores)
    assert (scores.items, scores.seeds, scores.metrics["kl"].mean) == (30, 2, released("raw"))
    assert scores.slopes.keys() == {"perplexity", "kl"}
    assert scores.references.keys() >= {"uniform", "prior", "floor"}
    last = scores.strata["kl"][-1]
    assert last.low < last.high and last.count and last.ci[0] < last.mean
    assert scores.to_json()["metrics"]["kl"] == scores.metrics["kl"].to_json()
    assert analysis.Estimate(mean=0.5, ci=(-1, 2)).within(low=0, high=1).ci == (0, 1)

    recipes = {"raw": seeds, "calibrated": "crossed-dirichlet.jsonl"}
    comparison = analysis.compare(gold=GOLD, recipes=recipes, **OPTIONS)
    assert isinstance(comparison, analysis.Comparison)
    assert (comparison.items, comparison.baseline) == (30, "raw")
    assert comparison.seeds == {"raw": 2, "calibrated": 1}
    difference = comparison.differences["calibrated"].metrics["kl"].mean
    assert scores.metrics["kl"].mean + difference == released("calibrated")
    assert comparison.to_json()["scope"] == comparison.scope


def test_load_and_what_takes_its_result():
    recipes = {"one": "adversarial.jsonl", "other": probs("stock.jsonl")}
    loaded = analysis.load(gold="chaos-snli", recipes=recipes, **OPTIONS)
    assert isinstance(loaded.votes, formats.Examples)
    assert (loaded.name, loaded.missing, loaded.data.rows) == ("Mine", 0, 30)
    assert loaded.meta["one"][0]["seed"] == 0
    assert loaded.recipes["one"].shape == (1, 30, 3)
    own = analysis.Evaluation(name="Own", votes=loaded.votes, recipes=loaded.recipes)
    assert len(figures(evaluations=[own])) == 6
    table = tables(evaluation=own, differences=True, strata=True)[0]
    assert (table.key, table.rows[0].name) == ("differences-strata-expected-accuracy", "other")
    for form in (table.to_text, table.to_csv, table.to_markdown, table.to_latex):
        assert "Uniform guess" in form()
    page = write_report(
        evaluations=[loaded], folder="out", title="T1", notes=["N2"], inputs=[GOLD], stamp="S3"
    )
    assert "T1" in page.read_text() and "N2" in page.read_text()
    assert "S3" in Path("out/tables/mine-accuracy.md").read_text()


def test_calibrators_and_ensembles():
    given = {"gold": "chaos-snli", "predictions": "adversarial.jsonl", "method": "dirichlet"}
    crossed = analysis.cross_fit(**given, folds=5, **OPTIONS | {"groups": None})
    np.testing.assert_allclose(crossed.probs, probs("crossed-dirichlet.jsonl"), atol=1e-6)
    analysis.fit_calibrator(**given, **OPTIONS).save(path="now.json")
    now, then = (
        analysis.Calibrator.load(path="now.json"),
        analysis.Calibrator.load("dirichlet.json"),
    )
    assert (now.method, now.labels, now.fitted_on["name"]) == ("dirichlet", NLI, "Mine")
    np.testing.assert_allclose(now.weights, then.weights, atol=1e-5)
    halved = analysis.Calibrator(method="temperature", labels=NLI, weights=np.eye(3) / 2, bias=0)
    q = np.array([[4, 1, 1]]) / 6
    assert halved.apply(predictions=q, labels=NLI).probs[0] == pytest.approx([0.5, 0.25, 0.25])
    assert halved.logits(q=q) == pytest.approx(np.log(q) / 2)
    members = ["adversarial.jsonl", "stock.jsonl"]
    mean = analysis.ensemble(members=members, labels="e,n,c", columns="id=uid")
    np.testing.assert_allclose(mean.probs, np.mean(list(map(probs, members)), axis=0))


def test_votes():
    file = write("own.csv", "name,premise,hypothesis,votes\na,A.,B.,[1 3 0]\nb,A.,C.,[2 0 0]\n")
    votes = formats.read_votes(path=file, labels="c,n,e", columns="id=name")
    fields = {
        "uids": ["a", "b"],
        "labels": NLI,
        "counts": np.array([[0, 3, 1], [0, 0, 2]]),
        "groups": np.array([0, 0]),
        "plurality": np.array([-1, -1]),
        "original": np.array([-1, -1]),
        "texts": [("A.", "B."), ("A.", "C.")],
        "numbered": False,
    }
    np.testing.assert_equal({name: getattr(votes, name) for name in fields}, fields)
    assert analysis.score(votes, votes.shares, labels=NLI).metrics["kl"].mean == 0
    assert issubclass(formats.InputError, ValueError)


def test_predictions():
    own = formats.Predictions(
        uids=["a"], labels=NLI, probs=np.array([[0.5, 0.3, 0.2]]), logits=None, meta={"model": "m"}
    )
    formats.write_predictions(predictions=own, path="own.jsonl")
    assert rows("own.jsonl") == list(own.rows())
    again = formats.read_predictions(path="own.jsonl", labels="e,n,c", columns="id=uid")
    assert (len(again), again.index(), again.meta) == (1, {"a": 0}, {"model": "m"})


def test_the_predictor():
    predictor = load_predictor(model="adversarial.tar.gz", labels=None, cuda_device=-1)
    votes, expected = formats.read_votes(GOLD), probs("adversarial.jsonl")
    np.testing.assert_allclose(predictor.predict_all(votes).probs, expected, atol=1e-5)
    first = dict(zip(("premise", "hypothesis"), votes.texts[0], strict=True))
    for row in (
        predictor.predict(**first),
        predictor.predict_json(first),
        *predictor.predict_batch_json([first, first]),
    ):
        assert list(row["label_probs"].values()) == pytest.approx(expected[0], abs=1e-5)


def test_the_sample():
    golds, recipes = write_sample_predictions(folder="sample")
    assert analysis.compare(golds[0], recipes).seeds == {"classical": 3, "adversarial": 3, "all": 3}


PROGRAM = """
import sys
import aeae.predictors
print("aeae.training" in sys.modules)

from allennlp.commands.train import train_model
from allennlp.common import Params
from allennlp.predictors import Predictor

Predictor.from_path("adversarial.tar.gz").predict("A baker.", "A nurse.")
print("aeae.training" in sys.modules)
overrides = open("stopped.json").read()
train_model(Params.from_file("training_config/adversarial.jsonnet", overrides), "own")
"""


@pytest.mark.slow
def test_importing_the_predictors_lets_allennlp_train_our_configs(monkeypatch):
    for name in ("AEAE_EXAMPLES", "AEAE_SEED"):
        monkeypatch.delenv(name, raising=False)
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
    assert printed.splitlines()[:2] == ["False", "False"]  # predicting never loads the trainer
    assert load("own/metrics.json")["epoch"] == 2
    assert "pytorch_seed" in load("own/config.json")  # it was resolved
