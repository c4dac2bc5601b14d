"""Suspect votes that use the voter, and the naming of careless people."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from aeae.analysis.audit import audit
from aeae.analysis.people.agreement import share
from aeae.formats import read_votes
from tests.commands import aeae
from tests.files import jsonl, write

PEOPLE, ITEMS = 12, 200


def drawn(shares, rng, people=PEOPLE):
    """Answers `[items, people]`, by number."""
    return rng.multinomial(1, shares[:, None].repeat(people, axis=1)).argmax(axis=2)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def answers(rng):
    return drawn(rng.dirichlet([0.2] * 3, ITEMS), rng)


def rows_of(answers, labels="abc"):
    return [
        {"uid": f"i{item}", "annotator": f"p{person}", "label": labels[label]}
        for (item, person), label in np.ndenumerate(answers)
        if label >= 0
    ]


def audited(rows):
    [found] = audit(jsonl("votes.jsonl", rows)).sets.values()
    return found


def patterns(found):
    return {person.name: person.pattern for person in found.annotators if person.pattern}


def scores(found):
    """By item and person."""
    votes, table = found.votes, found.votes.votes
    pairs = zip(table.items, table.annotators, found.suspicion.vote_scores, strict=True)
    return {(votes.uids[item], votes.annotators.names[who]): score for item, who, score in pairs}


def top_voters(found, count):
    own = scores(found)
    return [who for _, who in sorted(own, key=own.get, reverse=True)[:count]]


def test_careless_people_are_named_and_come_first(answers, rng):
    answers[:, 3], answers[:, 7] = rng.integers(3, size=ITEMS), 1
    found = audited(rows_of(answers))
    assert patterns(found) == {"p3": "random", "p7": "constant"}
    assert {person.name for person in found.annotators[:2]} == {"p3", "p7"}
    assert set(top_voters(found, 200)) == {"p3", "p7"}
    [printed] = aeae("audit", "votes.jsonl", "--json").json()["sets"].values()
    constant = printed["annotators"]["p7"]
    assert constant["pattern"] == "constant"
    assert constant["votes_by_label"] == {"a": 0, "b": ITEMS, "c": 0}
    assert constant["gap_ci"][0] < constant["gap"] < constant["gap_ci"][1] < 0
    assert any("one answer" in note and "p7" in note for note in printed["notes"])
    assert any("random" in note and "p3" in note for note in printed["notes"])


def test_two_random_people_are_no_camp(answers, rng):
    answers[:, :2] = rng.integers(3, size=(ITEMS, 2))
    assert patterns(audited(rows_of(answers))) == {"p0": "random", "p1": "random"}


def test_the_same_dissent_is_more_suspect_from_someone_who_slips_elsewhere(answers, rng):
    answers[::3, 0] = rng.integers(3, size=len(answers[::3]))
    answers[:2] = 0
    answers[0, 0] = answers[1, 1] = 2
    found = audited(rows_of(answers))
    assert not patterns(found)
    assert scores(found)["i0", "p0"] > 1.3 * scores(found)["i1", "p1"]


def test_a_far_vote_is_more_suspect_than_a_near_one_with_names_or_without(rng):
    answers = drawn(softmax(-((np.arange(5) - rng.uniform(-1, 5, (ITEMS, 1))) ** 2), axis=1), rng)
    answers[:4] = 0
    answers[:4, 0] = [1, 2, 3, 4]
    named = audited(rows_of(answers, "12345"))
    [unnamed] = audit({"own": replace(named.votes, votes=None)}).sets.values()
    assert unnamed.suspicion.vote_scores is None
    for found in (named, unnamed):
        assert (np.diff(found.suspicion.scores[[0, 1, 2, 3], [1, 2, 3, 4]]) > 0).all()


@pytest.mark.parametrize("has_trait", [True, False])
def test_a_minoritys_shared_view_is_no_slip(rng, has_trait):
    usual = rng.dirichlet([0.1] * 3, ITEMS)
    own = np.where(rng.random((ITEMS, 1)) < 0.4, rng.permutation(usual), usual)
    answers = np.hstack([drawn(own, rng, 3), drawn(usual, rng, 9)])
    minority, rows = {"p0", "p1", "p2"}, rows_of(answers)
    if has_trait:
        rows = [row | {"team": "few" if row["annotator"] in minority else "most"} for row in rows]
    found = audited(rows)
    assert not patterns(found)
    assert sum(who in minority for who in top_voters(found, 40)) <= 14


@pytest.mark.parametrize(
    ("labels", "key"), [("abc", [2, 1, 0]), ("abc", [1, 2, 0]), ("ab", [1, 0])]
)
def test_someone_who_reads_the_labels_otherwise_is_not_careless(rng, labels, key):
    answers = drawn(rng.dirichlet([0.2] * len(labels), ITEMS), rng)
    answers[:, 0] = np.array(key)[answers[:, 0]]
    found = audited(rows_of(answers, labels))
    assert not patterns(found)
    assert top_voters(found, 40).count("p0") <= 8
    assert found.annotators[0].name == "p0"


def test_few_answers_or_the_answer_that_all_gave_accuse_nobody(rng):
    answers = drawn(rng.dirichlet([1, 0.1], 2 * ITEMS), rng)
    answers[answers.any(axis=1), 0] = -1
    answers[:, 1] = np.where(np.arange(2 * ITEMS) < 8, 1, -1)
    answers[:, 2] = 0
    found = audited(rows_of(answers, ["no", "yes"]))
    assert {person.name for person in found.annotators if 0 in person.label_counts} == {
        *("p0", "p1", "p2")
    }
    assert patterns(found) == {"p2": "constant"}


def test_always_the_same_set_of_labels_is_constant(rng):
    chosen = rng.random((60, 6, 5)) < rng.beta(0.2, 0.6, (60, 1, 5))
    chosen[:, 0], chosen[:, 1] = [1, 0, 1, 0, 0], rng.random((60, 5)) < 0.5
    labels = np.array(list("abcde"))
    items = [
        {"uid": at, "annotations": {f"p{n}": labels[own].tolist() for n, own in enumerate(item)}}
        for at, item in enumerate(chosen)
    ]
    assert patterns(audited(items)) == {"p0": "constant", "p1": "random"}


def test_no_score_depends_on_the_order_of_rows_labels_or_people(answers, rng):
    answers[:, :3] = drawn(rng.dirichlet([0.2] * 3, ITEMS), rng, 3)
    answers[:, 5] = rng.integers(3, size=ITEMS)
    answers[rng.random(answers.shape) < 0.3] = -1
    before = audited(rows_of(answers))
    after = audited(rng.permutation(rows_of(answers, "zyx")).tolist())
    assert scores(after) == pytest.approx(scores(before), rel=1e-5)
    assert [(own.name, own.pattern) for own in after.annotators] == [
        (own.name, own.pattern) for own in before.annotators
    ]


def test_a_file_may_name_only_some_of_its_voters(answers, rng):
    answers[:, 0] = rng.integers(3, size=ITEMS)
    votes = read_votes(jsonl("votes.jsonl", rows_of(answers)))
    named = [votes.annotators.names.index(name) for name in ("p0", "p1")]
    table = votes.votes.where(np.isin(votes.votes.annotators, named))
    [found] = audit({"own": replace(votes, votes=table)}).sets.values()
    assert patterns(found) == {"p0": "random"}
    assert (np.isnan(found.suspicion.scores) == (votes.counts == 0)).all()
    of_label = found.suspicion.scores[table.items, table.labels]
    alone = votes.counts[table.items, table.labels] == 1
    assert (of_label >= found.suspicion.vote_scores).all()
    assert (of_label == found.suspicion.vote_scores)[alone].all()


def test_the_gaps_interval_is_that_of_the_one_engine(answers):
    answers = answers[:, :3]
    agree = (answers[:, 1:] == answers[:, :1]).mean(axis=1)
    gaps = agree - (answers[:, 1] == answers[:, 2])
    expected = share((gaps + 1) / 1.5, np.arange(ITEMS))  # a gap is from -1 to 0.5
    [person] = (own for own in audited(rows_of(answers)).annotators if own.name == "p0")
    assert person.gap.mean == pytest.approx(gaps.mean())
    assert person.gap.ci == pytest.approx(np.array(expected.ci) * 1.5 - 1)


@pytest.mark.parametrize("lines", ["1,ann,a 2,ann,b", "1,ann,1 1,bo,2 2,cy,3"])
def test_the_smallest_crowds_get_scores(lines):
    [found] = audit(
        write("votes.csv", "\n".join(["id,annotator,label", *lines.split()]))
    ).sets.values()
    assert ((found.suspicion.vote_scores >= 0) & (found.suspicion.vote_scores <= 1)).all()
    assert not patterns(found)


def test_mps_constant_answerers_are_named(shared):
    [found] = audit(shared / "other/lewidi/MP_dev.json.gz").sets.values()
    assert patterns(found) == dict.fromkeys(["Ann23", "Ann221", "Ann293", "Ann386"], "constant")


def test_neither_of_hs_brexits_groups_fills_the_top(shared):
    [found] = audit(shared / "other/lewidi/HS-Brexit_train.json.gz").sets.values()
    assert not patterns(found)
    assert 6 <= sum(who in ("Ann4", "Ann5", "Ann6") for who in top_voters(found, 20)) <= 14
