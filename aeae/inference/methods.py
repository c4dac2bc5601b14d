"""Three ways to get a distribution: what each asks for, and how it reads a reply.

Reading gives a weight for each option, or None unless the reply's meaning is plain.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from aeae.inference.prompts import Option, Options, spellings

SAMPLES, PRIOR_COUNT = 30, 0.5

IF_IT_THINKS = (
    "A model that thinks first needs `reasoning_effort: none`, as in --request "
    """'{"reasoning_effort": "none"}', or --method sample or stated with a larger max_tokens."""
)

THOUGHTS = re.compile(r"\s*<think>(.*?)(?:</think>|\Z)", re.DOTALL)

LEAST_MASS, LEAST_MASS_OF_SOME = 1e-6, 0.01
"""On the options. With some unlisted, the rest of a small mass says nothing of their shares."""

_ROUNDING = 1e-6
"""Listed probabilities that add up to 1 may leave this much."""

_MARKUP = re.compile(r"[*`#{}$]|\\boxed")
_LEAD = re.compile(r"(the )?((final|best|correct) )?(answer|option)( is)?\b:?\s*", re.I)
_LONE_LETTER = re.compile(r"\b(?![AI] [a-z]|I['\u2019])[A-Z]\b")
"""Not the words "A" and "I"."""
_BETWEEN_ENTRIES = re.compile(r"[,;\n]|(?<=[\d%])\.? +(?=(?:Or )?[A-Z][.:)])(?:Or )?")
_AMOUNT = r"(?i:about |approximately |~)?(\d*\.?\d+) ?(?i:%|percent|people)?\.?"


@dataclass(frozen=True)
class Decoding:
    """With `first_token`, a reply gives the probabilities of its first token."""

    tokens: int
    temperature: float
    first_token: bool = False

    def settings(self, request: dict[str, Any]) -> dict[str, Any]:
        """As they are after a user's own keys for a server's requests."""
        limit = {} if request.get("max_completion_tokens") else {"max_tokens": self.tokens}
        return limit | {"temperature": self.temperature} | request


@dataclass(frozen=True)
class Reply:
    """`first` holds probabilities by token. `model` is the name that a server gave itself.

    It `is_cut` if it reached the limit on tokens.
    """

    text: str = ""
    first: dict[str, float] | None = None
    model: str | None = None
    is_cut: bool = False

    @property
    def is_empty(self) -> bool:
        return not (self.text.strip() or self.first)

    @property
    def may_have_thought(self) -> bool:
        """For one that could not be read: whether its tokens seem to have gone on thoughts."""
        wrote_nothing = not self.text.strip() and bool(self.is_cut or self.first)
        return wrote_nothing or THOUGHTS.match(self.text) is not None


def first_token(reply: Reply, options: Options) -> np.ndarray | None:
    """An option that is not listed gets half of the most that the reply leaves for it."""
    masses = masses_of(reply, options)
    if masses.sum() < (LEAST_MASS if masses.all() else LEAST_MASS_OF_SOME):
        return None
    if masses.all():
        return masses
    listed = [mass for mass in (reply.first or {}).values() if mass > 0]
    unlisted = max(1 - sum(listed), _ROUNDING)
    most = min(*listed, unlisted / (masses == 0).sum())
    return np.where(masses > 0, masses, most / 2)


def masses_of(reply: Reply, options: Options) -> np.ndarray:
    first, spelt = reply.first or {}, [spellings(option.letter) for option in options]
    return np.array([sum(first.get(token, 0.0) for token in tokens) for tokens in spelt])


def choice(reply: Reply, options: Options) -> np.ndarray | None:
    """The option that the reply opens with, by its letter or its label, if it names no other."""
    text = _MARKUP.sub("", reply.text).strip()
    text = text[lead.end() :] if (lead := _LEAD.match(text)) else text
    line, letters = text.partition("\n")[0].strip(), set(_LONE_LETTER.findall(text))

    def opens_with(option: Option) -> bool:
        letter, label = rf"\(?{option.letter}", _label(option)
        forms = [
            rf"{letter}([.:)].*| - .*| (because|since)\b.*)?",
            rf"({letter} )?\(?{label}\)?\.?",
            rf"\(?[A-Z]([.:)]| -) *\(?{label}\)?([.,:].*)?",  # its label, after any letter
        ]
        return any(re.fullmatch(form, line) for form in forms)

    named = [option for option in options if opens_with(option) or option.letter in letters]
    if len(named) != 1 or not opens_with(named[0]):
        return None
    return np.array([option is named[0] for option in options], dtype=float)


def percentages(reply: Reply, options: Options) -> np.ndarray | None:
    """One entry for each option. They add up to about 100, or as decimals to about 1."""
    entries = _BETWEEN_ENTRIES.split(_MARKUP.sub("", reply.text).replace('"', ""))
    written = []
    for option in options:
        label, gap = rf"\(?{_label(option)}\)?", r"(?:\s*[:=]\s*|\s+-\s+|\s+)"
        head = rf"\(?{option.letter}[.)]?(?:{gap}{label})?|{label}"
        form = re.compile(rf"(?i:answer:)?[\s\u2022-]*(?:{head}){gap}{_AMOUNT}\s*")
        amounts = {found[1] for entry in entries if (found := form.fullmatch(entry))}
        if len(amounts) != 1:
            return None
        written.append(amounts.pop())
    numbers, are_decimals = np.array(list(map(float, written))), "." in "".join(written)
    slack = 1e-6 if reply.is_cut else 0.05  # the last number may have lost a digit
    totals = [100, 1] if are_decimals and "%" not in reply.text else [100]
    is_an_echo = written == [option.label for option in options]
    adds_up = any(abs(numbers.sum() / total - 1) <= slack for total in totals)
    return numbers if adds_up and not is_an_echo else None


def _label(option: Option) -> str:
    return rf"(?i:{re.escape(option.label)})"


@dataclass(frozen=True)
class Method:
    """`decoding` takes the number of options. `model_reply` is what an example is shown with.

    `prior_count` is added to each label's answers, since a zero would make KL meaningless.
    The answers are the usable replies, or the `people` that a reply speaks for.
    """

    decoding: Callable[[int], Decoding]
    read: Callable[[Reply, Options], np.ndarray | None]
    model_reply: Callable[[np.ndarray, Options], str]
    prior_count: float = 0
    people: int | None = None


def _letter_of_most(shares: np.ndarray, options: Options) -> str:
    return options[int(shares.argmax())].letter


def _in_hundreds(shares: np.ndarray, options: Options) -> str:
    pairs = zip(options, shares, strict=True)
    return ", ".join(f"{option.letter}: {100 * share:.0f}" for option, share in pairs)


METHODS = {
    "logprobs": Method(lambda _: Decoding(1, 1, first_token=True), first_token, _letter_of_most),
    "sample": Method(lambda _: Decoding(12, 1), choice, _letter_of_most, PRIOR_COUNT),
    "stated": Method(
        lambda options: Decoding(16 + 12 * options, 0),
        percentages,
        _in_hundreds,
        PRIOR_COUNT,
        people=100,
    ),
}
