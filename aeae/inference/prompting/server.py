"""A model behind an OpenAI-compatible server."""

import json
import logging
import re
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from contextvars import copy_context
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from aeae.corpora.download import is_offline
from aeae.formats import InputError
from aeae.inference.prompting.completions import (
    IF_IT_THINKS,
    is_filtered,
    prompt_tokens,
    read_reply,
)
from aeae.inference.prompting.connection import Connection, ServerError
from aeae.inference.prompting.credentials import Credentials, is_openai
from aeae.inference.prompting.questions import HARMLESS, Chat, Decoding, Keep, Question, Reply
from aeae.inference.prompting.truncation import TruncationCheck
from aeae.system.warnings import warn

logger = logging.getLogger(__name__)

CONCURRENCY, TOP_TOKENS = 8, 20

_REFUSALS = (400, 403, 413, 422)
_MOST_REASONS = 5
_LIKE_A_SPECIAL_TOKEN = re.compile(r"<[|\uff5c][^\s<>]+>|</?s>|\[/?INST\]|<\w+_of_turn>")


class Server:
    """`request` adds keys to each request's body, or with None takes them out.

    If the run `is_sampling`, each request gets a seed of its own from the one in `request`.
    """

    is_remote = True

    def __init__(
        self,
        url: str,
        model: str,
        concurrency: int | None,
        request: dict[str, Any],
        key_env: str | None,
        is_sampling: bool,
    ) -> None:
        self.url, self.model, self._request = _checked(url), model, request
        self._concurrency = concurrency or CONCURRENCY
        self._credentials = Credentials(self.url, key_env)
        if self._credentials.redacted(json.dumps(request)) != json.dumps(request):
            raise InputError("--request is recorded with the results, so it may not hold the key.")
        self._varies_seed = is_sampling and request.get("seed") is not None
        self._takes_both_limits = not is_openai(self.url)
        self._reasons: set[str] = set()

    @property
    def identity(self) -> dict[str, Any]:
        seeds = {"seed_for_each_sample": True} if self._varies_seed else {}
        return {"model": self.model, "server": self.url, "request": self._request} | seeds

    def preview(self, chats: Sequence[Chat]) -> tuple[str, str]:
        size = sum(4 + len(one.content.encode()) / 4 for chat in chats for one in chat)
        first = "\n\n".join(f"[{role}]\n{content}" for role, content in chats[0])
        return first, f"about {size:,.0f} tokens, at four bytes a token"

    def answer(self, questions: Sequence[Question], decoding: Decoding, keep: Keep) -> None:
        if is_offline() and urlsplit(self.url).hostname not in ("127.0.0.1", "localhost", "::1"):
            raise InputError(f"AEAE_OFFLINE is set, so {self.url} is not asked.")
        _warn_of_special_tokens({question.chat[-1].content for question in questions})
        connection = Connection(self.url, self._credentials.headers)
        check = TruncationCheck(lambda chat: self._count(connection, chat, decoding))

        def ask(question: Question) -> None:
            try:
                reply = self._reply(connection, check, question, decoding)
            except ServerError as error:
                raise self._fault(error) from None
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                what = f"gave a reply that is no chat completion ({error!r})"
                raise self._fault(ServerError(what)) from None
            if reply:
                keep(question, reply)

        # On a fault or a signal, requests that are under way end, and their replies are kept.
        with closing(connection), ThreadPoolExecutor(self._concurrency) as pool:
            try:
                for batch in (questions[:1], questions[1:]):  # so that a fault costs one request
                    # A thread's warnings reach the result only in this thread's context.
                    asked = [pool.submit(copy_context().run, ask, question) for question in batch]
                    for done in as_completed(asked):
                        done.result()
            except BaseException:
                logger.info("Waiting for the requests that are under way.")
                connection.cancel()
                pool.shutdown(cancel_futures=True)
                raise

    def _reply(
        self, connection: Connection, check: TruncationCheck, question: Question, decoding: Decoding
    ) -> Reply | None:
        """None if the prompt was refused or cut."""
        try:
            completion = self._complete(connection, question.chat, decoding, question.draw)
        except ServerError as error:
            if error.status not in _REFUSALS:
                raise
            self._complete(connection, HARMLESS, decoding)  # or the fault is not this prompt's
            self._warn_of_refusal(error)
            return None
        if is_filtered(completion):
            warn("The server's content filter withheld a reply, which counts as refused.")
            return None
        may_cut = prompt_tokens(completion) is not None and not is_openai(self.url)
        if may_cut and check.is_cut(question.chat):
            warn(
                "The server cuts prompts that are too long for it, so those count as refused. "
                "Give it a longer context (in Ollama, OLLAMA_CONTEXT_LENGTH) and run this again."
            )
            return None
        may_think = not self._request.keys().isdisjoint({"max_tokens", "max_completion_tokens"})
        reply = read_reply(completion, decoding.first_token, may_think)
        return replace(reply, text=self._credentials.redacted(reply.text))

    def _count(self, connection: Connection, chat: Chat, decoding: Decoding) -> int | None:
        """The tokens of the chat that the server reads, and None if it refuses the chat."""
        try:
            completion = self._complete(connection, chat, decoding)
        except ServerError as error:
            if error.status in _REFUSALS:
                return None
            raise
        return prompt_tokens(completion) or 0

    def _complete(
        self, connection: Connection, chat: Chat, decoding: Decoding, draw: int = 0
    ) -> dict[str, Any]:
        """Ollama heeds only `max_tokens`, and some servers refuse it beside its newer name."""
        body = self._body(chat, decoding, draw)
        if self._takes_both_limits and "max_tokens" not in body and "max_completion_tokens" in body:
            try:
                return connection.post(body | {"max_tokens": body["max_completion_tokens"]})
            except ServerError as error:
                if error.status not in _REFUSALS or "max_tokens" not in str(error):
                    raise
            completion = connection.post(body)
            self._takes_both_limits = False
            return completion
        return connection.post(body)

    def _body(self, chat: Chat, decoding: Decoding, draw: int) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self.model, "messages": [turn._asdict() for turn in chat]}
        if decoding.first_token:
            body |= {"logprobs": True, "top_logprobs": TOP_TOKENS}
        body |= decoding.settings(self._request)
        if self._varies_seed:
            first = zlib.crc32(json.dumps([body["seed"], chat]).encode())
            body["seed"] = (first + draw) % 2**31
        return {key: value for key, value in body.items() if value is not None}

    def _warn_of_refusal(self, error: ServerError) -> None:
        """Once for each kind of reason. Those of a kind differ in their counts and ids."""
        kind = re.sub(r"\S*\d\S*", "", str(error))
        if kind not in self._reasons and len(self._reasons) < _MOST_REASONS:
            self._reasons.add(kind)
            warn(f"The server refused a prompt. It {self._shown(error)}.")

    def _fault(self, error: ServerError) -> InputError:
        advice = [error.advice]
        if error.status in (401, 403):
            advice.append(self._credentials.advice)
        if error.status in (400, 422):
            advice.append("To change the request, give --request.")
        if error.status in _REFUSALS and re.search("reasoning|max_completion_tokens", str(error)):
            advice.append(IF_IT_THINKS)
        advice.append("Any replies so far are kept, and the same command goes on from them.")
        return InputError(" ".join([f"{self.url} {self._shown(error)}.", *filter(None, advice)]))

    def _shown(self, error: ServerError) -> str:
        line = " ".join(self._credentials.redacted(str(error)).split())
        return "".join(filter(str.isprintable, line))[:600].rstrip(".")


def _checked(url: str) -> str:
    if not re.fullmatch(r"https?://(\[[0-9a-f:]+\]|[\w.-]+)(:\d{1,5})?(/[^\s?#@]*)?", url):
        raise InputError(
            "--server takes a base such as http://127.0.0.1:8080/v1, with no password or query. "
            "Put the key in a variable, and give --key-env NAME."
        )
    return url.rstrip("/")


def _warn_of_special_tokens(prompts: set[str]) -> None:
    if found := [
        match[0] for one in sorted(prompts) if (match := _LIKE_A_SPECIAL_TOKEN.search(one))
    ]:
        warn(
            f"{len(found):,} prompts hold text such as {found[0]}. It is sent as text, but some "
            "servers take it for a special token."
        )
