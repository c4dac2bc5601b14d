"""`allennlp find-lr`. AllenNLP's own knows only its trainer, and empties a folder on `--force`."""

import io
import logging
import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

from allennlp.common import logging as allennlp_logging

from aeae.cli.allennlp.flags import amend
from aeae.formats import InputError
from aeae.system.folders import check_kind
from aeae.system.output import write_together
from aeae.training.config import is_ours, read_config
from aeae.training.lr_search import search

logger = logging.getLogger(__name__)

_PLOT, _TABLE = "lr-losses.png", "lr-losses.csv"
_FINE_TUNING, _ALLENNLPS = (1e-7, 1.0), (1e-5, 10.0)
_SMOOTHED_OVER = 9


def declare(parser: ArgumentParser) -> None:
    amend(parser, "--force", help=f"replace an earlier {_PLOT} and {_TABLE}")
    for at, (flag, which) in enumerate([("--start-lr", "first"), ("--end-lr", "last")]):
        default = f"{_FINE_TUNING[at]:g}, or {_ALLENNLPS[at]:g} with AllenNLP's own trainer"
        amend(parser, flag, default=None, help=f"the {which} rate (default: {default})")
    parser.description = (
        f"Plot the loss against a rising learning rate, in {_PLOT} and {_TABLE}. The updates "
        "have the config's batches and optimiser, on one device, with no scheduler or "
        "callback, and with one rate for all parameter groups."
    )


def run(args: Namespace) -> None:
    plot, table = (Path(args.serialization_dir, name) for name in (_PLOT, _TABLE))
    check_kind(plot.parent, None)
    for file in (plot, table):
        if file.exists() and not args.force:
            raise InputError(f"{file} exists. Add --force to replace it, or name another folder.")
    if args.num_batches <= 10:
        raise InputError("--num-batches must be over 10.")
    params = read_config(args.param_path, args.overrides)
    start, end = _FINE_TUNING if is_ours(params) else _ALLENNLPS
    start = start if args.start_lr is None else args.start_lr
    end = end if args.end_lr is None else args.end_lr
    if not 0 < start < end < math.inf:
        raise InputError(f"Expected 0 < --start-lr < --end-lr; found {start:g} and {end:g}.")
    allennlp_logging.FILE_FRIENDLY_LOGGING = args.file_friendly_logging
    rates, losses = search(params, start, end, args.num_batches, args.linear, args.stopping_factor)
    if len(rates) < 2:
        raise InputError("The loss was NaN or infinite at once. Give a lower --start-lr.")
    if len(rates) <= args.num_batches:
        logger.info(f"The loss blew up after the rate {rates[-1]:.2g}, so the search ended there.")
    rows = ["lr,loss", *(f"{rate},{loss}" for rate, loss in zip(rates, losses, strict=True)), ""]
    write_together({table: "\n".join(rows).encode(), plot: _drawn(rates, losses, args.linear)}, [])
    print(plot)


def _drawn(rates: list[float], losses: list[float], linear: bool) -> bytes:
    """The median is centred. AllenNLP's moving average would shift the curve to higher rates."""
    from matplotlib.figure import Figure
    from scipy.ndimage import median_filter

    smoothed = median_filter(losses, _SMOOTHED_OVER, mode="mirror")
    figure = Figure(figsize=(6, 4), layout="constrained")
    ax = figure.subplots()
    ax.plot(rates, losses, ".", color="#999999", label="each update")
    ax.plot(rates, smoothed, color="#0072B2", label=f"median of {_SMOOTHED_OVER}")
    ax.set(xscale="linear" if linear else "log", xlabel="Learning rate", ylabel="Training loss")
    if max(losses) > 2 * smoothed[0] > 0:  # a loss that blows up would flatten the rest
        ax.set_ylim(0, 2 * smoothed[0])
    ax.legend(frameon=False)
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=120)
    return png.getvalue()
