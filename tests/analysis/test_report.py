import csv
import html
import itertools
import json
import multiprocessing
import os
import re
import resource
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from markupsafe import Markup
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.font_manager import findfont, get_font
from scipy.stats import entropy

from aeae import analysis, read_votes
from aeae.analysis.figures import charts, figures
from aeae.analysis.figures.charts import forest_plot
from aeae.analysis.figures.curves import Curve
from aeae.analysis.figures.drawing import FIGURES
from aeae.analysis.figures.style import rendered, styled
from aeae.analysis.report import report as reported
from aeae.analysis.report import write_report
from aeae.analysis.report.browser import browser_data
from aeae.analysis.report.folder import set_aside, write_files
from aeae.analysis.scorecard import Scorecard
from aeae.formats import InputError
from tests.commands import aeae, needs
from tests.files import jsonl, load, named, overconfident, probs_file, snapshot, votes_file, write

NAME = r"+_a|b <i>$\x$ & 5%"
TEXT = "</script><img src=x onerror=\"document.title='taken'\"> zebra"
COUNTS, PROBS = overconfident(80)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    items = [
        {
            "uid": at,
            "premise": f"Premise {at}",
            "hypothesis": TEXT if at == 7 else "Plain.",
            "votes": named(row),
        }
        for at, row in enumerate(COUNTS)
    ]
    gold = jsonl(folder / "gold.jsonl", items)
    sharp = probs_file(PROBS, name=folder / "sharp.jsonl")
    mild = probs_file((PROBS + 1) / 4, name=folder / "mild.jsonl")
    write(f"{mild}.meta.json", '{"model": "<b>mild</b>", "seed": 4}')
    flags = ["--gold", gold, "--note", "My <note>.", "-o", folder / "out", "--json"]
    printed = aeae("report", f"{NAME}={sharp}", f"mild={mild}", *flags).json()
    write(folder / "printed.json", json.dumps(printed))
    return folder / "out"


