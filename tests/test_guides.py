"""The manual's guides, run as they are written on the sample and on tiny models."""

import re
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from aeae.analysis.metrics import METRICS
from aeae.corpora.added import ADDED
from tests import tiny
from tests.commands import aeae
from tests.files import NLI
from tests.language_models import small
from tests.pages import blocks, run_page

pytestmark = pytest.mark.slow

PAGES = ("tutorial", "score", "files", "audit", "calibrate", "decide", "train", "study", "python")


def words(text):
    return " ".join(re.sub(r"[-+]?\d+(\.\d+)?", "0", text).split())


@pytest.mark.parametrize("page", [f"{name}.md" for name in PAGES])
def test_a_page_runs_and_prints_what_it_quotes(page, monkeypatch):
    # A folder of a model's name comes before the hub.
    tiny.save("roberta", Path("cross-encoder/nli-MiniLM2-L6-H768"), NLI)
    for name in ("distilbert/distilroberta-base", "FacebookAI/roberta-large"):
        tiny.save("roberta", Path(name))
    small.save("t5", Path("google/flan-t5-base"))
    monkeypatch.setenv("AEAE_EXAMPLES", "48")
    monkeypatch.syspath_prepend(Path.cwd())
    aeae("init", ".", "--sample").ok()
    with patch.dict(METRICS), patch.dict(ADDED):
        printed = words(run_page(page))
    sys.modules.pop("mine", None)
    assert printed
    for quoted in blocks(page, "output"):
        for line in quoted.splitlines():
            assert words(line) in printed
