"""The report in a real browser: on a desk, on a phone, in the dark and on paper."""

import csv
import re
import subprocess
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread
from scipy.stats import entropy

from aeae import analysis, read_votes
from aeae.analysis.report import write_report
from tests.choices import items as choices
from tests.commands import aeae, installed
from tests.files import load, overconfident, probs_file, votes_file
from tests.latex import compiled
from tests.page.reports import ATTACK, AWKWARD, COUNTS, LABELS, LONG, NAME, PROBS

pytestmark = [pytest.mark.slow, pytest.mark.programs]

PHONE = {"width": 390, "height": 844}
SHARES = COUNTS / 100


def shown(page):
    return list(map(int, page.locator("article .uid").all_inner_texts()))


def controls(page):
    return page.evaluate("Object.fromEntries(new FormData(document.forms.controls))")


def boxes(page, selector):
    return page.locator(selector).evaluate_all("all => all.map(one => one.getBoundingClientRect())")


def test_the_answer_is_on_the_first_screen_and_agrees_with_the_numbers(opened, report):
    page = opened(report)
    golds = load(report / "metrics.json")["gold"]
    assert boxes(page, ".answer")[0]["bottom"] < page.viewport_size["height"]
    for text, gold in zip(page.locator(".answer").all_inner_texts(), golds.values(), strict=True):
        kl = {name: own["metrics"]["kl"]["mean"] for name, own in gold["scores"].items()}
        best = min(kl, key=kl.get)
        assert f"{best} is nearest the votes, with a KL of {kl[best]:.3f}" in text
    assert page.locator("details:has(> summary:text-is('Differences')) table").first.is_visible()
    assert page.locator("th:has-text('KL (nats)') a").first.inner_text() == "lower is better"
    gaps = page.locator("th:has-text('Confidence gap') a")
    differences = page.locator("details:has(> summary:text-is('Differences'))")
    assert gaps.first.inner_text() == "best at 0"
    assert set(differences.locator(gaps).all_inner_texts()) == {"what it is"}


def test_every_file_is_linked_and_every_link_leads_somewhere(opened, report):
    page = opened(report)
    links = set(page.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))"))
    links = {link for link in links if not link.startswith("?")}  # views of the items
    ids = page.eval_on_selector_all("[id]", "all => all.map(one => '#' + one.id)")
    assert len(set(ids)) == len(ids)
    assert links - set(ids) == {"metrics.json", *load(report / "metrics.json")["files"]}
    assert all((report / link).is_file() for link in links - set(ids))
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_the_tables_compile(report):
    tables = [file.read_text() for file in sorted(report.glob("tables/*.tex"))]
    # pdfLaTeX cannot set the study's Chinese, and those files say so.
    assert all(one.isascii() or one.startswith("% Needs XeLaTeX") for one in tables)
    pdf = compiled(one.encode("ascii", "replace").decode() for one in tables)
    text = subprocess.check_output(["pdftotext", pdf, "-"], text=True)
    assert len(re.findall(r"Table \d+:", text)) == len(tables)


