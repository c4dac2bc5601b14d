import gc
import os
import shutil
import sys
from functools import partial
from pathlib import Path
from unittest.mock import patch

import _jsonnet
import pytest
from hypothesis import HealthCheck, settings

from aeae.corpora.sample import write_sample
from tests import tiny
from tests.commands import MISSING, allennlp, train
from tests.files import ROOT, SHARED

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def _evaluated_once(results, evaluate, name, *snippet, ext_vars):
    """Jsonnet takes a fifth of a tiny run to start, and tests give it the same text many times.

    A text is known by itself alone if it reads nothing else. Our configs do not change under a
    test, and read only our variables.
    """
    text = snippet[0] if snippet else Path(name).read_bytes().decode(errors="replace")
    if Path(name).is_relative_to(ROOT / "training_config"):
        key = (str(name), *sorted(pair for pair in ext_vars.items() if pair[0].startswith("AEAE_")))
    elif "import" in text or "std" in text:
        return evaluate(name, *snippet, ext_vars=ext_vars)
    else:
        key = text
    if key not in results:
        results[key] = evaluate(name, *snippet, ext_vars=ext_vars)
    return results[key]


_jsonnet.evaluate_file = partial(_evaluated_once, {}, _jsonnet.evaluate_file)
_jsonnet.evaluate_snippet = partial(_evaluated_once, {}, _jsonnet.evaluate_snippet)


def pytest_addoption(parser):
    add = parser.addoption
    add("--needing-programs", action="store_true", help="fail where a program or font is absent")
    add("--without-programs", action="store_true", help="hide the machine's programs and fonts")


def pytest_configure(config):
    if config.getoption("--without-programs"):
        os.environ["PATH"] = str(Path(sys.executable).parent)
        patch("matplotlib.font_manager.findSystemFonts", return_value=[]).start()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    is_needed = item.config.getoption("--needing-programs")
    if is_needed and report.skipped and MISSING in str(report.longrepr):
        report.outcome = "failed"
    return report


def pytest_runtest_logfinish():
    """What outlives a test is mostly libraries, which each later collection would search again."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_sample(folder)
    return folder


@pytest.fixture(scope="session", autouse=True)
def environment(data):
    """Whatever the developer's shell has set, tests are offline and see only the sample."""
    ours = {"AEAE_ENCODER", "AEAE_EXAMPLES", "AEAE_SEED"}
    ours |= {name for name in os.environ if name.startswith("AEAE_")}
    variables = dict.fromkeys(ours, "") | {"AEAE_OFFLINE": "1", "AEAE_DATA": str(data)}
    with patch.dict(os.environ, variables):
        yield variables


@pytest.fixture(autouse=True)
def own_variables(environment):
    """No test sees a variable that another test, or a shared fixture, has set."""
    assert {name: os.environ[name] for name in environment} == environment
    with patch.dict(os.environ):
        yield


@pytest.fixture(autouse=True)
def in_own_folder(own_variables, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def own_data(data, tmp_path, monkeypatch):
    """A copy of the data folder, to change."""
    monkeypatch.setenv("AEAE_DATA", str(shutil.copytree(data, tmp_path / "data")))
    return tmp_path / "data"


@pytest.fixture(scope="session")
def encoder_folder(tmp_path_factory):
    """A tiny RoBERTa with no head."""
    return tiny.save("roberta", tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def encoder(encoder_folder, monkeypatch):
    """That RoBERTa, which the configs use for the length of this test."""
    monkeypatch.setenv("AEAE_ENCODER", str(encoder_folder))
    return encoder_folder


@pytest.fixture(scope="session")
def trained(encoder_folder, tmp_path_factory):
    """The folder of a run that was long enough to learn the sample."""
    folder = tmp_path_factory.mktemp("trained")
    with patch.dict(os.environ, AEAE_ENCODER=str(encoder_folder)):
        train(folder, {"data_loader.examples_per_round": 800, "trainer.num_epochs": 3}).ok()
    return folder


@pytest.fixture(scope="session")
def predicted(trained, tmp_path_factory):
    file = tmp_path_factory.mktemp("predicted") / "chaos.jsonl"
    allennlp("predict", trained / "model.tar.gz", "chaos-snli", "--output-file", file).ok()
    return file


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the real corpora are not beside this checkout")
    return SHARED
