"""Reading the items to predict. Each source is read once."""

import shutil
import sys
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import combinations
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Unpack

from aeae.corpora import locate, read_corpus
from aeae.corpora.addresses import fetched
from aeae.formats import Examples, InputError, ReadingOptions
from aeae.formats.fields import Columns
from aeae.formats.files import Data
from aeae.formats.items import KINDS
from aeae.formats.options import Reading
from aeae.formats.reader import Purpose, read_examples
from aeae.system.errors import listed
from aeae.system.output import check_output
from aeae.system.warnings import keep, warn

GIVE_LABELS = "Give the labels to choose among, as in --labels yes,no."


@dataclass(frozen=True)
class Inputs:
    """The items to predict, and how they were read. `files` describes those that they came from.

    `labels` are those of their votes, if the votes were read.
    """

    examples: Examples
    files: list[dict[str, Any]] = field(default_factory=list)
    reading: Reading = field(default_factory=Reading)
    labels: tuple[str, ...] = ()


def read_inputs(
    data: Data, output: Path | None, with_labels: bool = False, **options: Unpack[ReadingOptions]
) -> Inputs:
    """`data` is one source or a list. `-` is standard input. `output` may be none of them.

    Votes are read only `with_labels`, and then every source must have the same labels.
    """
    columns = Columns.of(options.get("columns"))
    reading = Reading(**dict[str, Any](options, columns=columns))
    sources = data if isinstance(data, list | tuple) and data else [data]
    if any(options.values()) and any(isinstance(source, Examples) for source in sources):
        raise InputError("These items are read already, so give the options to read_votes.")
    with tempfile.TemporaryDirectory(prefix="aeae-") as scratch:
        sources = [_local(source, Path(scratch)) for source in sources]
        paths = [locate(fspath(source)) for source in sources if isinstance(source, str | PathLike)]
        if output is not None:
            check_output(output, paths)
        read = [_read(source, with_labels, reading) for source in sources]
    columns.check_all_seen()
    examples = _joined([examples for examples, _ in read], with_labels)
    files = [file for _, file in read if file]
    return Inputs(examples, files, reading, examples.labels if with_labels else ())


def read_source(
    source: Data, purpose: Purpose, reading: Reading
) -> tuple[Examples, dict[str, Any] | None]:
    """Its items, and its description if it is a file."""
    if isinstance(source, Examples):
        if not source.suits_a_model:
            raise InputError("A model needs one text for every item, two, or a text with choices.")
        keep(source.warnings)
        return source, None
    if not isinstance(source, str | PathLike):
        return read_examples(source, purpose, reading), None
    examples, file = read_corpus(fspath(source), purpose, reading)
    return examples, asdict(file)


def without_choices(items: Examples) -> list[tuple[str, ...]]:
    """Each item's other texts."""
    each = zip(items.texts, items.choices, strict=True)
    return [(texts[0], *texts[1 + len(choices) :]) for texts, choices in each]


def _local(source: Data, scratch: Path) -> Data:
    if not isinstance(source, str):
        return source
    if source == "-":
        with (scratch / "stdin").open("wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
        return scratch / "stdin"
    return fetched(source)


def _read(
    source: Data, with_labels: bool, reading: Reading
) -> tuple[Examples, dict[str, Any] | None]:
    if not with_labels:
        return read_source(source, Purpose.PREDICT, reading)
    try:
        examples, file = read_source(source, Purpose.TRAIN, reading)
    except InputError as error:
        with suppress(InputError):  # choices bring their own labels
            if (read := read_source(source, Purpose.PREDICT, reading))[0].has_choices:
                return read
        raise InputError(f"{error}\nVotes are read only for their labels. {GIVE_LABELS}") from None
    if not (examples.counts.any() or examples.has_choices):
        raise InputError(f"The items have no votes to take labels from. {GIVE_LABELS}")
    return examples, file


def _joined(parts: list[Examples], with_labels: bool) -> Examples:
    if len(parts) == 1:
        return parts[0]
    if len(kinds := {KINDS[part.texts_each] for part in parts}) > 1:
        raise InputError(f"The inputs' items differ: {listed(sorted(kinds))}. Predict each alone.")
    labels = parts[0].labels if with_labels else ()
    if parts[0].has_choices:
        labels = max((part.labels for part in parts), key=len)
    elif with_labels and len({frozenset(part.labels) for part in parts}) > 1:
        raise InputError(f"The inputs' votes have different labels. {GIVE_LABELS}")
    if shared := sum(len(set(a.uids) & set(b.uids)) for a, b in combinations(parts, 2)):
        warn(f"The inputs share {shared:,} ids. To score them, predict each by itself.")
    return Examples.concatenate([part.with_labels(labels) for part in parts])
