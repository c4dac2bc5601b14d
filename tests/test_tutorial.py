"""The commands of docs/tutorial.md, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests import tiny
from tests.files import NLI, ROOT, load, rows
from tests.pages import blocks

pytestmark = pytest.mark.slow

HUB_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
RECIPES = ("public", "calibrated", "adversarial")


def test_the_tutorial_runs_as_it_is_written(data):
    page = (ROOT / "docs/tutorial.md").read_text()
    script = "".join(blocks("tutorial.md", "sh"))
    tiny.save("roberta", Path(HUB_MODEL), NLI)  # a folder of that name comes before the hub
    tiny.save("roberta", Path("distilbert/distilroberta-base"))
    programs = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    ended = subprocess.run(
        ["bash", "-e", "-c", script],
        env=os.environ | {"PATH": programs, "HF_HUB_OFFLINE": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr

    uids = [row["uid"] for row in rows(data / "chaos-snli/dev.jsonl")]
    for name in RECIPES:
        assert [row["uid"] for row in rows(f"{name}.jsonl")] == uids
    assert Path("runs/adversarial/model.tar.gz").is_file()

    # The page quotes tables of real data. Their titles, headers and row names must still be ours.
    printed = " ".join(ended.stdout.split())
    tables = re.findall(r"^```text\nChaos-SNLI(: .*?)^```$", page, re.MULTILINE | re.DOTALL)
    assert len(tables) == 2
    for line in "".join(tables).splitlines():
        words = re.sub(r"\[.*?\]|[-+]?\d\.\d+", "", line).split()
        assert " ".join(words) in printed

    assert Path("report/index.html").is_file()
    assert len(list(Path("report/figures").glob("*.png"))) == 6
    [gold] = load("report/metrics.json")["gold"].values()
    public, calibrated, adversarial = (gold["scores"][name]["metrics"] for name in RECIPES)
    assert calibrated["kl"]["mean"] < public["kl"]["mean"]
    assert calibrated["plurality_accuracy"] == public["plurality_accuracy"]
    assert adversarial["kl"]["mean"] != public["kl"]["mean"]

    assert "Wasserstein along bad, mixed, good" in printed
    [own] = load("reviews-report/metrics.json")["gold"].values()
    assert list(own["scores"]["reviews"]["by"]["topic"]) == ["food", "service"]
    assert Path("runs/reviews/curves.png").is_file()

    assert "replace one of these annotators" in printed
    assert "Of their votes on all 2,000 items" in printed
