"""`allennlp evaluate`."""

import json
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from allennlp.commands import Subcommand
from allennlp.commands import evaluate as stock

from aeae.cli.allennlp.flags import find_gpu_by_default
from aeae.corpora import locate
from aeae.data.entries import parse_mix
from aeae.dataset_readers import NliReader
from aeae.formats import InputError
from aeae.formats.output import check_output
from aeae.predictors.loading import choose_device
from aeae.training import archive


@Subcommand.register("evaluate", exist_ok=True)
class Evaluate(stock.Evaluate):
    def add_subparser(self, parser: Any) -> ArgumentParser:
        subparser = super().add_subparser(parser)
        find_gpu_by_default(subparser)
        subparser.set_defaults(func=run)
        return subparser


def run(args: Namespace) -> None:
    sources = _sources(args.input_file)
    inputs = [archive.archive_path(args.archive_file), *filter(None, [args.weights_file])]
    inputs += [file for source in sources for file in _files(source)]
    outputs = [
        _outputs(files, len(sources), inputs)
        for files in (args.output_file, args.predictions_output_file)
    ]
    args.cuda_device = choose_device(args.cuda_device)
    with archive.unpacked(args.archive_file) as folder:
        loaded = archive.load(folder, args.cuda_device, args.overrides, args.weights_file)
    if isinstance(loaded.validation_dataset_reader, NliReader):
        if "examples" not in args.overrides:  # a trial run's cap is not for this data
            reader = loaded.validation_dataset_reader
            reader.draw = reader.draw.model_copy(update={"examples": None, "max_instances": None})
        # AllenNLP averages the loss over batches unless it is told their sizes.
        args.batch_weight_key = args.batch_weight_key or "pairs"
        loaded.model.register_forward_hook(
            lambda model, inputs, output: output | {"pairs": torch.tensor(len(output["logits"]))}
        )
    # One at a time: AllenNLP keys its results by each file's stem, and ours are all called `dev`.
    results = {}
    with patch.object(stock, "load_archive", return_value=loaded):
        for source, *own in zip(sources, *outputs, strict=True):
            args.input_file, (args.output_file, args.predictions_output_file) = source, own
            results[source] = stock.evaluate_from_args(args)
    print(json.dumps(results if len(sources) > 1 else results[sources[0]], indent=2))


def _sources(text: str) -> list[str]:
    """Names joined by commas, or a mix's entries as JSON."""
    try:
        return [json.dumps(entry) for entry in json.loads(f"[{text}]")]
    except ValueError:
        return text.split(",")


def _files(source: str) -> list[str | Path]:
    """What our reader would open. Another reader may take the name in a way of its own."""
    files: list[str | Path] = [source]
    with suppress(ValueError):
        source = json.loads(source)
    with suppress(InputError):
        for entry in parse_mix(source):
            files += map(locate, [entry.corpus, *entry.without])
    return files


def _outputs(files: str | None, count: int, inputs: list[Any]) -> list[Any]:
    if files is None:
        return [None] * count
    if len(files.split(",")) != count:
        raise InputError(f"Expected {count} output files, one for each input; found {files}.")
    for file in files.split(","):
        check_output(Path(file), inputs)
    return files.split(",")
