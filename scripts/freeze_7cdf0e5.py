"""Make one of everything that users first stored with release 7cdf0e5, for tests/release.

Run it as freeze_9ca052d.py says, with that release installed:

    /tmp/old/bin/python scripts/freeze_7cdf0e5.py tests/release/7cdf0e5

The work goes on in a copy of the folder that the first release left, and only new files are kept.
All the data is synthetic and model-labelled.
"""

import json
import os
import shutil
import sys
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import torch
import transformers
from freeze_9ca052d import LOGS, RUN, WORK, run, train

EARLIER = Path(__file__).parent.parent / "tests/release/9ca052d/stored"
PORT = 18765
"""A reply is kept under its server's address, so the tests name this one too."""


class Server(BaseHTTPRequestHandler):
    """Its reply is a function of the prompt."""

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        first = zlib.crc32(body) % 3
        top = [{"token": "ABC"[(first + at) % 3], "logprob": -1.0 - at} for at in range(3)]
        choice = {
            "message": {"role": "assistant", "content": top[0]["token"]},
            "logprobs": {"content": [top[0] | {"top_logprobs": top}]},
            "finish_reason": "stop",
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"model": "mock-1", "choices": [choice]}).encode())

    def log_message(self, *arguments: object) -> None:
        pass


def write_language_model() -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained("encoder")
    config = transformers.GPT2Config(
        vocab_size=len(tokenizer), n_embd=8, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=2
    )
    torch.manual_seed(0)
    transformers.GPT2LMHeadModel(config).save_pretrained("language-model")
    tokenizer.save_pretrained("language-model")


def store_replies() -> None:
    lines = Path("data/chaos-snli/dev.jsonl").read_text().splitlines(keepends=True)
    Path("few.jsonl").write_text("".join(lines[:3]))
    write_language_model()
    run("aeae", "predict", "language-model", "few.jsonl", "-o", "local.jsonl")
    with ThreadingHTTPServer(("127.0.0.1", PORT), Server) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for method in ("logprobs", "sample"):
            flags = ["--server", f"http://127.0.0.1:{PORT}/v1", "--method", method]
            run("aeae", "predict", "mock", "few.jsonl", "-o", f"served-{method}.jsonl", *flags)
        server.shutdown()


def store() -> None:
    on_votes = {"train_data_path": ["chaos-snli/dev"], "trainer.record_dynamics": True}
    train("adversarial", "recorded", RUN | on_votes)
    Path("recorded/curves.png").unlink()
    run("aeae", "predict", "recorded", "chaos-snli", "-o", "recorded.jsonl")
    run("aeae", "audit", "chaos-snli", "-o", "audit", "--run", "recorded", "--pred", "stock.jsonl")
    members = ["adversarial.jsonl", "stock.jsonl"]
    fit = ["--gold", "chaos-snli", "--save", "stack.json"]
    run("aeae", "ensemble", *members, "-o", "crossed-stack.jsonl", *fit)
    run("aeae", "ensemble", *members, "-o", "stacked.jsonl", "--load", "stack.json")
    fit = ["--gold", "chaos-snli", "--method", "matrix", "--save", "matrix.json"]
    run("aeae", "calibrate", "adversarial.jsonl", "-o", WORK / "crossed.jsonl", *fit)
    run("aeae", "export", "adversarial.tar.gz", "exported", "--calibrator", "matrix.json")
    run("aeae", "predict", "exported", "chaos-snli", "-o", "exported.jsonl")
    store_replies()


def main() -> None:
    target = Path(sys.argv[1]).absolute() / "stored"
    shutil.copytree(EARLIER, WORK / "stored")
    earlier = {path.name for path in EARLIER.iterdir()}
    try:
        os.chdir(WORK / "stored")
        os.environ.update(AEAE_DATA="data", AEAE_ENCODER="encoder", AEAE_OFFLINE="1")
        os.environ.update(AEAE_EXAMPLES="", AEAE_SEED="", OMP_NUM_THREADS="1")
        store()
        shutil.copytree(
            ".", target, ignore=lambda at, names: earlier if at == "." else LOGS(at, names)
        )
    finally:
        shutil.rmtree(WORK)


if __name__ == "__main__":
    main()
