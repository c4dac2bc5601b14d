"""A user's own metric and corpus."""

import csv
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from aeae import analysis
from aeae.analysis import register_metric
from aeae.analysis.metrics import METRICS
from aeae.corpora import register_corpus
from aeae.corpora.added import ADDED
from aeae.formats import InputError
from tests.commands import aeae, allennlp, train
from tests.files import load, overconfident, rows, write
from tests.pages import blocks
from tests.study.studies import run

[METRIC] = (code for code in blocks("python.md", "python") if "register_metric" in code)
MODULE = f"""{METRIC}
register_corpus("pets", {{"dev": "photos.csv"}}, title="Pet photographs", columns="id=photo")
"""
INCLUDE = ("--include-package", "mine")


@pytest.fixture(autouse=True)
def own_files():
    write("mine.py", MODULE)
    write("photos.csv", "photo,cat,dog\na,4,0\nb,2,2\nc,1,3\n")
    write("model.csv", "id,cat,dog\na,0.9,0.1\nb,0.8,0.2\nc,0.25,0.75\n")
    with patch.dict(METRICS), patch.dict(ADDED):
        yield
    sys.modules.pop("mine", None)


def test_the_commands_show_the_metric_and_the_corpus_everywhere():
    aeae("score", "pets", "model.csv").refused("no such corpus", "--include-package")
    score = ("score", "pets", "model.csv", *INCLUDE)
    assert "Brier score          0.067   [0.000, 2.000]    0.208" in aeae(*score).ok().out
    # The items score 0.02, 0.18 and 0. Three items rule out nothing within the bounds.
    found = aeae(*score, "--json").json()
    assert found["metrics"]["brier"]["mean"] == pytest.approx(0.066667, abs=1e-6)
    assert found["metrics"]["brier"]["ci"] == [0, 2]
    assert found["data"]["name"] == "pets/dev"

    aeae("report", "--gold", "pets", "model.csv", "-o", "report", *INCLUDE).ok()
    stored = load("report/metrics.json")["gold"]["Pet photographs"]["scores"]["model"]
    assert stored["metrics"]["brier"] == found["metrics"]["brier"]
    with Path("report/tables/pet-photographs-added-metrics.csv").open() as file:
        assert float(next(csv.DictReader(file))["ci_high"]) == found["metrics"]["brier"]["ci"][1]
    page = Path("report/index.html").read_text()
    assert '<dt id="metric-brier">Brier score</dt><dd>The squared distance between' in page
    assert "shares of the votes. <em>Lower is better.</em>" in page
    assert '"brier":[0.02,0.18,0.0]' in page

    flat = write("flat.csv", "id,cat,dog\na,.5,.5\nb,.5,.5\nc,.5,.5\n")
    compared = aeae("compare", "pets", flat, "model.csv", "--json", *INCLUDE).json()
    assert compared["differences"]["model"]["brier"]["mean"] == pytest.approx(-0.141667, abs=1e-6)


def test_from_python_with_labels_by_name():
    @register_metric("cat_excess", bounds=(-1, 1))
    def cat_excess(p, q, labels):
        return (q - p)[:, labels.index("cat")]

    swapped = write("swapped.csv", "id,dog,cat\na,0.1,0.9\nb,0.2,0.8\nc,0.75,0.25\n")
    scores = analysis.score("photos.csv", swapped, columns="id=photo")
    assert scores.metrics["cat_excess"].mean == pytest.approx(0.2 / 3)


def test_the_floor_keeps_each_labels_place():
    register_metric("first")(lambda p, q: p[:, 0])
    floor = analysis.score([[8, 2], [8, 2]], [[0.5, 0.5]] * 2).references["floor"]
    assert floor.metrics["first"].mean == pytest.approx(0.8, abs=0.005)


def test_an_added_metric_gets_the_interval_of_a_built_in_one_and_spoils_none():
    counts, probs = overconfident(60)
    seeds, groups = [probs, np.roll(probs, 1, axis=0)], np.arange(60) // 3
    before = analysis.score(counts, seeds, groups=groups).metrics

    @register_metric("again", bounds=(0, 1))
    def half_the_distance(p, q):
        p -= q
        return abs(p).sum(axis=-1) / 2

    after = analysis.score(counts, seeds, groups=groups).metrics
    assert after.pop("again") == before["dist_ce"]
    assert after == before


