"""Download corpora, verify them, and list their sizes beside the official ones."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from aeae.corpora import CORPORA, data_folder, describe, find, locate
from aeae.formats import InputError, read_pairs, read_votes
from aeae.formats.errors import listed
from aeae.formats.labels import NO_LABEL

_LINE = "{:<17} {:>9} {:>9} {:>9}  {}"


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "corpora", nargs="*", metavar="CORPUS", help=f"any of {listed(CORPORA)} (default: all)"
    )


def run(args: Namespace) -> None:
    if unknown := [corpus for corpus in args.corpora if corpus not in CORPORA]:
        raise InputError(f"Unknown corpus {listed(unknown)}. Known: {listed(CORPORA)}.")
    print(data_folder())
    print(_LINE.format("corpus", "rows", "official", "no label", "status"))
    faults = []
    for corpus in args.corpora or CORPORA:
        folder, splits = data_folder() / corpus, CORPORA[corpus]
        try:
            if not any(find(folder, split) for split in splits):
                locate(corpus, next(iter(splits)))
        except InputError as error:
            faults.append(str(error))
        for split, official in splits.items():
            rows, unlabelled, status = "-", "-", "absent"
            try:
                if path := find(folder, split):
                    rows, unlabelled, status = _counted(corpus, path)
            except InputError as error:
                faults.append(str(error))
                status = "unreadable"
            print(_LINE.format(f"{corpus}/{split}", rows, f"{official.rows:,}", unlabelled, status))
    if faults:
        raise InputError("\n".join(faults))


def _counted(corpus: str, path: Path) -> tuple[str, str, str]:
    if corpus.startswith("chaos"):
        rows, unlabelled = len(read_votes(path)), 0
    else:
        labels = read_pairs(path).labels
        rows, unlabelled = len(labels), int((labels == NO_LABEL).sum())
    return f"{rows:,}", f"{unlabelled:,}", describe(path, rows).status
