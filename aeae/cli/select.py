"""Choose the items to send to annotators next, or those of an adversarial round."""

from argparse import ArgumentParser, Namespace
from functools import partial

from aeae.cli import flags, scoring


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a file or a corpus of items, with any votes")
    flags.helping_predictions(parser, "on those items")
    parser.add_argument("-n", type=int, required=True, metavar="N", help="how many items to choose")
    flags.output_file(parser)
    parser.add_argument(
        "--goal",
        choices=("votes", "adversarial"),
        default="votes",
        help="where one more vote helps most (the default), or where the model is furthest from "
        "people",
    )
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")
    flags.predictions(parser)
    flags.gold(parser)
    parser.add_argument(
        "--allow-missing", action="store_true", help="go on though some items have no prediction"
    )
    flags.allow_seen(parser)


def run(args: Namespace) -> None:
    from aeae.analysis.decisions.selection import select

    own = {"n": args.n, "output": args.output, "pred": args.pred, "goal": args.goal}
    scoring.show(partial(select, args.data, **own, **flags.reading_options(args)), args.json)
