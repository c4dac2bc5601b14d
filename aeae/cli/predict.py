"""Predict with an archive, a run's folder, a Hugging Face classifier or a language model."""

from argparse import ArgumentParser, Namespace
from functools import partial

from aeae.cli import asking, flags
from aeae.system.console import show_messages
from aeae.system.output import check_output


def declare(parser: ArgumentParser) -> None:
    flags.model(parser)
    parser.add_argument("data", nargs="+", metavar="DATA", help="a path or a corpus")
    flags.output_file(parser)
    flags.columns(parser)
    flags.where(parser)
    parser.add_argument("--batch-size", type=int, help="items in a batch (default: 32)")
    parser.add_argument("--cuda-device", type=int, help="a GPU, or -1 (default: the first GPU)")
    parser.add_argument("--bf16", action="store_true", help="faster on a GPU, and less exact")
    parser.add_argument(
        "--mc-dropout", type=int, metavar="N", help="average N passes with dropout on"
    )
    parser.add_argument("--seed", type=int, help="for dropout or a model's samples (default: 0)")
    asking.declare(parser)


def run(args: Namespace) -> None:
    show_messages()
    check_output(args.output, flags.model_files(args.model))
    if args.server is not None or _is_language_model(args.model):
        asking.refuse(args, ("mc_dropout",), "it is for classifiers")
        asking.run(args)
    else:
        asking.refuse(args, asking.FLAGS, f"{args.model} is no language model")
        if args.mc_dropout is None:
            asking.refuse(args, ("seed",), "without --mc-dropout, a classifier draws nothing")
        _classify(args)


def _is_language_model(model: str) -> bool:
    import aeae.predictors  # noqa: F401  # first, since it imports torch the quickest way
    from aeae.modeling.archives import is_archive
    from aeae.modeling.encoders import is_language_model, load_config

    show_messages()  # now that transformers is there to quieten
    return not is_archive(model) and is_language_model(load_config(model))


def _classify(args: Namespace) -> None:
    from aeae.inference.files import predict_to_file, read_inputs
    from aeae.modeling.devices import reuse_freed_memory
    from aeae.predictors import load_predictor

    inputs = read_inputs(args.data, args.output, args.columns, args.where)
    predictor = load_predictor(args.model, args.labels, args.cuda_device)
    reuse_freed_memory()
    options = {key: vars(args)[key] for key in ("batch_size", "bf16", "mc_dropout")}
    model = partial(predictor.predict_examples, **options, seed=args.seed or 0)
    predict_to_file(model, inputs, args.output)
