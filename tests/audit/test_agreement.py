"""The audit's measures of agreement."""

from itertools import combinations
from pathlib import Path

import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from aeae.analysis.audit import audit
from tests.commands import aeae
from tests.files import jsonl, named, votes_file, write

SCALE = (-2, 0, 1, 5)
ANSWERS = st.lists(
    st.lists(st.sampled_from([*SCALE, None]), min_size=4, max_size=4).filter(
        lambda item: set(item) != {None}
    ),
    min_size=2,
    max_size=25,
)


def numbers(*arguments):
    return aeae("audit", *arguments, "--json").json()


def one_set(counts, **options):
    return audit({"own": np.array(counts)}, **options).sets["own"]


@given(ANSWERS)
def test_alpha_is_the_krippendorff_packages_with_missing_votes(answers):
    pairable = [item for item in answers if item.count(None) < 3]
    assume(len({vote for item in pairable for vote in item} - {None}) > 2)
    lines = [",".join(["" if one is None else str(one) for one in item]) for item in answers]
    write(
        "votes.csv",
        "".join(f"{at or 'id'},{line}\n" for at, line in enumerate(["a,b,c,d", *lines])),
    )
    ours = audit({"own": "votes.csv"}, columns="answers=a+b+c+d").sets["own"].measures
    for key, level in [("alpha", "nominal"), ("interval_alpha", "interval")]:
        theirs = krippendorff.alpha(np.array(answers, float).T, level_of_measurement=level)
        assert ours[key].mean == pytest.approx(theirs, abs=1e-9)


def test_alpha_on_real_votes(shared):
    file = shared / "released/snli_1.0/snli_1.0_dev.jsonl.gz"
    found = audit({"snli": file})
    counts, alpha = found.sets["snli"].votes.counts, found.to_json()["sets"]["snli"]["alpha"]
    theirs = krippendorff.alpha(value_counts=counts, level_of_measurement="nominal")
    assert alpha["mean"] == pytest.approx(theirs, abs=1e-9)
    assert alpha["ci"][0] < theirs < alpha["ci"][1]


@pytest.mark.parametrize("number", [2, 3, 5])
def test_equal_votes_are_the_mean_over_every_way_to_keep_them(number):
    counts = [(5, 1, 1), (2, 2, 1), (0, 6, 0), (3, 0, 4), (4, 1, 0)]
    every_way = [combinations(np.repeat([0, 1, 2], own), number) for own in counts]
    kept = [np.array([np.bincount(way, minlength=3) for way in own]) for own in every_way]
    own = one_set(counts, equal_votes=number)

    def mean(of_a_way):
        return np.mean([of_a_way(ways).mean() for ways in kept])

    unanimous = mean(lambda ways: ways.max(axis=1) == number)
    agreement = mean(lambda ways: (ways * (ways - 1)).sum(axis=1) / (number * (number - 1)))
    assert own.at_equal_votes["unanimous"].mean == pytest.approx(unanimous)
    assert own.at_equal_votes["agreement"].mean == pytest.approx(agreement)
    for (low, high), share in zip(own.ranges, own.spread, strict=True):
        tops = range(low, high + 1)
        assert share.mean == pytest.approx(mean(lambda ways, tops=tops: np.isin(ways.max(1), tops)))


def test_one_truth_looks_the_same_at_five_votes_and_at_a_hundred():
    rng = np.random.default_rng(0)
    few, many = (rng.multinomial(n, rng.dirichlet([0.5] * 3, 2000)) for n in (5, 100))
    files = [f"few={votes_file(few, name='a.jsonl')}", f"many={votes_file(many, name='b.jsonl')}"]
    found = numbers(*files)
    assert found["equal_votes"] == 5
    assert (
        found["sets"]["few"]["unanimous"]["mean"] > 5 * found["sets"]["many"]["unanimous"]["mean"]
    )
    for gap in found["differences"]["many"].values():
        assert gap["ci"][0] < 0 < gap["ci"][1] < 0.06


@pytest.mark.parametrize("items", [30, 300])
def test_alphas_interval_covers_the_truth(items):
    """With shares from a Dirichlet whose parameters sum to s, alpha is 1 / (1 + s)."""
    rng = np.random.default_rng(0)
    sets = (rng.multinomial(4, rng.dirichlet([0.6, 0.3, 0.1], items)) for _ in range(300))
    spans = [one_set(counts).measures["alpha"].ci for counts in sets]
    assert 0.91 < np.mean([low < 0.5 < high for low, high in spans]) < 0.99


def test_each_slice_is_what_its_items_give_alone():
    counts = np.random.default_rng(0).multinomial(5, [0.6, 0.3, 0.1], 40)
    items = [
        {"uid": at, "votes": named(own), "kind": "ab"[at % 2]} for at, own in enumerate(counts)
    ]
    file, other = jsonl("votes.jsonl", items), votes_file(counts)
    sliced = numbers(f"own={file}", other, "--by", "kind")["sets"]["own"]["by"]["kind"]["b"]
    assert sliced == numbers(f"own={file}", "--where", "kind=b")["sets"]["own"]["at_equal_votes"]
    aeae("audit", other, "--by", "kind").refused("no field kind")


