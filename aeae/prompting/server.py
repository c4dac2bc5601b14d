"""A model behind an OpenAI-compatible server."""

import json
import logging
import math
import os
import re
import ssl
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any
from urllib.parse import urlsplit

import openai

from aeae.corpora.download import is_offline
from aeae.formats import InputError
from aeae.formats.warnings import warn
from aeae.prompting.questions import Chat, Decoding, Keep, Message, Question, Reply

logger = logging.getLogger(__name__)

CONCURRENCY, RETRIES, TOP_TOKENS = 8, 6, 20

_REFUSALS = (400, 403, 413, 422)
_HARMLESS = (Message("user", "Reply with the letter A."),)
_LIKE_A_SPECIAL_TOKEN = re.compile(r"<[|\uff5c][^\s<>]+>|</?s>|\[/?INST\]|<\w+_of_turn>")


class Server:
    """`request` adds keys to each request's body, or with None takes them out."""

    def __init__(
        self, url: str, model: str, concurrency: int | None, request: dict[str, Any]
    ) -> None:
        self.url, self.model, self._request = _checked(url), model, request
        self._concurrency = concurrency or CONCURRENCY
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("OPENAI_API_KEY has a character that no key has. Copy it again.")
        if self._without_key(json.dumps(request)) != json.dumps(request):
            raise InputError("--request is recorded with the results, so it may not hold the key.")
        self._has_refused = False

    @property
    def identity(self) -> dict[str, Any]:
        return {"model": self.model, "server": self.url, "request": self._request}

    def preview(self, chats: Sequence[Chat]) -> tuple[str, str]:
        size = sum(4 + len(one.content.encode()) / 4 for chat in chats for one in chat)
        first = "\n\n".join(f"[{role}]\n{content}" for role, content in chats[0])
        return first, f"about {size:,.0f} tokens, at four bytes a token"

    def answer(self, questions: Sequence[Question], decoding: Decoding, keep: Keep) -> None:
        if is_offline() and urlsplit(self.url).hostname not in ("127.0.0.1", "localhost", "::1"):
            raise InputError(f"AEAE_OFFLINE is set, so {self.url} is not asked.")
        _warn_of_special_tokens({question.chat[-1].content for question in questions})
        # A proxy or a redirect would take the items and the key elsewhere.
        only_there = openai.DefaultHttpxClient(
            trust_env=False, follow_redirects=False, verify=ssl.create_default_context()
        )
        client = openai.OpenAI(
            base_url=self.url,
            api_key=self._key or "none",
            max_retries=RETRIES,
            http_client=only_there,
        )

        def ask(question: Question) -> None:
            if reply := self._reply(client, question.chat, decoding):
                keep(question, reply)

        # On a fault or a signal, requests that are under way end, and their replies are kept.
        with client, ThreadPoolExecutor(self._concurrency) as pool:
            try:
                pool.submit(ask, questions[0]).result()  # alone, so that a fault costs one request
                for done in as_completed([pool.submit(ask, one) for one in questions[1:]]):
                    done.result()
            except BaseException:
                logger.info("Waiting for the requests that are under way.")
                pool.shutdown(cancel_futures=True)
                raise

    def _reply(self, client: openai.OpenAI, chat: Chat, decoding: Decoding) -> Reply | None:
        """A refusal is about one prompt if a harmless one is still answered."""
        try:
            try:
                return self._read(self._completion(client, chat, decoding), decoding)
            except openai.APIStatusError as error:
                if error.status_code not in _REFUSALS:
                    raise
                self._completion(client, _HARMLESS, decoding)
                if not self._has_refused:
                    warn(f"The server refused a prompt: {self._without_key(str(error))}")
                self._has_refused = True
                return None
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            raise self._fault(f"refused the key: {error}", "Check OPENAI_API_KEY.") from None
        except openai.BadRequestError as error:
            advice = "To change it, give --request."
            raise self._fault(f"refused the request: {error}", advice) from None
        except openai.APIStatusError as error:
            raise self._fault(f"answered with the status {error.status_code}: {error}") from None
        except openai.APIConnectionError as error:
            raise self._fault(f"does not answer: {error.__cause__ or error}") from None
        except (AttributeError, LookupError, TypeError, json.JSONDecodeError):
            advice = "Give its base, as in http://127.0.0.1:8080/v1."
            raise self._fault("gave a reply that is no chat completion", advice) from None

    def _completion(self, client: openai.OpenAI, chat: Chat, decoding: Decoding) -> Any:
        body: dict[str, Any] = {"max_tokens": decoding.tokens, "temperature": decoding.temperature}
        if decoding.first_token:
            body |= {"logprobs": True, "top_logprobs": TOP_TOKENS}
        body = {key: value for key, value in (body | self._request).items() if value is not None}
        messages: list[Any] = [message._asdict() for message in chat]
        return client.chat.completions.create(model=self.model, messages=messages, extra_body=body)

    def _read(self, completion: Any, decoding: Decoding) -> Reply:
        if error := getattr(completion, "error", None):
            raise self._fault(f"answered with an error: {error}")
        choice = completion.choices[0]
        text = self._without_key(str(choice.message.content or choice.message.refusal or ""))
        is_cut = choice.finish_reason == "length"
        if not decoding.first_token:
            return Reply(text, None, completion.model, is_cut)
        tokens = choice.logprobs and choice.logprobs.content
        top = tokens[0].top_logprobs if tokens else None
        if not top and (choice.message.content or is_cut):
            raise self._fault("gives no log-probabilities", "Use --method sample or stated.")
        first = defaultdict[str, float](float)
        for one in top or ():  # two tokens may be written alike
            first[one.token] += 0 if one.logprob is None else math.exp(min(one.logprob, 0))
        return Reply(text, dict(first), completion.model)

    def _without_key(self, text: str) -> str:
        """A key such as `none` or `EMPTY` is no secret, and may well occur in a reply."""
        return text.replace(self._key, "[the key]") if len(self._key) > 5 else text

    def _fault(self, what: str, advice: str = "") -> InputError:
        cause = " ".join(self._without_key(what).split())[:400].rstrip(".")
        kept = "Any replies so far are kept, and the same command goes on from them."
        return InputError(" ".join(filter(None, [f"{self.url} {cause}.", advice, kept])))


def _checked(url: str) -> str:
    if not re.fullmatch(r"https?://(\[[0-9a-f:]+\]|[\w.-]+)(:\d{1,5})?(/[^\s?#@]*)?", url):
        raise InputError(
            "--server takes a base such as http://127.0.0.1:8080/v1, with no password or query. "
            "Put the key in OPENAI_API_KEY."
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
