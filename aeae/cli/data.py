"""Download corpora, verify them, and list their sizes beside the official ones."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from aeae.corpora import CORPORA, data_folder, find, locate, read_corpus
from aeae.corpora.added import ADDED
from aeae.corpora.catalog import PAPERS_CORPORA
from aeae.corpora.folder import known_corpora
from aeae.formats import InputError
from aeae.formats.labels import NO_LABEL
from aeae.formats.reader import Purpose
from aeae.system.errors import listed

_LINE = "{:<19} {:>9} {:>9} {:>9}  {}"


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "corpora",
        nargs="*",
        metavar="CORPUS",
        help=f"any of {', '.join(CORPORA)} (default: fetch the paper's, and list all)",
    )


def run(args: Namespace) -> None:
    known = [*CORPORA, *ADDED]
    if unknown := [corpus for corpus in args.corpora if corpus not in known]:
        raise InputError(f"Unknown corpus {listed(unknown)}. Known: {known_corpora()}.")
    print(data_folder())
    print(_LINE.format("corpus", "rows", "official", "no label", "status"))
    faults: list[str] = []
    for corpus in args.corpora or known:
        if corpus in ADDED:
            for split in ADDED[corpus].splits:
                _print_line(f"{corpus}/{split}", "-", faults)
            continue
        if corpus in PAPERS_CORPORA or args.corpora:
            with _noting(faults):
                _fetch(corpus)
        for split, official in CORPORA[corpus].items():
            _print_line(f"{corpus}/{split}", f"{official.rows:,}" if official.rows else "-", faults)
    if faults:
        raise InputError("\n".join(faults))


def _fetch(corpus: str) -> None:
    """What can be had. A corpus that has nothing to show is a fault, which says how to get it."""
    splits = CORPORA[corpus]
    if corpus not in PAPERS_CORPORA:
        for split, entry in splits.items():
            if entry.download.url or (data_folder() / entry.download.name).is_file():
                locate(corpus, split)
    if not any(find(data_folder() / corpus, split) for split in splits):
        locate(corpus, next(iter(splits)))


@contextmanager
def _noting(faults: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        faults.append(str(error))


def _print_line(source: str, official_rows: str, faults: list[str]) -> None:
    rows, unlabelled, status = "-", "-", "unreadable"
    with _noting(faults):
        rows, unlabelled, status = _counted(source)
    print(_LINE.format(source, rows, official_rows, unlabelled, status))


def _counted(source: str) -> tuple[str, str, str]:
    corpus, _, split = source.partition("/")
    if corpus in CORPORA and not find(data_folder() / corpus, split):
        return "-", "-", "absent"
    if corpus in ADDED:  # it may be for training, predicting or scoring, so it is only fetched
        locate(source)
        return "-", "-", ADDED[corpus].status(split)
    if corpus.startswith("chaos") or corpus not in PAPERS_CORPORA:
        _, data = read_corpus(source, Purpose.SCORE)
        return f"{data.rows:,}", "0", data.status
    examples, data = read_corpus(source, Purpose.TRAIN_NLI)
    return f"{data.rows:,}", f"{(examples.hard_labels == NO_LABEL).sum():,}", data.status
