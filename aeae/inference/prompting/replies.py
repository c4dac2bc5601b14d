"""Reading a reply: a weight for each option, or None unless its meaning is plain."""

import re

import numpy as np

from aeae.inference.prompting.options import Option, Options, spellings
from aeae.inference.prompting.questions import Reply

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
    first = reply.first or {}
    return np.array([sum(first.get(one, 0.0) for one in spellings(o.letter)) for o in options])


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

    named = [one for one in options if opens_with(one) or one.letter in letters]
    if len(named) != 1 or not opens_with(named[0]):
        return None
    return np.array([one is named[0] for one in options], dtype=float)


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
