"""The notebooks, the demo and a clean install, each in processes of its own."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.files import ROOT, SHARED

pytestmark = pytest.mark.slow


def run(*command, **variables):
    ended = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


@pytest.mark.parametrize("path", sorted(ROOT.glob("analysis/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_as_it_is(path):
    notebook = NotebookClient(nbformat.read(path, 4)).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert {"image/png", "text/html"} <= {kind for one in outputs for kind in one.get("data", ())}


@pytest.mark.long
def test_with_no_data_the_demo_uses_the_sample_and_says_so(encoder):
    printed = run(sys.executable, ROOT / "scripts/demo.py", AEAE_DATA="nothing", AEAE_EXAMPLES="16")
    page = Path("runs/demo/report/index.html")
    assert printed.splitlines()[-1].endswith(str(page))
    assert len(list(page.parent.glob("figures/*.png"))) == 6
    for text in (printed, page.read_text()):
        assert "synthetic and model-labelled" in text
        assert "a tour and no replication" in text


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.long)])
def test_the_main_job_runs_from_a_clean_install(source, encoder, data, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("installs the last commit, and this is no git checkout")
    run(sys.executable, "-m", "venv", "venv")
    programs, package = tmp_path / "venv/bin", f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run("git", "clone", ROOT, "clone")
        run(sys.executable, "-m", "build", "--outdir", "dist", "clone")
        shutil.rmtree("clone")
        [package] = Path("dist").glob("*.whl")
        names = zipfile.ZipFile(package).namelist()
        for upstream in ("allennlp", "allennlp_models"):
            assert f"aeae/compat/_upstream/{upstream}-2.10.1.dist-info/LICENSE" in names
    run(
        programs / "pip",
        "install",
        "--no-compile",
        "--constraint",
        ROOT / "constraints.txt",
        package,
    )
    assert "No broken requirements" in run(programs / "pip", "check")
    Path("empty").mkdir()
    os.chdir("empty")
    gold = SHARED / "released/chaosNLI_v1.0/chaosNLI_snli.jsonl"
    gold = gold if gold.exists() else data / "chaos-snli/dev.jsonl"
    run(programs / "aeae", "init", ".")
    assert len(list(Path("experiments").glob("*.jsonnet"))) == 6
    assert len(list(Path("analysis").glob("*.ipynb"))) == 4
    run(programs / "allennlp", "train", "training_config/adversarial.jsonnet", AEAE_EXAMPLES="16")
    archive = "runs/adversarial/model.tar.gz"
    run(programs / "allennlp", "predict", archive, gold, "--output-file", "out.jsonl")
    scores = json.loads(run(programs / "aeae", "score", gold, "out.jsonl", "--json"))
    assert scores["items"] == len(gold.read_bytes().splitlines())
    run(programs / "aeae", "report", "--gold", gold, "out.jsonl", "-o", "report")
    shutil.rmtree(tmp_path / "venv")
