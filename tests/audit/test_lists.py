"""What an audit's lists hold, and their CSV files."""

import csv
import io
from collections import Counter

import numpy as np
import pytest

from aeae import audit
from aeae.analysis.audit import ballots, list_files
from aeae.analysis.audit.item_lists import ambiguous_list, suspect_list
from aeae.analysis.audit.lists import list_columns
from aeae.analysis.audit.page import write_audit
from aeae.analysis.tables import Row, Table
from tests.files import jsonl, probs_file, votes_file, write
from tests.page.reports import AWKWARD

ANSWERS = """id,text,annotator,label
1,Schön,Ann,Yes
1,Schön,bo,Yes
1,Schön,cy,No
1,Schön,di,No
2,Plain,Ann,No
2,Plain,bo,Yes
2,Plain,cy,Yes
"""


def file_of(name, found):
    return list_files.list_file(list_columns(name, found.sets.values()))


def rows_of(file):
    return list(csv.DictReader(io.StringIO(file.content.decode("utf-8-sig"), newline="")))


def suspects_shown(gold, **options):
    [own] = audit(gold, **options).sets.values()
    return suspect_list(own)


def test_each_vote_has_a_row_with_its_text_its_voter_and_its_label_as_spelt():
    found = audit({"own": write("own.csv", ANSWERS)})
    rows = rows_of(file_of("suspects", found))
    assert " ".join(rows[0]) == "uid label annotator votes score item_votes all_votes set text"
    given = [f"{row['uid']},{row['text']},{row['annotator']},{row['label']}" for row in rows]
    assert sorted(given) == sorted(ANSWERS.splitlines()[1:])
    [ann] = (row for row in rows if (row["uid"], row["annotator"]) == ("2", "Ann"))
    assert (ann["votes"], ann["item_votes"]) == ("1", "3")
    assert ann["all_votes"] == "2 votes for Yes; 1 vote for No"
    own = found.sets["own"]
    table, names = own.votes.votes, own.votes.annotators.names
    scores = zip(table.items, table.annotators, own.suspicion.vote_scores, strict=True)
    assert {(row["uid"], row["annotator"]): float(row["score"]) for row in rows} == {
        (own.votes.uids[item], names[annotator]): score for item, annotator, score in scores
    }
    [split] = rows_of(file_of("ambiguous", found))
    assert split["annotators"] == "2 votes for Yes by Ann, bo; 2 votes for No by cy, di"
    people = {row["annotator"]: row["all_votes"] for row in rows_of(file_of("annotators", found))}
    assert (people["Ann"], people["di"]) == ("1 vote for Yes; 1 vote for No", "1 vote for No")


def test_votes_and_sets_that_name_nobody_keep_their_rows():
    some = write("some.csv", "id,annotator,label\na,ann,x\na,bo,y\nb,,x\nb,,x\nb,,y\n")
    pairs = [{"uid": "c", "premise": "P", "hypothesis": "H", "votes": {"x": 3, "y": 1}}]
    found = audit([some, jsonl("none.jsonl", pairs)]).to_frame("suspects")
    assert sorted(found[["uid", "label", "annotator", "text_2"]].agg("|".join, axis=1)) == [
        *("a|x|ann|", "a|y|bo|", "b|x||", "b|x||", "b|y||", "c|x||H", "c|y||H")
    ]
    assert found["score"].is_monotonic_decreasing


def test_confusions_leave_out_all_of_the_persons_own_votes(monkeypatch):
    monkeypatch.setattr(ballots, "_CELLS_AT_ONCE", 100)
    rng = np.random.default_rng(0)
    answers = [
        (item, f"p{rng.integers(6)}", "cab"[rng.integers(3)])
        for item in range(150)
        for _ in range(rng.integers(1, 7))
    ]
    answers = sorted(set(answers))
    pairs = Counter()
    for item, name, label in answers:
        others = Counter(own for at, who, own in answers if at == item and who != name)
        if len(top := [own for own in others if others[own] == max(others.values())]) == 1:
            pairs[name, label, top[0]] += 1
    items = [{"uid": at, "annotations": {}} for at in range(150)]
    for item, name, label in answers:
        items[item]["annotations"].setdefault(name, []).append(label)
    found = audit(jsonl("own.jsonl", items), multi_label=False).to_frame("confusions")
    assert {tuple(row[:3]): tuple(row[3:5]) for row in found.to_numpy()} == {
        (name, label, other): (votes, sum(pairs[name, own, other] for own in "abc"))
        for (name, label, other), votes in pairs.items()
        if label != other
    }
    assert found.groupby("annotator")["votes"].is_monotonic_decreasing.all()


