"""Each use of the audit's page, in a real browser, on a phone and on a desk."""

from collections import Counter
from contextlib import chdir
from io import BytesIO
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pandas
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

from aeae import audit
from tests.files import jsonl, load, named, votes_file, write
from tests.page.crowds import (
    ADDRESS,
    AWKWARD_NAME,
    CHINESE,
    CROWD,
    SLIPS,
    TEXTS,
    THAI,
    crowd_file,
    written_with_a_map,
)
from tests.page.reports import ATTACK, COUNTS, LABELS, NAME, PROBS

pytestmark = [pytest.mark.slow, pytest.mark.programs]

CROWDS = "A & B"
PEOPLE = ".annotators[data-set='0']"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A crowd, a set with a model and no names, and small sets for ties and the like."""
    with chdir(tmp_path_factory.mktemp("crowd")):
        items = [
            {"uid": f"m{at}", "text": ATTACK, "votes": named(row, LABELS)}
            for at, row in enumerate(COUNTS)
        ]
        guesses = [{"uid": f"m{at}", "label_probs": named(q, LABELS)} for at, q in enumerate(PROBS)]
        alone = [f"n{at},ann,kind {min(at, 13)}" for at in range(16)]
        golds = {
            CROWDS: crowd_file("crowd.jsonl", CROWD),
            NAME: jsonl("all.jsonl", items),
            "Tied": votes_file([(4, 1)] * 77 + [(5, 0)] * 9, "01", "tied.jsonl"),
            "Calm": votes_file([(4, 1)] + [(5, 0), (0, 5)] * 20, "01", "calm.jsonl"),
            "Slips": crowd_file("slips.jsonl", SLIPS),
            "Many labels": write("many.csv", "\n".join(["id,annotator,label", *alone])),
        }
        return written_with_a_map(golds, pred=jsonl("pred.jsonl", guesses))


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """So many items that the page holds a sample, from people of whom most have few votes."""
    with chdir(tmp_path_factory.mktemp("large")):
        rng, items = np.random.default_rng(0), 40_000
        people = (rng.integers(3000, size=(items, 1)) + np.arange(4) * 7) % 3000
        people[::100, 0] = 3000
        labels = (np.arange(items)[:, None] % 2) ^ (rng.random((items, 4)) < 0.1)
        lines = [f"i{at},w{people[at, n]},{labels[at, n]}" for at, n in np.ndindex(people.shape)]
        return written_with_a_map(write("large.csv", "\n".join(["id,annotator,label", *lines])))


@pytest.fixture(params=[390, 1280], ids=["phone", "desk"])
def width(request):
    return request.param


@pytest.fixture
def open_at(opened, width):
    def open_page(folder, **view):
        query = f"?{urlencode(view)}#items" if view else ""
        viewport = {"width": width, "height": 844}
        return opened(folder, query, viewport=viewport, has_touch=width < 500)

    return open_page


def rows_in(path, **wanted):
    frame = pandas.read_csv(path, dtype=str, keep_default_na=False)
    for column, value in wanted.items():
        frame = frame[frame[column] == value]
    return frame.to_dict("records")


def listed(folder, name, **wanted):
    return rows_in(folder / f"{name}.csv", **wanted)


def shown(page):
    return page.locator("article .uid").all_text_contents()


def cells(rows):
    return rows.evaluate_all("all => all.map(row => [...row.cells].map(c => c.textContent))")


def is_in_sight(locator):
    box, window = locator.bounding_box(), locator.page.viewport_size
    return -1 <= box["y"] < window["height"] and 0 <= box["x"] <= window["width"] - box["width"]


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def others_choice(answers, name):
    (top, most), *rest = Counter(v for who, v in answers.items() if who != name).most_common()
    return None if rest and rest[0][1] == most else top


def test_a_suspect_vote_shows_its_text_its_voter_and_the_other_votes(open_at, folder):
    page = open_at(folder)
    rows = page.locator("#suspects figure").first.locator("tbody tr")
    top = [
        row for row in listed(folder, "suspects", set=CROWDS) if row["votes"] != row["item_votes"]
    ]
    assert rows.count() == 20
    for row, vote in zip(rows.all()[:5], top, strict=False):
        uid, name = vote["uid"].removeprefix("'"), vote["annotator"]
        assert row.locator(".id").text_content() == uid
        assert TEXTS[uid].startswith(row.locator(".text").text_content().removesuffix("…"))
        said = f"1 vote for {CROWD[uid][name]} by {name}"
        assert row.locator(".suspect").text_content().split() == said.split()
        others = Counter(label for who, label in CROWD[uid].items() if who != name)
        lines = row.locator(".votes > div").all_text_contents()
        for line, (label, votes) in zip(lines, sorted(others.items()), strict=True):
            start, _, names = line.partition(" by ")
            assert start == f"{votes} vote{'s' * (votes > 1)} for {label}"
            theirs = sorted(who for who, own in CROWD[uid].items() if own == label and who != name)
            more = f" and {votes - 8} more" if votes > 8 else ""
            assert names == ", ".join(theirs[:8]) + more


def test_an_id_leads_to_its_item_with_every_voter_and_back_leads_back(open_at, folder):
    page, uid = open_at(folder, search="zebra", gold="Tied"), next(iter(SLIPS))
    link = page.locator("#suspects .id a", has_text=uid).last
    link.click()
    assert shown(page) == [uid] and is_in_sight(page.locator("article .typed"))
    assert page.text_content("article .typed") == CHINESE
    assert set(page.locator("article .voters a").all_text_contents()) == set(CROWD[uid])
    assert page.text_content("article .most-suspect") == f"Most suspect: 1 by {AWKWARD_NAME}"
    assert fits(page)
    page.go_back()
    expect(link).to_be_in_viewport()
    expect(link).to_be_focused()
    page.goto(link.evaluate("link => link.href"))  # as in a new tab
    assert shown(page) == [uid]
    page.click("#all-items a")
    assert page.inner_text("#status").startswith("Items 1 to 3 of 3")


def test_a_name_leads_to_that_persons_labels_confusions_and_items(open_at, folder):
    page = open_at(folder)
    page.locator(f"{PEOPLE} a", has_text="coin").click()
    assert is_in_sight(page.locator("#annotator h3")) and fits(page)
    theirs = {uid: own["coin"] for uid, own in CROWD.items() if "coin" in own}
    counts = Counter(theirs.values())
    everyone = Counter(label for own in CROWD.values() for label in own.values())
    assert cells(page.locator(".label-counts tbody tr")) == [
        [label, f"{n} votes", f"{n / 120:.1%}", f"{everyone[label] / everyone.total():.1%}"]
        for label, n in sorted(counts.items())
    ]
    others = {uid: others_choice(CROWD[uid], "coin") for uid in theirs}
    confused = {
        pair: {uid for uid in theirs if (theirs[uid], others[uid]) == pair}
        for pair in [("0", "1"), ("1", "0")]
    }
    assert sorted(cells(page.locator(".confusions tbody tr"))) == [
        [said, other, f"{len(uids)} of {list(others.values()).count(other)}"]
        for (said, other), uids in confused.items()
    ]
    assert set(shown(page)) <= set.union(*confused.values())  # the suspect ones come first
    assert {row["uid"] for row in downloaded(page)} == set(theirs)
    first = page.locator(".confusions tbody tr").first
    said, other, _ = cells(first)[0]
    first.locator("a").click()
    assert is_in_sight(page.locator("article").first)
    page.reload()
    assert {row["uid"] for row in downloaded(page)} == confused[said, other]
    page.select_option("[name=gold]", "Tied")
    assert page.is_hidden("#annotator") and len(shown(page)) == 25
    page.locator("#annotators tbody a").last.click()
    assert "They gave 16 votes, and share no item" in page.inner_text("#annotator")
    assert page.inner_text("#annotator summary") == "2 more labels"
    assert cells(page.locator(".label-counts tbody tr"))[0][:2] == ["kind 13", "3 votes"]


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    return rows_in(download.value.path())


def test_constant_and_random_answerers_are_named_and_a_gap_has_its_interval(open_at, folder):
    page = open_at(folder)
    rows = {row[0]: row for row in cells(page.locator(f"{PEOPLE} tbody tr"))}
    assert page.locator(f"{PEOPLE} .pattern").count() == 2
    people = load(folder / "metrics.json")["sets"][CROWDS]["annotators"]
    for name, pattern in {"zero": "constant", "coin": "random"}.items():
        [row] = listed(folder, "annotators", annotator=name)
        mean, low, high = (float(row[key]) for key in ("gap", "gap_ci_low", "gap_ci_high"))
        gap = f"{mean:+.3f}[{low:+.3f}, {high:+.3f}]"
        assert rows[f"{name}{pattern} answerer"][1::2] == [str(people[name]["items"]), gap]
        page.locator("#answer .note a", has_text=name).click()
        assert page.inner_text("#annotator h3") == f"{name} {pattern} answerer"
        assert gap.replace("[", " [") in page.inner_text("#annotator")


def test_every_person_can_be_reached(open_at, folder):
    page, names = open_at(folder), []
    links, turn = page.locator(f"{PEOPLE} tbody a"), page.locator(f"{PEOPLE} [data-turn='1']")
    while names.extend(links.all_text_contents()) or turn.is_enabled():
        turn.click()
    assert names == [row["annotator"] for row in listed(folder, "annotators", set=CROWDS)]
    assert set(names) == {name for own in CROWD.values() for name in own}
    page.fill(f"{PEOPLE} input", "p4")
    assert links.first.text_content() == "p4" and links.count() == 6
    page.fill(f"{PEOPLE} input", "ZEBRA")
    links.click()
    page.reload()
    assert page.text_content("#annotator h3 bdi") == AWKWARD_NAME
    assert set(shown(page)) == set(SLIPS) and fits(page)
    assert page.title() == "Audit of the votes" and not page.locator("img[src=x]").count()
    page.goto(page.url.replace("zebra", "horse"))
    assert "The set has no annotator" in page.inner_text("#status")


def test_a_tie_is_said_and_the_list_is_never_padded(open_at, folder):
    page = open_at(folder)
    tied, calm = page.locator("#suspects figure").all()[2:4]
    assert "All 20 are tied with 57 more that are not shown" in tied.inner_text()
    assert tied.locator(".score small").all_inner_texts() == ["tie of 77"] * 20
    assert "tied with 57 more" in (folder / "tables/tied-suspects.md").read_text()
    assert "1 label is contested" in calm.inner_text() and not calm.locator(".ties").count()
    [row] = cells(calm.locator("tbody tr"))
    assert row[:3] == ["0", "1 vote for 1", "4 votes for 0"]
    assert "chance" not in page.inner_text("#suspects")


def test_nothing_pushes_a_column_off_the_page_and_no_text_is_lost(open_at, folder, width):
    page = open_at(folder)
    page.fill(f"{PEOPLE} input", ADDRESS[:20])
    assert fits(page)
    parts = page.locator(f".listed td, .listed td *, {PEOPLE} td, {PEOPLE} th")
    assert (
        parts.evaluate_all("all => Math.max(...all.map(a => a.getBoundingClientRect().right))")
        <= width
    )
    cut = "all => all.filter(one => one.scrollWidth > one.clientWidth + 1).length"
    assert not page.locator(".listed td, #annotators th").evaluate_all(cut)
    assert page.locator(f"{PEOPLE} tbody th").bounding_box()["width"] < width / 3
    texts = page.locator("#suspects .text").all_text_contents()
    assert THAI in texts and f"{CHINESE[:399]}…" in texts


def point_at(page, across, up):
    """The place on the screen of a point of the map, by its shares of the axes."""
    page.locator(".map").scroll_into_view_if_needed()
    box = page.locator(".map .axes").bounding_box()
    return box["x"] + across * box["width"], box["y"] + (1 - up) * box["height"]


def test_a_point_on_the_data_map_leads_to_its_item(open_at, folder, width):
    page = open_at(folder)
    press = page.touchscreen.tap if width < 500 else page.mouse.click
    press(*point_at(page, 0.1, 0.3))
    assert len(shown(page)) == 25  # no point is near
    # Only the lone point is dark purple, so the picture itself says where it is.
    x, y = point_at(page, 0, 0.3)
    clip = {"x": x, "y": y, "width": point_at(page, 1, 0)[0] - x, "height": 200}
    pixels = imread(BytesIO(page.screenshot(clip=clip)))[..., :3]
    down, across = np.nonzero((pixels[..., 2] > pixels[..., 1] + 0.2) & (pixels[..., 1] < 0.15))
    x, y = x + across.mean() + 0.5, y + down.mean() + 0.5
    page.mouse.move(x, y)
    ring = page.locator(".ring").bounding_box()
    assert (ring["x"] + 9, ring["y"] + 9) == pytest.approx((x, y), abs=2)
    assert page.inner_text(".pointed") == "i0 (confidence 0.100, variability 0.200) The text of i0."
    press(x, y)
    assert shown(page) == ["i0"] and is_in_sight(page.locator("article"))


def test_the_keyboard_alone_reaches_a_point_an_item_and_a_person(open_at, folder):
    page = open_at(folder)
    mapped = [row for row in listed(folder, "data-map") if row["variability"]]
    second = sorted(mapped, key=lambda row: float(row["confidence"]))[1]["uid"]
    page.focus("#data-map a[href='data-map.csv']")
    for key in ("Tab", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert shown(page) == [second]
    for key in ("Tab", "Tab", "Enter"):  # past its id, to its first voter
        page.keyboard.press(key)
    first = min(CROWD[second], key=lambda name: (CROWD[second][name], name))
    assert page.text_content("#annotator h3 bdi") == first
    assert page.evaluate("document.activeElement.textContent") == "Annotator"


def test_the_files_are_linked_and_the_download_has_texts_and_voters(open_at, folder):
    page = open_at(folder, annotator=ADDRESS)
    links = set(page.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))"))
    ids = set(page.eval_on_selector_all("[id]", "all => all.map(one => '#' + one.id)"))
    files = {link for link in links - ids if not link.startswith("?")}
    assert files == {"metrics.json", *load(folder / "metrics.json")["files"]}
    rows = {row["uid"]: row for row in downloaded(page)}
    assert rows["'=1+1"]["text"] == SLIPS["=1+1"] and rows["ข้อ 2"]["text"] == THAI
    assert rows["ข้อ 2"]["annotators"].startswith(f"12 votes for 0 by {ADDRESS}, p0, p1, p10, p2")
    assert rows["ข้อ 2"]["annotators"].endswith(f"; 1 vote for 1 by {AWKWARD_NAME}")


def test_a_set_with_no_names_is_browsed_in_the_order_of_its_lists(open_at, folder):
    page = open_at(folder, gold=NAME)
    assert shown(page)[0] == listed(folder, "suspects", set=f"'{NAME}")[0]["uid"]
    page.click("#most-ambiguous")
    assert shown(page)[0] == listed(folder, "ambiguous", set=f"'{NAME}")[0]["uid"]
    assert sorted(row["uid"] for row in downloaded(page)) == sorted(f"m{at}" for at in range(80))


def test_in_a_sampled_set_every_link_still_leads_somewhere(open_at, large):
    page = open_at(large)
    assert "of the set's 40,000 items" in page.inner_text("#status")
    assert page.evaluate("data.sets[0].uids.length") < 35_000
    dead = page.evaluate(
        """() => [...document.querySelectorAll("a[href^='?']")].filter((link) => {
          return !select(viewIn(link.search)).items.length;
        }).map((link) => link.search)"""
    )
    assert not dead
    assert page.evaluate("data.sets[0].annotators.every(({ items }) => items.length)")
    assert page.evaluate("Math.min(...data.sets[0].points)") == 0
    assert "10,000 evenly spaced items of 39,999" in page.inner_text("#data-map")
    for name in (listed(large, "annotators")[-1]["annotator"], "w3000"):
        page.fill(f"{PEOPLE} input", name)
        page.locator(f"{PEOPLE} tbody a").first.click()
        theirs = listed(large, "suspects", annotator=name)
        assert f"They gave {len(theirs)} votes" in page.inner_text("#annotator")
        assert f" of their {len(theirs)} votes" in page.inner_text("#status")
        assert shown(page)[0] == next(row for row in theirs if row["votes"] != "4")["uid"]


def test_a_persons_page_gives_their_group_and_which_of_several_labels_they_miss(open_at):
    answers = {"ann": ["food", "price"], "bo": ["food", "price"], "cy": ["food"]}
    items = [
        {"uid": f"i{at}", "annotations": answers | {"cy": ["food"] if at else ["price"]}}
        for at in range(3)
    ]
    traits = write("who.csv", "annotator,home\nann,north\nbo,north\ncy,south\n")
    audit(jsonl("several.jsonl", items), by="home", annotators=traits, output="several")
    page = open_at(Path("several").absolute(), annotator="cy")
    expect(page.locator("#annotator")).to_contain_text("home: south")
    rows = page.locator(".confusions tbody tr")
    assert cells(rows) == [["price", "no", "yes", "2 of 3"], ["food", "no", "yes", "1 of 3"]]
    rows.first.locator("a").click()
    assert set(shown(page)) == {"i1: price", "i2: price"} and fits(page)
