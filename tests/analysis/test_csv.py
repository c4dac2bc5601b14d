"""In every CSV file, text stays one cell and no formula, and a count is a plain number."""

import codecs
import csv
import io
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeae import analysis
from aeae.analysis.gaps import Closing
from aeae.analysis.tables import Row, Table, tables
from tests.commands import aeae
from tests.files import jsonl, named, overconfident, probs_file, write
from tests.page.reports import AWKWARD
from tests.study.studies import plan, study

UID = "a\r=1+1"


def cells(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def cells_of(path):
    """Excel reads a file as UTF-8 only if it begins with the mark."""
    content = Path(path).read_bytes()
    assert content.isascii() or content.startswith(codecs.BOM_UTF8), path
    return cells(content.decode("utf-8-sig"))


def is_formula(cell):
    return re.match(r"[\t\r]|\s*[=+@]|\s*-(?![\d.e-]+$)", cell)


@pytest.mark.parametrize(("text", "cell"), AWKWARD.items())
def test_a_tables_text_stays_one_cell(text, cell):
    written = Table("t", "", [text], [Row(text, [text])]).to_csv(note=text)
    assert cells(written)[1:] == [[cell, cell, cell, "", "", cell]]


@given(st.text("a1=+-@,;\"' \t\r\n"))
def test_no_text_becomes_a_formula_whatever_a_spreadsheet_splits_at(text):
    written = Table("t", "", ["c"], [Row(text, [1])]).to_csv()
    [_, row] = cells(written)
    assert row[0] in (text, f"'{text}") and not is_formula(row[0])
    unquoted = re.sub(r'"[^"]*"', "", written)
    assert not re.search("[;\t\r]", unquoted)


def test_the_items_and_an_audits_files_keep_their_rows():
    answers = {UID: "x", "\t@b": "x", "c": "y\r=2", "d": "y\r=2"}
    items = [
        {"uid": f"{UID}{at}", "text": text, "annotations": answers}
        for at, text in enumerate(AWKWARD)
    ]
    gold = jsonl("gold.jsonl", items)
    guesses = [{"uid": one["uid"], "label_probs": {"x": 0.4, "y\r=2": 0.6}} for one in items]
    aeae("score", gold, jsonl("pred.jsonl", guesses), "--items", "items.csv").ok()
    header, *rows = cells_of("items.csv")
    assert [row[header.index("text")] for row in rows] == list(AWKWARD.values())
    aeae("audit", gold, "-o", "out").ok()
    assert {row[0] for row in cells_of("out/suspects.csv")[1:]} == {one["uid"] for one in items}
    for file in Path().rglob("*.csv"):
        rows = cells_of(file)
        assert len(set(map(len, rows))) == 1, file
        assert not [cell for row in rows for cell in row if is_formula(cell)], file


def test_counts_are_plain_numbers_in_a_reports_and_an_audits_tables():
    counts, probs = overconfident(2386)
    counts[0] *= 20
    items = [{"uid": at, "k": "a", "votes": named(row)} for at, row in enumerate(counts)]
    gold = jsonl("gold.jsonl", items)
    [sliced] = tables(analysis.load(gold, {"m": probs_file(probs)}, by="k"), by="k")
    assert cells(sliced.to_csv())[1][:3] == ["a", "Items", "2386"]
    assert "2,386" in sliced.to_markdown()
    aeae("audit", gold, "--by", "k", "-o", "out").ok()
    assert [row[2] for row in cells_of("out/tables/agreement.csv")[1:4]] == ["2386", "100", "2000"]
    assert cells_of("out/tables/gold-jsonl-by-k.csv")[1][2] == "2386"


def test_counts_are_plain_numbers_in_a_studys_tables(encoder):
    from aeae.study.report import curve, runs  # needs the AllenNLP that `studies` brings

    table = runs.runs_table(plan(study("seeds: [0], conditions: [condition('one')]")), {})
    assert table.caption.startswith("1 run of")
    assert all(row[2].isdecimal() for row in cells(table.to_csv())[1:5])
    closed = curve._cells(Closing(analysis.Estimate(1), 2386, 1234567), last=1234567)
    assert closed[2:] == ["2386", "1234567", "by interval"]


def test_an_audit_of_one_item_speaks_in_the_singular():
    aeae("audit", write("one.csv", "id,annotator,label\n1,a,x\n1,b,y"), "-o", "out").ok()
    page = Path("out/index.html").read_text().partition("<script")[0]
    assert "1 item and 2 votes" in page
    assert not re.search(r"\b1 (items|votes|annotators)", page)
