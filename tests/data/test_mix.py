import json

import numpy as np
import pytest

from aeae.formats import InputError
from aeae.modeling.readers import NliReader
from tests.commands import allennlp, config, train
from tests.files import jsonl, load, write

PAIR = {"premise": "A baker lifts a kettle.", "hypothesis": "Someone lifts a kettle."}


def drawn(encoder, source, seed=0, **options):
    return NliReader(str(encoder), seed=seed, **options).read_mix(source).examples


def test_rows_with_no_label_are_skipped_and_counted(encoder):
    labels = ["entailment", "-", -1, "hidden", "REFUTES", "n"]
    file = jsonl("own.jsonl", [PAIR | {"pairID": "same", "gold_label": label} for label in labels])
    outcome = train("run", {"train_data_path": str(file)}).ok()
    assert "using 3 of 6 rows; 3 skipped" in outcome.err
    assert load("run/run.json")["train"][0]["unlabelled"] == 3
    assert drawn(encoder, file).hard_labels.tolist() == [0, 2, 1]


@pytest.mark.parametrize("role", ["train_data_path", "validation_data_path"])
def test_a_file_of_hidden_labels_is_an_error(role, encoder):
    file = jsonl("own.jsonl", [PAIR | {"label": "hidden"}])
    train("run", {role: ["snli", str(file)]}).refused("own.jsonl", "every label is hidden")


def test_truncated_pairs_are_counted(encoder):
    file = jsonl("own.jsonl", [PAIR | {"label": "e"}, PAIR | {"premise": "A " * 99, "label": "c"}])
    both = {"train_data_path": str(file), "validation_data_path": str(file)}
    outcome = train("run", both | {"data_loader.examples_per_round": None}, "--allow-seen").ok()
    assert "1 training pairs truncated" in outcome.err
    assert load("run/metrics.json")["training_truncated"] == 1
    assert load("run/run.json")["dev_truncated"] == 1


def test_integer_labels_and_own_columns_are_named_in_the_mix(encoder):
    file = write("own.csv", "left,right,y\nA nurse.,A judge.,0\nA pilot.,A baker.,2\n")
    source = {"corpus": str(file), "columns": "premise=left,hypothesis=right,label=y"}
    train("run", {"train_data_path": [source]}).refused("line 2", "never guessed")
    assert drawn(encoder, source | {"labels": "c,n,e"}).hard_labels.tolist() == [2, 0]


def test_smaller_draws_lie_inside_larger_ones(encoder):
    def uids(seed=0, **entry):
        return set(drawn(encoder, {"corpus": "snli", **entry}, seed).uids)

    assert uids(count=10) < uids(count=50) < uids(share=0.5) < uids()
    assert len(uids(share=0.5)) == 120
    assert uids(count=10) != uids(seed=1, count=10)
    with pytest.raises(InputError, match="asks for 241"):
        uids(count=241)


def test_a_trial_draws_from_the_whole_mix(encoder):
    uids = drawn(encoder, ["snli", "mnli", "anli-r1"], examples=60).uids
    assert len(set(uids)) == 60
    assert {uid[:4] for uid in uids} == {"snli", "mnli", "anli"}


def test_a_draw_can_be_balanced_or_held_to_a_level_of_agreement(encoder):
    labels = drawn(encoder, {"corpus": "snli", "count": 30, "balanced": True}).hard_labels
    assert np.bincount(labels).tolist() == [10, 10, 10]
    answers = ["eeeee", "eeeen", "eeenn", "e"]
    file = jsonl(
        "own.jsonl", [PAIR | {"annotator_labels": list(row), "label": "e"} for row in answers]
    )
    assert drawn(encoder, {"corpus": str(file), "min_agreement": 0.8}).uids == ["1", "2"]
    with pytest.raises(InputError, match="one label an item"):
        drawn(encoder, {"corpus": "snli", "min_agreement": 1})


def test_the_reader_feeds_allennlps_own_loader_and_trainer(encoder):
    loader = {"type": "multiprocess", "batch_size": 8}
    optimizer = {"type": "huggingface_adamw", "lr": 3e-3}
    trainer = {"num_epochs": 3, "optimizer": optimizer, "run_confidence_checks": False}
    overrides = {"data_loader": loader, "validation_data_loader": loader, "trainer": trainer}
    allennlp("train", config("classical"), "-o", json.dumps(overrides)).ok()
    assert load("runs/classical/metrics.json")["best_validation_accuracy"] > 0.6  # chance is 1/3
    assert "label_probs" in allennlp("predict", "runs/classical/model.tar.gz", "snli").ok().out


def test_without_leaves_out_another_files_items_and_recovery_checks_it(encoder):
    own = [PAIR | {"premise": f"Baker {at}.", "label": "e"} for at in range(6)]
    jsonl("own.jsonl", own)
    jsonl("held.jsonl", own[:2])
    mix = {"train_data_path": {"corpus": "own.jsonl", "without": ["held.jsonl"]}}
    assert "left out 2 rows" in train("run", mix).ok().err
    assert load("run/run.json")["train"][0]["used"] == 4
    train("run", mix, "--recover").ok()
    jsonl("held.jsonl", own[:3])
    train("run", mix, "--recover").refused("the data has changed", "without")
