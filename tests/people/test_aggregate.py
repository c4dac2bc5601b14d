"""`aeae aggregate`."""

import numpy as np
import pandas as pd
import pytest

import aeae
from benchmarks.validation import people
from tests import commands
from tests.commands import train
from tests.files import NLI, jsonl, load, probs, probs_file, rows, votes_file
from tests.people.crowds import model, saved, two_camps


def world(items=600, weight=6, seed=0):
    """The true shares are a Dirichlet of that weight around what a too sure model expects."""
    rng = np.random.default_rng(seed)
    expected = rng.dirichlet([1.5] * 3, items)
    truth = np.array([rng.dirichlet(weight * own + 1e-3) for own in expected])
    return rng, truth, probs_file(expected**2 / (expected**2).sum(axis=1, keepdims=True))


def test_the_estimate_is_as_near_as_the_raw_votes_that_it_is_said_to_be_worth():
    rng, truth, pred = world()
    gold = votes_file(rng.multinomial(4, truth))
    found = commands.aeae("aggregate", gold, "-o", "best.jsonl", "--pred", pred, "--json").json()
    worth = found["worth"]["model"]["mean"] + found["worth"]["shares"]["mean"]
    assert worth == pytest.approx(6, rel=0.25)
    assert found["worth"]["model"]["ci"][0] > 0
    of_raw_votes = (truth * (1 - truth)).sum(axis=1).mean() / (4 + worth)
    assert ((probs("best.jsonl") - truth) ** 2).sum(axis=1).mean() == pytest.approx(
        of_raw_votes, rel=0.15
    )


def test_a_model_that_knows_nothing_is_worth_nothing():
    rng, truth, _ = world(300)
    gold = votes_file(rng.multinomial(4, truth))
    found = aeae.aggregate(gold, pred=probs_file(rng.dirichlet([1] * 3, 300)))
    assert abs(found.worth[""].model.mean) < 0.15
    assert found.probs == pytest.approx(aeae.aggregate(gold).probs, abs=0.06)


def test_it_is_no_prediction_of_its_own_votes_but_is_one_of_others():
    rng, truth, _ = world(300)
    own, others = rng.multinomial(3, truth), rng.multinomial(3, truth)
    best = aeae.aggregate(votes_file(own), output="best.jsonl")
    half_the_same = np.where(np.arange(300)[:, None] < 220, own, others)
    for counts in own, own + others, half_the_same:
        gold = votes_file(counts, name="again.jsonl")
        commands.aeae("score", gold, "best.jsonl").refused("aggregation")
    for command in ("audit",), ("aggregate", "-o", "twice.jsonl"):
        commands.aeae(*command, "gold.jsonl", "--pred", "best.jsonl").refused("aggregation")
    mean = aeae.ensemble(["pred.jsonl", "best.jsonl"])
    for passed_on in best, best.to_frame(), mean:
        with pytest.raises(ValueError, match="aggregation"):
            aeae.score("gold.jsonl", passed_on)
    assert aeae.score(votes_file(others, name="others.jsonl"), "best.jsonl").seen.learnt == 0


def test_names_show_whose_votes_made_it_and_pass_into_a_later_aggregate():
    frame, odds = two_camps(lean=0)
    number = frame.annotator.str[1:].astype(int)
    first, second = frame[number < 5], frame[number >= 7]
    aeae.aggregate(first, output="first.jsonl")
    both = aeae.aggregate(second, pred="first.jsonl")
    for gold, pred in (frame[number >= 4], "first.jsonl"), (first, both), (second, both):
        with pytest.raises(ValueError, match="120 of the 120"):
            aeae.score(gold, pred)
    assert not aeae.score(frame[number.isin([5, 6])], both).warnings
    expert = pd.DataFrame({"id": first.id.unique(), "label": np.where(odds > 0.3, "yes", "no")})
    assert aeae.score(expert, "first.jsonl").seen.learnt == 0


def test_an_item_with_no_vote_or_no_prediction_rests_on_the_other():
    rng, truth, pred = world(100)
    counts = rng.multinomial(3, truth)
    counts[0] = 0
    gold, fewer = votes_file(counts), jsonl("fewer.jsonl", rows(pred)[:-1])
    assert aeae.aggregate(gold).uids[0] == "1"
    commands.aeae("aggregate", gold, "-o", "best.jsonl", "--pred", fewer).refused("--allow-missing")
    found = aeae.aggregate(gold, pred=fewer, allow_missing=True)
    assert (len(found), found.probs[0].argmax()) == (100, probs(pred)[0].argmax())
    assert found.probs[-1] == pytest.approx(aeae.aggregate(gold).probs[-1])