def test_the_list_has_no_label_that_everyone_chose_or_that_plainly_won():
    found = suspects_shown([(5, 0), (0, 2), (4, 1), (1, 1), (1, 0), (0, 1)])
    assert sorted(row.uid for row in found.rows) == ["3", "4", "4"]
    assert not suspects_shown([(5, 0), (0, 5)]).rows


def test_a_lone_vote_is_listed_only_if_a_model_speaks_against_it():
    """The last five items have no prediction, and the rarer label."""
    labels = [0, 0, 0, 1] * 20 + [1] * 5
    probs = np.where(np.eye(2)[labels[:80]], 0.9, 0.1)
    probs[[4, 7]] = probs[[7, 4]]
    gold = votes_file(np.eye(2, dtype=int)[labels], "ab")
    found = suspects_shown(gold, pred=probs_file(probs, "ab"))
    assert sorted(row.uid for row in found.rows) == ["4", "7"]
    assert not suspects_shown(gold).rows


@pytest.mark.parametrize(
    ("counts", "said"),
    [
        ([(9, 1), (4, 1)], ""),
        ([(9, 1), (4, 1), (4, 1)], "2 of these 3 are in a tie."),
        ([(4, 1)] * 20, "Each of these 20 is in a tie."),
        ([(4, 1)] * 21, "All 20 are tied with 1 more that is not shown."),
        (
            [(9, 1)] + [(4, 1)] * 30,
            "19 of these 20 are in a tie, "
            "and the last 19 are tied with 11 more that are not shown.",
        ),
    ],
)
def test_ties_are_said(counts, said):
    assert suspects_shown(counts).ties.partition(" The order")[0] == said


def test_ties_among_ambiguous_items_are_said():
    [own] = audit([(3, 3)] * 25).sets.values()
    assert ambiguous_list(own).ties.startswith("All 20 are tied with 5 more")


def test_a_spreadsheet_gets_one_cell_no_formula_and_a_mark_of_the_encoding():
    texts = [*AWKWARD, "x" * 40_000]
    items = [{"uid": at, "text": text, "votes": {"a": 2}} for at, text in enumerate(texts)]
    items[0]["votes"] = {"b": 2}
    file = file_of("suspects", audit(jsonl("own.jsonl", items)))
    assert file.content.startswith(b"\xef\xbb\xbfuid,")
    assert {row["text"] for row in rows_of(file)} == {*AWKWARD.values(), "x" * 31_999 + "…"}
    assert file_of("suspects", audit([(1, 2)])).content.startswith(b"uid,")
    for name, start in {"猫": "\ufeffrow,", "cat": "row,"}.items():
        assert Table("t", "", ["c"], [Row(name, [1])]).to_csv().startswith(start)


def test_the_page_says_where_a_huge_files_texts_stop(monkeypatch):
    monkeypatch.setattr(list_files, "MOST_CHARACTERS", 17)
    found = audit(write("own.csv", ANSWERS))
    rows = rows_of(file_of("suspects", found))
    assert [bool(row["text"]) for row in rows] == [True] * 3 + [False] * 4
    page = write_audit(found, "out").read_text()
    assert "only the first 3 of its 7 rows have the text" in page


def test_real_constant_answerers_have_only_one_kind_of_confusion(shared):
    found = audit(shared / "other/lewidi/MP_dev.json.gz").to_frame("confusions")
    [row] = found[found["annotator"] == "Ann23"].to_dict("records")
    assert (row["label"], row["others_label"], row["votes"]) == ("0", "1", row["out_of"])
