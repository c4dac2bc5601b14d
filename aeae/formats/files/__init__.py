"""From a file's bytes to its records. Nothing here knows what a record means."""

from aeae.formats.files.files import SUFFIXES, read_records
from aeae.formats.files.in_memory import Data, InMemory, as_source
from aeae.formats.files.json_records import KEY, read_json, without_repeats
from aeae.formats.files.pipes import keeping_pipes
from aeae.formats.files.table_records import AbsentCell
from aeae.formats.files.text import Records, checksum

__all__ = [
    "KEY",
    "SUFFIXES",
    "AbsentCell",
    "Data",
    "InMemory",
    "Records",
    "as_source",
    "checksum",
    "keeping_pipes",
    "read_json",
    "read_records",
    "without_repeats",
]
