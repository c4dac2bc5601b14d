"""Predict with an archive, a run's folder, or any Hugging Face sequence classifier."""

from argparse import ArgumentParser, Namespace
from functools import partial

from aeae.cli import flags
from aeae.console import show_messages
from aeae.formats.output import check_output


def declare(parser: ArgumentParser) -> None:
    flags.model(parser)
    parser.add_argument("data", nargs="+", metavar="DATA", help="a path or a corpus")
    flags.output_file(parser)
    flags.columns(parser)
    flags.where(parser)
    parser.add_argument("--batch-size", type=int, help="items in a batch (default: 32)")
    parser.add_argument("--cuda-device", type=int, help="a GPU, or -1 (default: the first GPU)")
    parser.add_argument("--bf16", action="store_true", help="faster on a GPU, and less exact")


def run(args: Namespace) -> None:
    from aeae.predictors import load_predictor  # first, since it imports torch the quickest way

    # isort: split
    from aeae.devices import reuse_freed_memory
    from aeae.inference.files import predict_to_file, read_inputs

    show_messages()
    check_output(args.output, flags.model_files(args.model))
    inputs = read_inputs(args.data, args.output, args.columns, args.where)
    predictor = load_predictor(args.model, args.labels, args.cuda_device)
    reuse_freed_memory()
    model = partial(predictor.predict_examples, batch_size=args.batch_size, bf16=args.bf16)
    predict_to_file(model, inputs, args.output)
