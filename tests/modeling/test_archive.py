import io
import json
import math
import shutil
import tarfile
from pathlib import Path

import pytest
import torch

import aeae.predictors  # noqa: F401  # isort: skip
from allennlp.models import Model
from allennlp.predictors import Predictor

from aeae.formats import InputError
from tests import tiny
from tests.commands import aeae as run_aeae
from tests.commands import allennlp, score, train
from tests.files import NLI, jsonl, load, rows, write
from tests.training.runs import flipped, weights

PAIR = {"premise": "A baker lifts a kettle.", "hypothesis": "Nobody is near the school."}


class Payload:
    """Unpickling this makes a file in the test's own folder."""

    def __reduce__(self):
        return Path.touch, (Path("ran").absolute(),)


@pytest.fixture(scope="module")
def stock(encoder_folder, tmp_path_factory):
    """A run of AllenNLP's own classifier, long enough to learn the sample."""
    folder = tmp_path_factory.mktemp("stock")
    long = {"data_loader.examples_per_round": 1600, "data_loader.batch_size": 16}
    long |= {"trainer.num_gradient_accumulation_steps": 1, "trainer.num_epochs": 1}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AEAE_ENCODER", str(encoder_folder))
        train(folder, long, name="stock").ok()
    return folder


def repacked(run, changes):
    """A copy of the run's archive, with some members replaced or added."""
    with tarfile.open(Path(run) / "model.tar.gz") as old, tarfile.open("new.tar.gz", "w:gz") as new:
        for member in old:
            if member.name not in changes:
                new.addfile(member, old.extractfile(member))
        for name, content in changes.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            new.addfile(member, io.BytesIO(content))
    return "new.tar.gz"


def saved(value):
    file = io.BytesIO()
    torch.save(value, file)
    return file.getvalue()


@pytest.mark.parametrize("name", ["adversarial", "stock"])
def test_an_archive_needs_no_encoder_data_or_run_folder(name, encoder, own_data, monkeypatch):
    monkeypatch.setenv("AEAE_ENCODER", str(shutil.copytree(encoder, Path("encoder").absolute())))
    train("run", {"trainer.num_epochs": 1}, name=name).ok()
    file = jsonl("in.jsonl", [PAIR | {"label": "neutral"}])
    before = allennlp("predict", "run/model.tar.gz", file).ok().out
    archive = Path("run/model.tar.gz").rename("model.tar.gz")
    for folder in ("encoder", "run", own_data):
        shutil.rmtree(folder)
    assert allennlp("predict", archive, file).ok().out == before
    loss = allennlp("evaluate", archive, file).json()["loss"]
    assert math.exp(-loss) == pytest.approx(json.loads(before)["label_probs"]["neutral"], abs=1e-5)
    allennlp("evaluate", archive, file, "--predictions-output-file", "batches.jsonl").ok()
    [batch] = rows("batches.jsonl")
    assert batch["label"] == [json.loads(before)["label"]]
    if name == "stock":
        assert "baker" in "".join(batch["tokens"][0])
    else:
        row = Predictor.from_path(archive).predict(**PAIR)
        assert row["label_probs"] == pytest.approx(json.loads(before)["label_probs"], abs=1e-5)


def test_the_stock_models_archive_predicts_like_ours(stock, predicted):
    allennlp("predict", stock / "model.tar.gz", "snli", "--output-file", "out.jsonl").ok()
    assert rows("out.jsonl")[0].keys() == rows(predicted)[0].keys()
    assert score("snli", "out.jsonl")["plurality_accuracy"] > 0.9
    run_aeae("export", stock, "exported").refused("cannot be exported")


@pytest.mark.parametrize("name", ["trained", "stock"])
def test_missing_weights_are_an_error(name, request):
    run = request.getfixturevalue(name)
    *kept, (lost, _) = weights(run).items()
    archive = repacked(run, {"weights.th": saved(dict(kept))})
    allennlp("predict", archive, "snli").refused(lost)
    allennlp("evaluate", archive, "snli").refused(lost)


def test_a_damaged_archive_is_an_error(trained):
    cut = write("cut.tar.gz", (trained / "model.tar.gz").read_bytes()[:50_000])
    allennlp("predict", cut, "snli").refused("not a sound model archive")
    allennlp("predict", "absent.tar.gz", "snli").refused("no such archive")
    newer = json.dumps(load(trained / "run.json") | {"format": 99}).encode()
    allennlp("predict", repacked(trained, {"run.json": newer}), "snli").refused("newer aeae")


