"""`allennlp evaluate`."""

import json
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from allennlp.common import Params
from allennlp.common import logging as allennlp_logging
from allennlp.common.params import parse_overrides
from allennlp.common.util import prepare_environment
from allennlp.data import DataLoader, DatasetReader
from allennlp.evaluation import Evaluator
from allennlp.models.archival import Archive

from aeae.cli.allennlp.flags import amend, find_gpu_by_default
from aeae.cli.flags import allow_seen
from aeae.corpora import locate
from aeae.data.entries import ReadingKeys, parse_mix
from aeae.formats import InputError
from aeae.formats.seen import SeenCount
from aeae.modeling.archives import (
    add_tokens_to_vocabulary,
    archive_path,
    load_checked,
    seen_by_archived,
)
from aeae.modeling.devices import choose_device
from aeae.modeling.pair_classifier import PairClassifier, vocabulary_labels
from aeae.modeling.readers import VotesReader
from aeae.system.output import check_output, drafted, write_json
from aeae.system.warnings import gathering
from aeae.training.config import DEV, TRAIN
from aeae.training.loader import PairLoader

Source = str | dict[str, Any] | list[Any]
"""What a reader takes as its data's path."""

_SUFFIXES = {"METRICS": ".outputs", "PREDS": ".preds"}


def declare(parser: ArgumentParser) -> None:
    find_gpu_by_default(parser)
    text = "for AllenNLP's record of each batch, which has no ids; to score, use `predict`"
    amend(parser, "--predictions-output-file", help=text)
    allow_seen(parser)


def run(args: Namespace) -> None:
    sources = _sources(args.input_file)
    args.archive_file = archive_path(args.archive_file)  # an address is fetched once
    inputs = [args.archive_file, *filter(None, [args.weights_file])]
    inputs += [file for source in sources for file in _files(source)]
    metrics_files = _outputs(args.output_file, sources, args.auto_names, "METRICS")
    rows_files = _outputs(args.predictions_output_file, sources, args.auto_names, "PREDS")
    for output in filter(None, metrics_files + rows_files):
        check_output(output, inputs)
    allennlp_logging.FILE_FRIENDLY_LOGGING = args.file_friendly_logging
    archive = _load(args)
    results = {}
    for source, metrics_file, rows_file in zip(sources, metrics_files, rows_files, strict=True):
        is_as_typed = isinstance(source, str) and source in args.input_file.split(",")
        name = str(source) if is_as_typed else json.dumps(source)
        with gathering() as warnings:
            results[name] = _evaluate(archive, source, name, args, rows_file)
        results[name] |= {"warnings": warnings} if warnings else {}
        if metrics_file:
            write_json(metrics_file, results[name])
    print(json.dumps(results if len(sources) > 1 else next(iter(results.values())), indent=2))


def _load(args: Namespace) -> Archive:
    args.cuda_device = choose_device(args.cuda_device)
    archive, _ = load_checked(
        args.archive_file, args.cuda_device, args.overrides, args.weights_file
    )
    add_tokens_to_vocabulary(archive)
    reader = archive.validation_dataset_reader
    if isinstance(reader, VotesReader):
        _lift_caps(reader, archive.config, args.overrides)
        # AllenNLP averages the loss over batches unless it is told their sizes.
        args.batch_weight_key = args.batch_weight_key or "pairs"
        archive.model.register_forward_hook(
            lambda model, inputs, output: output | {"pairs": torch.tensor(len(output["logits"]))}
        )
    return archive


def _lift_caps(reader: VotesReader, config: Params, overrides: str) -> None:
    """A trial run's cap is not for this data, so only one in the overrides holds."""
    given = Params(parse_overrides(overrides)).as_flat_dict()
    section = DEV.reader_key if DEV.reader_key in config else TRAIN.reader_key
    caps = {key: given.get(f"{section}.{key}") for key in ("examples", "max_instances")}
    reader.draw, reader.max_instances = reader.draw.model_copy(update=caps), caps["max_instances"]


def _evaluate(
    archive: Archive,
    source: Source,
    name: str,
    args: Namespace,
    rows_file: Path | None,
) -> dict[str, Any]:
    """As AllenNLP's command would, which takes no archive that is loaded already."""
    config, model = archive.config.duplicate(), archive.model
    prepare_environment(config)
    loader = _loader(config, archive.validation_dataset_reader, source, args.batch_size)
    if args.extend_vocab:
        model.vocab.extend_from_instances(loader.iter_instances())
        model.extend_embedder_vocab(json.loads(args.embedding_sources_mapping or "{}"))
    if isinstance(loader, PairLoader):
        loader.reader.tokenizer.check_kind(
            loader.mix.examples.texts_each, vocabulary_labels(model.vocab)
        )
        loader.gives_votes = isinstance(model, PairClassifier)
        hashes = loader.mix.examples.text_hashes
        SeenCount.of(seen_by_archived(model).uses(hashes)).check("The model", name, args.allow_seen)
    loader.index_with(model.vocab)
    settings = config.pop("evaluation", {})
    settings["cuda_device"] = args.cuda_device
    evaluator = Evaluator.from_params(settings)
    with drafted(rows_file) as rows_draft:
        return evaluator(model, loader, args.batch_weight_key, None, rows_draft)


def _loader(
    config: Params, reader: DatasetReader, source: Source, batch_size: int | None
) -> DataLoader:
    settings = config.get("validation_data_loader", None) or config["data_loader"]
    if batch_size:
        settings["batch_size"] = batch_size
    if settings.get("type", None) == "pairs":  # a round of training is not every item once
        settings.update(shuffle=False, examples_per_round=None)
    try:
        return DataLoader.from_params(settings, reader=reader, data_path=source)
    except InputError as error:
        names_a_key = any(f'"{key}": ' in str(error) for key in ReadingKeys.model_fields)
        if not (names_a_key and isinstance(source, str)):
            raise
        entry = f'{{"corpus": {json.dumps(source)}, ...}}'
        raise InputError(f"{error}\nTo give such keys, name the data as '{entry}'.") from None


def _sources(text: str) -> list[Source]:
    """Names joined by commas, or a mix's entries as JSON."""
    try:
        return json.loads(f"[{text}]")
    except ValueError:
        return list(text.split(","))


def _files(source: Source) -> list[Path]:
    """What our reader would open. Another reader may take the name in a way of its own."""
    files = [Path(source)] if isinstance(source, str) else []
    with suppress(InputError):
        for entry in parse_mix(source):
            files += map(locate, [entry.corpus, *entry.without])
    return files


def _outputs(
    files: str | None, sources: list[Source], auto_names: str, kind: str
) -> list[Path | None]:
    """With `--auto-names`, each lies beside its source, under the suffix of its `kind`."""
    if files is None:
        return [None] * len(sources)
    if auto_names in (kind, "ALL"):
        names = [source for source in sources if isinstance(source, str)]
        outputs = [Path(name).with_suffix(_SUFFIXES[kind]) for name in names]
    else:
        outputs = list(map(Path, files.split(",")))
    if len(outputs) != len(sources):
        raise InputError(
            f"Expected {len(sources)} output files, one for each input; found {files}."
        )
    return list(outputs)
