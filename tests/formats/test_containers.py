"""Whatever a table is saved as, it reads the same; and damage gives only our own error."""

import gzip
import json
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aeae.formats import InputError, columns, read_pairs
from aeae.formats.files.text import MAX_LINE
from tests.commands import aeae, score
from tests.files import NLI, probs_file, votes_file, write
from tests.formats.forms import FORMS, damaged, lines, parquet, tables, three_files


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=15)
@given(table=tables, zipped=st.booleans())
def test_a_table_reads_back_from_any_form(form, table, zipped):
    def saved(rows):
        content = FORMS[form](rows)
        return write("dossier à part/data", gzip.compress(content) if zipped else content)

    pairs, gold, predictions = (read(saved(rows)) for read, rows in three_files(table).items())
    premises, hypotheses, counts = map(list, zip(*table, strict=True))
    assert pairs.uids == gold.uids == predictions.uids == list(map(str, range(len(table))))
    assert (pairs.premises, pairs.hypotheses) == (premises, hypotheses)
    assert pairs.labels.tolist() == np.argmax(counts, axis=1).tolist()
    assert gold.counts.tolist() == counts
    assert gold.texts == list(zip(premises, hypotheses, strict=True))
    np.testing.assert_allclose(predictions.probs, gold.shares)


def fault_of(read, content):
    """Our message, or None if the file reads. Any other error fails the test."""
    try:
        read(write("data", content))
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("form", FORMS)
def test_damage_gives_a_result_or_our_own_error(form):
    for read, rows in three_files([("A.", "B.", [1, 2, 3]), ("C.", "D.", [4, 0, 0])]).items():
        faults = [fault_of(read, content) for content in damaged(FORMS[form](rows), 120)]
        assert any(faults)
        assert all(fault.startswith("data") for fault in faults if fault)


anything = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["e", "-", "1", "", "[1,"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("enc0"), inner),
    max_leaves=5,
)
FIELDS = [names[0] for names in columns.FIELDS.values()] + ["example", *NLI]


@settings(max_examples=250)
@given(st.dictionaries(st.sampled_from(FIELDS), anything, max_size=3))
def test_any_value_in_any_field_gives_a_result_or_our_own_error(change):
    for read, [row] in three_files([("A.", "B.", [1, 2, 3])]).items():
        fault = fault_of(read, lines([row | change]))
        assert fault is None or fault.startswith("data")


def test_a_json_array_may_be_longer_than_any_buffer():
    row = {"premise": "a" * 1000, "hypothesis": "b", "label": "e"}
    count = 3 * MAX_LINE // 1000
    assert len(read_pairs(write("long.json", json.dumps([row] * count)))) == count


def test_parquets_own_metadata_names_integer_labels():
    features = {
        "info": {"features": {"label": {"names": ["neutral", "entailment", "contradiction"]}}}
    }
    rows = [{"id": y % 3, "premise": "A.", "hypothesis": "B.", "label": y} for y in (0, 1, -1)]
    file = write("train.parquet", parquet(rows, {"huggingface": json.dumps(features)}))
    assert read_pairs(file).labels.tolist() == [1, 0, -1]
    assert score(file, probs_file([[0, 1, 0], [1, 0, 0], [1, 0, 0]]))["plurality_accuracy"] == 1


def test_without_pyarrow_the_message_names_the_install_command(monkeypatch):
    file = write("gold.parquet", parquet([{"id": 0, "label": "e"}]))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    aeae("score", file, probs_file([[1, 0, 0]])).refused("pip install pyarrow")


GOOD = b'{"uid": 0, "e": 1, "n": 0, "c": 0}\n'


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (GOOD + b'\n{"uid": 1,\n', "line 3: broken JSON"),
        (b"[\n" + GOOD + b",\n{oops}]", "line 4: broken JSON"),
        (b"[" + GOOD, "broken JSON"),
        (GOOD + b"[1]\n", "line 2: expected an object"),
        (gzip.compress(GOOD)[:-9], "cut off"),
        (b"\n<!DOCTYPE html><p>Not found", "HTML page"),
        (b"", "empty"),
        (b"id,e,n,c\n", "no rows"),
        (b"id,e,n,c\n0,1,0\n", "line 2: 3 cells"),
        (b'id,e,n,c\n"0,1,0,0\n1,1,0,0\n', "line 2: broken CSV"),
        (b"id,e,E,c\n0,1,0,0\n", "'e' is repeated"),
        (b"PK\x03\x04workbook", "Save the sheet as CSV"),
        (b"PAR1 and no more", "damaged"),
        (b'{"uid": ' + b"[" * 100_000, "nested too deeply"),
        (
            json.dumps({"uid": 0, "votes": dict.fromkeys(range(1001), 1)})
            .replace("votes", "KEY")
            .encode(),
            "1,000 labels",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_named_with_its_cause(content, phrase):
    gold, predictions = votes_file([[1, 0, 0]]), probs_file([[1, 0, 0]])
    aeae("score", write("bad", content.replace(b"KEY", b"votes")), predictions).refused(
        "bad", phrase
    )
    aeae("score", gold, write("bad", content.replace(b"KEY", b"logits"))).refused("bad", phrase)


@pytest.mark.parametrize("start", [b'{"uid": "', b'["', b"id,text\n0,", b'{"0": {"text": "'])
def test_an_endless_line_is_refused_in_little_memory(start):
    file = write("bomb.gz", gzip.compress(start) + gzip.compress(b"a" * 2**20) * 1000)
    tracemalloc.start()
    aeae("score", file, probs_file([[1, 0, 0]])).refused("limit")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6


@pytest.mark.parametrize("first", ["cafe", "café"], ids=["after plain text", "after UTF-8"])
def test_a_windows_1252_byte_may_come_late(first):
    filler = f"{first},{'b' * 1000},e\n" * (MAX_LINE // 1000 + 1)
    content = f"premise,hypothesis,label\n{filler}".encode() + "3 €,“là”,c\n".encode("cp1252")
    pairs = read_pairs(write("late.csv", content))
    assert (pairs.premises[0], pairs.premises[-1], pairs.hypotheses[-1]) == (first, "3 €", "“là”")


def test_utf_16_reads_in_either_byte_order_unless_it_is_cut_off():
    text = "\ufeffpremise,hypothesis,label\n猫,é,e\n"
    for encoding in ("utf-16-le", "utf-16-be"):
        assert read_pairs(write("data", text.encode(encoding))).premises == ["猫"]
        with pytest.raises(InputError, match="not text"):
            read_pairs(write("data", text.encode(encoding)[:-1]))
