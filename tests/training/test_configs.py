import pytest

from aeae.training.config import read_config
from tests.commands import allennlp, config, train
from tests.files import load, write

MIXES = {
    "classical": ["snli", "mnli"],
    "adversarial": ["anli-r1", "anli-r2", "anli-r3"],
    "all": ["snli", "mnli", "anli-r1", "anli-r2", "anli-r3"],
}


def settings(name):
    return read_config(config(name)).as_dict(quiet=True)


@pytest.mark.parametrize("name", MIXES)
def test_a_config_is_the_papers_recipe_on_its_mix(name, monkeypatch):
    monkeypatch.setenv("AEAE_ENCODER", "")
    own = settings(name)
    assert own["train_data_path"] == own["validation_data_path"] == MIXES[name]
    assert own["model"]["encoder"] == "FacebookAI/roberta-large"
    assert own["dataset_reader"]["max_length"] == 512
    assert own["data_loader"]["batch_size"] == 8
    assert own["data_loader"]["examples_per_round"] == 10_000
    trainer = own["trainer"]
    assert (trainer["num_epochs"], trainer["patience"]) == (50, 5)
    assert trainer["validation_metric"] == "+accuracy"
    assert trainer["optimizer"] == {
        "type": "fused_adamw", "lr": 2e-6, "betas": [0.9, 0.999], "eps": 1e-8, "weight_decay": 0.1
    }  # fmt: skip
    mix = {"train_data_path": None, "validation_data_path": None}
    assert own | mix == settings("all") | mix


@pytest.mark.parametrize("name", [*MIXES, "stock"])
def test_a_trial_run_needs_only_the_variables(name, encoder, monkeypatch):
    monkeypatch.setenv("AEAE_EXAMPLES", "21")
    outcome = allennlp("train", config(name)).ok()
    assert outcome.out.splitlines()[-1] == f"runs/{name}/model.tar.gz"
    record = load(f"runs/{name}/run.json")
    assert sum(source["used"] for source in record["train"]) == 21
    assert sum(source["used"] for source in record["dev"]) == 21
    assert load(f"runs/{name}/metrics.json")["epoch"] == 0
    assert "3/3" in outcome.err


def test_an_override_adds_fever_to_training_alone_and_dev_needs_no_reader_of_its_own(encoder):
    overrides = {"train_data_path": ["snli", "mnli", "fever"], "validation_dataset_reader": None}
    train("run", overrides, name="classical").ok()
    record = load("run/run.json")
    assert [source["name"] for source in record["train"]][-1] == "fever/train"
    assert [source["name"] for source in record["dev"]] == ["snli/dev", "mnli/dev"]


MISTAKES = [
    ({"trainer.num_epoch": 3}, "no parameter num_epoch"),
    ({"trainer.optimiser.lr": 3}, "optimiser"),
    ({"trainer.optimizer.type": "adamww"}, "adamww"),
    ({"trainer.use_amp": True}, "precision"),
    ({"model.encoder": "another"}, "AEAE_ENCODER"),
    ({"train_data_path": ["nowhere"]}, "nowhere: no such file"),
    ({"train_data_path": [{"corpus": "snli", "cuont": 3}]}, "cuont"),
    ({"validation_data_loader": None}, "validation_data_loader"),
    ({"test_data_path": "snli", "evaluate_on_test": True}, "allennlp evaluate"),
    ({"dataset_reader.max_length": 12}, "validation_dataset_reader.max_length"),
    ({"trainer.optimizer.lr": "2e-5"}, "cannot be used"),
    ({"trainer.cuda_device": 99}, "no GPU 99"),
    ({"model.head": "keep"}, "no trained classification head"),
    ({"data_loader.batch_size": 0}, "at least 1"),
]


def test_a_mistake_is_one_message_and_does_not_spoil_the_folder(encoder):
    for overrides, phrase in MISTAKES:
        train("run", overrides).refused(phrase)
    train("run", {"trainer.num_epochs": 1}).ok()


def test_faults_outside_the_config_are_messages_too(encoder, monkeypatch):
    allennlp("train", "missing.jsonnet").refused("missing.jsonnet", "aeae init")
    allennlp("train", write("broken.jsonnet", "{a: ")).refused("broken.jsonnet")
    monkeypatch.setenv("AEAE_ENCODER", str(write("empty/readme", "").parent.resolve()))
    train("run").refused("Cannot load", "empty")
    monkeypatch.setenv("AEAE_SEED", "one")
    train("run").refused("AEAE_SEED")


def test_a_long_run_on_a_cpu_says_how_to_make_it_smaller(encoder):
    overrides = {"trainer.num_epochs": 5000, "trainer.optimizer.lr": 0, "trainer.patience": 1}
    assert "AEAE_EXAMPLES" in train("run", overrides | {"trainer.cuda_device": -1}).ok().err


def test_an_object_that_would_replace_the_whole_trainer_is_refused(encoder):
    overrides = '{"trainer": {"optimizer": {"lr": 2e-5}}}'
    allennlp("train", config("votes"), "-o", overrides).refused("use dots")
