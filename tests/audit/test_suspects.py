"""Suspect votes, ambiguous items and annotators, as the audit's folder lists them."""

import csv
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from aeae.analysis.audit import audit
from aeae.analysis.people.agreement import share
from tests.commands import aeae
from tests.files import NLI, jsonl, load, probs_file, rows, snapshot, votes_file, write


def listed(gold, name="suspects", **options):
    return audit(gold, **options).to_frame(name).to_dict("records")


def written(*arguments, name="suspects"):
    aeae("audit", *arguments, "-o", "out").ok()
    with Path(f"out/{name}.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.fixture
def truth():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([0.5] * 3, 600)
    votes_file(rng.multinomial(5, 0.9 * truth + 0.1 / 3))
    sharp = (truth * rng.lognormal(0, 0.5, truth.shape)) ** 3
    probs_file(sharp / sharp.sum(axis=1, keepdims=True))
    return truth


def test_each_voted_label_is_ranked_and_a_model_helps(truth):
    def skill(**options):
        found = listed("gold.jsonl", **options)
        scores = np.array([row["score"] for row in found])
        assert (np.diff(scores) <= 0).all()
        assert {(row["uid"], row["label"], row["votes"]) for row in found} == {
            (str(item["uid"]), label, votes)
            for item in rows("gold.jsonl")
            for label, votes in item["votes"].items()
            if votes
        }
        slips = np.array([truth[int(row["uid"]), NLI.index(row["label"])] < 0.05 for row in found])
        return mannwhitneyu(scores[slips], scores[~slips])[0] / slips.sum() / (~slips).sum()

    alone = skill()
    assert 0.75 < alone < skill(pred="pred.jsonl") - 0.08


def test_without_names_a_score_is_the_dirichlets_tail():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([1.2, 0.5, 0.3], 20_000)
    found = audit({"own": rng.multinomial(20, truth)}).sets["own"].suspicion
    for low, high in [(0, 0.05), (0.05, 0.2), (0.2, 0.6)]:
        own = (low < found.scores) & (found.scores <= high)
        assert (truth[own] < 0.05).mean() == pytest.approx(found.scores[own].mean(), abs=0.02)


def test_no_list_depends_on_the_order_of_rows(truth):
    before = listed("gold.jsonl", pred="pred.jsonl")
    for name in ("gold.jsonl", "pred.jsonl"):
        jsonl(name, rows(name)[::-1])
    after = listed("gold.jsonl", pred="pred.jsonl")
    assert [(row["uid"], row["label"]) for row in after] == [(r["uid"], r["label"]) for r in before]


def test_a_split_is_ambiguous_and_a_stray_vote_is_suspect():
    votes_file([(60, 0, 0), (0, 0, 60), (31, 29, 0), (0, 59, 1)])
    first = written("gold.jsonl")[0]
    assert (first["uid"], first["label"]) == ("3", "contradiction")
    assert [row["uid"] for row in listed("gold.jsonl", name="ambiguous")] == ["2"]
    assert "A rare view is not thereby wrong" in Path("out/index.html").read_text()


def test_one_dissenting_vote_never_makes_an_item_ambiguous():
    votes_file([(4, 1, 0), (3, 2, 0), (3, 1, 1)] * 20)
    assert {int(row["uid"]) % 3 for row in listed("gold.jsonl", name="ambiguous")} == {1}


def test_predictions_serve_the_items_that_they_cover(truth):
    def items(stem):
        return [row | {"uid": f"{stem}{row['uid']}"} for row in rows("gold.jsonl")]

    jsonl("a.jsonl", items("a"))
    jsonl("b.jsonl", items("b"))
    jsonl("some.jsonl", [row | {"uid": f"a{row['uid']}"} for row in rows("pred.jsonl")[:400]])
    both = ["a.jsonl", "b.jsonl"]
    alone, helped = (
        {(row["uid"], row["label"]): row["score"] for row in listed(both, pred=pred)}
        for pred in (None, "some.jsonl")
    )
    changed = {uid for (uid, label), score in alone.items() if helped[uid, label] != score}
    assert changed == {f"a{at}" for at in range(400)}
    sets = aeae("audit", *both, "--pred", "some.jsonl", "--json").json()["sets"]
    assert [own["models"] for own in sets.values()] == [[{"name": "some.jsonl", "items": 400}], []]
    aeae("audit", "b.jsonl", "-o", "out", "--pred", "some.jsonl").refused("no item in common")
    twice = ["gold.jsonl", "again=gold.jsonl", "--pred", "pred.jsonl"]
    aeae("audit", *twice, "-o", "out").refused("the same numbers")


PEOPLE = {"ann": "aab", "bo": "abb", "cy": "aab", "di": "b-a"}
BY_ITEM = [{who: own[at] for who, own in PEOPLE.items() if own[at] != "-"} for at in range(3)]
LAYOUTS = {
    "a row an answer": [
        {"uid": at, "annotator": who, "label": label}
        for at, answers in enumerate(BY_ITEM)
        for who, label in answers.items()
    ],
    "answers by name": [{"uid": at, "annotations": own} for at, own in enumerate(BY_ITEM)],
    "two lists": [
        {"uid": at, "annotations": ",".join(own.values()), "annotators": ",".join(own)}
        for at, own in enumerate(BY_ITEM)
    ],
    "two lists with semicolons": [
        {
            "uid": at,
            "annotations": ";".join(own.values()).replace("a", "yes").replace("b", "no"),
            "annotators": ";".join(own),
        }
        for at, own in enumerate(BY_ITEM)
    ],
    "names as votes": [
        {"uid": at, "votes": {k: [w for w in own if own[w] == k] for k in "ab"}}
        for at, own in enumerate(BY_ITEM)
    ],
    "names by label": [
        {"uid": at, "label_distribution": {k: [w for w in own if own[w] == k] for k in "ab"}}
        for at, own in enumerate(BY_ITEM)
    ],
    "Label Studio": [
        {
            "id": at,
            "data": {"text": "A text."},
            "annotations": [
                {"completed_by": who, "result": [{"from_name": "q", "value": {"choices": [label]}}]}
                for who, label in own.items()
            ],
        }
        for at, own in enumerate(BY_ITEM)
    ],
    "columns": [{"uid": at} | dict.fromkeys(PEOPLE, "") | own for at, own in enumerate(BY_ITEM)],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_annotators_agreement_with_the_rest(layout):
    columns = "answers=ann+bo+cy+di" if layout == "columns" else None
    found = listed(jsonl("own.jsonl", LAYOUTS[layout]), "annotators", columns=columns)
    assert {row["annotator"]: row["agreement"] for row in found} == pytest.approx(
        {"ann": 11 / 18, "bo": 4 / 9, "cy": 11 / 18, "di": 0}
    )
    [di] = (row for row in found if row["annotator"] == "di")
    assert (di["items"], di["gap"]) == (2, -1)


def test_the_gap_takes_both_agreements_on_the_same_items():
    easy, hard = {"ann": "a", "bo": "a"}, {"ann": "a", "bo": "b", "cy": "c"}
    items = [{"uid": at, "annotations": own} for at, own in enumerate([easy, hard])]
    found = listed(jsonl("own.jsonl", items), "annotators")
    [ann] = (row for row in found if row["annotator"] == "ann")
    assert (ann["agreement"], ann["gap"]) == (0.5, 0)


def test_each_annotators_interval_is_that_of_the_one_engine():
    """People with one item or with thousands, in groups, and some with two votes on an item."""
    rng = np.random.default_rng(0)
    zeal = 1 / np.arange(1, 41) ** 2.5
    items = [
        {
            f"p{person}": rng.choice(list("abc"), rng.choice([1, 1, 2]), False, truth).tolist()
            for person in rng.choice(40, rng.integers(1, 5), False, zeal / zeal.sum())
        }
        for truth in rng.dirichlet([0.5] * 3, 1000) * 0.97 + 0.01
    ]
    items += [{"same": ["a"], "twin": ["a"]}] * 300
    lines = [{"uid": at, "group": at // 3, "annotations": own} for at, own in enumerate(items)]
    [found] = audit(jsonl("own.jsonl", lines), multi_label=False).sets.values()
    for person in found.annotators:
        chances = {
            at: np.mean([mine == theirs for mine in own[person.name] for theirs in others])
            for at, own in enumerate(items)
            if person.name in own
            if (others := [label for name in own.keys() - {person.name} for label in own[name]])
        }
        groups = np.unique(np.array(list(chances)) // 3, return_inverse=True)[1]
        expected = share(np.array(list(chances.values())), groups)
        assert (person.items, person.agreement.mean) == pytest.approx((len(chances), expected.mean))
        assert person.agreement.ci == (expected.ci and pytest.approx(expected.ci, abs=1e-9))
    assert {person.agreement.ci is None for person in found.annotators} == {True, False}


def test_annotators_follow_a_map_and_a_filter():
    extra = [{"uid": 9, "annotator": who, "label": "skip"} for who in ("ann", "di")]
    extra += [{"uid": 8, "annotator": "cY", "label": "a"}]
    file = jsonl("own.jsonl", [*extra, *LAYOUTS["a row an answer"]])
    found = listed(file, "annotators", gold_map="skip=,a=z", where="annotator!=bo")
    assert {row["annotator"]: row["agreement"] for row in found} == pytest.approx(
        {"ann": 2 / 3, "cY": 2 / 3, "di": 0}
    )


@pytest.mark.parametrize("name", ["label", "Rating_", "judgment"])
def test_numbered_answers_are_nobodys(name):
    file = write("own.csv", f"id,{name}1,{name}2\n1,a,b\n2,a,a\n")
    assert not listed(file, "annotators", columns=f"answers={name}1+{name}2")


def test_a_folder_holds_one_audit_and_loses_nothing_else():
    written(jsonl("people.jsonl", LAYOUTS["answers by name"]), name="annotators")
    write("out/mine.txt", "mine")
    written(jsonl("own.jsonl", [{"uid": "=1+1", "votes": {"@a": 2, "b": 1}}]))
    assert Path("out/suspects.csv").read_text().count("'=1+1,") == 2
    assert {path.name for path in Path("out").glob("*.*")} == {
        *(name for name in load("out/metrics.json")["files"] if "/" not in name),
        *("index.html", "metrics.json", "mine.txt"),
    }
    write("out/annotators.csv", "mine")
    before = snapshot("out")
    aeae("audit", "people.jsonl", "-o", "out").refused("its own annotators.csv")
    votes_file([(1, 2, 0)] * 3)
    report = ["report", "--gold", "gold.jsonl", probs_file([(0.2, 0.3, 0.5)] * 3), "-o", "out"]
    aeae(*report).refused("an earlier audit")
    assert snapshot("out") == before
    Path("out/annotators.csv").unlink()
    write("out/suspects.csv", "my verdicts")
    aeae("audit", "own.jsonl", "-o", "out").refused("suspects.csv has been edited")
