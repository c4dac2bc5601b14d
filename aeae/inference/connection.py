"""Requests to a server: which secrets it gets, and asking again while a fault may pass."""

import json
import logging
import os
import re
import ssl
import time
from concurrent.futures import CancelledError
from typing import Any

import httpx
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from aeae.formats import InputError

_OPENAI = re.compile(
    r"https://((us|eu|ae|au|in|jp)\.)?api\.openai\.com(:443)?(/.*)?", re.ASCII | re.IGNORECASE
)
_OPENAI_KEY = "OPENAI_API_KEY"
_OPENAI_IDS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}

logger = logging.getLogger(__name__)

_WAITS = (1, 2, 4, 8, 16, 32, 60)
"""In seconds. Together they outlast a quota that is counted by the minute."""
_WAITS_TO_CONNECT = _WAITS[:4]
_LONGEST_WAIT = 600


def is_openai(url: str) -> bool:
    return _OPENAI.fullmatch(url) is not None


class Credentials:
    """The `headers` for the server at `url`. `key_env` names the variable that holds its key."""

    def __init__(self, url: str, key_env: str | None) -> None:
        if key_env is not None and not _variable(key_env):
            # What does not look like a variable's name may be the key itself.
            name = key_env if re.fullmatch(r"[A-Z_][A-Z\d_]*", key_env) else "that one"
            raise InputError(
                f"--key-env takes the name of a variable that holds the key, and {name} is unset "
                "or empty."
            )
        self._name = key_env or (_OPENAI_KEY if is_openai(url) else None)
        self._key = _variable(self._name) if self._name else ""
        self.headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        if is_openai(url):
            ids = {header: _variable(name) for header, name in _OPENAI_IDS.items()}
            self.headers |= {header: value for header, value in ids.items() if value}

    @property
    def advice(self) -> str:
        """For when the server denies access."""
        if self._name:
            return f"Check {self._name}, or name the variable that holds the key with --key-env."
        return (
            f"No key was sent, since {_OPENAI_KEY} goes only to OpenAI. Put this server's key in "
            "a variable, and give --key-env NAME."
        )

    def redacted(self, text: str) -> str:
        """A key such as `none` or `EMPTY` is no secret, and may well occur in a reply."""
        for key in (self._key, os.environ.get(_OPENAI_KEY, "").strip()):
            if len(key) > 5:
                text = text.replace(key, "[the key]")
        return text


def _variable(name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"{name} has a character that cannot be sent. Copy it again.")
    return value


class ServerError(Exception):
    """What the server did, as the rest of a sentence that begins with its address."""

    def __init__(self, what: str, advice: str = "", status: int | None = None) -> None:
        super().__init__(what)
        self.advice, self.status = advice, status


class Connection:
    """Threads may share it. It sends `headers`, and nothing from the environment."""

    def __init__(self, url: str, headers: dict[str, str]) -> None:
        self._url = f"{url}/chat/completions"
        certificates = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # it trusts nobody yet
        if url.startswith("https:"):
            certificates = ssl.create_default_context()  # which is slow to load
        self._client = httpx.Client(
            headers=headers,
            timeout=httpx.Timeout(600, connect=5),
            limits=httpx.Limits(max_connections=None),
            verify=certificates,
            # A proxy or a redirect would take the items and the key elsewhere.
            trust_env=False,
            follow_redirects=False,
        )
        self._successes, self._is_cancelled = 0, False

    def post(self, body: dict[str, Any]) -> dict[str, Any]:
        """The JSON object that the server answers with."""
        failures, successes = 0, self._successes
        while True:
            try:
                response = self._client.post(self._url, json=body)
            except (httpx.RequestError, httpx.InvalidURL) as error:
                if failures >= len(_WAITS_TO_CONNECT):
                    raise ServerError(f"does not answer: {error}") from None
                self._wait(_WAITS_TO_CONNECT[failures])
            else:
                if response.is_success:
                    self._successes += 1
                    return _completion(response)
                if response.status_code == 429 and successes != self._successes:
                    failures, successes = 0, self._successes  # other threads took the new quota
                self._wait(_seconds_before_retry(response, failures))
            failures += 1

    def cancel(self) -> None:
        """Requests that are under way end, but none is repeated."""
        self._is_cancelled = True

    def close(self) -> None:
        self._client.close()

    def _wait(self, seconds: int) -> None:
        if seconds > 30:
            logger.info(f"The server is busy or failing. Asking again in {seconds} seconds.")
        for _ in range(seconds):
            if self._is_cancelled:
                raise CancelledError
            time.sleep(1)


def _seconds_before_retry(response: httpx.Response, failures: int) -> int:
    """Raises the response's error if waiting will not help."""
    status, reason = response.status_code, _reason(response)
    may_pass = (status in (408, 409, 429) or status >= 500) and "insufficient_quota" not in reason
    try:
        asked = round(Retry().parse_retry_after(response.headers.get("Retry-After", "0")))
    except InvalidHeader:
        asked = 0
    if may_pass and failures < len(_WAITS) and asked <= _LONGEST_WAIT:
        return max(asked, _WAITS[failures])
    advice = f"It asks for a wait of at least {asked:,} seconds." if asked else ""
    raise ServerError(f"answered with the status {status}: {reason}", advice, status)


def _reason(response: httpx.Response) -> str:
    """The whole body, since servers put the reason under many keys."""
    try:
        return json.dumps(response.json(), ensure_ascii=False)
    except ValueError:
        return response.text.strip() or response.reason_phrase


def _completion(response: httpx.Response) -> dict[str, Any]:
    try:
        completion: dict[str, Any] = response.json()
        has_failed = completion.get("error") or completion["choices"][0].get("error")
    except (ValueError, LookupError, TypeError, AttributeError):
        advice = "Give its base, as in http://127.0.0.1:8080/v1."
        what = f"gave a reply that is no chat completion: {_reason(response)}"
        raise ServerError(what, advice) from None
    if has_failed:
        raise ServerError(f"answered with an error: {json.dumps(has_failed, ensure_ascii=False)}")
    return completion