def test_the_folder_has_six_figures_and_the_numbers_of_score_and_compare(report):
    for name in FIGURES:
        assert (report / "figures" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (report / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    gold, mild = report.parent / "gold.jsonl", report.parent / "mild.jsonl"
    found = load(report / "metrics.json")["gold"]["gold.jsonl"]
    alone = aeae("score", gold, mild, "--json").json()
    assert found["scores"]["mild"]["metrics"] == alone["metrics"]
    with (report / "tables/gold-jsonl-uncertainty.csv").open() as file:
        cells = {(row["row"], row["column"]): row for row in csv.DictReader(file)}
    assert float(cells["mild", "KL (nats)"]["ci_high"]) == alone["metrics"]["kl"]["ci"][1]
    assert (f"'{NAME}", "KL (nats)") in cells


def test_the_result_the_json_and_the_page_say_the_same(report):
    gold, sharp, mild = (report.parent / f"{name}.jsonl" for name in ("gold", "sharp", "mild"))
    result = reported({NAME: sharp, "mild": mild}, gold=gold, note="My <note>.")
    metrics = load(report / "metrics.json")
    assert result.to_json() == load(report.parent / "printed.json") == metrics
    assert set(contents(report)) == {"index.html", "metrics.json", *metrics["files"]}
    assert not any(Path().iterdir())

    page, found = (report / "index.html").read_text(), metrics["gold"]["gold.jsonl"]
    said = " ".join(re.findall('<p class="said">(.*?)</p>', page, re.S))
    assert Markup(said).striptags() == " ".join(found["answer"]["sentences"])
    assert NAME in " ".join(found["answer"]["sentences"]) and "My &lt;note&gt;." in page

    kl = found["scores"]["mild"]["metrics"]["kl"]
    assert result.to_frame().loc["gold.jsonl", "mild", "kl"].tolist() == [kl["mean"], *kl["ci"]]
    assert found["answer"]["sentences"][0] in repr(result) and f"{kl['mean']:.3f}" in repr(result)
    assert len(lines := repr(result).splitlines()) < 25 and max(map(len, lines)) <= 100


def test_gold_with_only_shares_gets_no_counts_and_no_floor():
    votes = read_votes(votes_file(COUNTS))
    shares = replace(votes, counts=votes.shares, has_totals=False)
    evaluation = analysis.load(shares, {"m": probs_file(PROBS)})
    page = write_report(evaluation, "out").read_text()
    found = load("out/metrics.json")["gold"]["Gold"]
    assert found["answer"]["votes_an_item"] is None
    assert found["answer"]["kl"]["mean"] == pytest.approx(entropy(COUNTS, PROBS, axis=1).mean())
    assert "no line shows what a perfect model" in page and not re.search("votes? an item", page)
    [shown] = browser_data([evaluation])["sets"]
    assert not shown["hasTotals"] and shown["counts"] == (COUNTS / 100).tolist()
    for figure in figures(evaluation).values():
        assert [text.get_text() for text in figure.legends[0].get_texts()][:2] == ["m", "Humans"]


def test_every_table_has_the_reference_rows_and_keeps_text_as_text(report):
    assert len(list((report / "tables").iterdir())) == 78
    for table in (report / "tables").iterdir():
        rows = ["Uniform guess", "Label prior", "floor"]
        rows = ["Held-out annotator"] if table.stem == "gold-jsonl-human" else rows
        assert all(row in table.read_text() for row in rows)
    markdown, latex = (report / "tables" / f"gold-jsonl-accuracy.{kind}" for kind in ("md", "tex"))
    assert r"| +\_a\|b \<i\>\$\\x\$ \& 5% |" in markdown.read_text()
    assert latex.read_text().count(r"x\$ \& 5\%") == 2  # the recipe, and if it were right
    page = (report / "index.html").read_text()
    assert "&lt;b&gt;mild" in page
    assert not re.search(r"<i>|<img src=x|src=\"(?!data:)", page)


def test_figures_draw_the_scores_in_one_colour_a_model():
    evaluation = analysis.load(COUNTS, {NAME: PROBS, "mild": (PROBS + 1) / 4})
    drawn = figures([evaluation])
    legends = [figure.legends[0] for figure in drawn.values()]
    assert {tuple(line.get_color() for line in one.legend_handles[:2]) for one in legends} == {
        ("#0072B2", "#D55E00")
    }
    assert {one.get_texts()[0].get_text() for one in legends} == {NAME}
    strata = analysis.score(COUNTS, PROBS).strata
    bins = [one for one in strata["expected_accuracy"] if one.count]
    lines = drawn["1-expected-accuracy"].axes[0].lines
    line, _ = [one for one in lines if one.get_color() == "#0072B2"]  # and if it were right
    np.testing.assert_allclose(line.get_xdata(), [(one.low + one.high) / 2 for one in bins])
    np.testing.assert_allclose(line.get_ydata(), np.array([one.mean for one in bins], float))


@pytest.mark.parametrize(("items", "labels", "models"), [(1, 2, 1), (30, 11, 14)])
def test_figures_take_any_number_of_items_labels_and_models(items, labels, models):
    counts, probs = overconfident(items, labels)
    evaluation = analysis.load(counts, {f"model {number}": probs for number in range(models)})
    for figure in figures([evaluation]).values():
        assert len(figure.legends[0].get_texts()) > models
        with styled():
            FigureCanvasAgg(figure).draw()


def test_a_second_report_replaces_the_first_and_a_failed_one_does_not(report, tmp_path):
    folder = shutil.copytree(report, Path("out"))
    before, own = snapshot(folder), write("out/tables/mine.csv", "mine")
    failing = ["report", "--gold", "chaos-snli", probs_file(PROBS), "-o", folder]
    aeae(*failing).refused("no id in common")
    assert before.items() <= snapshot(folder).items()

    gold = write(tmp_path / "gold.csv", "id,a,b\n1,1,2\n2,3,0\n3,1,1")
    model = write(tmp_path / "model.csv", "id,a,b\n1,0,1\n2,0.5,0.5")
    outcome = aeae("report", "--gold", f"Mine={gold}", model, "--allow-missing", "-o", "out").ok()
    assert not list(folder.glob("tables/*differences*"))
    assert own.exists()

    # Its answer carries the warnings, and says what was left out.
    answer = Path("out/index.html").read_text().partition('id="figures"')[0]
    assert "KL is unreliable" in answer and "1 left out for lack of a prediction" in answer
    left_out, zero = load("out/metrics.json")["gold"]["Mine"]["warnings"]
    assert left_out.startswith("Left out 1 item of")
    assert zero.startswith("model.csv gives a probability of 0 to a label with a vote, on 1 item.")
    assert "1 item left out" in Path("out/tables/mine-summary.tex").read_text()

    # The page has each warning that was printed, once, and names no folder.
    printed = re.findall("^Warning: (.*)", outcome.err.replace(f"{tmp_path}/", ""), re.MULTILINE)
    assert load("out/metrics.json")["warnings"] == printed == [left_out, zero]
    page = html.unescape(Path("out/index.html").read_text())
    assert all(page.count(warning) == 1 for warning in printed)
    assert str(tmp_path) in outcome.err
    assert str(tmp_path) not in page + Path("out/metrics.json").read_text()


def contents(folder):
    return {str(path.relative_to(folder)): file[1] for path, file in snapshot(folder).items()}


def planted(number, *tables):
    """A report's files, each of which says which report it is of."""
    files = {f"tables/{name}.csv": number.encode() for name in tables}
    metrics = json.dumps({"aeae": number, "files": list(files)})
    return files | {"index.html": number.encode(), "metrics.json": metrics.encode()}


def test_a_page_that_is_not_ours_is_kept():
    page = write("site/index.html", "mine")
    with pytest.raises(InputError, match="is no report, and has its own index"):
        write_files(Path("site"), planted("1", "a"), [])
    assert page.read_text() == "mine"


def test_a_report_that_fills_the_disk_leaves_the_earlier_one_whole():
    old, new = planted("1", "a", "b"), planted("2", "b", "c") | {"index.html": bytes(10**7)}
    write_files(Path("out"), old, [])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limits[1]))
    try:
        with pytest.raises(InputError, match="Cannot write out/index"):
            write_files(Path("out"), new, [])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents("out") == old


