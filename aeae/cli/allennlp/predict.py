"""`allennlp predict`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from allennlp.commands import predict as stock
from allennlp.common import logging as allennlp_logging
from allennlp.models.archival import Archive
from allennlp.predictors import Predictor

from aeae.cli.allennlp.flags import amend, find_gpu_by_default
from aeae.cli.flags import columns, comma_separated, reading_options, where
from aeae.formats import InputError
from aeae.inference.predictor import BATCH_SIZE
from aeae.modeling.archives import add_tokens_to_vocabulary, archive_path, load_checked
from aeae.modeling.devices import choose_device, reuse_freed_memory
from aeae.predictors.loading import from_archive
from aeae.system.output import check_output, drafted


def declare(parser: ArgumentParser) -> None:
    find_gpu_by_default(parser)
    amend(parser, "--batch-size", default=BATCH_SIZE, help="items in a batch")
    columns(parser)
    where(parser)


def run(args: Namespace) -> None:
    if args.silent and not args.output_file:
        raise InputError("With --silent and no --output-file, there would be no output.")
    output = Path(args.output_file) if args.output_file else None
    if output:
        args.archive_file = archive_path(args.archive_file)  # an address is fetched once
        model = [args.archive_file, *filter(None, [args.weights_file])]
        check_output(output, [*model, *comma_separated(args.input_file)])
    device = choose_device(args.cuda_device)
    archive, record = load_checked(args.archive_file, device, args.overrides, args.weights_file)
    reader = archive.config.as_dict(quiet=True).get("dataset_reader", {}).get("type")
    if reader not in ("nli", "votes") or args.predictor not in (None, "nli"):
        _run_stock(args, archive, output)
        return
    predictor = from_archive(archive, record, args.dataset_reader_choice)
    reuse_freed_memory()
    predictions = predictor.predict_all(
        comma_separated(args.input_file),
        output,
        batch_size=args.batch_size,
        **reading_options(args),
    )
    if output is None:
        sys.stdout.writelines(json.dumps(row) + "\n" for row in predictions.rows())


def _run_stock(args: Namespace, archive: Archive, output: Path | None) -> None:
    """For another reader or predictor: AllenNLP's command, with our loading and writing."""
    for name, value in reading_options(args).items():
        if value:
            raise InputError(
                f"--{name.replace('_', '-')} needs one of our readers, and our predictor. "
                "Prepare the file first."
            )
    allennlp_logging.FILE_FRIENDLY_LOGGING = args.file_friendly_logging
    add_tokens_to_vocabulary(archive)
    extra = json.loads(args.predictor_args.strip() or "{}")
    predictor = Predictor.from_archive(
        archive, args.predictor, args.dataset_reader_choice, extra_args=extra
    )
    with drafted(output) as draft:
        stock._PredictManager(
            predictor,
            args.input_file,
            draft,
            args.batch_size,
            not args.silent,
            args.use_dataset_reader,
            args.multitask_head,
        ).run()
