"""Which secrets a server gets, and keeping them out of all that is shown or written."""

import os
import re

from aeae.formats import InputError

_OPENAI = re.compile(
    r"https://((us|eu|ae|au|in|jp)\.)?api\.openai\.com(:443)?(/.*)?", re.ASCII | re.IGNORECASE
)
_OPENAI_KEY = "OPENAI_API_KEY"
_OPENAI_IDS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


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
