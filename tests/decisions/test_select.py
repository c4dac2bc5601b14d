"""`aeae select`: its scores, its pools and its files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta, betabinom

import aeae as package
from aeae.analysis import intervals
from aeae.analysis.decisions.item_values import expected_kl, value_of_a_vote
from benchmarks.experiments.selecting import replay
from tests.commands import aeae, train
from tests.files import NLI, jsonl, named, probs_file, rows, votes_file, write

PETS = ("cat", "dog")


def select(*flags, data="gold.jsonl", n=100, output="next.jsonl"):
    return aeae("select", data, "-n", n, "-o", output, *flags)


def chosen(path="next.jsonl"):
    return {row["uid"]: row["score"] for row in rows(path)}


def pairs(items=12, seed=0):
    """Items with up to four votes, and a model's rows for them."""
    rng = np.random.default_rng(seed)
    truth = rng.dirichlet([0.7] * 3, items)
    counts = rng.multinomial(np.arange(items) % 5, truth)
    texts = [{"premise": f"P{at // 2}, é", "hypothesis": f'H "{at}"'} for at in range(items)]
    gold = [{"uid": f"i{at}", **texts[at], "votes": named(counts[at])} for at in range(items)]
    return gold, [{"uid": f"i{at}", "label_probs": named(q)} for at, q in enumerate(truth)]


def gain_by_enumeration(a, b, votes):
    """The fall in the chance of a wrong top label, over every way that the votes can go."""
    first = np.arange(votes + 1)
    after = beta.cdf(0.5, a + first, b + votes - first)
    now = beta.cdf(0.5, a, b)
    return min(now, 1 - now) - betabinom.pmf(first, votes, a, b) @ np.minimum(after, 1 - after)


@pytest.mark.parametrize(("a", "b"), [(1, 1), (0.3, 0.9), (2.5, 1.5), (4.2, 0.6), (20, 23.5)])
def test_a_votes_value_is_the_best_gain_a_vote(a, b):
    best = max(gain_by_enumeration(a, b, votes) / votes for votes in range(1, 33))
    assert value_of_a_vote(np.array([[a, b]])) == pytest.approx([best], rel=1e-9)


def test_each_rival_adds_its_share_of_the_votes():
    # At (1, 1), one vote takes the error from 1/2 to 1/4.
    found = value_of_a_vote(np.array([[1, 1, 1], [1, 1e-12, 1]]))
    assert found == pytest.approx([2 * 2 / 3 * 0.25, 0.25])


def test_the_expected_kl_is_that_of_draws_from_the_posterior():
    posterior, q = np.array([3.5, 0.6, 2.0]), np.array([0.05, 0.9, 0.05])
    p = np.random.default_rng(0).dirichlet(posterior, 200_000)
    drawn = (p * np.log(p / q)).sum(axis=1).mean()
    assert expected_kl(posterior[None], q[None]) == pytest.approx([drawn], abs=0.005)


def test_items_that_one_vote_cannot_turn_are_ranked_by_their_doubt():
    counts = [[9, 0], [5, 3], [0, 0], [3, 0], [4, 4], [30, 0]]
    votes_file([*counts, *(own[::-1] for own in counts)], PETS)
    select().ok()
    scores = chosen()
    assert list(scores.values()) == sorted(scores.values(), reverse=True)
    assert scores["2"] > scores["4"] > scores["1"] > scores["3"] > scores["0"] > scores["5"] > 0


def test_the_scores_rest_on_the_posterior_of_aggregate_and_on_the_raw_model():
    gold, model = pairs(40)
    jsonl("gold.jsonl", gold)
    jsonl("pred.jsonl", model)
    best = package.aggregate("gold.jsonl", pred="pred.jsonl")
    weight = best.worth[""].shares.mean + best.worth[""].model.mean
    posterior = best.probs * (weight + best.gold.totals[:, None])
    q = package.read_predictions("pred.jsonl").probs
    expected = {"votes": value_of_a_vote(posterior), "adversarial": expected_kl(posterior, q)}
    for goal, scores in expected.items():
        summary = select("--pred", "pred.jsonl", "--goal", goal, "--json", n=7).json()
        top = np.argsort(-scores)[:7]
        assert list(chosen()) == [f"i{at}" for at in top]
        assert list(chosen().values()) == pytest.approx(scores[top], rel=1e-3)
        assert summary["pool"] == pytest.approx(
            {"items": 40, "votes": 80, "unvoted": 8, "mean_score": scores.mean()}, rel=1e-3
        )
        assert summary["selected"]["unvoted"] == (top % 5 == 0).sum()