def careless_majority():
    """Two people are nearly always right, and three guess."""
    rng = np.random.default_rng(0)
    right = rng.choice(["no", "yes"], 300)
    wrong = np.where(right == "no", "yes", "no")
    frame = pd.DataFrame(
        {
            "id": f"i{at}",
            "annotator": who,
            "label": right[at] if rng.random() < skill else wrong[at],
        }
        for at in range(300)
        for who, skill in zip("abcdef", (0.95, 0.95, 0.9, 0.5, 0.5, 0.5), strict=True)
    )
    return frame, right


def test_the_right_answer_follows_the_reliable_people_whatever_the_order():
    frame, right = careless_majority()
    found = aeae.aggregate(saved(frame), target="truth").to_frame()
    assert (found.idxmax(axis=1) == right).mean() > 0.97
    assert ((frame.label == right.repeat(6)).groupby(frame.id).mean() > 0.5).mean() < 0.85
    again = aeae.aggregate(saved(frame[::-1]), target="truth").to_frame()
    assert again.loc[found.index].to_numpy() == pytest.approx(found.to_numpy(), abs=1e-6)


def test_a_model_helps_to_find_the_right_answer():
    frame, right = careless_majority()
    gold = saved(frame[frame.annotator.isin(["a", "c", "d"])])
    pred = model(np.where(right == "yes", 1.5, -1.5) + np.random.default_rng(1).normal(size=300))
    found = aeae.aggregate(gold, pred=pred, target="truth")
    helped, alone = (
        own.to_frame().idxmax(axis=1) for own in (found, aeae.aggregate(gold, target="truth"))
    )
    assert (helped == right).mean() > 0.97 > (alone == right).mean()
    assert found.worth[""].model.mean > 0.5


@pytest.mark.parametrize("crowd", [(5, 3, 2, 0), (600, 3, 2, 1), (30, 9, 2, 0, 0.05)])
def test_neither_noise_nor_hard_items_are_taken_for_peoples_habits(crowd):
    majority, ours = people.Synthetic(*crowd).accuracies(3)
    assert ours > majority - 0.01


def test_unnamed_votes_keep_their_majority():
    rng, truth, _ = world(200)
    found = aeae.aggregate(votes_file(rng.multinomial(51, truth)), target="truth")
    assert (found.overruled, "do not say who" in found.warnings[0]) == (0, True)


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        (np.eye(3, dtype=int), "two votes"),
        (np.eye(3, dtype=int)[[0, 1, 2] * 99] + [1, 1, 0], "chosen"),
    ],
)
def test_votes_that_cannot_show_their_worth_are_refused(counts, cause):
    commands.aeae("aggregate", votes_file(counts), "-o", "best.jsonl").refused(cause)


def test_the_output_is_read_for_training_with_its_shares():
    from aeae.data.entries import Draw, parse_mix
    from aeae.data.mix import read_mix

    best = aeae.aggregate(saved(two_camps(20)[0]), output="best.jsonl")
    mix = read_mix(parse_mix("best.jsonl"), Draw(nli=False, targets="votes"))
    assert mix.examples.texts[0] == ("Note 0.",)
    assert mix.targets() == pytest.approx(best.probs)


@pytest.mark.slow
def test_a_model_that_was_taught_by_it_has_seen_the_votes(encoder):
    aeae.aggregate("chaos-snli", output="best.jsonl")
    assert set(rows("best.jsonl")[0]["soft_label"]) == set(NLI)
    for name, entry in {
        "own": "best.jsonl",
        "taught": {"corpus": "chaos-snli/dev", "teacher": "best.jsonl"},
    }.items():
        train(name, {"train_data_path": [entry]}).ok()
        commands.aeae("predict", name, "chaos-snli", "-o", f"{name}.jsonl").ok()
        assert load(f"{name}.jsonl.meta.json")["training_data"]
        commands.aeae("score", "chaos-snli", f"{name}.jsonl").refused("has learnt from")


@pytest.mark.parametrize(("crowd", "theirs"), [("product", 0.940), ("duck", 0.889), ("dog", 0.843)])
def test_real_crowds_are_read_as_well_as_by_dawid_and_skene(shared, crowd, theirs):
    assert people.right_answers(shared, crowd)[1] >= theirs - 0.005


@pytest.mark.slow
@pytest.mark.parametrize("corpus", ["chaos-snli", "chaos-mnli"])
def test_two_votes_and_a_model_beat_four_votes(shared, monkeypatch, corpus):
    monkeypatch.setenv("AEAE_DATA", str(shared / "small"))
    _, four, _, _, ours = people.true_shares(shared, corpus, 1)
    assert ours < four
