"""What must hold of the reader, for any seed. The tests try a few, and `make fuzz` many."""

import csv
import io
from collections import Counter
from unittest.mock import patch

import numpy as np
import polars

from aeae.formats import InputError, read_predictions, read_votes, spreadsheets
from aeae.formats.fields import FIELDS
from aeae.formats.options import Reading
from aeae.formats.parsers import as_source, read_table
from aeae.formats.reader import Purpose, read_examples
from tests.files import write
from tests.formats.forms import FORMS, LAYOUTS, damaged, lines, random_votes


def votes_read_back_or_stop(seed, layout, form):
    """Returns whether they were read with no option. With the options they must be."""
    votes, labels = random_votes(np.random.default_rng(seed))
    rows, options = LAYOUTS[layout](votes, labels)
    file = write("votes", FORMS[form](rows))
    _assert_same(read_votes(file, **options), votes)
    try:
        found = read_votes(file)
    except InputError:
        return False
    _assert_same(found, votes)
    return True


def _assert_same(found, votes):
    counts, totals = Counter((q, label) for q, _, label in votes), Counter(q for q, _, _ in votes)
    uids = [uid.lower() for uid in found.uids]
    assert sorted(uids) == sorted(totals)
    assert set(found.labels) == {label for _, _, label in votes}
    expected = np.array([[counts[uid, label] for label in found.labels] for uid in uids])
    assert np.allclose(found.shares, expected / expected.sum(axis=1, keepdims=True))
    assert not found.has_totals or np.array_equal(found.counts, expected)
    if table := found.votes:
        triples = zip(table.items, table.annotators, table.labels, strict=True)
        names = [name.lower() for name in found.annotators.names]
        assert sorted((uids[q], names[who], found.labels[at]) for q, who, at in triples) == sorted(
            votes
        )


def _read_or_refused(file, **options):
    """Any error but our own, or one that does not name the file, fails."""
    for read in (
        lambda: read_votes(file, **options),
        lambda: read_examples(file, Purpose.TRAIN, Reading(**options)),
        lambda: read_predictions(file),
    ):
        try:
            read()
        except InputError as error:
            assert str(error).startswith((str(file), "No input has")), error


def damage_gives_a_result_or_our_error(seed, layout, form):
    rows, options = LAYOUTS[layout](*random_votes(np.random.default_rng(seed)))
    for content in damaged(FORMS[form](rows), 2, seed):
        _read_or_refused(write("data", content), **options)


_KEYS = [
    *(names[0] for names in FIELDS.values() if names),
    "example",
    "data",
    "labels",
    "e",
    "n",
    "c",
]
_LEAVES = [None, True, 0, 1, -1, 0.5, float("nan"), 1e300, 2**70, "e", "-", "1", "", "[1,", "a,b"]


def _anything(rng, depth=2):
    kind = rng.integers(4 if depth else 1)
    if kind < 2:
        return _LEAVES[rng.integers(len(_LEAVES))]
    parts = [_anything(rng, depth - 1) for _ in range(rng.integers(4))]
    keys = map(str, rng.permutation(["e", "n", "c", "0", "label", "score", "result"]))
    return parts if kind == 2 else dict(zip(keys, parts, strict=False))


def any_value_gives_a_result_or_our_error(seed):
    rng = np.random.default_rng(seed)
    usual = [{"votes": {"e": 1, "n": 2}}, {"label": "e"}, {"probs": {"e": 0.5, "n": 0.5}}, {}]
    base, keys = usual[rng.integers(4)], rng.choice(_KEYS, rng.integers(1, 4)).tolist()
    rows = [
        {"id": at, "text": "A."} | base | {key: _anything(rng) for key in keys}
        for at in range(rng.integers(1, 4))
    ]
    _read_or_refused(write("data", lines(rows)))


def both_parsers_split_a_table_alike(seed):
    """Returns whether the fast one took it. Damage makes ragged rows and stray quotes."""
    rng, text = np.random.default_rng(seed), io.StringIO()
    letters = list("ab" if seed % 3 else "a ") + list('",;\né\r\t')[: rng.integers(8)]
    cells = [["".join(rng.choice(letters, rng.integers(4))) for _ in "abc"] for _ in range(5)]
    csv.writer(text, lineterminator=rng.choice(["\n", "\r\n"])).writerows([_HEADER, *cells])
    content = text.getvalue().encode()
    file = write("data", next(damaged(content, 1, seed)) if seed % 2 else content)

    def split():
        try:
            table = read_table(as_source(file), _HEADER[:2].__contains__)
        except InputError as error:
            return str(error), False
        columns = {name: table.peek(name).cells for name in table.cells}
        is_fast = any(isinstance(own, polars.Series) for own in table.cells.values())
        return (columns, table.faults, list(map(table.place, range(len(table))))), is_fast

    expected, _ = split()
    with patch.multiple(spreadsheets, LEAST_FOR_POLARS=1, _BLOCK=1 + seed % 20):
        found, is_fast = split()
    assert found == expected
    return is_fast


_HEADER = ["id", "text", "label"]