def test_formula_3_takes_an_item_on_which_people_split_and_the_model_is_sure():
    votes_file([[3, 2], [0, 5], [5, 0], [3, 2]], PETS)
    probs_file([[0.9999, 0.0001], [0.6, 0.4], [0.99, 0.01], [0.6, 0.4]], PETS)
    out = select("--pred", "pred.jsonl", "--goal", "adversarial", n=2).ok().out
    assert list(chosen()) == ["0", "1"]
    assert out.endswith("The model is expected to be furthest from people on the 2 chosen items.\n")


@pytest.mark.parametrize(
    "pool",
    [
        "id,text,topic\na,one,x\nb,two,y\nc,three,x\n",
        "id,text,label\na,one,\nb,two,\nc,three,\n",
        "id,text,cat,dog\na,one,0,0\nb,two,0,0\nc,three,0,0\n",
    ],
)
def test_a_pool_with_no_votes_is_ranked_by_the_model(pool):
    write("pool.csv", pool)
    write("pred.csv", "id,p_cat,p_dog\na,0.95,0.05\nb,0.5,0.5\nc,0.3,0.7\n")
    outcome = select("--pred", "pred.csv", data="pool.csv").ok()
    assert rows("next.jsonl")[0] == {"uid": "b", "text": "two", "score": 0.25}
    assert list(chosen()) == ["b", "c", "a"]
    assert "No votes were found" in outcome.err
    assert "only 3 items" in outcome.err
    assert outcome.out.endswith("help most on the 3 chosen items (3 with no vote yet).\n")
    select("--pred", "pred.csv", data="next.jsonl", output="again.jsonl").ok()
    assert rows("again.jsonl") == rows("next.jsonl")
    select(data="next.jsonl", output="again.jsonl").refused("no votes", "--pred")
    select("--pred", "pred.csv", "--goal", "adversarial", data="pool.csv").refused("no votes")


def test_votes_under_an_unknown_name_do_not_pass_for_none():
    write("pool.csv", "id,text,pet\na,one,cat\nb,two,dog\nc,three,\n")
    write("pred.csv", "id,p_cat,p_dog\na,0.5,0.5\nb,0.5,0.5\nc,0.5,0.5\n")
    select("--pred", "pred.csv", data="pool.csv").refused("no votes are known")
    outcome = select("--pred", "pred.csv", "--columns", "label=pet", data="pool.csv", n=1).ok()
    assert chosen() == pytest.approx({"c": 0.25})
    assert "has two votes" in outcome.err


@pytest.mark.slow
@pytest.mark.parametrize("has_ids", [True, False])
def test_the_order_of_rows_changes_nothing(has_ids):
    gold, model = pairs(20)
    found = []
    for order in (range(20), np.random.default_rng(0).permutation(20)):
        items, probs = (pd.DataFrame([own[at] for at in order]) for own in (gold, model))
        if not has_ids:
            items, probs = items.drop(columns="uid"), pd.DataFrame(list(probs["label_probs"]))
        frame = package.select(items, pred=probs, n=15).to_frame()
        found.append(frame if has_ids else frame.drop(columns="uid"))
    assert found[0].equals(found[1])


