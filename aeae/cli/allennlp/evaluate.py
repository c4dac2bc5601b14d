"""`allennlp evaluate`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from allennlp.commands import Subcommand
from allennlp.commands import evaluate as stock

from aeae.cli.allennlp.flags import find_gpu_by_default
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
    inputs = [archive.archive_path(args.archive_file), *args.input_file.split(",")]
    for outputs in filter(None, (args.output_file, args.predictions_output_file)):
        for output in outputs.split(","):
            check_output(Path(output), inputs)
    args.cuda_device = choose_device(args.cuda_device)
    with archive.unpacked(args.archive_file) as folder:
        loaded = archive.load(folder, args.cuda_device, args.overrides, args.weights_file)
        ours = bool(archive.read_record(folder))
    if ours:
        loaded.validation_dataset_reader.examples = None  # a trial run's cap is not for this data
        # AllenNLP averages the loss over batches unless it is told their sizes.
        args.batch_weight_key = args.batch_weight_key or "pairs"
        loaded.model.register_forward_hook(
            lambda model, inputs, output: output | {"pairs": torch.tensor(len(output["logits"]))}
        )
    with patch.object(stock, "load_archive", return_value=loaded):
        print(json.dumps(stock.evaluate_from_args(args), indent=2))
