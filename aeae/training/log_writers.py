"""The callbacks `tensorboard` and `wandb`, registered over AllenNLP's, with the same parameters.

Those open their logs as they are built, on every rank and in a dry run, and lose entries when a
run is recovered. Its `wandb` also calls functions that are gone.

After each round they log `train/loss`, `train/accuracy` and `validation/` loss, accuracy and KL.
Every `summary_interval` updates they log `train/batch_loss`, of the first device's share, and
`train/batch_loss_mov_avg` over the last 100 of those. Make that interval a multiple of any
`trainer.read_every`.
"""

import secrets
import shutil
import time
from collections import deque
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Optional

import torch
from allennlp.training.callbacks import TrainerCallback
from allennlp.training.callbacks.log_writer import LogWriterCallback

from aeae.formats import InputError
from aeae.formats.files import read_json
from aeae.system.archives import CONFIG
from aeae.training.loader import Batch


class LogWriter(LogWriterCallback):
    """AllenNLP decides what to log and when. This keeps its running means over a recovery."""

    trainer: Any

    def require(self, package: str) -> None:
        if find_spec(package) is None:
            raise InputError(
                f"A callback in the config needs {package}. Run `pip install {package}`."
            )

    def open(self) -> None:
        """Called on the first rank alone, as training starts or goes on."""
        raise NotImplementedError

    def on_start(self, trainer: Any, is_primary: bool = True, **kwargs: Any) -> None:
        super().on_start(trainer, is_primary, **kwargs)
        if not is_primary:
            return
        self.open()
        if self._distribution_interval:  # the very next update may be one to measure
            named = trainer.model.named_parameters()
            self._param_updates = {name: weights.detach().cpu().clone() for name, weights in named}

    def log_batch(self, norm: Any, metrics: Any, batches: list[Any], *args: Any) -> None:
        """AllenNLP takes a batch's size from its first tensor, which may be a strip of tokens."""
        sized = [torch.empty(batch.total) if type(batch) is Batch else batch for batch in batches]
        super().log_batch(norm, metrics, sized, *args)

    def state_dict(self) -> dict[str, Any]:
        return {
            "losses": {key: list(last) for key, last in self._batch_loss_moving_items.items()},
            "examples": self._cumulative_batch_group_size,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._cumulative_batch_group_size = state_dict.get("examples", 0)
        for key, last in state_dict.get("losses", {}).items():
            self._batch_loss_moving_items[key] = deque(last)
            self._batch_loss_moving_sum[key] = sum(last)


def _named(values: dict[str, Any], prefix: str) -> dict[str, Any]:
    return {f"{prefix}/{key}" if prefix else key: value for key, value in values.items()}


def _flat(tensor: torch.Tensor) -> Any:
    return tensor.detach().float().cpu().numpy().ravel()


@TrainerCallback.register("tensorboard", exist_ok=True)
class TensorBoard(LogWriter):
    """Writes to `log/`. A step is the number of an update, or of a round, counted from 1."""

    def __init__(
        self,
        serialization_dir: str,
        summary_interval: int = 100,
        should_log_parameter_statistics: bool = False,
        **kwargs: Any,
    ) -> None:
        self.require("tensorboardX")
        super().__init__(
            serialization_dir,
            summary_interval,
            should_log_parameter_statistics=should_log_parameter_statistics,
            **kwargs,
        )

    def open(self) -> None:
        # SummaryWriter queues its events, so a kill would lose some from before the checkpoint.
        from tensorboardX.event_file_writer import EventsWriter

        self._files = {}
        for side in ("train", "validation"):
            folder = Path(self.serialization_dir, "log", side)
            folder.mkdir(parents=True, exist_ok=True)
            self._files[side] = EventsWriter(str(folder / "events"), f".{time.time_ns()}")

    def log_scalars(
        self, scalars: dict[str, float], log_prefix: str = "", epoch: Optional[int] = None
    ) -> None:
        from tensorboardX.summary import scalar

        named = _named(scalars, log_prefix)
        self._write([scalar(name, value) for name, value in named.items()], log_prefix, epoch)

    def log_tensors(
        self, tensors: dict[str, torch.Tensor], log_prefix: str = "", epoch: Optional[int] = None
    ) -> None:
        from tensorboardX.summary import histogram

        named = _named(tensors, log_prefix)
        summaries = [histogram(name, _flat(values), 64) for name, values in named.items()]
        self._write(summaries, log_prefix, epoch)

    def _write(self, summaries: list[Any], prefix: str, epoch: Optional[int]) -> None:
        from tensorboardX.proto.event_pb2 import Event

        file = self._files["validation" if prefix == "validation" else "train"]
        step = self.trainer._total_batches_completed if epoch is None else epoch + 1
        for summary in summaries:
            file.write_event(Event(wall_time=time.time(), step=step, summary=summary))
        file.flush()

    def close(self) -> None:
        super().close()
        for file in self._files.values():
            file.close()


@TrainerCallback.register("wandb", exist_ok=True)
class WeightsAndBiases(LogWriter):
    """Logs to one run of Weights & Biases, however often training is recovered.

    It plots against `update`, and its summary holds `metrics.json`. A run that is stopped shows as
    failed until it is recovered. Offline, each attempt has a folder in `wandb/`.

    # Parameters

    project, entity, group, name, notes, tags : Go to `wandb.init`, and so do `wandb_kwargs`.
    watch_model : Log histograms of the gradients, with `wandb.watch`.
    files_to_save : Patterns for files in the run's folder, to upload when training ends or stops.
    """

    def __init__(
        self,
        serialization_dir: str,
        project: Optional[str] = None,
        entity: Optional[str] = None,
        group: Optional[str] = None,
        name: Optional[str] = None,
        notes: Optional[str] = None,
        tags: Optional[list[str]] = None,
        watch_model: bool = True,
        files_to_save: Optional[list[str]] = None,
        wandb_kwargs: Optional[dict[str, Any]] = None,
        **kwargs: Any,
    ) -> None:
        self.require("wandb")
        super().__init__(serialization_dir, **kwargs)
        self._folder, self._watch_model = Path(serialization_dir).absolute(), watch_model
        self._files_to_save = [CONFIG, "out.log"] if files_to_save is None else files_to_save
        self._settings: dict[str, Any] = {
            "id": secrets.token_hex(8),
            "dir": self._folder,
            "project": project,
            "entity": entity,
            "group": group,
            "name": name,
            "notes": notes,
            "tags": tags,
        } | (wandb_kwargs or {})

    def open(self) -> None:
        import wandb

        settings: dict[str, Any] = {"config": read_json(self._folder / CONFIG)} | self._settings
        try:
            self._run = wandb.init(**settings)
        except wandb.Error as error:
            raise InputError(f"Weights & Biases cannot start: {error}") from None
        # W&B drops what is logged at a step of its own that has passed, as after a recovery.
        self._run.define_metric("*", step_metric="update")
        if self._watch_model:
            self._run.watch(self.trainer.model)

    def log_scalars(
        self, scalars: dict[str, Any], log_prefix: str = "", epoch: Optional[int] = None
    ) -> None:
        place = {"update": self.trainer._total_batches_completed}
        place |= {} if epoch is None else {"epoch": epoch}
        self._run.log(_named(scalars, log_prefix) | place)

    def log_tensors(
        self, tensors: dict[str, torch.Tensor], log_prefix: str = "", epoch: Optional[int] = None
    ) -> None:
        from wandb import Histogram

        histograms = {name: Histogram(_flat(values)) for name, values in tensors.items()}
        self.log_scalars(histograms, log_prefix, epoch)

    def on_end(
        self,
        trainer: Any,
        metrics: Optional[dict[str, Any]] = None,
        epoch: Optional[int] = None,
        is_primary: bool = True,
        **kwargs: Any,
    ) -> None:
        """There are no `metrics` if training has stopped before its end."""
        if not is_primary:
            return
        self.close()
        # By itself, the summary would hold the last round's scores and not the kept model's.
        self._run.summary.update(metrics or {})
        for pattern in self._files_to_save:
            for file in filter(Path.is_file, list(self._folder.glob(pattern))):
                self._save(file)
        self._run.finish(exit_code=0 if metrics else 1)

    def _save(self, file: Path) -> None:
        """A copy, since W&B would link to the file, and `--force` moves a run once it is whole."""
        copy = Path(self._run.dir, file.relative_to(self._folder))
        copy.parent.mkdir(parents=True, exist_ok=True)
        self._run.save(shutil.copy(file, copy), base_path=self._run.dir, policy="now")

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"run_id": self._settings["id"]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._settings |= {"id": state_dict["run_id"], "resume": "allow"}
