"""From a server's chat completion to a reply."""

import math
import re
from collections import defaultdict
from typing import Any

from aeae.inference.prompting.connection import ServerError
from aeae.inference.prompting.questions import Reply

IF_IT_THINKS = (
    "A model that thinks first needs `reasoning_effort: none`, as in --request "
    """'{"reasoning_effort": "none"}', or --method sample or stated with a larger max_tokens."""
)

_THOUGHTS = re.compile(r"\s*<think>(.*?)(?:</think>|\Z)", re.DOTALL)


def is_filtered(completion: dict[str, Any]) -> bool:
    """Whether the reply was withheld, in whole or in part."""
    return str(completion["choices"][0].get("finish_reason")).startswith("content_filter")


def prompt_tokens(completion: dict[str, Any]) -> int | None:
    """None if the server gives no counts."""
    usage = completion.get("usage")
    return int(usage.get("prompt_tokens") or 0) if usage else None


def read_reply(completion: dict[str, Any], first_token: bool, may_think: bool) -> Reply:
    """The answer without any thoughts. It `may_think` if the user has set its limit on tokens."""
    choice = completion["choices"][0]
    message = choice.get("message") or {}
    text = str(message.get("content") or message.get("refusal") or "")
    details = (completion.get("usage") or {}).get("completion_tokens_details") or {}
    thinks = any(str(message.get(key) or "").strip() for key in ("reasoning", "reasoning_content"))
    thinks = thinks or bool(details.get("reasoning_tokens"))
    if thoughts := _THOUGHTS.match(text):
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


def may_have_thought(reply: Reply) -> bool:
    """For a reply that could not be read: whether its tokens seem to have gone on thoughts."""
    wrote_nothing = not reply.text.strip() and bool(reply.is_cut or reply.first)
    return wrote_nothing or _THOUGHTS.match(reply.text) is not None


def _probabilities(top: list[dict[str, Any]]) -> dict[str, float]:
    found = defaultdict[str, float](float)
    for entry in top:  # two tokens may be written alike
        logprob = entry.get("logprob")
        found[entry["token"]] += 0 if logprob is None else math.exp(min(logprob, 0))
    return dict(found)
