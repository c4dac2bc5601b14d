"""Worked examples for a prompt, from a file of votes."""

from dataclasses import asdict
from typing import Any

import numpy as np

from aeae.corpora import read_corpus
from aeae.formats import Examples, InputError
from aeae.formats.fields import ColumnNames
from aeae.formats.options import Reading
from aeae.formats.reader import Purpose
from aeae.formats.texts import KINDS
from aeae.inference.prompting.methods import METHODS
from aeae.inference.prompting.options import orders
from aeae.inference.prompting.prompts import Shot
from aeae.system.errors import listed, shown

MOST_SHOTS = 100


def read_shots(
    source: str, columns: ColumnNames, items: Examples, labels: tuple[str, ...], method: str
) -> tuple[list[Shot], dict[str, Any]]:
    """The examples, and an account of their file. Their answers take the letters in turn."""
    examples, file = read_corpus(source, Purpose.TRAIN, Reading(columns=columns))
    if len(examples) > MOST_SHOTS:
        raise InputError(f"{source} has {len(examples):,} examples. The most is {MOST_SHOTS}.")
    if examples.texts_each != items.texts_each:
        raise InputError(
            f"Each example in {source} must be {KINDS[items.texts_each]}, as the items are."
        )
    if unknown := set(examples.labels) - set(labels):
        raise InputError(f"{source} has {listed(sorted(unknown))}, beside {listed(labels)}.")
    if len(shared := np.flatnonzero(np.isin(examples.text_hashes, items.text_hashes))):
        raise InputError(
            f"{len(shared):,} of the examples in {source} are items to predict, so the prompt "
            f"would give away their answers. One begins {shown(examples.texts[shared[0]][0])}."
        )
    every, shots = orders(labels), list[Shot]()
    for at, (texts, counts) in enumerate(zip(examples.texts, examples.counts, strict=True)):
        if not counts.any():
            raise InputError(f"{source}: the example {shown(texts[0])} has no label and no votes.")
        votes, top = (
            dict(zip(examples.labels, counts, strict=True)),
            examples.labels[counts.argmax()],
        )
        turn, place = divmod(at, len(labels))
        fitting = [options for options in every if options[place].label == top]
        options = fitting[turn % len(fitting)]
        shares = np.array([votes.get(option.label, 0) for option in options]) / counts.sum()
        shots.append(Shot(texts, options, METHODS[method].model_reply(shares, options)))
    return shots, asdict(file)
