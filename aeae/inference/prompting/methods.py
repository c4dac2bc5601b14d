"""Three ways to get a distribution: what each asks for, and how it reads a reply."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from aeae.inference.prompting.options import Options
from aeae.inference.prompting.questions import Decoding, Reply
from aeae.inference.prompting.replies import choice, first_token, percentages

SAMPLES, PRIOR_COUNT = 30, 0.5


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
