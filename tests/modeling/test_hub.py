"""A hub model in a warm cache, on a machine whose hub never answers."""

import os
import socketserver
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants

from tests import tiny
from tests.commands import aeae
from tests.files import NLI, ROOT, load, probs, rows, write

COMMIT = "0123456789abcdef" * 2 + "01234567"

# In a process of its own, since the hub's libraries read their variables when they are imported.
COMMANDS = """
import os
from huggingface_hub import is_offline_mode
from tests.commands import aeae, train

assert "The hub does not answer" in aeae("predict", "lab/warm", "snli", "-o", "hub.jsonl").ok().err
os.environ["AEAE_ENCODER"] = "lab/warm"
train("run", {"trainer.num_epochs": 1}).ok()
train("stock", {"trainer.num_epochs": 1}, name="stock").ok()
aeae("predict", "run", "snli", "-o", "run.jsonl").ok()
aeae("predict", "lab/half", "snli", "-o", "no.jsonl").refused("not answer", "hf download lab/half")
assert not is_offline_mode()
"""


class Silent(socketserver.StreamRequestHandler):
    timeout = 2  # or a call that has no timeout of its own would hang the test

    def handle(self):
        self.server.calls.append(self.rfile.readline().decode())
        with suppress(TimeoutError):
            self.rfile.read()


def cached(name):
    repository = Path("cache/models--" + name.replace("/", "--"))
    write(repository / "refs/main", COMMIT)
    return tiny.save("roberta", repository / "snapshots" / COMMIT, NLI)


@pytest.mark.slow
def test_a_silent_hub_is_asked_once_and_the_revision_is_recorded(data):
    warm, half = cached("lab/warm"), cached("lab/half")
    (half / "tokenizer.json").unlink()
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Silent) as hub:
        hub.calls = []
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_address[1]}",
            "HF_HOME": "home",
            "HF_HUB_CACHE": "cache",
            "HF_HUB_DISABLE_TELEMETRY": "1",  # which is a call of its own
            "HF_HUB_ETAG_TIMEOUT": "1",
            "HF_HUB_OFFLINE": "0",
            "no_proxy": "127.0.0.1",
            "PYTHONPATH": str(ROOT),
        }
        ended = subprocess.run([sys.executable, "-c", COMMANDS], env=os.environ | variables)
        hub.shutdown()
    assert [call.split("/")[2] for call in hub.calls] == ["warm", "half"]
    assert ended.returncode == 0
    expected = tiny.plain_probs(warm, rows(data / "snli/dev.jsonl"), [0, 1, 2])
    np.testing.assert_allclose(probs("hub.jsonl"), expected, atol=1e-4)
    for file in ("hub.jsonl.meta.json", "run.jsonl.meta.json", "run/run.json", "stock/run.json"):
        assert load(file)["encoder_revision"] == COMMIT
    assert load("run/run.json")["encoder"] == "lab/warm"


@pytest.mark.parametrize("library", ["httpx", "httpx2", "requests"])
def test_a_silent_hub_is_known_whichever_library_its_client_uses(library, data, monkeypatch):
    client = pytest.importorskip(library)
    fault = getattr(client, "ConnectError", None) or client.ConnectionError

    class Session:
        def request(self, *arguments, **options):
            raise fault("no route")

    cached(f"lab/{library}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(Path("cache").absolute()))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr("huggingface_hub.utils._http.get_session", Session)
    said = aeae("predict", f"lab/{library}", "snli", "-o", "out.jsonl").ok().err
    assert "The hub does not answer" in said
