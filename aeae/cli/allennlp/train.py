"""`allennlp train`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from allennlp.commands import Subcommand
from allennlp.commands import train as stock

from aeae.cli.allennlp.flags import amend
from aeae.cli.flags import allow_seen
from aeae.formats.files import read_json
from aeae.modeling.archives import read_record
from aeae.system.archives import ARCHIVE, METRICS
from aeae.system.errors import counted
from aeae.training.config import is_ours, read_config
from aeae.training.other_trainers import train_with_allennlp
from aeae.training.progress import dev_scores
from aeae.training.run import train
from aeae.training.workers import Job


@Subcommand.register("train", exist_ok=True)
class Train(stock.Train):
    def add_subparser(self, parser: Any) -> ArgumentParser:
        subparser = super().add_subparser(parser)
        amend(subparser, "-s", required=False, help="the run's folder (default: runs/CONFIG_NAME)")
        amend(subparser, "--force", help="replace the folder's run, once the new one is complete")
        allow_seen(subparser)
        subparser.set_defaults(func=run)
        return subparser


def run(args: Namespace) -> None:
    folder = Path(args.serialization_dir or Path("runs") / Path(args.param_path).stem)
    params = read_config(args.param_path, args.overrides)
    job = Job(params, folder, args.include_package, args.dry_run, args.file_friendly_logging)
    if not is_ours(params):
        train_with_allennlp(job, args.recover, args.force, args.node_rank, args.allow_seen)
        return
    if args.allow_seen:
        params["trainer"]["allow_seen"] = True
    train(job, args.recover, args.force)
    if not args.dry_run:
        metrics = read_json(folder / METRICS)
        if "best_validation_accuracy" in metrics:
            scores, best = dev_scores(metrics, "best_validation"), metrics["best_epoch"] + 1
            learnt = read_record(folder).get("dev_learnt_from")
            seen = f"; it has learnt from {counted(learnt, 'dev item')}" if learnt else ""
            print(f"Dev {scores}, in round {best} of {metrics['epoch'] + 1}{seen}")
        print(folder / ARCHIVE)
