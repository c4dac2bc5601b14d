"""A model behind an OpenAI-compatible server."""

import json
import logging
import math
import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from contextvars import copy_context
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from aeae.corpora.download import is_offline
from aeae.formats import InputError
from aeae.inference.connection import Connection, Credentials, ServerError, is_openai
from aeae.inference.language_model import Keep
from aeae.inference.methods import IF_IT_THINKS, THOUGHTS, Decoding, Reply
from aeae.inference.predictor import ModelOptions
from aeae.inference.prompts import HARMLESS, Chat
from aeae.inference.replies import Question
from aeae.inference.truncation import TruncationCheck
from aeae.system.errors import listed
from aeae.system.warnings import warn

logger = logging.getLogger(__name__)

CONCURRENCY, TOP_TOKENS = 8, 20

_REFUSALS = (400, 403, 413, 422)
_MOST_REASONS = 5
_LIKE_A_SPECIAL_TOKEN = re.compile(r"<[|\uff5c][^\s<>]+>|</?s>|\[/?INST\]|<\w+_of_turn>")


class Server:
    """`request` adds keys to each request's body, or with None takes them out.

    In sampling, each request gets a seed of its own from the one in `request`.
    """

    is_remote = True

    def __init__(self, model: str, url: str, options: ModelOptions) -> None:
        options.refuse("batch_size", "cuda_device", "bf16", "seed", why="the model is on a server")
        request = _checked_request(options.request or {})
        self.url, self.model, self._request = _checked_url(url), model, request
        self._concurrency = options.concurrency or CONCURRENCY
        self._credentials = Credentials(self.url, options.key_env)
        if self._credentials.redacted(json.dumps(request)) != json.dumps(request):
            raise InputError("--request is recorded with the results, so it may not hold the key.")
        self._varies_seed = options.method == "sample" and request.get("seed") is not None
        self._takes_both_limits = not is_openai(self.url)
        self._reasons: set[str] = set()

    @property
    def identity(self) -> dict[str, Any]:
        seeds = {"seed_for_each_sample": True} if self._varies_seed else {}
        return {"model": self.model, "server": self.url, "request": self._request} | seeds

    def preview(self, chats: Sequence[Chat]) -> tuple[str, str]:
        size = sum(4 + len(text.encode()) / 4 for chat in chats for _, text in chat)
        first = "\n\n".join(f"[{role}]\n{content}" for role, content in chats[0])
        return first, f"about {size:,.0f} tokens, at four bytes a token"

    def answer(self, questions: Sequence[Question], decoding: Decoding, keep: Keep) -> None:
        if is_offline() and urlsplit(self.url).hostname not in ("127.0.0.1", "localhost", "::1"):
            raise InputError(f"AEAE_OFFLINE is set, so {self.url} is not asked.")
        _warn_of_special_tokens({question.chat[-1].content for question in questions})
        self._reasons.clear()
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
        if str(completion["choices"][0].get("finish_reason")).startswith("content_filter"):
            warn("The server's content filter withheld a reply, which counts as refused.")
            return None
        may_cut = _prompt_tokens(completion) is not None and not is_openai(self.url)
        if may_cut and check.is_cut(question.chat):
            warn(
                "The server cuts prompts that are too long for it, so those count as refused. "
                "Give it a longer context (in Ollama, OLLAMA_CONTEXT_LENGTH) and run this again."
            )
            return None
        may_think = not self._request.keys().isdisjoint({"max_tokens", "max_completion_tokens"})
        reply = _read_reply(completion, decoding.first_token, may_think)
        return replace(reply, text=self._credentials.redacted(reply.text))

    def _count(self, connection: Connection, chat: Chat, decoding: Decoding) -> int | None:
        """The tokens of the chat that the server reads, and None if it refuses the chat."""
        try:
            completion = self._complete(connection, chat, decoding)
        except ServerError as error:
            if error.status in _REFUSALS:
                return None
            raise
        return _prompt_tokens(completion) or 0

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


def _checked_request(given: str | dict[str, Any]) -> dict[str, Any]:
    try:
        request = dict((json.loads(given) if isinstance(given, str) else given).items())
        json.dumps(request, allow_nan=False)
    except (ValueError, AttributeError, TypeError):
        raise InputError(
            """--request takes a JSON object, as in '{"max_tokens": 500}'."""
        ) from None
    if ours := sorted(request.keys() & {"model", "messages", "stream", "n"}):
        raise InputError(f"--request cannot set {listed(ours)}.")
    return request


def _checked_url(url: str) -> str:
    if not re.fullmatch(r"https?://(\[[0-9a-f:]+\]|[\w.-]+)(:\d{1,5})?(/[^\s?#@]*)?", url):
        raise InputError(
            "--server takes a base such as http://127.0.0.1:8080/v1, with no password or query. "
            "Put the key in a variable, and give --key-env NAME."
        )
    return url.rstrip("/")


def _warn_of_special_tokens(prompts: set[str]) -> None:
    if found := list(filter(None, map(_LIKE_A_SPECIAL_TOKEN.search, sorted(prompts)))):
        warn(
            f"{len(found):,} prompts hold text such as {found[0][0]}. It is sent as text, but some "
            "servers take it for a special token."
        )


def _prompt_tokens(completion: dict[str, Any]) -> int | None:
    """None if the server gives no counts."""
    usage = completion.get("usage")
    return int(usage.get("prompt_tokens") or 0) if usage else None


def _read_reply(completion: dict[str, Any], first_token: bool, may_think: bool) -> Reply:
    """The answer without any thoughts. It `may_think` if the user has set its limit on tokens."""
    choice = completion["choices"][0]
    message = choice.get("message") or {}
    text = str(message.get("content") or message.get("refusal") or "")
    details = (completion.get("usage") or {}).get("completion_tokens_details") or {}
    thinks = any(str(message.get(key) or "").strip() for key in ("reasoning", "reasoning_content"))
    thinks = thinks or bool(details.get("reasoning_tokens"))
    if thoughts := THOUGHTS.match(text):
        text, thinks = text[thoughts.end() :], True

    model, is_cut = completion.get("model"), choice.get("finish_reason") == "length"
    if thinks and not text.strip():
        if is_cut and not may_think:
            raise ServerError("spent all its tokens on thinking", IF_IT_THINKS)
        return Reply("", None, model, is_cut)
    if not first_token:
        return Reply(text, None, model, is_cut)

    tokens = (choice.get("logprobs") or {}).get("content") or []
    if thinks and "".join(token["token"] for token in tokens).strip() != text.strip():
        what = "thinks first, and gives no log-probabilities of the answer alone"
        raise ServerError(what, IF_IT_THINKS)
    top = tokens[0].get("top_logprobs") if tokens else None
    if top:
        return Reply(text, _probabilities(top), model)
    if message.get("content"):
        raise ServerError("gives no log-probabilities", "Use --method sample or stated.")
    return Reply(text, None, model, is_cut)


def _probabilities(top: list[dict[str, Any]]) -> dict[str, float]:
    found = defaultdict[str, float](float)
    for entry in top:  # two tokens may be written alike
        logprob = entry.get("logprob")
        found[entry["token"]] += 0 if logprob is None else math.exp(min(logprob, 0))
    return dict(found)
