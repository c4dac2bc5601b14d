"""`allennlp train`."""

from argparse import ArgumentParser, Namespace

from aeae.cli.allennlp.flags import amend
from aeae.cli.flags import allow_seen
from aeae.training import train


def declare(parser: ArgumentParser) -> None:
    amend(parser, "-s", required=False, help="the run's folder (default: runs/CONFIG_NAME)")
    amend(parser, "--force", help="replace the folder's run, once the new one is complete")
    amend(parser, "--recover", help="start the run, go on with it, or skip it if finished")
    amend(parser, "--dry-run", help="read the data and build every part, but train nothing")
    amend(parser, "-o", help='changes to the config, as in {"trainer.optimizer.lr": 2e-5}')
    allow_seen(parser)


def run(args: Namespace) -> None:
    trained = train(
        args.param_path,
        args.serialization_dir,
        overrides=args.overrides,
        recover=args.recover,
        force=args.force,
        dry_run=args.dry_run,
        allow_seen=args.allow_seen,
        include_package=args.include_package,
        file_friendly_logging=args.file_friendly_logging,
        node_rank=args.node_rank,
    )
    print(trained.to_text())
