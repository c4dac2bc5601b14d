"""DataFrames and Hugging Face datasets in, and DataFrames out."""

import logging

import datasets
import numpy as np
import pandas as pd
import pytest

from aeae import analysis, audit
from aeae.formats import InputError, read_predictions, read_votes
from tests.analysis.own_scores import means
from tests.files import jsonl, named, overconfident

LABELS = ("neg", "mid", "pos")
COUNTS, PROBS = overconfident(30)
IDS = [f"item-{at}" for at in range(30)]
GOLD = [
    {"id": uid, "text": uid, "votes": named(row, LABELS), "topic": "ab"[at % 2]}
    for at, (uid, row) in enumerate(zip(IDS, COUNTS, strict=True))
]
GUESSES = [{"id": uid, "probs": named(row, LABELS)} for uid, row in zip(IDS, PROBS, strict=True)]
KL = means(COUNTS, PROBS)["kl"]


def wide(numbers):
    return pd.DataFrame(numbers, columns=LABELS)


def with_class_labels():
    answers = [np.repeat(range(3), row).tolist() for row in COUNTS]
    data = datasets.Dataset.from_dict({"id": IDS, "annotations": answers})
    return data.cast_column("annotations", datasets.List(datasets.ClassLabel(names=list(LABELS))))


@pytest.mark.parametrize(
    "gold",
    [
        pd.DataFrame(GOLD),
        pd.DataFrame(GOLD).set_index("id"),
        wide(COUNTS).assign(id=IDS),
        wide(COUNTS).set_axis(IDS),
        wide(COUNTS).astype("Int64").replace(0, pd.NA).assign(id=IDS),
        pd.DataFrame({"id": IDS, "annotations": [np.repeat(LABELS, row) for row in COUNTS]}),
        datasets.Dataset.from_list(GOLD).shuffle(seed=0).with_format("numpy"),
        with_class_labels(),
    ],
)
@pytest.mark.parametrize(
    "guesses",
    [
        pd.DataFrame(GUESSES[::-1]),
        wide(PROBS).set_axis(IDS)[::-1],
        datasets.Dataset.from_list(GUESSES[::-1]),
    ],
)
def test_a_table_in_memory_is_joined_by_its_ids(gold, guesses):
    assert means(gold, guesses)["kl"] == pytest.approx(KL)


def test_an_index_that_names_gold_items_is_held_to_them():
    gold = wide(COUNTS).assign(id=range(101, 131))
    guesses = wide(PROBS).set_axis(range(101, 131))[::-1]
    assert means(gold, guesses)["kl"] == pytest.approx(KL)
    for wrong, fault in {999: "no prediction for 1", 102: "repeated"}.items():
        with pytest.raises(InputError, match=fault):
            analysis.score(gold, guesses.rename(index={101: wrong}).rename_axis("id"))


def test_numbered_columns_are_matched_by_their_numbers():
    assert means(COUNTS, pd.DataFrame(PROBS)[[2, 0, 1]])["kl"] == pytest.approx(KL)


def test_any_other_index_is_matched_by_position_with_a_warning(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("aeae"), "propagate", True)
    filtered = wide(PROBS).set_axis(range(100, 130))
    for guesses in (filtered, filtered.rename_axis("row"), wide(PROBS).set_axis(IDS)):
        assert means(wide(COUNTS), guesses)["kl"] == pytest.approx(KL)
    assert caplog.text.count("matched by position") == 3
    for gold, guesses in [
        (wide(COUNTS), wide(PROBS).sort_values("pos")),
        (pd.DataFrame(GOLD), filtered),
    ]:
        with pytest.raises(InputError, match="may be in any order"):
            analysis.score(gold, guesses)


def test_a_frame_takes_the_options_of_a_file_and_gives_its_errors():
    options = {"where": "topic=a", "by": "topic", "gold_map": "mid=pos", "map": "mid=pos"}
    from_file = analysis.score(jsonl("g", GOLD), jsonl("p", GUESSES), **options)
    assert analysis.score(pd.DataFrame(GOLD), pd.DataFrame(GUESSES), **options) == from_file
    with pytest.raises(InputError, match=r"the DataFrame, row 31: the id 'item-0' is repeated"):
        read_votes(pd.DataFrame([*GOLD, GOLD[0]]))
    with pytest.raises(InputError, match="splits train, test"):
        read_votes(datasets.DatasetDict(train=with_class_labels(), test=with_class_labels()))
    pairs = read_votes(pd.DataFrame({"premise": ["A"], "hypothesis": ["B"], "label": ["n"]}))
    assert pairs.texts == [("A", "B")]


def test_predictions_go_to_a_frame_and_back():
    frame = read_predictions(jsonl("p", GUESSES)).to_frame()
    assert frame.loc["item-3", "neg"] == pytest.approx(PROBS[3, 0])
    shuffled = frame.sample(frac=1, random_state=0)
    assert means(pd.DataFrame(GOLD), shuffled)["kl"] == pytest.approx(KL)
    crossed = analysis.cross_fit(pd.DataFrame(GOLD), shuffled, "temperature")
    assert crossed.uids == shuffled.index.tolist()


def test_scores_comparisons_and_items_are_frames():
    gold, recipes = pd.DataFrame(GOLD), {"a": wide(PROBS), "b": wide(PROBS[::-1])}
    scores = analysis.score(gold, recipes["a"], by="topic")
    kl, prior = scores.metrics["kl"], scores.references["prior"].metrics["kl"]
    row = scores.to_frame().loc["kl", ["mean", "ci_low", "ci_high", "prior"]]
    assert row.tolist() == [kl.mean, *kl.ci, prior.mean]
    assert np.isnan(scores.to_frame().loc["wasserstein", "mean"])
    assert scores.to_frame("strata").loc["kl", "items"].sum() == 30
    assert scores.to_frame("slopes").loc["kl", "mean"] == scores.slopes["kl"].mean

    items = analysis.load(gold, recipes, by="topic").to_frame()
    means = items.groupby(["recipe", "by_topic"])["kl"].mean()
    assert scores.to_frame("by").loc[("topic", "b", "kl"), "mean"] == pytest.approx(means["a", "b"])
    comparison = analysis.compare(gold, recipes, by="topic")
    assert comparison.to_frame().loc[("b", "kl"), "mean"] == pytest.approx(means["b"].mean() - KL)
    sliced = comparison.to_frame("by").loc[("b", "topic", "a", "kl"), "mean"]
    assert sliced == pytest.approx(means["b", "a"] - means["a", "a"])


def test_a_shuffled_gold_with_no_ids_is_not_matched_to_a_frame_in_silence():
    shuffled = wide(COUNTS).sample(frac=1, random_state=0)
    with pytest.raises(InputError, match="sort_index"):
        analysis.score(shuffled, wide(PROBS))
    with pytest.raises(InputError, match="sort_index"):
        audit(shuffled, pred=wide(PROBS), labels=LABELS)
    scores = analysis.score(shuffled.sort_index(), wide(PROBS))
    assert scores.to_json()["metrics"]["kl"]["mean"] == pytest.approx(KL)
