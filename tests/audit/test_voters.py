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


def noisy(truth, width, rng, people, slips=0.1):
    """Answers `[items, people]` to items that have one right answer."""
    shape = len(truth), people
    return np.where(rng.random(shape) < slips, rng.integers(width, size=shape), truth[:, None])


def ratings(rng, width, offsets):
    """Answers `[items, people]` on a scale, where everyone is equally precise."""
    seen = rng.uniform(0, width - 1, (300, 1)) + rng.normal(offsets, 0.5, (300, len(offsets)))
    return seen.round().clip(0, width - 1).astype(int)


@pytest.mark.parametrize(
    ("labels", "key", "people"),
    [
        ("abc", [2, 1, 0], 12),
        ("abc", [1, 2, 0], 12),
        ("ab", [1, 0], 3),
        ("abcdef", [1, 0, 2, 3, 4, 5], 5),
        ("012", [1, 0, 2], 5),
    ],
)
def test_someone_who_swapped_labels_is_contrary_and_comes_first(rng, labels, key, people):
    answers = noisy(rng.integers(len(labels), size=ITEMS), len(labels), rng, people)
    answers[:, 0] = np.array(key)[answers[:, 0]]
    found = audited(rows_of(answers, labels))
    assert patterns(found) == {"p0": "contrary"}
    assert set(top_voters(found, 50)) == {"p0"}
    assert found.annotators[0].name == "p0"
    assert any("other way round" in note and "p0" in note for note in found.notes)


def test_someone_who_turned_the_scale_round_is_contrary(rng):
    answers = ratings(rng, 7, [0] * 5)
    answers[:, 0] = 6 - answers[:, 0]
    found = audited(rows_of(answers, "1234567"))
    assert patterns(found) == {"p0": "contrary"}
    assert set(top_voters(found, 200)) == {"p0"}


def test_someone_who_follows_the_items_in_their_own_way_is_not_named(rng):
    answers = noisy(rng.integers(3, size=ITEMS), 3, rng, 5)
    answers[20:, 0] = np.array([0, 0, 1])[answers[20:, 0]]
    assert not patterns(audited(rows_of(answers)))


@pytest.mark.parametrize("they_meet", [True, False])
def test_several_people_who_read_the_labels_alike_are_a_minority(rng, they_meet):
    answers = noisy(rng.integers(2, size=ITEMS), 2, rng, PEOPLE)
    answers[:, :3] = 1 - answers[:, :3]
    if not they_meet:
        answers[:, :3][np.arange(ITEMS)[:, None] % 3 != np.arange(3)] = -1
    found = audited(rows_of(answers))
    assert not patterns(found)
    assert sum(who in ("p0", "p1", "p2") for who in top_voters(found, 40)) <= 14


@pytest.mark.parametrize("partner", ["random", "swapped", "nearly constant"])
def test_of_two_who_only_meet_each_other_neither_is_named_whatever_their_names(rng, partner):
    pairs = noisy(rng.integers(3, size=600), 3, rng, 2)
    pairs[:100, 1] = {
        "random": rng.integers(3, size=100),
        "swapped": (pairs[:100, 1] + 1) % 3,
        "nearly constant": np.arange(100) < 3,
    }[partner]
    answers, items = np.full((600, PEOPLE), -1), np.arange(600)[:, None]
    answers[items, items // 100 * 2 + [0, 1]] = pairs
    for names in [("mary", "tom"), ("tom", "mary"), ("zed", "abe")]:
        assert not patterns(audited(renamed(rows_of(answers), names)))


def renamed(rows, names):
    """The first people get those names."""
    new = {f"p{person}": name for person, name in enumerate(names)}
    return [row | {"annotator": new.get(row["annotator"], row["annotator"])} for row in rows]


def test_renaming_people_changes_no_pattern_and_no_score(rng):
    answers = drawn(rng.dirichlet([0.2] * 3, 3 * ITEMS), rng, 40)
    answers[:, :8] = drawn(rng.dirichlet([0.2] * 3, 3 * ITEMS), rng, 8)
    answers[:, 8], answers[:, 9] = rng.integers(3, size=len(answers)), 1
    answers[:, 10] = (answers[:, 10] + 1) % 3
    answers[rng.random(answers.shape) < 0.8] = -1
    names = [f"q{number}" for number in rng.permutation(40)]
    before, after = audited(rows_of(answers)), audited(renamed(rows_of(answers), names))
    assert patterns(before) == {"p8": "random", "p9": "constant", "p10": "contrary"}
    assert patterns(after) == {names[int(who[1:])]: own for who, own in patterns(before).items()}
    expected = {(item, names[int(who[1:])]): own for (item, who), own in scores(before).items()}
    assert scores(after) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("honest", "constant"), [(1, 1), (1, 2), (2, 3)])
def test_constant_people_do_not_push_the_honest_to_the_top(rng, honest, constant):
    answers = noisy(rng.integers(3, size=ITEMS), 3, rng, constant + honest)
    answers[:, :constant] = 0
    found, named = audited(rows_of(answers)), {f"p{person}" for person in range(constant)}
    assert patterns(found) == dict.fromkeys(named, "constant")
    opposed = (answers[:, constant:] != 0).all(axis=1).sum()
    assert set(top_voters(found, constant * opposed)) == named


@pytest.mark.parametrize(("width", "offset"), [(7, -1.5), (7, 2), (5, -2.5), (3, -1)])
def test_a_strict_or_lenient_person_is_no_surprise_but_their_slip_is(rng, width, offset):
    answers = ratings(rng, width, [offset, 0, 0, 0, 0])
    answers[0] = 0 if offset < 0 else width - 1
    answers[0, 0] = width - 1 - answers[0, 0]
    found = audited(rows_of(answers, "1234567"))
    assert not patterns(found)
    assert top_voters(found, 20).count("p0") <= 7
    assert top_voters(found, 100).count("p0") <= 30
    assert scores(found)["i0", "p0"] == max(scores(found).values())


@pytest.mark.parametrize("given", [30, 400])
def test_agreeing_only_by_chance_is_not_ranked_as_good_and_few_answers_are_not_first(rng, given):
    answers = noisy((rng.random(400) < 0.15).astype(int), 2, rng, 8, slips=0.15)
    answers[:, 0] = np.arange(400) < 2
    answers[given:, 0] = -1
    answers[:, 1] = np.where(np.arange(400) < 3, 1 - answers[:, 1], -1)
    found = audited(rows_of(answers))
    assert not patterns(found)
    assert [found.annotators[at].name for at in (0, -1)] == ["p0", "p1"]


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


def test_one_swapped_person_is_found_beside_hs_brexits_two_groups(shared):
    votes = read_votes(shared / "other/lewidi/HS-Brexit_train.json.gz")
    table = votes.votes
    answers = np.full((len(votes), 6), -1)
    answers[table.items, table.annotators] = table.labels
    answers[:, 1] = 1 - answers[:, 1]
    found = audited(rows_of(answers))
    assert patterns(found) == {"p1": "contrary"}
    assert set(top_voters(found, 600)) == {"p1"}


def test_neither_of_hs_brexits_groups_fills_the_top(shared):
    [found] = audit(shared / "other/lewidi/HS-Brexit_train.json.gz").sets.values()
    assert not patterns(found)
    assert 6 <= sum(who in ("Ann4", "Ann5", "Ann6") for who in top_voters(found, 20)) <= 14
