"""The part of `aeae predict` that is for language models."""

import json
import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from aeae.formats import InputError
from aeae.formats.labels import in_standard_order, label_order, position
from aeae.inference.prompting.methods import METHODS, SAMPLES
from aeae.inference.prompting.questions import LanguageModel
from aeae.system.errors import listed
from aeae.system.output import check_output
from aeae.system.warnings import warn

logger = logging.getLogger(__name__)

_FOR_A_SERVER = ("concurrency", "request", "key_env")
_FOR_A_LOCAL_MODEL = ("batch_size", "cuda_device", "bf16", "seed")
FLAGS = ("method", "prompt", "examples", "samples", "dry_run", *_FOR_A_SERVER)


def declare(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("language models").add_argument
    add("--method", choices=METHODS, help="how to get a distribution (default: logprobs)")
    add("--prompt", type=Path, metavar="FILE", help="a Jinja template, in place of ours")
    add("--examples", metavar="FILE", help="labelled items to show before each question")
    add("--samples", type=int, metavar="N", help=f"answers to sample an item (default: {SAMPLES})")
    add("--server", metavar="URL", help="an OpenAI-compatible base, as in http://127.0.0.1:8080/v1")
    add("--key-env", metavar="NAME", help="the environment variable that holds the server's key")
    add("--concurrency", type=int, metavar="N", help="requests at a time (default: 8)")
    add("--request", metavar="JSON", help="keys to add to each request; null removes one of ours")
    add("--dry-run", action="store_true", help="count the requests and tokens, and show a prompt")


def refuse(args: Namespace, names: tuple[str, ...], why: str) -> None:
    """A flag that would have no effect is a mistake."""
    given = [
        name for name in names if vars(args)[name] is not None and vars(args)[name] is not False
    ]
    if given:
        raise InputError(
            f"Leave out {listed(['--' + name.replace('_', '-') for name in given])}: {why}."
        )


def run(args: Namespace) -> None:
    from aeae.inference.files import predict_to_file, read_inputs
    from aeae.inference.prompting.prompts import Prompt
    from aeae.inference.prompting.shots import read_shots
    from aeae.inference.prompting.survey import Design, Survey

    method, answers = args.method or "logprobs", Path(f"{args.output}.answers.jsonl")
    _check(args, method)
    inputs = read_inputs(args.data, args.output, args.columns, args.where, not args.labels)
    labels = in_standard_order(label_order(args.labels) or inputs.labels)
    logger.info(f"The options are {listed(labels)}.")
    if not args.prompt and all(position(label.lstrip("-")) is not None for label in labels):
        warn("The default prompt does not say what those numbers mean. Give --prompt.")
    shots, examples = (
        read_shots(args.examples, args.columns, inputs.examples, labels, method)
        if args.examples
        else ([], None)
    )
    design = Design(method, labels, Prompt(args.prompt, method, shots), args.samples, examples)
    survey = Survey(_server(args) if args.server is not None else _local(args), design, answers)
    if args.dry_run:
        print(survey.preview(inputs.examples))
    else:
        predict_to_file(survey, inputs, args.output)


def _check(args: Namespace, method: str) -> None:
    check_output(args.output, filter(None, [args.prompt, args.examples]))
    if (args.output.exists() and not args.output.is_file()) or args.output.is_relative_to("/dev"):
        raise InputError("Name a file with -o: a language model's replies are kept beside it.")
    if method != "sample":
        refuse(args, ("samples", "seed"), "only --method sample draws at random")
    for name in ("samples", "concurrency", "batch_size"):
        if vars(args)[name] is not None and not 1 <= vars(args)[name] <= 10_000:
            raise InputError(f"--{name.replace('_', '-')} must be from 1 to 10,000.")


def _server(args: Namespace) -> LanguageModel:
    from aeae.inference.prompting.server import Server

    refuse(args, _FOR_A_LOCAL_MODEL, "the model is on a server")
    request, is_sampling = _request(args.request or "{}"), args.method == "sample"
    return Server(args.server, args.model, args.concurrency, request, args.key_env, is_sampling)


def _request(text: str) -> dict[str, Any]:
    try:
        request = dict(json.loads(text).items())
        json.dumps(request, allow_nan=False)
    except (ValueError, AttributeError):
        raise InputError(
            """--request takes a JSON object, as in '{"max_tokens": 500}'."""
        ) from None
    if ours := sorted(request.keys() & {"model", "messages", "stream", "n"}):
        raise InputError(f"--request cannot set {listed(ours)}.")
    return request


def _local(args: Namespace) -> LanguageModel:
    from aeae.modeling.devices import reuse_freed_memory
    from aeae.predictors.language.local import LocalModel

    refuse(args, _FOR_A_SERVER, "there is no --server")
    reuse_freed_memory()
    return LocalModel(args.model, args.batch_size, args.cuda_device, args.bf16, args.seed or 0)
