"""Download corpora, verify them, and list their sizes beside the official ones."""

from argparse import ArgumentParser

from aeae.corpora import CORPORA, data_folder, find, locate, read_corpus
from aeae.corpora.added import ADDED
from aeae.corpora.catalog import PAPERS_CORPORA
from aeae.formats.labels import NO_LABEL
from aeae.formats.reader import Purpose
from aeae.system.errors import InputError, listed

_LINE = "{:<19} {:>9} {:>9} {:>9}  {}"


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "corpora",
        nargs="*",
        metavar="CORPUS",
        help=f"any of {', '.join(CORPORA)} (default: fetch the paper's, and list all)",
    )


def run(corpora: list[str]) -> None:
    known = [*CORPORA, *ADDED]
    if unknown := [corpus for corpus in corpora if corpus not in known]:
        raise InputError(f"Unknown corpus {listed(unknown)}. Known: {', '.join(known)}.")
    print(data_folder())
    print(_LINE.format("corpus", "rows", "official", "no label", "status"))
    faults = []  # one corpus's fault does not hold up the others
    for corpus in corpora or known:
        if corpus in CORPORA and (corpus in PAPERS_CORPORA or corpora):
            try:
                _fetch(corpus)
            except InputError as error:
                faults.append(str(error))
        for split in CORPORA.get(corpus) or ADDED[corpus].splits:
            try:
                rows, unlabelled, status = _counted(corpus, split)
            except InputError as error:
                rows, unlabelled, status = "-", "-", "unreadable"
                faults.append(str(error))
            size = corpus in CORPORA and CORPORA[corpus][split].rows
            official = f"{size:,}" if size else "-"
            print(_LINE.format(f"{corpus}/{split}", rows, official, unlabelled, status))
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


def _counted(corpus: str, split: str) -> tuple[str, str, str]:
    """The rows, those with no label, and the status."""
    source = f"{corpus}/{split}"
    if corpus in ADDED:  # it may be for training, predicting or scoring, so it is only fetched
        locate(source)
        return "-", "-", ADDED[corpus].status(split)
    if not find(data_folder() / corpus, split):
        return "-", "-", "absent"
    if corpus.startswith("chaos") or corpus not in PAPERS_CORPORA:
        _, data = read_corpus(source, Purpose.SCORE)
        return f"{data.rows:,}", "0", data.status
    examples, data = read_corpus(source, Purpose.TRAIN_NLI)
    return f"{data.rows:,}", f"{(examples.hard_labels == NO_LABEL).sum():,}", data.status
