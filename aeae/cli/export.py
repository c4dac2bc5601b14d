"""Write a model as a folder that plain transformers loads."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from aeae.cli import flags
from aeae.formats.seen import Use
from aeae.system.console import show_messages
from aeae.system.folders import MODEL, check_kind


def declare(parser: ArgumentParser) -> None:
    flags.model(parser)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--calibrator", metavar="FILE", help="a saved one, to fold into the head")


def run(args: Namespace) -> None:
    from aeae.analysis import Calibrator
    from aeae.modeling.archives.export import export
    from aeae.modeling.archives.folding import check_foldable
    from aeae.predictors import load_predictor

    show_messages()
    check_kind(args.folder, MODEL)
    if calibrator := None if args.calibrator is None else Calibrator.load(args.calibrator):
        check_foldable(calibrator)  # before the model, which is slow to load
    predictor = load_predictor(args.model, args.labels, cuda_device=-1)
    training_data, seen = predictor.meta.get("training_data", []), predictor.seen
    if calibrator:
        calibrator.check_belongs_to(predictor.meta, args.model)
        seen = seen.adding(Use.CALIBRATION, calibrator.own_items.texts)
    export(predictor.model, predictor.tokenizer, args.folder, calibrator, training_data, seen)
    print(args.folder)