@pytest.mark.parametrize(
    ("formula", "phrase"),
    [
        (lambda p, q: (p * np.log(p)).sum(axis=-1), "gives nan for an item.*1 of 2"),
        (lambda p, q: np.ma.masked_equal(p[:, 1], 0), "gives nan for an item.*1 of 2"),
        (lambda p, q: p.max(axis=-1) + 1, "from 0 to 1"),
        (lambda p, q: p - q, "one value for each of 2 items"),
        (lambda p, q: (p - q).mean(), "one value for each of 2 items"),
    ],
)
def test_a_metric_that_would_mislead_is_refused(formula, phrase):
    register_metric("mine", bounds=(0, 1) if "from" in phrase else (-9, 9))(formula)
    with pytest.raises(InputError, match=phrase):
        analysis.score([[2, 0], [1, 1]], [[0.5, 0.5]] * 2)


def test_a_reference_row_may_lack_a_value():
    register_metric("log_least")(lambda p, q: np.log(q.min(axis=-1)))
    references = analysis.score([[2, 0], [0, 2]], [[0.5, 0.5]] * 2).references
    assert references["floor"].metrics["log_least"].mean is None
    assert references["uniform"].metrics["log_least"].mean == pytest.approx(-0.693147)


def test_names_that_are_taken_or_unfit_are_refused():
    for _ in range(2):  # as when a notebook's cell is run again

        @register_metric("mine")
        def mine(p, q):
            return p[:, 0]

    with pytest.raises(InputError, match="two bounds"):
        register_metric("other", bounds=(0, None))
    for key, name in [("mine", None), ("kl", "Other"), ("other", "JSD"), ("Not a key", None)]:
        with pytest.raises(InputError):
            register_metric(key, name=name)(np.maximum)
    for name, splits in [
        ("snli", {"dev": "x"}),
        ("a/b", {"dev": "x"}),
        ("a", "x"),
        ("a", {"dev": ["x"]}),
    ]:
        with pytest.raises(InputError):
            register_corpus(name, splits)


@pytest.mark.parametrize("name", ["absent", "mine.py", "./mine.py", "absent.part"])
def test_a_module_that_is_not_there_is_one_message(name):
    aeae("score", "photos.csv", "model.csv", "--include-package", name).refused(f"no module {name}")
    allennlp("train", "any.jsonnet", "--include-package", name).refused(f"no module {name}")


def test_a_corpus_that_does_not_fit_its_registration_is_refused():
    register_corpus("lost", {"dev": "lost.csv"})
    aeae("score", "lost", "model.csv").refused("lost.csv", "no such file")
    aeae("score", "lost/test", "model.csv").refused("no split test")
    register_corpus("odd", {"dev": "photos.csv"}, columns="id=photo,group=album")
    aeae("score", "odd", "model.csv").refused("photos.csv lacks the column album")


NLI_MODULE = """
from aeae.analysis import register_metric
from aeae.corpora import register_corpus

register_metric("top")(lambda p, q: q.max(axis=-1))
splits = {split: f"{split}.csv" for split in ("train", "dev", "test")}
register_corpus("own", splits, title="Own", labels="c,n,e", columns="premise=left,label=y")
"""


@pytest.fixture
def own_nli(encoder):
    write("mine.py", NLI_MODULE)
    for split in ("train", "dev", "test"):
        lines = [f"{split}-{at},A {split} baker {at}.,A nurse.,0\n" for at in range(8)]
        write(f"{split}.csv", "".join(["id,left,hypothesis,y\n", *lines]))


def test_a_corpus_trains_and_predicts_and_its_settings_are_part_of_the_run(own_nli):
    mix = {"train_data_path": {"corpus": "own", "columns": "id=id"}, "validation_data_path": "own"}
    train("run", mix, *INCLUDE).ok()
    assert [load("run/run.json")[role][0]["name"] for role in ("train", "dev")] == [
        "own/train",
        "own/dev",
    ]
    allennlp("predict", "run", "own/test", "--output-file", "out.jsonl", *INCLUDE).ok()
    assert {row["label"] for row in rows("out.jsonl")} == {"contradiction"}
    for labels, columns in [("e,n,c", "premise=left,label=y"), ("c,n,e", "premise=left,label=z")]:
        register_corpus("own", ADDED["own"].splits, labels=labels, columns=columns)
        train("run", mix, "--recover", *INCLUDE).refused("train_data_path was")


@pytest.mark.slow
def test_a_studys_workers_import_the_module_too(own_nli):
    condition = "{ name: 'a', config: config('own', 'own') { trainer+: { num_epochs: 1 } } }"
    run(f"conditions: [{condition}], seeds: [0], evaluation: ['own/test']", *INCLUDE).ok()
    scores = load("out/metrics.json")["gold"]["Own test"]["scores"]["a"]["metrics"]
    assert scores["plurality_accuracy"]["mean"] == 1
    assert scores["top"]["mean"] == pytest.approx(1 + scores["confidence_gap"]["mean"])
