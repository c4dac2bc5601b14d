"""Reading many prompts with little work. Each batch comes with the numbers of its prompts."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from more_itertools import chunked, map_reduce

from aeae.predictors.language.states import Causal, Seq2Seq

Prompts = Sequence[list[int]]


def seq2seq(model: Any, prompts: Prompts, size: int) -> Iterator[tuple[list[int], Seq2Seq]]:
    """An encoder reads both ways, so nothing can be shared. Batches are of like length."""
    for rows in chunked(sorted(range(len(prompts)), key=lambda row: -len(prompts[row])), size):
        yield rows, Seq2Seq.start(model, [prompts[row] for row in rows])


def causal(
    model: Any, prompts: Prompts, size: int, families: Sequence[list[int]]
) -> Iterator[tuple[list[int], Causal]]:
    """What all the prompts begin with is read once, and what a family shares is read once for it.

    Only pieces of one length go together, so no padding can move a token or come into its view.
    """
    start = Causal.start(model)

    def read(state: Causal, rows: list[int], pieces: list[list[int]]) -> Causal:
        return state.fork(rows).read(start.ids.new_tensor(pieces))

    common = _shared(prompts)
    root = read(start, [0], [prompts[0][:common]])
    by_stem = map_reduce(families, lambda family: _shared([prompts[row] for row in family]))
    for end, alike in sorted(by_stem.items(), reverse=True):  # the longest may exhaust the memory
        for some in chunked(alike, size):
            stems = read(root, [0] * len(some), [prompts[one[0]][common:end] for one in some])
            members = [(stem, row) for stem, family in enumerate(some) for row in family]
            for equal in map_reduce(members, lambda member: len(prompts[member[1]])).values():
                for batch in chunked(equal, size):
                    parents, rows = map(list, zip(*batch, strict=True))
                    yield rows, read(stems, parents, [prompts[row][end:] for row in rows])


def _shared(prompts: Prompts) -> int:
    """How many tokens they all begin with."""
    columns = zip(min(prompts), max(prompts), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], columns)))
