"""An OpenAI-compatible server on loopback. Its model has known beliefs, and favours A."""

import json
import math
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BELIEFS = {"entailment": 0.6, "neutral": 0.3, "contradiction": 0.1}


def options(body):
    return re.findall(r"^([A-Z])\. (.*)$", body["messages"][-1]["content"], re.MULTILINE)


def completion(text, top=None):
    tops = [{"token": token, "logprob": math.log(mass)} for token, mass in top or ()]
    logprobs = top and {"content": [{"token": text, "logprob": 0, "top_logprobs": tops}]}
    message = {"role": "assistant", "content": text}
    choice = {"index": 0, "message": message, "logprobs": logprobs, "finish_reason": "stop"}
    return 200, {"object": "chat.completion", "model": "mock-1", "choices": [choice]}


def error(status, message):
    return status, {"error": {"message": message}}


def honest(body, number=0):
    """Of its mass, 0.6 follows its beliefs, 0.2 goes to " A" regardless, and 0.2 elsewhere."""
    top = [(letter, 0.6 * BELIEFS[label]) for letter, label in options(body)]
    return completion("A", [*top, (" A", 0.2), ("The", 0.2)])


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            self.server.requests.append(body)
            self.server.keys.add(self.headers["Authorization"])
            self.server.headers.update(self.headers.values())
            number = len(self.server.requests)
        status, reply, *headers = self.server.respond(body, number)
        content = reply.encode() if isinstance(reply, str) else json.dumps(reply).encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (usual | dict(headers)).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *args):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64  # a connection that finds the queue full waits for a second


@contextmanager
def serving():
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.keys, server.lock = [], set(), threading.Lock()
        server.headers = set()
        server.respond, server.url = honest, f"http://127.0.0.1:{server.server_port}/v1"
        server.handle_error = lambda *_: None  # a client that was killed
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
