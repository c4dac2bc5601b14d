"""From a file's bytes to its records. Nothing here knows what a record means."""

from aeae.formats.containers.files import SUFFIXES, read_records
from aeae.formats.containers.in_memory import Data, InMemory, as_source
from aeae.formats.containers.json_records import KEY, read_json, without_repeats
from aeae.formats.containers.pipes import keeping_pipes
from aeae.formats.containers.table_records import AbsentCell
from aeae.formats.containers.text import Records, checksum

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
