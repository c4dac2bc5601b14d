"""Replies, kept on disk as they come, so that nothing is asked twice."""

import fcntl
import hashlib
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from aeae.formats import InputError
from aeae.inference.prompting.questions import Question, Reply


class Journal:
    """A line for each reply, under a hash of its question and of the `settings` that decide it.

    Without `reuse_empty`, an empty reply holds only for the run that got it.
    """

    def __init__(self, path: Path, settings: dict[str, Any], reuse_empty: bool) -> None:
        self.path, self._settings = path, json.dumps(settings, sort_keys=True)
        self._replies: dict[str, Reply] = {}
        self._lock = threading.Lock()
        content = path.read_bytes() if path.is_file() else b""
        self._is_torn = not content.endswith(b"\n") and bool(content)
        for line in content.splitlines():
            with suppress(ValueError, KeyError, TypeError):  # a kill may have cut it short
                entry = json.loads(line)
                reply = Reply(**entry["reply"])
                if reuse_empty or not reply.is_empty:
                    self._replies[entry["question"]] = reply

    def __len__(self) -> int:
        return len(self._replies)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Two runs would pay twice. This also finds a file that cannot be written, in good time."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"Another process is adding to {self.path}.") from None
            yield

    def get(self, question: Question) -> Reply | None:
        return self._replies.get(self._key(question))

    def add(self, question: Question, reply: Reply) -> None:
        key = self._key(question)
        line = json.dumps({"question": key, "reply": asdict(reply)}) + "\n"
        with self._lock, self.path.open("a", encoding="ascii") as file:
            file.write("\n" * self._is_torn + line)
            self._replies[key], self._is_torn = reply, False

    def _key(self, question: Question) -> str:
        text = json.dumps([self._settings, question.chat, question.draw])
        return hashlib.sha256(text.encode()).hexdigest()[:32]
