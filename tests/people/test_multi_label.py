"""`--multi-label`: each item and label is a yes-or-no item."""

import gzip
import json

import krippendorff
import numpy as np
import pytest

import aeae
from tests import commands
from tests.files import jsonl, rows, write

LABELS = ("drink", "food", "music")
ANSWERS = {
    "a": {"ann": ["food", "drink"], "bo": ["food"], "cy": []},
    "b": {"ann": ["music"], "bo": ["music", "drink"]},
    "c": {"ann": [], "bo": []},
}
YES = np.array([[1, 2, 0], [1, 0, 2], [0, 0, 0]])
ASKED = np.array([[3], [2], [2]])
Q = np.array([[0.5, 0.9, 0.1], [0.4, 0.2, 0.8], [0.1, 0.1, 0.3]])
EACH = [(uid, who, own) for uid, answers in ANSWERS.items() for who, own in answers.items()]


def by_item():
    return [jsonl("gold.jsonl", [{"uid": uid, "annotations": own} for uid, own in ANSWERS.items()])]


def as_ticks():
    lines = [
        f"{uid},{who},{','.join(str(int(one in own)) for one in LABELS)}" for uid, who, own in EACH
    ]
    return [
        write("gold.csv", "\n".join(["id,rater,drink,food,music", *lines])),
        "--layout",
        "ticks",
    ]


def a_row_a_label():
    lines = [f"{uid},{who},{label}" for uid, who, own in EACH for label in own or ["none"]]
    return [write("gold.csv", "\n".join(["id,rater,label", *lines])), "--gold-map", "none="]


def unnamed():
    lines = [{"uid": uid, "annotations": list(own.values())} for uid, own in ANSWERS.items()]
    return [jsonl("gold.jsonl", lines)]


def predictions(q=Q, key="label_probs"):
    each = zip(ANSWERS, q.tolist(), strict=True)
    return jsonl(
        "pred.jsonl", [{"uid": uid, key: dict(zip(LABELS, own, strict=True))} for uid, own in each]
    )


@pytest.mark.parametrize("form", [by_item, as_ticks, a_row_a_label, unnamed])
def test_scores_are_means_over_the_yes_or_no_items(form):
    gold, *flags = form()
    found, p = commands.score(gold, predictions(), "--multi-label", *flags), YES / ASKED
    assert found["manhattan"] == pytest.approx(2 * abs(p - Q).mean())
    assert found["cross_entropy"] == pytest.approx(
        -(p * np.log(Q) + (1 - p) * np.log(1 - Q)).mean()
    )


def test_the_audit_takes_it_unasked_and_slices_by_label():
    [gold] = by_item()
    counts = np.column_stack([YES.ravel(), (ASKED - YES).ravel()])
    alpha = krippendorff.alpha(value_counts=counts, level_of_measurement="nominal")
    for given in gold, aeae.read_votes(gold, multi_label=True):
        [found] = aeae.audit(given).to_json()["sets"].values()
        assert (found["items"], found["votes"]) == (9, 21)
        assert found["alpha"]["mean"] == pytest.approx(alpha)
        assert found["by"]["label"]["music"]["agreement"]["mean"] == 1
    [found] = commands.aeae("audit", gold, "--no-multi-label", "--json").json()["sets"].values()
    assert (found["items"], found["votes"]) == (2, 6)


def test_groups_and_confusions_name_each_label():
    traits = write("who.csv", "annotator,home\nann,north\nbo,south\ncy,south\n")
    found = aeae.audit(by_item()[0], by="home", annotators=traits)
    south = found.to_json()["sets"]["gold.jsonl"]["by"]["home"]["south"]
    shares = {label: own["mean"] for label, own in south["shares"].items()}
    assert shares == {"drink": 0.25, "food": 0.25, "music": 0.25}
    confusions = found.to_frame("confusions").query("annotator == 'cy'")
    assert confusions[["about", "label", "others_label"]].to_numpy().tolist() == [
        ["food", "no", "yes"]
    ]


def test_the_prior_knows_each_labels_own_share_and_arrays_are_taken():
    scores = aeae.score(by_item()[0], Q, labels=LABELS, multi_label=True)
    p = YES / ASKED
    prior = scores.references["prior"].metrics["manhattan"].mean
    assert prior == pytest.approx(2 * abs(p - p.mean(axis=0)).mean())
    assert "yes-or-no" in scores.to_json()["data"]["status"]


@pytest.mark.parametrize("target", ["shares", "truth"])
def test_an_aggregate_has_a_row_for_each_item(target):
    [gold] = by_item()
    commands.aeae("aggregate", gold, "-o", "best.jsonl", "--multi-label", "--target", target).ok()
    found = {row["uid"]: row["label_probs"] for row in rows("best.jsonl")}
    assert found["b"]["music"] > 0.5 > max(found["c"].values())
    commands.aeae("score", gold, "best.jsonl", "--multi-label").refused("aggregation")


def test_a_label_that_people_tick_too_readily_is_not_said_to_be_missed():
    rng, lines = np.random.default_rng(0), []
    for at in range(300):  # a third have no food, but five of seven people often say so
        ticks = rng.random(7) < (0.99 if at % 3 else np.array([0.02] * 2 + [0.7] * 5))
        answers = [["food"] * int(tick) + ["music"] * (at % 2) for tick in ticks]
        lines.append({"uid": at, "annotations": dict(zip("abcdefg", answers, strict=True))})
    [warning] = aeae.aggregate(
        jsonl("gold.jsonl", lines), target="truth", multi_label=True
    ).warnings
    said, _, rest = warning.partition(" is taken to be right on ")
    assert (said, int(rest.split()[0])) == ("The absence of food", pytest.approx(100, abs=3))


def test_what_would_be_misread_is_refused():
    [gold], flag = by_item(), "--multi-label"
    commands.aeae("score", gold, predictions()).refused(flag)
    commands.aeae("audit", a_row_a_label()[0]).refused(flag)
    commands.aeae("score", gold, predictions(2 * Q), flag).refused("from 0 to 1")
    commands.aeae("score", gold, predictions(Q - 1, "logits"), flag).refused("sigmoids")
    commands.aeae("score", gold, predictions(), flag, "--map", "food=drink").refused("merged")
    commands.aeae("score", gold, predictions(), flag, "--gold-map", "music=").refused("--map")
    with pytest.raises(ValueError, match="Read it again"):
        aeae.audit(aeae.read_votes(gold))
    counts = write("counts.csv", "id,drink,food,music\na,1,2,0\nb,1,0,2\nc,0,0,3\n")
    commands.aeae("score", counts, predictions(), flag).refused("how many people")


def test_varierr_gives_the_manhattan_distance_of_its_own_soft_labels(shared):
    gold = shared / "other/lewidi/VariErrNLI_dev.json.gz"
    items = json.loads(gzip.decompress(gold.read_bytes()))
    q = {"entailment": 0.3, "neutral": 0.6, "contradiction": 0.2}
    pred = jsonl("pred.jsonl", [{"uid": uid, "label_probs": q} for uid in items])
    theirs = [
        abs(own["1"] - q[label]) + abs(own["0"] - (1 - q[label]))
        for item in items.values()
        for label, own in item["soft_label"].items()
    ]
    ours = commands.score(gold, pred, "--multi-label")["manhattan"]
    assert ours == pytest.approx(np.mean(theirs), abs=0.001)  # they are rounded
