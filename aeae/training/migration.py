"""The one migration of stored runs, for the keys that say how their data was read.

Release 9ca052d had no `merge_answers` or `keep_ties`, and read as if both were false. They are now
true by default. So a stored config that lacks one may mean either, and only the run's `run.json`
can say which: where a key made a difference to a file, the file's entry there notes its value.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from allennlp.common import Params

from aeae.formats import InputError
from aeae.formats.files import read_json
from aeae.modeling.archives import read_record
from aeae.system.archives import CONFIG
from aeae.system.output import write_json
from aeae.training.config import ROLES, Config

_NOTES = {"merge_answers": "merged", "keep_ties": "ties_kept"}
"""Each key, and what `run.json` calls it."""


def as_first_stored(reader: Config) -> Config:
    """For a run's identity, in which a key that is false is absent, as it was in 9ca052d."""
    return {key: value for key, value in reader.items() if key not in _NOTES or value is not False}


def entry_as_first_stored(entry: Config) -> Config:
    """For a run's identity. The releases read any columns of numbers as counts, unasked.

    Such a file may now need its `layout`, which is refused where it would change the reading.
    """
    return {key: value for key, value in entry.items() if (key, value) != ("layout", "counts")}


def with_keys_that_matter(reader: Config, sources: list[dict[str, Any]]) -> Config:
    """For a study, which must not take a run of 9ca052d that had other rows for one of today's.

    `sources` describes the files that the reader read, as `run.json` does.
    """
    matter = {
        "merge_answers": any(source.get("answers", 0) > source["rows"] for source in sources),
        "keep_ties": any("ties" in source for source in sources),
    }
    return {key: True for key in _NOTES if matter[key]} | reader


@contextmanager
def reading_as_it_began(params: Params, folder: Path) -> Iterator[None]:
    """For a block that recovers the run in `folder`, whose config then says how it read."""
    record = read_record(folder)
    for role in ROLES:
        reader, noted = params.params[role.reader_key], _noted(record.get(role.name, []))
        for key in _NOTES:
            if not noted.get(key):
                reader[key] = False
            elif reader.get(key) is False:
                raise InputError(
                    f"Cannot recover: the run began with {role.reader_key}.{key} true."
                )
    yield
    config, record = read_json(folder / CONFIG), read_record(folder)
    for role in ROLES:
        noted = _noted(record[role.name])
        config[role.reader_key] |= {key: False for key in noted if not noted[key]}
    write_json(folder / CONFIG, config)


def _noted(sources: list[dict[str, Any]]) -> dict[str, bool]:
    return {
        key: source[note] for source in sources for key, note in _NOTES.items() if note in source
    }