def test_a_kill_at_any_moment_mixes_no_two_reports():
    old, new, third = planted("1", "a", "b"), planted("2", "b", "c"), planted("3", "d")

    def write_until(fatal):
        events = itertools.count(1)

        def die_in_time(event, _):
            if event in ("os.rename", "os.remove") and next(events) == fatal:
                os._exit(9)

        sys.addaudithook(die_in_time)
        write_files(Path("out"), new, [])

    for event in itertools.count(1):
        write_files(Path("out"), old, [])
        process = multiprocessing.get_context("fork").Process(target=write_until, args=[event])
        process.start()
        process.join()
        shown = contents("out")
        shown = {name: shown[name] for name in shown if not name.endswith((".partial", ".lock"))}
        assert shown.items() <= old.items() or shown.items() <= new.items()
        assert "index.html" not in shown or shown in (old, new)
        write_files(Path("out"), third, [])
        assert contents("out") == third
        if process.exitcode == 0:
            break
    assert event > 6


def test_a_report_that_is_set_aside_replaces_the_one_before_it():
    for files in (planted("1", "a"), planted("2", "b")):
        write_files(Path("out"), files, [])
        set_aside(Path("out"), Path("earlier"))
        assert (contents("out"), contents("earlier")) == ({}, files)


def test_synthetic_data_is_called_so(data):
    uniform = [{"uid": f"chaos-snli-dev-{at}", "logits": named([0, 0, 0])} for at in range(240)]
    result = reported({"flat": jsonl("flat.jsonl", uniform)}, gold="chaos-snli")
    table = result.tables["chaos-snli-accuracy"]
    for text in (result.to_text(), result.to_json()["notes"][0], table.to_latex()):
        assert "synthetic and model-labelled" in text


def test_gold_sets_take_names_in_any_script_and_none_takes_anothers_files():
    gold, model = votes_file(np.eye(3, dtype=int)), probs_file(PROBS[:3])
    names = ["中文", "日本語", "a=b", "a b differences", "a=b"]
    flags = [part for name in names for part in ("--gold", f"{name}={gold}")]
    found = aeae("report", *flags, f"one={model}", f"two={model}", "--json").json()
    assert list(found["gold"]) == [*names[:4], "a=b (5)"]
    assert len({file for file in found["files"] if file.endswith(".md")}) == 25 * len(names)
    assert "tables/unnamed-2-accuracy.md" in found["files"]
    aeae("report", "--gold", f"={gold}", model).refused("NAME=GOLD")
    aeae("report", "--gold", "mine=absent.csv", model).refused("absent.csv: no such")


