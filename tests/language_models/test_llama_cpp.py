"""The same weights behind llama.cpp's server and here. It needs `llama-server` on the path."""

import shutil
import socket
import subprocess
from contextlib import suppress

import httpx
import numpy as np
import pytest

from tests.commands import aeae
from tests.files import load, probs
from tests.language_models import small
from tests.language_models.gguf_file import write_gguf
from tests.study.studies import wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.long,
    pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama-server on the path"),
]

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def url(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_ready():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    monkeypatch.setenv("LLAMA_KEY", "right")
    command = ["llama-server", "-m", write_gguf(MODEL, "model.gguf"), "--api-key", "right"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--threads", "1", "--log-disable"]
    with subprocess.Popen(command) as server:
        try:
            wait_for(is_ready, server)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def test_a_real_server_gives_what_the_local_model_does(url, monkeypatch):
    data = small.items([*small.PAIRS[:2], ("A nurse. " * 600, "So.")])
    served = ["predict", "smol", data, "--server", url, "-o", "there.jsonl"]
    served += ["--key-env", "LLAMA_KEY"]
    aeae(*served).ok()
    aeae("predict", MODEL, small.items(small.PAIRS[:2], "two.jsonl"), "-o", "here.jsonl").ok()
    np.testing.assert_allclose(probs("there.jsonl"), probs("here.jsonl"), atol=0.005)
    there, here = (load(f"{one}.jsonl.meta.json")["replies"] for one in ("there", "here"))
    assert there["mass_outside"] == pytest.approx(here["mass_outside"], abs=0.01)
    assert there["unanswered"] == ["i2"]
    aeae(*served, "--method", "sample", "--samples", "12").ok()
    assert load("there.jsonl.meta.json")["replies"]["unreadable"] < 24
    monkeypatch.setenv("LLAMA_KEY", "wrong")
    aeae(*served, "--method", "stated").refused("LLAMA_KEY")
