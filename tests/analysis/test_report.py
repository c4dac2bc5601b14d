import csv
import itertools
import json
import multiprocessing
import os
import re
import resource
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import entropy

from aeae import analysis
from aeae.analysis.figures import figures
from aeae.analysis.figures.drawing import FIGURES
from aeae.analysis.figures.style import rendered
from aeae.analysis.report.folder import set_aside, write_files
from tests.commands import aeae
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
    aeae("report", "--gold", gold, f"{NAME}={sharp}", f"mild={mild}", "-o", folder / "out").ok()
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


def test_every_table_has_the_reference_rows_and_keeps_text_as_text(report):
    assert len(list((report / "tables").iterdir())) == 72
    for table in (report / "tables").iterdir():
        assert all(row in table.read_text() for row in ("Uniform guess", "Label prior", "floor"))
    markdown, latex = (report / "tables" / f"gold-jsonl-accuracy.{kind}" for kind in ("md", "tex"))
    assert r"| +\_a\|b \<i\>\$\\x\$ \& 5% |" in markdown.read_text()
    assert (
        r"+\_a\textbar{}b \textless{}i\textgreater{}\$\textbackslash{}x\$ \& 5\% &"
        in latex.read_text()
    )
    page = (report / "index.html").read_text()
    assert "&lt;b&gt;mild" in page
    assert not re.search(r"<i>|<img src=x|(src|href)=\"(?!data:|#)", page)


def test_figures_draw_the_scores_in_one_colour_a_model():
    evaluation = analysis.load(COUNTS, {NAME: PROBS, "mild": (PROBS + 1) / 4})
    drawn = figures([evaluation])
    legends = [figure.legends[0] for figure in drawn.values()]
    assert {tuple(line.get_color() for line in one.legend_handles[:2]) for one in legends} == {
        ("#0072B2", "#D55E00")
    }
    assert {one.get_texts()[0].get_text() for one in legends} == {NAME}
    bins = analysis.score(COUNTS, PROBS).strata["expected_accuracy"]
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
        assert rendered(figure, "png").startswith(b"\x89PNG")


def test_a_second_report_replaces_the_first_and_a_failed_one_does_not(report):
    folder = shutil.copytree(report, Path("out"))
    before, own = snapshot(folder), write("out/tables/mine.csv", "mine")
    aeae("report", "--gold", "chaos-snli", probs_file(PROBS), "-o", folder).refused(
        "no id in common"
    )
    assert before.items() <= snapshot(folder).items()
    aeae("report", "--gold", votes_file(COUNTS), probs_file(PROBS), "-o", folder).ok()
    assert not list(folder.glob("tables/*differences*"))
    assert own.exists()
    page = write("site/index.html", "mine")
    aeae("report", "--gold", "gold.jsonl", "pred.jsonl", "-o", "site").refused("index.html")
    assert page.read_text() == "mine"


def contents(folder):
    return {str(path.relative_to(folder)): file[1] for path, file in snapshot(folder).items()}


def planted(number, *tables):
    """A report's files, each of which says which report it is of."""
    files = {f"tables/{name}.csv": number.encode() for name in tables}
    metrics = json.dumps({"aeae": number, "files": list(files)})
    return files | {"index.html": number.encode(), "metrics.json": metrics.encode()}


def test_a_report_that_fills_the_disk_leaves_the_earlier_one_whole(report):
    folder = shutil.copytree(report, Path("out"))
    arguments = ["report", "--gold", votes_file(COUNTS), probs_file(PROBS), "-o", folder]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    room = max(path.stat().st_size for path in folder.glob("figures/*")) * 2  # but not for the page
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        outcome = aeae(*arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    outcome.refused("Cannot write out/index.html")
    assert contents(folder) == contents(report)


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
        shown = {name: file for name, file in contents("out").items() if ".partial" not in name}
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
    outcome = aeae("report", "--gold", "chaos-snli", jsonl("flat.jsonl", uniform), "-o", "out").ok()
    table = Path("out/tables/chaos-snli-accuracy.tex")
    for text in (outcome.out, Path("out/index.html").read_text(), table.read_text()):
        assert "synthetic and model-labelled" in text


@pytest.mark.slow
def test_the_page_works_in_a_browser_offline(report):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the path")
    with sync_playwright() as playwright:
        page = (
            playwright.chromium.launch(executable_path=chromium)
            .new_context(offline=True)
            .new_page()
        )
        faults, requests = [], []
        page.on("pageerror", faults.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto((report / "index.html").as_uri())

        def shown():
            return list(map(int, page.locator("#browser td:first-child .quiet").all_inner_texts()))

        assert (
            page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
        )
        assert NAME in page.locator("#browser th").all_inner_texts()
        shares = COUNTS / 100
        kl = entropy(shares, PROBS, axis=1)
        assert shown() == np.argsort(-kl)[:25].tolist()
        page.click("#next")
        assert shown()[0] == np.argsort(-kl)[25]
        page.select_option("#metric", "dist_ce")
        page.select_option("#recipe", label="mild")
        page.select_option("#direction", "1")
        assert shown()[0] == abs(shares - (PROBS + 1) / 4).sum(axis=1).argmin()
        page.select_option("#metric", label="Agreement")
        assert shares[shown()[0]].max() == shares.max(axis=1).min()
        page.fill("#most", "0.5")
        assert set(shown()) == set(np.flatnonzero(shares.max(axis=1) <= 0.5))
        page.fill("#most", "1")
        page.fill("#search", "ZEBRA")
        assert shown() == [7]
        assert TEXT in page.inner_text("#browser")
        assert page.title() != "taken"
        assert not faults
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