@pytest.mark.parametrize(
    ("gold", "options", "shown"),
    [
        ("id,PER,Loc,org\n1,1,2,0\n2,3,0,1", {}, ["PER", "Loc", "org"]),
        ("id,votes_PER,votes_Loc,votes_org\n1,1,2,0\n2,3,0,1", {}, ["PER", "Loc", "org"]),
        ("id,annotator,label\n1,a,PER\n1,b,per\n2,a,Loc", {}, ["PER", "Loc", "ORG"]),
        ('id,annotations\n1,"PER,Loc"\n2,"[""Org""]"', {}, ["PER", "Loc", "Org"]),
        ("id,PER,Loc,x\n1,1,2,0\n2,3,0,1", {"gold_map": "x=Org"}, ["PER", "Loc", "Org"]),
        ("id,PER,Loc,org\n1,1,2,0\n2,3,0,1", {"gold_labels": "org,per,loc"}, ["org", "PER", "Loc"]),
    ],
)
def test_labels_show_as_they_were_typed_and_match_in_any_case(gold, options, shown):
    model = write("model.csv", "id,per,LOC,ORG\n1,0.2,0.7,0.1\n2,0.5,0.3,0.2")
    evaluation = analysis.load(write("gold.csv", gold), {"model": model}, **options)
    [found] = browser_data([evaluation])["sets"]
    assert found["labels"] == shown
    probs = dict(zip(map(str.lower, shown), found["recipes"][0]["probs"][0], strict=True))
    assert probs == {"per": 0.2, "loc": 0.7, "org": 0.1}


def test_fields_whose_names_make_one_file_name_get_a_file_each():
    items = [
        {"uid": at, "年": 1, "月": 2, "votes": named(row)} for at, row in enumerate(COUNTS[:3])
    ]
    found = reported({"m": probs_file(PROBS[:3])}, gold=jsonl("a.jsonl", items), by=["年", "月"])
    for key, field in {"a-jsonl-by-unnamed": "年", "a-jsonl-by-unnamed-2": "月"}.items():
        assert f"by {field}" in found.tables[key].caption and key in found.figures


def test_a_recipe_has_one_colour_in_both_forest_plots():
    items = [{"uid": at, "k": at % 2, "votes": named(row)} for at, row in enumerate(COUNTS)]
    recipes = {name: (PROBS + at) / (1 + 3 * at) for at, name in enumerate("abc")}
    card = Scorecard(analysis.load(jsonl("gold.jsonl", items), recipes, labels="e,n,c", by="k"))
    scores, differences = (
        [line.get_color() for line in forest_plot(card, ["k"], less)[1].legends[0].legend_handles]
        for less in (False, True)
    )
    assert differences[:2] == scores[1:3]


def test_a_sample_of_the_items_keeps_the_extremes():
    counts, probs = overconfident(15_000)
    [found] = browser_data([analysis.load(counts, {"model": probs})])["sets"]
    kept, shares = {int(uid) - 1 for uid in found["uids"]}, counts / 100
    gap = probs.max(axis=1) - shares[np.arange(len(probs)), probs.argmax(axis=1)]
    assert len(kept) == 10_000
    for values in (gap, -gap, entropy(shares, probs, axis=1)):
        assert set(np.argsort(-values)[:40]) <= kept


def test_an_items_scores_are_those_of_the_probabilities_beside_them():
    seeds = np.array([[[0.9, 0.1]], [[0.2, 0.8]]])  # each by itself is overconfident
    [found] = browser_data([analysis.load([[6, 4]], {"model": seeds})])["sets"]
    [recipe] = found["recipes"]
    assert (recipe["probs"], recipe["values"]["confidence_gap"]) == ([[0.55, 0.45]], [-0.05])


def drawn(name):
    line = Curve.of([1, 2], [analysis.Estimate(0.5)] * 2)
    figure = charts.curves({"Panel": {name: line}}, "x", "y")
    rendered(figure, "pdf")
    return figure.legends[0].get_texts()[0]


@pytest.mark.programs
def test_each_figure_says_once_that_no_font_has_a_name(caplog, recwarn):
    for _ in range(2):
        drawn("\U00016f00\U00016f01")
    said = [one.getMessage()[:30] for one in caplog.records]
    assert said == ["No font on this machine has \U00016f00\U00016f01"] * 2
    assert not [one for one in recwarn if "Glyph" in str(one.message)]


@pytest.mark.programs
def test_a_figure_finds_a_font_for_a_name(caplog):
    families = drawn("中文").get_fontfamily()
    if caplog.records:
        needs("a font for Chinese")
    assert ord("中") in get_font(findfont(families[-1])).get_charmap()