def test_ties_are_broken_as_if_at_random():
    items = [{"uid": f"{at:03}", "votes": {"cat": 1, "dog": 1}} for at in range(400)]
    jsonl("gold.jsonl", items)
    jsonl("reversed.jsonl", items[::-1])
    select().ok()
    select(data="reversed.jsonl", output="again.jsonl").ok()
    assert rows("next.jsonl") == rows("again.jsonl")
    assert np.bincount([int(uid) // 100 for uid in chosen()]) == pytest.approx([25] * 4, abs=12)


@pytest.mark.parametrize("name", ["next.jsonl", "next.csv", "next.CSV.gz"])
def test_the_file_reads_back_with_its_texts_votes_and_groups(name):
    gold, _ = pairs()
    jsonl("gold.jsonl", [row | {"group": f"g{at % 3}"} for at, row in enumerate(gold)])
    select(output=name).ok()

    def contents(votes):
        uids = np.array(votes.uids)
        groups = [set(uids[votes.groups == group]) for group in votes.groups]
        parts = zip(votes.texts, votes.counts.tolist(), groups, strict=True)
        return votes.labels, dict(zip(uids, parts, strict=True))

    assert contents(package.read_votes(name)) == contents(package.read_votes("gold.jsonl"))


def test_a_text_of_many_parts_and_numbered_labels_read_back():
    text = {"before": "a", "during": "b", "after": "c"}
    jsonl("gold.jsonl", [{"uid": at, "text": text, "votes": {1: at, 2: 3}} for at in range(2)])
    select(n=1).ok()
    back = package.read_votes("next.jsonl")
    assert (back.labels, back.counts.tolist()) == (("1", "2"), [[1, 3]])
    assert back.texts == [("a", "b", "c")]
    select(output="next.csv", n=1).ok()
    assert Path("next.csv").read_text().startswith("uid,text.1,text.2,text.3,votes.1,votes.2,")
    assert package.read_votes("next.csv").counts.tolist() == [[1, 3]]


def test_a_formula_is_marked_in_csv_with_a_warning():
    jsonl("gold.jsonl", [{"uid": "a", "text": "=1+1", "votes": {"Cat": 1, "Dog": 1}}])
    assert "apostrophe" in select(output="next.csv").ok().err
    assert (
        Path("next.csv").read_text().startswith("uid,text,votes.Cat,votes.Dog,score\na,'=1+1,1,1")
    )


def test_an_item_with_no_prediction_stops_it_unless_allowed():
    votes_file([[3, 2], [0, 5], [5, 0], [0, 0]], PETS)
    probs_file([[0.9, 0.1], [0.6, 0.4], [1, 0]], PETS)
    select("--pred", "pred.jsonl").refused("no prediction for 1 of the 4 items", "--allow-missing")
    select("--pred", "pred.jsonl", "--allow-missing").ok()
    assert set(chosen()) == set("0123")
    outcome = select("--pred", "pred.jsonl", "--allow-missing", "--goal", "adversarial").ok()
    assert set(chosen()) == set("012")
    assert "probability of 0 on 1 item" in outcome.err


def test_faults_are_refused():
    votes_file([[3, 2, 0], [0, 5, 0]])
    probs_file([[0.8, 0.1, 0.1]] * 2)
    select(n=0).refused("from 1 up")
    select(output="gold.jsonl").refused("is an input")
    select(output="next.xlsx").refused(".jsonl or .csv")
    select("--goal", "adversarial").refused("one model")
    select("--goal", "adversarial", "--pred", "pred.jsonl,pred.jsonl").refused("one model")
    aeae("aggregate", "gold.jsonl", "-o", "best.jsonl").ok()
    select("--pred", "best.jsonl").refused("--allow-seen")
    jsonl("shares.jsonl", [{"uid": 0, "soft_label": named([0.5, 0.25, 0.25])}])
    select(data="shares.jsonl").refused("only each label's share")
    assert not Path("next.jsonl").exists()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["next.jsonl", "next.csv"])
def test_the_file_trains_a_model(encoder, name):
    jsonl("gold.jsonl", pairs(20)[0])
    select(output=name).ok()
    mix = {"train_data_path": [name], "validation_data_path": None}
    train("run", mix, name="votes").ok()
    aeae("predict", "run", "gold.jsonl", "-o", "pred.jsonl").ok()
    assert tuple(rows("pred.jsonl")[0]["label_probs"]) == NLI
    meta = json.loads(Path("pred.jsonl.meta.json").read_text())
    assert meta["training_data"][0]["used"] == 16


@pytest.mark.slow
@pytest.mark.parametrize("corpus", ["snli", "mnli"])
def test_bought_votes_find_the_top_label_more_often_than_even_ones(shared, corpus):
    file = shared / f"predictions/baan_{corpus}_roberta-base_seed0.jsonl.gz"
    model = package.read_predictions(file, labels="e,c,n")
    votes = package.read_votes(shared / f"small/chaos-{corpus}/dev.jsonl")
    votes = votes.take(np.flatnonzero(np.isin(votes.uids, model.uids)))
    ours, even = (replay.hits(votes, model, start, seeds=3) for start in (0, replay.EACH))
    assert intervals.estimate(intervals.mean(ours - even), votes.groups).ci[0] > 0


def test_a_pilot_with_no_vote_for_a_rare_label_does_not_rule_it_out():
    toxic = np.where(np.arange(400) % 20 == 19, 0.55, 0.01)
    lines = (f"-{at},Note {at}.,{'ok' if at < 15 else ''}\n" for at in range(400))
    pool = write("pool.csv", "id,text,label\n" + "".join(lines))
    pred = write(
        "pred.csv", "id,ok,toxic\n" + "".join(f"-{at},{1 - q},{q}\n" for at, q in enumerate(toxic))
    )
    chosen = package.select(pool, pred=pred, n=20).chosen
    assert set(chosen.uids) == {f"-{at}" for at in range(19, 400, 20)}


def test_an_id_that_looks_like_a_formula_is_read_back_as_it_was():
    pool = write("pool.csv", "id,text,e,n,c\n-a,One.,1,1,0\n=b,Two.,2,1,1\n")
    package.select(pool, n=2, output="next.csv")
    assert set(package.read_votes("next.csv").uids) == {"-a", "=b"}
