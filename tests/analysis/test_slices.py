"""`--by`, and each item's scores."""

import csv
from pathlib import Path

import numpy as np
import pytest

from aeae import analysis
from aeae.analysis.figures.charts import forest_plot
from aeae.analysis.scorecard import Scorecard
from tests.commands import aeae
from tests.files import jsonl, load, named, overconfident, probs_file, rows, votes_file, write

GENRES = ["fiction", "slate", "Fiction ", None, "fiction"]


@pytest.fixture(autouse=True)
def files(in_own_folder):
    counts, probs = overconfident(40)
    gold = [
        {"uid": at, "votes": named(row), "meta": {"genre": GENRES[at % 5]}, "year": 9 + at % 2}
        for at, row in enumerate(counts)
    ]
    jsonl("gold.jsonl", gold)
    probs_file(probs)
    probs_file(overconfident(40, sharpness=1)[1], name="soft.jsonl")


def test_a_slice_scores_what_its_rows_do_alone():
    command = "score", "gold.jsonl", "pred.jsonl,soft.jsonl", "--json"
    whole = aeae(*command, "--by", "genre", "--by", "year").json()
    by = whole.pop("by")
    assert whole == aeae(*command).json()
    sizes = {field: [(value, one["items"]) for value, one in by[field].items()] for field in by}
    assert sizes["genre"] == [("fiction", 24), ("slate", 8), ("(blank)", 8)]
    assert sizes["year"] == [("9", 20), ("10", 20)]
    alone = aeae(*command, "--where", "meta.genre=fiction").json()
    assert by["genre"]["fiction"]["metrics"] == alone["metrics"]


def test_a_slice_of_a_comparison_is_paired_as_its_rows_alone_are():
    command = "compare", "gold.jsonl", "a=pred.jsonl", "b=soft.jsonl", "--json"
    sliced = aeae(*command, "--by", "meta.genre").json()["by"]["meta.genre"]["slate"]
    alone = aeae(*command, "--where", "meta.genre=slate").json()
    assert sliced == {"items": 8, "differences": alone["differences"]}


def test_the_table_and_the_plot_show_each_slices_numbers():
    gold = analysis.load("gold.jsonl", {"a": "pred.jsonl"}, by="genre")
    kl = analysis.score("gold.jsonl", "pred.jsonl", where="meta.genre=slate").metrics["kl"]
    table = aeae("score", "gold.jsonl", "pred.jsonl", "--by", "genre", "--plot", "p.pdf").ok().out
    [line] = [line.split() for line in table.splitlines() if line.startswith("slate")]
    assert (line[1], line[3]) == ("8", f"{kl.mean:.3f}")
    assert Path("p.pdf").read_bytes().startswith(b"%PDF")

    _, figure = forest_plot(Scorecard(gold), ["genre"], differences=False)
    names = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert names == ["fiction (24)", "slate (8)", "(blank) (8)", "All items (40)"]
    assert figure.axes[1].lines[0].get_xydata()[1].tolist() == [kl.mean, 1]
    assert figure.axes[1].collections[0].get_segments()[1][:, 0].tolist() == list(kl.ci)


def test_a_report_slices_the_sets_that_have_the_field():
    gold = rows("gold.jsonl")
    gold[0]["meta"]["genre"] = "<script>$x$"
    jsonl("gold.jsonl", gold)
    votes_file(overconfident(40)[0], name="plain.jsonl")
    sets = "--gold", "gold.jsonl", "--gold", "plain.jsonl"
    outcome = aeae(
        "report", *sets, "a=pred.jsonl", "b=soft.jsonl", "--by", "genre", "-o", "out"
    ).ok()
    assert "no field genre in plain.jsonl" in outcome.err
    metrics = load("out/metrics.json")
    assert metrics["gold"]["gold.jsonl"]["comparison"]["by"]["genre"]["slate"]["items"] == 8
    assert "by" not in metrics["gold"]["plain.jsonl"]["scores"]["a"]
    for name in ("gold-jsonl-by-genre", "gold-jsonl-differences-by-genre"):
        assert {f"figures/{name}.pdf", f"tables/{name}.tex"} <= set(metrics["files"])
    assert "&lt;script&gt;$x$: a" in Path("out/index.html").read_text()
    aeae("report", *sets, "pred.jsonl", "--by", "gnere", "-o", "out").refused("no field gnere")


def test_a_table_is_sliced_by_a_column_of_numbers_and_answers_by_their_item():
    predictions = probs_file([[0.5, 0.5]] * 2, ("cat", "dog"))
    wide = write("wide.csv", "id;Year;cat;dog\n0;2020;1;3\n1;2021;2;2\n")
    long = write("long.csv", "id,worker,label,year\n0,a,cat,\n0,b,dog,2020\n1,a,cat,2021.0\n")
    for gold in (wide, long):
        by = aeae("score", gold, predictions, "--by", "year", "--json").json()["by"]
        assert {value: one["items"] for value, one in by["year"].items()} == {"2020": 1, "2021": 1}
    aeae("score", long, predictions, "--by", "worker").refused("line 3", "earlier row")


def test_what_cannot_slice_is_refused():
    def refused(*flags):
        return aeae("score", "gold.jsonl", "pred.jsonl", *flags).refused

    refused("--by", "topic")("no field topic")
    refused("--by", "meta")("one value")
    refused("--plot", "p.png")("--by")
    refused("--by", "year", "--plot", "p.gif")(".png")
    refused("--items", "gold.jsonl")("an input")
    jsonl("gold.jsonl", [row | {"more": {"genre": "x"}} for row in rows("gold.jsonl")])
    refused("--by", "genre")("meta.genre, more.genre")
    votes_file(np.ones((101, 3), int))
    refused("--by", "uid")("limit of 100")


def test_multinli_as_released_is_scored_without_the_ids_that_it_repeats():
    ids = ["1e", "2n", "2n", "3c"]
    gold = [
        {"pairID": uid, "promptID": uid[0], "genre": "slate", "annotator_labels": ["e", "n"]}
        for uid in ids
    ]
    guesses = [{"uid": uid, "label_probs": named([0.25, 0.25, 0.5])} for uid in ids]
    outcome = aeae("score", jsonl("g", gold), jsonl("p", guesses), "--by", "genre", "--json")
    assert outcome.json()["by"]["genre"]["slate"]["items"] == 2
    assert "skipped 2 items that share their pairID" in outcome.err


def test_each_items_scores_are_a_table_whose_means_are_the_scores():
    gold = [row | {"text": f"={row['uid']}"} for row in rows("gold.jsonl")]
    recipes = "a=pred.jsonl,soft.jsonl", "b=soft.jsonl"
    aeae(
        "compare", jsonl("gold.jsonl", gold), *recipes, "--items", "items.csv", "--by", "year"
    ).ok()
    table = list(csv.DictReader(Path("items.csv").read_text().splitlines()))
    assert [(row["recipe"], row["seed"]) for row in table[::40]] == [
        ("a", "0"),
        ("a", "1"),
        ("b", "0"),
    ]
    row = table[43]
    assert (row["uid"], row["text"], row["by_year"], row["wasserstein"]) == ("3", "'=3", "10", "")
    assert int(row["votes_neutral"]) == gold[3]["votes"]["neutral"]
    assert float(row["prob_neutral"]) == pytest.approx(
        rows("soft.jsonl")[3]["label_probs"]["neutral"]
    )
    kl = analysis.score("gold.jsonl", ["pred.jsonl", "soft.jsonl"]).metrics["kl"].mean
    assert np.mean([float(row["kl"]) for row in table[:80]]) == pytest.approx(kl)
