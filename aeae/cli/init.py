"""Copy the training configs, the studies and the notebooks into a folder."""

import tempfile
from argparse import ArgumentParser
from collections.abc import Iterable
from pathlib import Path

import aeae
from aeae.system.folders import check_kind
from aeae.system.output import replacing
from aeae.system.warnings import warn

STARTER_FILES = ("training_config/*sonnet", "experiments/*sonnet", "analysis/*.ipynb")


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="where they go")
    parser.add_argument(
        "--sample", action="store_true", help="add the synthetic files that the manual's guides use"
    )


def run(folder: Path, sample: bool) -> None:
    check_kind(folder, None)
    package = Path(aeae.__file__).parent
    # A built package carries copies; an editable one lies in the checkout, beside the originals.
    root = package / "_starter" if (package / "_starter").is_dir() else package.parent
    _copy(root, STARTER_FILES, folder)
    if sample:
        from aeae.corpora.reviews import write_reviews

        with tempfile.TemporaryDirectory(prefix="aeae-") as scratch:
            write_reviews(Path(scratch))
            _copy(Path(scratch), ["*"], folder)
        print("The sample is synthetic: its annotators, votes and models are random draws.")


def _copy(root: Path, patterns: Iterable[str], folder: Path) -> None:
    for source in sorted(file for pattern in patterns for file in root.glob(pattern)):
        target = folder / source.relative_to(root)
        if not target.exists():
            with replacing(target, binary=True) as file:
                file.write(source.read_bytes())
            print(target)
        elif target.read_bytes() != source.read_bytes():
            warn(f"Kept your {target}, which differs from ours.")
