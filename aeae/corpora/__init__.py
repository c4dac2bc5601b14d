"""The known corpora: where they live, how they get there, and whether they are official."""

from aeae.corpora.added import CorpusFile, register_corpus
from aeae.corpora.catalog import CORPORA
from aeae.corpora.folder import data_folder, find, locate
from aeae.corpora.provenance import DataFile
from aeae.corpora.reading import read_corpus

__all__ = [
    "CORPORA",
    "CorpusFile",
    "DataFile",
    "data_folder",
    "find",
    "locate",
    "read_corpus",
    "register_corpus",
]
