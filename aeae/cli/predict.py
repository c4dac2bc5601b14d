"""Predict with an archive, a run's folder, a Hugging Face classifier or a language model."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import aeae
from aeae.cli import flags
from aeae.inference.methods import METHODS, SAMPLES


def declare(parser: ArgumentParser) -> None:
    flags.model(parser)
    parser.add_argument("data", nargs="+", metavar="DATA", help="a path or a corpus")
    flags.output_file(parser)
    flags.columns(parser)
    flags.where(parser)
    parser.add_argument("--batch-size", type=int, help="items or prompts a batch (default: 32)")
    parser.add_argument("--cuda-device", type=int, help="a GPU, or -1 (default: the first GPU)")
    parser.add_argument(
        "--bf16",
        action="store_true",
        help="faster on a GPU, and less exact; it halves a language model's memory",
    )
    parser.add_argument(
        "--mc-dropout", type=int, metavar="N", help="average N passes with dropout on"
    )
    parser.add_argument("--seed", type=int, help="for dropout or a model's samples (default: 0)")

    add = parser.add_argument_group("language models").add_argument
    add("--method", choices=METHODS, help="how to get a distribution (default: logprobs)")
    add("--prompt", type=Path, metavar="FILE", help="a Jinja template, in place of ours")
    add(
        "--examples",
        metavar="FILE",
        help="up to 100 labelled items to show before each question, each answered with its "
        "plurality label, or for stated with its shares; the answers take the letters in turn",
    )
    add(
        "--samples",
        type=int,
        metavar="N",
        help="answers to sample an item, each a request, rounded up so that every order of the "
        f"options has as many (default: {SAMPLES}); a local model draws from all its tokens",
    )
    add("--server", metavar="URL", help="an OpenAI-compatible base, as in http://127.0.0.1:8080/v1")
    add("--key-env", metavar="NAME", help="the environment variable that holds the server's key")
    add("--concurrency", type=int, metavar="N", help="requests at a time (default: 8)")
    add(
        "--request",
        metavar="JSON",
        help="keys to add to each request; null removes one of ours, and max_tokens or "
        "max_completion_tokens replaces our limit on a reply",
    )
    add("--dry-run", action="store_true", help="count the requests and tokens, and show a prompt")


def run(**options: Any) -> None:
    if options["server"] is None:  # settings for the whole process, which a function leaves alone
        from aeae.modeling.devices import reuse_freed_memory

        reuse_freed_memory()
    result = aeae.predict(**options)
    if options["dry_run"]:
        print(result)
