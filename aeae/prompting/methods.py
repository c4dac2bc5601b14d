"""Three ways to get a distribution: what each asks for, and how it reads a reply.

A reader gives a weight for each option, or None for a reply that it cannot be sure of.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from aeae.prompting.options import Option, Options, spellings
from aeae.prompting.questions import Decoding, Reply

SAMPLES = 30
PRIOR_COUNT = 0.5
"""Added to each label's sampled answers, since a zero would make KL meaningless."""

_LEAD = r"""[\s*(\["'`]*(?i:(?:the )?(?:correct )?(?:answer|option)(?: is)?[\s:*(\["'`]*)?"""
_NUMBER = r"(?<![-\u2212])(\d+(?:\.\d+)?+)(?![\d\u2013-])"


def first_token(reply: Reply, options: Options) -> np.ndarray | None:
    """They sum to the mass that fell on the options."""
    first = reply.first or {}
    masses = np.array([sum(first.get(one, 0.0) for one in spellings(o.letter)) for o in options])
    return masses if masses.sum() > 0 else None


def choice(reply: Reply, options: Options) -> np.ndarray | None:
    """The one option that a reply opens with. "A man" and "I cannot" open with none."""
    line, _, rest = reply.text.strip().partition("\n")
    if re.match(rf"{_LEAD}[A-Z]\s*[,/]\s*[A-Z]\b", line) or re.match(r"\W*[A-Z][.):]", rest):
        return None  # it lists the options

    def is_named(option: Option) -> bool:
        by_letter = rf"{option.letter}(\s*$|[^\w\s'\u2019-]|\s+[^\w\s]|\s+{_name(option)})"
        by_label = rf"([A-Z][.):\s]+)?{_name(option)}\W*$"
        return bool(re.match(rf"{_LEAD}({by_letter}|{by_label})", line))

    named = np.array(list(map(is_named, options)), dtype=float)
    return named if named.sum() == 1 else None


def percentages(reply: Reply, options: Options) -> np.ndarray | None:
    """One number after each option's letter or name. They must add up to about 100, or to 1."""
    found = []
    for option in options:
        name = _name(option)
        head = rf"\b{option.letter}\b(?:[^\w\n]+{name}(?=[^\w\n]+\d))?"
        if not re.search(r"\d", option.label):
            head = rf"(?:{head}|\b{name})"
        numbers = set(map(float, re.findall(rf"{head}[^\w\n,;]+{_NUMBER}", reply.text)))
        if len(numbers) != 1:
            return None
        found.append(numbers.pop())
    total = sum(found)
    return np.array(found) if 95 <= total <= 105 or 0.95 <= total <= 1.05 else None


def _name(option: Option) -> str:
    return rf"(?i:{re.escape(option.label)})(?!\w|\.\d)"


def _letter_of_most(shares: np.ndarray, options: Options) -> str:
    return options[int(shares.argmax())].letter


def _in_hundreds(shares: np.ndarray, options: Options) -> str:
    return ", ".join(
        f"{o.letter}: {100 * share:.0f}" for o, share in zip(options, shares, strict=True)
    )


@dataclass(frozen=True)
class Method:
    """`decoding` takes the number of options. `model_reply` is what an example is shown with."""

    decoding: Callable[[int], Decoding]
    read: Callable[[Reply, Options], np.ndarray | None]
    model_reply: Callable[[np.ndarray, Options], str]


METHODS = {
    "logprobs": Method(lambda _: Decoding(1, 1, first_token=True), first_token, _letter_of_most),
    "sample": Method(lambda _: Decoding(12, 1), choice, _letter_of_most),
    "stated": Method(lambda options: Decoding(16 + 12 * options, 0), percentages, _in_hundreds),
}
