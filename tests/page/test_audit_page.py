"""The audit's page in a real browser."""

import csv
from pathlib import Path

import pytest

from tests.commands import aeae
from tests.files import jsonl, named, probs_file
from tests.page.reports import ATTACK, COUNTS, LABELS, NAME, PROBS, TEXTS

pytestmark = [pytest.mark.slow, pytest.mark.programs]


@pytest.fixture
def page(opened):
    items = [
        {"uid": at, "text": TEXTS.get(at, ATTACK), "votes": named(row, LABELS)}
        for at, row in enumerate(COUNTS)
    ]
    answers = [
        {"uid": f"x{at}", "annotations": {ATTACK: "a", "bo": "ab"[at % 2]}} for at in range(9)
    ]
    golds = [f"{NAME}={jsonl('all.jsonl', items)}", jsonl("people.jsonl", answers)]
    aeae("audit", *golds, "--pred", probs_file(PROBS, LABELS), "-o", "out").ok()
    return opened(Path("out").absolute(), viewport={"width": 390, "height": 844})


def test_the_browser_opens_on_the_most_suspect_item_and_text_stays_text(page):
    with Path("out/suspects.csv").open() as file:
        assert page.locator("article .uid").first.inner_text() == next(csv.DictReader(file))["uid"]
    assert page.title() == "Audit of the votes"
    assert page.locator("#annotators th", has_text=ATTACK).count() == 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.click("#most-ambiguous")
    with Path("out/ambiguous.csv").open() as file:
        assert page.locator("article .uid").first.inner_text() == next(csv.DictReader(file))["uid"]


def test_a_set_with_no_model_can_be_browsed_and_downloaded(page):
    page.select_option("[name=gold]", "people.jsonl")
    with page.expect_download() as download:
        page.click("#download")
    with Path(download.value.path()).open(encoding="utf-8-sig") as file:
        assert sorted(row["uid"] for row in csv.DictReader(file)) == [f"x{at}" for at in range(9)]
