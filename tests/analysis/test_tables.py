"""Numbers and names as they are printed."""

import re
import subprocess
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeae import read_votes
from aeae.analysis import Estimate, load
from aeae.analysis.metrics import METRICS
from aeae.analysis.tables import Row, Table, tables
from aeae.analysis.tables.captions import text_captions
from aeae.analysis.tables.table import printed, side_of_zero
from tests.files import jsonl, probs_file, votes_file
from tests.latex import compiled


def table(*names, cell="x"):
    return Table("t", names[0], ["Score"], [Row(name, [cell]) for name in names], signed=True)


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (Estimate(0.008, (-0.0002, 0.016)), "+0.0080 [-0.0002, +0.0160]"),
        (Estimate(-0.008, (-0.016, -0.00003)), "-0.00800 [-0.01600, -0.00003]"),
        (Estimate(0.008, (1e-17, 0.016)), "+0.008 [0.000, +0.016]"),
        (Estimate(-0.0001, (-0.01, 0.01)), "0.000 [-0.010, +0.010]"),
    ],
)
def test_an_interval_that_nearly_ends_at_zero_shows_its_side(estimate, text):
    own = table("a", cell=estimate)
    value, span = text.split(" ", 1)
    assert text in own.to_markdown()
    assert span in own.to_text()
    assert f"a & ${value}$ \\\\\n & \\scriptsize${span}$" in own.to_latex()


@given(st.lists(st.floats(-0.002, 0.002), min_size=2, max_size=2).map(sorted), st.booleans())
def test_words_and_printed_numbers_agree_on_zero(ends, signed):
    estimate = Estimate(sum(ends) / 2, tuple(ends))
    low, high = map(float, printed(estimate, signed)[1].strip("[]").split(","))
    assert (low > 0) - (high < 0) == side_of_zero(estimate)
    assert low < 0 or ends[0] > -1e-9


def test_plain_labels_in_the_first_row_do_not_empty_the_strata():
    gold = votes_file([[9, 1, 0], [8, 2, 0], [3, 3, 4]])
    labels = jsonl("labels.jsonl", [{"uid": at, "label": "neutral"} for at in range(3)])
    recipes = {"plain": labels, "soft": probs_file([[0.5, 0.3, 0.2]] * 3)}
    by_key = {own.key: own for own in tables(load(gold, recipes, plain=True), strata=True)}
    items = by_key["strata-kl"].rows[-1]  # the entropies are 0.33, 0.50 and 1.09, in bins of 0.137
    assert (items.name, items.cells) == ("Items", [0, 0, 1, 1, 0, 0, 0, 1])


def test_every_metric_says_what_it_is_and_which_way_is_better():
    assert all(metric.meaning and metric.best for metric in METRICS.values())


@pytest.mark.slow
@pytest.mark.programs
def test_names_compile_in_pdflatex_or_the_file_says_what_they_need():
    ranges = [(0x21, 0x250), (0x370, 0x400), (0x2010, 0x2300)]
    characters = [chr(code) for span in ranges for code in range(*span)]
    plain = [char for char in characters if not table(char).needs_unicode_engine]
    assert set("β≥é²Δ$\\ß") <= set(plain)
    names = ["β-VAE≥2", "[x]", "*--<|>", *("".join(plain[at::20]) for at in range(20))]
    pdf = compiled([table(*names).to_latex()])
    text = subprocess.check_output(["pdftotext", pdf, "-"], text=True)
    assert {"β-VAE≥2", "[x]", "*--<|>"} <= set(
        unicodedata.normalize("NFC", text).replace(" ", "").split()
    )
    note, *_ = table("中文 β").to_latex().splitlines()
    assert note == "% Needs XeLaTeX or LuaLaTeX, and a font that has these: 中文"


@pytest.mark.slow
@pytest.mark.programs
@pytest.mark.parametrize(("options", "count"), [("12pt", 30), ("twocolumn", 30), ("", 1000)])
def test_a_long_table_goes_on_over_sheets_under_one_number(options, count):
    rows = [Row(f"slice{at}x", [2386, *[Estimate(0.5, (0.4, 0.6))] * 5]) for at in range(count)]
    rows.append(Row("word " * 60 + "W" * 200 + " last", [1] * 6, is_reference=True))
    long = Table("long", "Slices", ["Items", *["Some long heading"] * 5], rows)
    pdf = compiled([long.to_latex(), table("next").to_latex()], options)
    text = subprocess.check_output(["pdftotext", pdf, "-"], text=True)
    assert sorted(map(int, re.findall(r"slice(\d+)x", text))) == list(range(count))
    assert (text.count("word"), text.count("W"), text.count("last")) == (60, 200, 1)
    assert text.count("Items") == text.count("Table 1, continued") + 1 > 1
    assert "Table 2: next" in text


def test_only_the_texts_of_nli_are_called_premise_and_hypothesis():
    def captions(labels, **texts):
        row = texts | {"uid": 1, "votes": dict.fromkeys(labels, 1)}
        return text_captions(read_votes(jsonl("gold.jsonl", [row])), 0)

    pair = {"premise": "a", "hypothesis": "b"}
    assert captions(["entailment", "not_entailment"], **pair) == ["Premise", "Hypothesis"]
    assert captions(["same", "different"], **pair) == ["Text 1", "Text 2"]
    assert captions("12", text="a", choices=["b", "c"]) == ["Text", "Choice 1", "Choice 2"]
    assert captions("12", obs1="a", hyp1="b", hyp2="c", obs2="d")[1] == "Hypothesis 1"