def test_one_flipped_bit_is_found_wherever_it_lies(trained):
    sound = (trained / "model.tar.gz").read_bytes()
    assert b'"max_length": 512' in sound
    for content in (flipped(sound), sound.replace(b'"max_length": 512', b'"max_length": 513')):
        archive = write("flipped.tar.gz", content)
        allennlp("predict", archive, "snli").refused("not a sound model archive", "CRC")
        run_aeae("export", archive, "exported").refused("not a sound model archive")
    best = (trained / "best.th").read_bytes()
    at = best.rindex(b"archive/data/0") - 8  # the zip's index says here what kind of entry it is
    for content in (flipped(best), best[:at] + bytes([best[at] ^ 0x10]) + best[at + 1 :]):
        allennlp("predict", repacked(trained, {"weights.th": content}), "snli").refused("damaged")
    flag = ["--weights-file", write("other.th", flipped(best))]
    allennlp("evaluate", trained, "snli", *flag).refused("other.th is damaged")


def test_allennlps_own_functions_check_an_archive_too(trained):
    damaged = write("flipped.tar.gz", flipped((trained / "model.tar.gz").read_bytes()))
    for load_it in (Predictor.from_path, Model.from_archive):
        with pytest.raises(InputError, match="not a sound model archive"):
            load_it(damaged)
    *kept, (lost, _) = weights(trained).items()
    best = flipped((trained / "best.th").read_bytes())
    for content, fault in [(best, "damaged"), (saved(dict(kept)), lost)]:
        with pytest.raises(InputError, match=fault):
            Predictor.from_path(repacked(trained, {"weights.th": content}))
    allennlp("diff", trained / "best.th", write("other.th", best)).refused("other.th is damaged")


def test_another_predictor_checks_the_weights_and_keeps_an_earlier_output(stock):
    flags = ["--predictor", "textual_entailment", "--output-file", "out.jsonl", "--silent"]
    allennlp("predict", stock, jsonl("in.jsonl", [PAIR]), *flags).ok()
    [row] = rows("out.jsonl")
    assert row["label"] in NLI
    allennlp("predict", stock, "in.jsonl", *flags, "--where", "genre=travel").refused("--where")
    damaged = write("other.th", flipped((stock / "best.th").read_bytes()))
    allennlp("predict", stock, "in.jsonl", *flags, "--weights-file", damaged).refused("damaged")
    allennlp("predict", stock, "absent.jsonl", *flags).refused("absent.jsonl")
    assert rows("out.jsonl") == [row]


def test_weights_in_torchs_older_format_still_load(trained):
    torch.save(weights(trained), "old.th", _use_new_zipfile_serialization=False)
    before = allennlp("evaluate", trained, "snli").json()
    assert allennlp("evaluate", trained, "snli", "--weights-file", "old.th").json() == before


def test_an_archive_writes_nothing_outside_its_folder(trained, tmp_path):
    archive = repacked(trained, {f"../../../../../..{tmp_path}/escaped": b"!"})
    allennlp("predict", archive, "snli").refused("outside the destination")
    assert not Path("escaped").exists()


def test_pickled_code_is_never_run(trained, tmp_path):
    allennlp("predict", repacked(trained, {"weights.th": saved(Payload())}), "snli").refused(
        "Pickled"
    )
    model = tiny.save("roberta", tmp_path / "model", NLI)
    (model / "model.safetensors").unlink()
    write(model / "pytorch_model.bin", saved({"weight": Payload()}))
    run_aeae("predict", model, "snli", "-o", "out.jsonl").refused("pickled code")
    assert not Path("ran").exists()


def test_an_archives_config_cannot_call_any_function_it_likes(trained):
    config = load(trained / "config.json")
    config["dataset_reader"] = {"type": "logging.FileHandler", "filename": "ran"}
    archive = repacked(trained, {"config.json": json.dumps(config).encode()})
    allennlp("predict", archive, "snli").refused("logging.FileHandler")
    assert not Path("ran").exists()


def test_a_models_own_code_is_never_run(tmp_path):
    model = tiny.save("roberta", tmp_path / "model", NLI)
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    write(model / "config.json", json.dumps(load(model / "config.json") | own))
    write(model / "own.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    run_aeae("predict", model, "snli", "-o", "out.jsonl").refused("never run")
    assert not Path("ran").exists()
