"""Arguments that several commands share."""

from argparse import Action, ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any

from aeae.data.folds import FOLDS
from aeae.formats import InputError, ReadingOptions
from aeae.formats.files import split_model
from aeae.formats.options import LAYOUTS
from aeae.formats.seen import MOST_SEEN
from aeae.system.names import exists, named_after


class _Joined(Action):
    """A list with commas, to which a repeat of the flag adds."""

    def __call__(
        self, parser: ArgumentParser, args: Namespace, value: Any, flag: str | None = None
    ) -> None:
        setattr(args, self.dest, ",".join(filter(None, [getattr(args, self.dest), value])))


def model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="an archive, a run's folder, or the name or folder of a Hugging Face model or adapter",
    )
    parser.add_argument(
        "--labels",
        help="the order of a classifier's LABEL_0, ..., or a language model's options, as in e,n,c",
    )


def output_file(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="the file to write"
    )


def columns(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--columns",
        action=_Joined,
        help="your names for fields, as in id=Key,text=Comment,annotator=Coder,label=Rating",
    )


def where(parser: ArgumentParser) -> None:
    """Which rows a votes file has, and what a row is."""
    parser.add_argument(
        "--layout",
        choices=LAYOUTS,
        help="what a row is: an item with counts or shares, one answer, "
        "an item or an annotator with its answers, or one answer as ticks",
    )
    parser.add_argument(
        "--no-header", action="store_true", help="the first row is data; columns are 1, 2, ..."
    )
    parser.add_argument(
        "--where",
        action="append",
        metavar="FIELD=VALUE",
        help="keep only those rows, or with != only the others; may be repeated",
    )


def predictions(parser: ArgumentParser) -> None:
    parser.add_argument("--labels", help="the order of unnamed or numbered values, as in no,yes")
    parser.add_argument(
        "--map",
        action=_Joined,
        metavar="FROM=TO,...",
        help="rename or merge the predictions' labels; FROM= drops one",
    )
    columns(parser)


def helping_predictions(parser: ArgumentParser, purpose: str) -> None:
    parser.add_argument(
        "--pred",
        action="extend",
        type=comma_separated,
        metavar="P1,P2",
        help=f"models' predictions, {purpose}; may be repeated",
    )


def predictions_and_gold(parser: ArgumentParser) -> None:
    predictions(parser)
    gold(parser)
    parser.add_argument(
        "--allow-missing", action="store_true", help="leave out gold items with no prediction"
    )


def allow_seen(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--allow-seen",
        action="store_true",
        help=f"go on though a model has learnt from over {MOST_SEEN:.0%}% of the items",
    )


def gold(parser: ArgumentParser) -> None:
    parser.add_argument("--gold-labels", help="as --labels, for the gold file")
    parser.add_argument(
        "--gold-map", action=_Joined, metavar="FROM=TO,...", help="as --map, for the gold file"
    )
    where(parser)
    parser.add_argument("--bins", metavar="A,B,...", help="cut a slider's numbers into labels")
    parser.add_argument("--annotators", metavar="FILE", help="a table of the annotators' traits")


def multi_label(parser: ArgumentParser, default: str = "") -> None:
    """A `default` says when it holds unasked. There is then a flag against it too."""
    parser.add_argument(
        "--multi-label",
        action=BooleanOptionalAction if default else "store_true",
        help="take each item and label as a yes-or-no item"
        + f" (default: {default})" * bool(default),
    )


def by(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--by",
        action="append",
        default=[],
        metavar="FIELD",
        help="slice by this field of the items, or trait of the annotators; may be repeated",
    )


def as_json(parser: ArgumentParser, what: str = "every number") -> None:
    """For a command that returns a result, which `main` then prints."""
    parser.add_argument("--json", action="store_true", help=f"print {what}, as JSON")


def scoring(parser: ArgumentParser) -> None:
    """The flags of `score` and `compare`."""
    parser.add_argument("--all", action="store_true", help="print every metric")
    as_json(parser)
    parser.add_argument("--strata", action="store_true", help="print the stratified tables")
    by(parser)
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="with --by, draw a forest plot, as PNG or PDF"
    )
    parser.add_argument(
        "--items", type=Path, metavar="FILE", help="write each item's scores, as CSV"
    )
    predictions_and_gold(parser)
    multi_label(parser)
    allow_seen(parser)


def fitting(parser: ArgumentParser, loaded: str) -> None:
    """The flags of `calibrate` and `ensemble`: to fit to a gold set, or to load a saved fit."""
    parser.add_argument(
        "--gold",
        action="append",
        help="votes or labels to fit to; each repeat is calibrated by itself",
    )
    parser.add_argument("--load", metavar="FILE", help=loaded)
    parser.add_argument("--folds", type=int, help=f"for cross-fitting (default: {FOLDS})")
    parser.add_argument("--save", metavar="FILE", help="save the fit to all the gold")
    predictions_and_gold(parser)


def recipes(parser: ArgumentParser) -> None:
    parser.add_argument(
        "recipes", nargs="+", metavar="NAME=P1,P2", help="a recipe, with a file for each seed"
    )


def comma_separated(files: str) -> list[str]:
    return [files] if exists(files) else files.split(",")


def parse_recipes(arguments: list[str]) -> dict[str, list[str]]:
    """`NAME=P1,P2`, or a bare file, which is named after itself."""
    parsed: dict[str, list[str]] = {}
    for argument in arguments:
        name, files = _name_and_files(argument)
        if not name or not all(comma_separated(files)) or not files:
            raise InputError(f"Expected NAME=FILE or NAME=FILE,FILE; found {argument}.")
        if name in parsed:
            raise InputError(f"Two recipes are named {name}. Give seeds as {name}=FILE,FILE.")
        parsed[name] = comma_separated(files)
    return parsed


def _name_and_files(argument: str) -> tuple[str, str]:
    """A name and a path may each hold `=`, so the name ends where files that exist begin."""

    def are_there(files: str) -> bool:
        return all(exists(split_model(file)[0]) for file in comma_separated(files))

    if "=" not in argument or are_there(argument):
        return named_after(comma_separated(argument)[0]), argument
    splits = [
        (argument[:at], argument[at + 1 :]) for at, char in enumerate(argument) if char == "="
    ]
    return next((split for split in splits if are_there(split[1])), splits[-1])


def parse_gold(argument: str) -> tuple[str | None, str]:
    """`NAME=GOLD`, or a bare gold set, which has no name of the user's."""
    if "=" not in argument or exists(argument):
        return None, argument
    name, gold = _name_and_files(argument)
    if not name.strip() or not gold:
        raise InputError(f"Expected a gold set, or NAME=GOLD; found {argument}.")
    return name, gold


def reading_options(args: Namespace) -> dict[str, Any]:
    """Those of the flags for reading files that the command declared, as keywords."""
    return {key: getattr(args, key) for key in ReadingOptions.__annotations__ if key in args}