@pytest.mark.parametrize("options", [{}, {"viewport": PHONE}])
def test_a_bar_stands_beside_its_label(opened, report, options):
    page = opened(report, **options)
    names = boxes(page, "article:first-child tbody th bdi")
    bars = boxes(page, "article:first-child .track")
    each = len(bars) // len(names)
    assert each > 2
    for at, bar in enumerate(bars):
        assert names[at // each]["top"] <= bar["top"] < bar["bottom"] <= names[at // each]["bottom"]


def test_labels_keep_their_spelling_order_and_numbers(opened, sliced):
    page = opened(sliced)
    first = shown(page)[0]
    rows = page.locator("article:first-child tbody tr").all_inner_texts()
    assert [row.split()[:-1] for row in rows] == [
        [*label.split(), str(count), f"{q:.2f}"]
        for label, count, q in zip(LABELS, COUNTS[first], PROBS[first], strict=True)
    ]
    assert "mean of 2 seeds" in page.inner_text("article:first-child thead")
    assert NAME in page.inner_text("article:first-child thead")


def test_labels_past_the_twelfth_are_counted_and_can_be_shown(opened):
    counts, probs = overconfident(3, 30)
    page = opened(write_report([analysis.load(counts, {"m": probs})], "out").parent.absolute())
    names, votes = (
        page.locator(f"article:first-child tbody :is({cell})")
        for cell in ("th", "td:first-of-type")
    )
    assert names.last.inner_text() == "19 other labels"
    assert sum(map(int, votes.all_inner_texts())) == 100
    page.check("[name=all]")
    assert names.count() == 30


def test_gold_with_only_shares_is_shown_and_downloaded_as_shares(opened):
    votes = read_votes(votes_file([(2, 1, 0)]))
    shares = replace(votes, counts=votes.shares, has_totals=False)
    evaluation = analysis.load(shares, {"m": probs_file([(0.5, 0.3, 0.2)])})
    page = opened(write_report(evaluation, "out").parent.absolute())
    assert page.locator("article thead bdi").all_inner_texts() == ["Share of votes", "m"]
    cells = page.locator("article tbody td:first-of-type").all_inner_texts()
    assert list(map(str.strip, cells)) == ["0.67", "0.33", "0.00"]
    with page.expect_download() as download:
        page.click("#download")
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
        [row] = csv.DictReader(file)
    assert row["share_neutral"] == "0.33333" and "votes_neutral" not in row


def test_back_forward_a_reload_and_a_shared_address_keep_the_view(opened, report):
    page = opened(report)
    views = []

    def view():
        return controls(page), shown(page), page.inner_text("#status")

    for step in (
        lambda: page.select_option("[name=gold]", index=1),
        lambda: page.fill("[name=most]", "0.9"),
        lambda: page.click("#next"),
        lambda: page.locator("[name=search]").press_sequentially("12"),
    ):
        views.append(view())
        step()
        assert view() != views[-1]
    last = view()
    page.click("nav a[href='#tables']")
    page.reload()
    assert view() == last
    page.go_back()
    for earlier in reversed(views):
        page.go_back()
        assert view() == earlier
    for _ in range(2):
        page.go_forward()
    page.goto((report / "tables").as_uri())
    page.go_back()
    assert view() == views[2]
    page.click("#next")
    assert view() == views[3]
    page = opened(report, f"?{page.url.partition('?')[2]}")
    assert view() == views[3]
    page = opened(report, "?gold=none&sort=__proto__&page=-3&recipe=&other=1")
    assert view()[:2] == views[0][:2]
    assert view()[2].startswith("This report has no “none”.")


def test_the_search_marks_its_matches(opened, report):
    page = opened(report)
    uid = shown(page)[0]
    page.fill("[name=search]", str(uid))
    page.check("[name=words]")
    assert shown(page) == [uid]
    assert set(page.locator("mark").all_inner_texts()) == {str(uid)}


def test_an_id_leads_to_its_item_alone(opened, sliced):
    page = opened(sliced)
    before = shown(page)
    page.locator("article .uid a").nth(3).click()
    assert shown(page) == [before[3]]
    page.click("#all-items a")
    assert shown(page) == before


def test_whole_words_and_text_as_it_was_typed(opened, sliced):
    page = opened(sliced)

    def found(text):
        page.fill("[name=search]", text)
        return sorted(shown(page))

    assert found("CAT") == [3, 4, 6]
    page.check("[name=words]")
    assert found("CAT") == [4]
    assert page.locator("mark").all_inner_texts() == ["Cat", "cat"]
    assert page.inner_text("article .typed") == "A Cat sat.\nThe cat (a+b) left."
    assert found("(a+b)") == [4]
    assert found("don't") == found("كتب") == found("猫") == [8]
    assert found("هذه") == [5]
    first_word, line = boxes(page, "mark")[0], boxes(page, "article .typed")[0]
    assert first_word["right"] == pytest.approx(line["right"], abs=1)
    assert found("zebra") == [7]
    assert page.inner_text("article .typed") == ATTACK
    assert page.title() != "taken"


def test_sorting_the_one_click_views_and_the_download(opened, sliced):
    page = opened(sliced)
    kl = entropy(SHARES, PROBS, axis=1)
    assert shown(page) == np.argsort(-kl)[:25].tolist()
    page.select_option("[name=order]", "lowest")
    assert shown(page)[0] == kl.argmin()
    page.click("#overconfident")
    gap = PROBS.max(axis=1) - SHARES[np.arange(80), PROBS.argmax(axis=1)]
    assert shown(page) == np.argsort(-gap)[:25].tolist()
    page.select_option("[name=recipe]", index=1)
    assert "by Confidence gap of β-VAE≥2" in page.inner_text("#status")
    assert page.locator("article:first-child thead bdi").all_inner_texts()[1:] == ["β-VAE≥2", NAME]
    page.click("#ambiguous")
    assert shown(page)[0] == entropy(SHARES, axis=1).argmax()
    page.fill("[name=most]", "0.5")
    with page.expect_download() as download:
        page.click("#download")
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
        rows = {int(row["uid"]): row for row in csv.DictReader(file) if row["recipe"] == f"'{NAME}"}
    assert set(rows) == set(np.flatnonzero(SHARES.max(axis=1) <= 0.5))
    assert list(rows)[:25] == shown(page)
    assert rows[6]["text"] == '\'=1+1, "quoted" écat'
    assert [int(rows[4][f"votes_{label}"]) for label in LABELS] == COUNTS[4].tolist()
    assert float(rows[4]["kl"]) == pytest.approx(kl[4], abs=1e-5)


def test_on_a_phone_names_stay_with_their_numbers_and_a_text_with_its_votes(opened, report):
    page = opened(report, viewport=PHONE)
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    [text], [votes] = (
        boxes(page, f"article:first-child {part}")
        for part in (".texts", "tbody tr:first-child td:first-of-type")
    )
    assert max(text["right"], votes["right"]) <= PHONE["width"]
    assert 0 < votes["bottom"] - text["top"] < PHONE["height"] / 2
    page.evaluate("document.querySelectorAll('.scroll').forEach(one => one.scrollLeft = 9999)")
    for box in boxes(page, "th[scope=row]"):
        assert 0 <= box["left"] < box["right"] <= PHONE["width"]
    assert max(box["right"] for box in boxes(page, ".numbers td:last-child")) <= PHONE["width"]


def test_the_theme_follows_the_readers(opened, report):
    def greys(scheme):
        body = opened(report, color_scheme=scheme).locator("body")
        colours = body.evaluate(
            "b => ['color', 'backgroundColor'].map(k => getComputedStyle(b)[k])"
        )
        return [np.mean(list(map(int, re.findall(r"\d+", colour)))) for colour in colours]

    (ink, paper), (dark_ink, dark_paper) = greys("light"), greys("dark")
    assert max(ink, dark_paper) < 50 < 200 < min(paper, dark_ink)


def test_a_print_on_a4_holds_every_number_and_the_bars(opened, report):
    page = opened(report, color_scheme="dark")
    cells = page.locator(".numbers td").all_text_contents()
    page.pdf(path="page.pdf", format="A4")
    assert page.locator("details:not([open])").count()
    text = subprocess.check_output([installed("pdftotext"), "page.pdf", "-"], text=True)
    number = re.compile(r"[-+]?\d+\.\d+")
    assert not Counter(number.findall(" ".join(cells))) - Counter(number.findall(text))
    sheet = str(max(at for at, one in enumerate(text.split("\f"), 1) if one.count("Votes") > 1))
    subprocess.run(
        ["pdftoppm", "-png", "-r", "60", "-f", sheet, "-singlefile", "page.pdf", "sheet"],
        check=True,
    )
    pixels = imread("sheet.png")[..., :3]
    assert np.median(pixels) == 1
    assert (abs(pixels * 255 - [0x00, 0x72, 0xB2]).max(axis=-1) < 8).sum() > 50


def test_a_one_click_view_keeps_the_filters(opened, sliced):
    page = opened(sliced, "?most=0.4&search=Plain&words=true&order=lowest")
    before = controls(page)
    page.click("#ambiguous")
    assert controls(page).items() >= {"sort": "human_entropy", "order": "highest"}.items()
    assert all(controls(page)[key] == before[key] for key in ("most", "search", "words"))


def test_the_accuracy_filter_reads_a_share_or_refuses(opened, sliced):
    page = opened(sliced)

    def typed(text):
        page.fill("[name=most]", "")
        page.locator("[name=most]").press_sequentially(text)
        return page.inner_text("#status")

    matches = (SHARES.max(axis=1) <= 0.3).sum()
    for text in ("0.3", "0,3", ".3", "30%"):
        assert f" of {matches}, by " in typed(text)
        assert page.inner_text("#status").endswith("is from 0 to 0.3.")
    for text in ("60", "-1", "high", "0,3,1"):
        assert f"“{text}” is not. Write it as 0.6 or 60%" in typed(text)
        assert not shown(page) and page.is_disabled("#download")
    page.fill("[name=least]", "0.5")
    assert "Put the lower number first" in typed("0.3")


def test_paging_below_the_list_leads_to_the_top_of_the_next_page(opened, sliced):
    page = opened(sliced)
    page.click("#list ~ * button:text('Next')")
    assert page.inner_text("#status").startswith("Items 26 to 50 of 80")
    assert 0 <= boxes(page, "article")[0]["top"] < page.viewport_size["height"] / 2
    page.fill("[name=search]", "zebra")
    assert page.inner_text("#status").startswith("Item 1 of 1,")
    assert page.inner_text("#download") == "Download 1 item as CSV"


@pytest.mark.parametrize("media", ["screen", "print"])
def test_all_bars_have_one_scale(opened, awkward, media):
    page = opened(awkward)
    page.emulate_media(media=media)
    assert len({round(box["width"], 1) for box in boxes(page, ".track")}) == 1


def test_each_text_has_its_caption(opened, awkward, sliced):
    captions = "article:first-child .caption"
    assert opened(awkward).locator(captions).all_inner_texts() == ["Premise", "Hypothesis"]
    assert opened(sliced).locator(captions).all_inner_texts() == ["Text"]


@pytest.mark.parametrize("options", [{}, {"viewport": PHONE}])
def test_no_long_name_is_cut(opened, awkward, options):
    page = opened(awkward, **options)
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    cut = (
        "all => all.filter(one => one.scrollWidth > one.clientWidth + 1).map(one => one.outerHTML)"
    )
    assert not page.locator("th, p, h2, h3").evaluate_all(cut)
    assert page.inner_text("#status").count(LONG) == 2  # the recipe and the gold set
    assert page.locator("[name=recipe]").bounding_box()["width"] > 300


def test_the_download_has_the_cells_of_every_other_csv(opened, awkward):
    page = opened(awkward)
    with page.expect_download() as download:
        page.click("#download")
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
        assert {row["text_2"] for row in csv.DictReader(file)} == set(AWKWARD.values())


def test_an_item_shows_its_own_choices_and_no_others(opened):
    found = choices.items(30)
    recipe = f"mine={choices.pred(found)}"
    aeae("report", "--gold", choices.gold(found), recipe, "-o", "out").ok()
    for item in found[:3]:
        page = opened(Path("out").absolute(), f"?item={item['uid']}")
        assert page.locator("article .typed").all_inner_texts() == [item["text"], *item["choices"]]
        assert page.locator("article tbody th").all_inner_texts() == list(item["votes"])
