"""Building a run's parts and training them: in this process, or in one for each device."""

import gc
import logging
import multiprocessing
import os
import random
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, replace
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from allennlp.commands.train import TrainModel, _train_worker
from allennlp.common import Params, cached_transformers
from allennlp.common import logging as allennlp_logging
from allennlp.common.checks import ConfigurationError
from allennlp.common.util import prepare_environment
from torch.multiprocessing.spawn import ProcessExitedException

from aeae.formats import InputError
from aeae.modeling.devices import check_device, reuse_freed_memory
from aeae.system.archives import RECORD
from aeae.system.console import show_messages
from aeae.system.exits import Stopped, on_request_to_stop
from aeae.training.config import Config
from aeae.training.logs import logging_restored, without_allennlp_bars
from aeae.training.trainer import ResumableTrainer

LOOPBACK = "127.0.0.1"

_one_run_at_a_time = threading.RLock()


@dataclass(frozen=True)
class Job:
    """A resolved config for our trainer, and where to train it. Running it uses up `params`."""

    params: Params
    folder: Path
    include_package: Sequence[str] = ()
    dry_run: bool = False
    file_friendly_logging: bool = False

    def run(self) -> None:
        if distributed := self.params.params.pop("distributed", None):
            self._spawn(Params(distributed))
            return
        allennlp_logging.FILE_FRIENDLY_LOGGING = self.file_friendly_logging
        with self._preparing(), _logging_to(self.folder / "out.log"):
            built = self._build()
            if not self.dry_run:
                built.finish(built.run())

    def check(self) -> None:
        """Build every part, to find the config's faults. The job and its folder stay untouched."""
        with _scratch_folder() as scratch:
            replace(self, params=self.params.duplicate(), folder=scratch, dry_run=True).run()

    def _build(self) -> TrainModel:
        prepare_environment(self.params)
        return TrainModel.from_params(self.params, serialization_dir=str(self.folder), local_rank=0)

    @contextmanager
    def _preparing(self) -> Iterator[None]:
        """Until the run has begun, an error in the block is taken for a fault of the config's."""
        for key in ("evaluation", "include_in_archive"):  # they are for after training
            self.params.params.pop(key, None)
        reuse_freed_memory()
        try:
            with without_allennlp_bars():
                yield
        except ConfigurationError as error:
            raise InputError(str(error)) from None
        except (TypeError, ValueError, ZeroDivisionError) as error:
            if isinstance(error, InputError) or (self.folder / RECORD).exists():
                raise
            log = "" if self.dry_run else f" See {self.folder / 'out.log'}."
            raise InputError(f"A value in the config cannot be used: {error}.{log}") from None

    def _spawn(self, settings: Params) -> None:
        devices = settings.pop("cuda_devices", None)
        if settings.pop("num_nodes", 1) != 1:
            raise InputError("A run uses one machine. Spread a study's runs over several.")
        if not isinstance(devices, list) or len(devices) < 2:
            raise InputError("distributed.cuda_devices must list two or more devices; -1 is a CPU.")
        for device in devices:
            check_device(device)
        if self.params["model"]["type"] != "pair_classifier":  # its pooler gets no gradient
            settings.params.setdefault("ddp_accelerator", {"find_unused_parameters": True})
        # torch's own rendezvous would listen on every interface, so hand it a loopback socket.
        listener = socket.create_server((LOOPBACK, settings.pop("primary_port", None) or 0))
        port = listener.getsockname()[1]
        store = dist.TCPStore(LOOPBACK, port, is_master=True, master_listen_fd=listener.detach())
        faults = multiprocessing.get_context("spawn").SimpleQueue()
        arguments = (port, devices, settings, faults)
        workers = torch.multiprocessing.spawn(self._work_as, arguments, len(devices), join=False)

        def pass_on() -> None:
            for pid in workers.pids():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM)

        try:
            with on_request_to_stop(pass_on):
                while not workers.join():
                    pass
        except Exception as error:
            if not faults.empty():
                raise faults.get() from None
            if isinstance(error, ProcessExitedException) and error.signal_name == "SIGTERM":
                raise Stopped from None
            raise
        finally:
            for worker in workers.processes:  # none outlives this process's hold on the folder
                worker.terminate()
            for worker in workers.processes:
                worker.join()
            del store

    def _work_as(
        self, rank: int, port: int, devices: list[int], settings: Params, faults: Any
    ) -> None:
        os.environ["TORCHELASTIC_USE_AGENT_STORE"] = "True"  # join the store, and start no other
        for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
            os.environ.setdefault(name, "lo0" if sys.platform == "darwin" else "lo")
        torch.set_num_threads(max(1, torch.get_num_threads() // len(devices)))
        show_messages(quiet=rank > 0)
        try:
            # AllenNLP copies its log to whatever standard output is. The log's place is its file.
            with self._preparing(), logging_restored(), redirect_stdout(StringIO()):
                _train_worker(
                    rank,
                    self.params,
                    str(self.folder),
                    list(self.include_package),
                    self.dry_run,
                    file_friendly_logging=self.file_friendly_logging,
                    primary_addr=LOOPBACK,
                    primary_port=port,
                    world_size=len(devices),
                    distributed_device_ids=devices,
                    distributed_params=settings,
                )
        except (InputError, Stopped) as fault:
            faults.put(fault)
            sys.exit(1)
        dist.barrier()
        dist.destroy_process_group()


@contextmanager
def started_trainer(config: Config) -> Iterator[ResumableTrainer]:
    """The trainer of a resolved config, ready for updates, in a folder that is thrown away."""
    gc.collect()  # an earlier trainer may still hold a GPU's memory
    with _scratch_folder() as scratch:
        job = Job(Params(config).duplicate(), scratch, dry_run=True)
        with job._preparing():
            trainer = job._build().trainer
        yield trainer
        trainer.graphs = None


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    """For a run that is thrown away. One that follows is as it would have been without it."""
    try:
        with tempfile.TemporaryDirectory(prefix="aeae-") as scratch:
            yield Path(scratch)
    finally:
        cached_transformers._clear_caches()  # see `random_states_restored`
        gc.collect()


@contextmanager
def random_states_restored() -> Iterator[None]:
    """A run seeds the process's generators and draws from them, so threads must take turns."""
    with _one_run_at_a_time, torch.random.fork_rng(devices=[]), ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        # Loading an encoder draws random numbers, and copying an earlier run's does not.
        cached_transformers._clear_caches()
        yield


@contextmanager
def _logging_to(file: Path) -> Iterator[None]:
    """AllenNLP's log goes only there, and ours there too. AllenNLP would take over the root's."""
    theirs, ours = logging.getLogger("allennlp"), logging.getLogger("aeae")
    to_file = logging.FileHandler(file, encoding="utf-8")
    to_file.setFormatter(logging.Formatter("%(asctime)s - %(levelname)s - %(name)s - %(message)s"))
    added: list[Any] = [to_file]
    if logging.lastResort and not ours.hasHandlers():  # it is used only while there is no other
        added.append(logging.lastResort)
    with ExitStack() as stack:
        stack.callback(to_file.close)
        for logger, handler in [(theirs, to_file), *((ours, handler) for handler in added)]:
            logger.addHandler(handler)
            stack.callback(logger.removeHandler, handler)
        stack.callback(theirs.setLevel, theirs.level)
        stack.callback(setattr, theirs, "propagate", theirs.propagate)
        theirs.setLevel(logging.INFO)
        theirs.propagate = False
        try:
            yield
        except BaseException:
            theirs.info("The run ended here.", exc_info=True)
            raise
