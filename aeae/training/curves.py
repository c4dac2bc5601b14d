"""A run's learning curves, as a picture in its folder."""

import time
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from allennlp.training.callbacks import TrainerCallback

from aeae.formats.files import read_json
from aeae.system.archives import CURVES
from aeae.system.output import replacing

_PANELS = {"loss": "Loss (nats)", "accuracy": "Accuracy", "kl": "KL from the votes (nats)"}
_LINES = {"training": ("training", "o-", "#0072B2"), "validation": ("dev", "s-", "#D55E00")}
_SECONDS_BETWEEN = 30


class Curves(TrainerCallback):
    """Draws them when training ends or stops, and after any round that is long enough to watch."""

    def on_start(self, trainer: Any, **kwargs: Any) -> None:
        self._drawn_at = time.monotonic()

    def on_epoch(self, trainer: Any, **kwargs: Any) -> None:
        if time.monotonic() - self._drawn_at > _SECONDS_BETWEEN:
            self.on_end(trainer)

    def on_end(self, trainer: Any, **kwargs: Any) -> None:
        folder = Path(self.serialization_dir)
        files = takewhile(Path.is_file, (folder / f"metrics_epoch_{at}.json" for at in count()))
        if rounds := list(map(read_json, files)):
            draw(rounds, folder / CURVES)
        self._drawn_at = time.monotonic()


def draw(rounds: list[dict[str, Any]], path: Path) -> None:
    """`rounds` holds each round's metrics. A dotted line marks the one whose weights are kept."""
    from matplotlib.figure import Figure  # a run that fails at the start never waits for this
    from matplotlib.ticker import MaxNLocator

    last, numbers = rounds[-1], range(1, len(rounds) + 1)
    panels = [key for key in _PANELS if any(f"{side}_{key}" in last for side in _LINES)]
    figure = Figure(figsize=(3.6 * len(panels), 3))
    layout = {"left": 0.2 / len(panels), "right": 0.98, "bottom": 0.17, "top": 0.9, "wspace": 0.3}
    for key, ax in zip(
        panels, figure.subplots(1, len(panels), squeeze=False, gridspec_kw=layout)[0], strict=True
    ):
        for side, (name, style, colour) in _LINES.items():
            if f"{side}_{key}" in last:
                values = [one.get(f"{side}_{key}", float("nan")) for one in rounds]
                ax.plot(numbers, values, style, color=colour, markersize=4, label=name)
        if "validation_loss" in last:
            ax.axvline(last["best_epoch"] + 1, color="#888888", linestyle=":", label="kept")
        ax.set(title=_PANELS[key], xlabel="Round")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.axes[0].legend(frameon=False)
    with replacing(path, binary=True) as file:
        figure.savefig(file, format="png", dpi=120)