def test_what_is_undefined_is_null_and_is_explained():
    labels = jsonl("labels.jsonl", [{"uid": at, "label": "ab"[at % 2]} for at in range(12)])
    [single] = numbers(labels)["sets"].values()
    assert single["alpha"] == {"mean": None, "ci": None}
    assert "no agreement, on 12 items" in single["notes"][0]
    assert one_set([(3, 0), (0, 3)] * 10).measures["alpha"].to_json() == {"mean": 1, "ci": None}
    assert one_set([(3, 0)] * 20).measures["alpha"].mean is None


def test_a_third_vote_that_follows_a_split_is_noticed():
    assert "only after a split" in one_set([(2, 0)] * 30 + [(2, 1)] * 20).notes[0]
    assert not one_set([(2, 0), (1, 1), (3, 0), (3, 0), (2, 1)] * 10).notes


def test_na_is_a_missing_answer_unless_it_is_listed():
    lines = "id,rater1,rater2,rater3\n1,yes,yes,{0}\n2,no,{0},yes\n3,no,no,no\n"
    blank, marked = (write(f"{name}.csv", lines.format(name.strip("-"))) for name in ("-", "NA"))
    found = numbers(f"a={blank.absolute()}", f"b={marked}")["sets"]
    assert found["a"]["alpha"] == found["b"]["alpha"]
    assert "skipped 2 answers with no label, such as 'na'" in numbers(marked)["warnings"][0]
    assert numbers(f"b={marked}", "--gold-labels", "yes,no,NA")["sets"]["b"]["votes"] == 9


@pytest.mark.parametrize("mark", "-.")
def test_a_mark_that_counts_as_a_label_is_noticed(mark):
    file = write("own.csv", f"id,rater1,rater2,rater3\n1,yes,yes,{mark}\n2,no,{mark},yes\n")
    assert f"--gold-map={mark}=" in numbers(file)["sets"]["own.csv"]["notes"][0]
    assert numbers(file, f"--gold-map={mark}=")["sets"]["own.csv"]["votes"] == 4


def ratings(words="12345"):
    rng = np.random.default_rng(0)
    places = (rng.integers(5, size=(40, 1)) + rng.integers(-1, 2, size=(40, 3))).clip(0, 4)
    lines = [",".join([f"i{at}", *(words[one] for one in own)]) for at, own in enumerate(places)]
    return write("own.csv", "\n".join(["id,ann,bo,cy", *lines])), places.astype(float)


def test_ratings_do_not_pass_for_counts():
    file, places = ratings()
    aeae("audit", file).refused("--layout by-item", "--layout counts")
    found = numbers(file, "--columns", "answers=ann+bo+cy")["sets"]["own.csv"]
    assert found["interval_alpha"]["mean"] == pytest.approx(krippendorff.alpha(places.T))
    assert numbers(file, "--gold-labels", "ann,bo,cy")["sets"]["own.csv"]["items"] == 40


def test_dropped_words_keep_their_places_on_the_scale():
    words = ["awful", "bad", "ok", "good", "great"]
    file, places = ratings(words)
    places[np.isin(places, (1, 2))] = np.nan
    flags = ["--gold-labels", ",".join(words), "--gold-map", "bad=,ok="]
    found = numbers(file, "--columns", "answers=ann+bo+cy", *flags)["sets"]["own.csv"]
    assert found["interval_alpha"]["mean"] == pytest.approx(krippendorff.alpha(places.T))


def test_tables_say_which_rows_and_labels_they_are_of():
    flags = ["--columns", "answers=ann+bo+cy", "--where", "id!=i0", "--gold-map", "5=4"]
    printed = aeae("audit", ratings()[0], "-o", "out", *flags).ok().out
    for text in (printed, *(one.read_text() for one in Path("out/tables").glob("agree*"))):
        assert "only where id" in text
        assert "mapped 5=4" in text


def test_more_equal_votes_than_any_item_has_are_refused():
    aeae("audit", votes_file([(2, 1, 0)]), "-o", "out", "--equal-votes", 10**11).refused("is 3")


def test_alpha_has_no_interval_where_few_items_have_the_rare_label():
    assert one_set([(3, 0)] * 50 + [(1, 2), (2, 1)] * 4).measures["alpha"].ci is None


def test_a_slice_with_too_few_votes_keeps_its_row():
    items = [
        {"uid": at, "votes": {"a": 1, "b": 1 if at == 0 else 4}, "kind": "x" if at else "rare"}
        for at in range(200)
    ]
    [found] = numbers(jsonl("votes.jsonl", items), "--by", "kind")["sets"].values()
    assert found["by"]["kind"]["rare"]["items"] == 0


def test_several_votes_of_one_person_are_noticed():
    items = [{"uid": at, "annotations": {"ann": ["a", "b"], "bo": ["a"]}} for at in range(3)]
    [found] = numbers(jsonl("votes.jsonl", items), "--no-multi-label")["sets"].values()
    assert "several votes on an item, 3 times" in found["notes"][0]
