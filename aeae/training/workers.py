"""Starting AllenNLP's training worker: here, or in one process for each device."""

import multiprocessing
import os
import signal
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from torch.multiprocessing.spawn import ProcessExitedException

from aeae.compat.bars import without_allennlp_bars
from aeae.compat.logs import logging_restored
from aeae.formats import InputError
from aeae.modeling.devices import check_device, reuse_freed_memory
from aeae.system.archives import (
    RECORD,
)
from aeae.system.console import show_messages
from aeae.system.exits import Stopped, on_request_to_stop
from aeae.training.upstream import train_worker

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Job:
    params: Params
    folder: Path
    include_package: Sequence[str] = ()
    dry_run: bool = False
    file_friendly_logging: bool = False

    def run(self) -> None:
        if distributed := self.params.params.pop("distributed", None):
            self._spawn(Params(distributed))
        else:
            self._work(0)

    def _work(self, rank: int, **distributed: Any) -> None:
        reuse_freed_memory()
        # AllenNLP copies its log to whatever standard output is. The log's place is out.log.
        with (
            self._blaming_the_config(),
            logging_restored(),
            redirect_stdout(StringIO()),
            without_allennlp_bars(),
        ):
            train_worker(
                rank,
                self.params,
                str(self.folder),
                list(self.include_package),
                self.dry_run,
                file_friendly_logging=self.file_friendly_logging,
                **distributed,
            )

    @contextmanager
    def _blaming_the_config(self) -> Iterator[None]:
        """Until the run has begun, these come from a part that was given a value it cannot use."""
        try:
            yield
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
            self._work(
                rank,
                primary_addr=LOOPBACK,
                primary_port=port,
                world_size=len(devices),
                distributed_device_ids=devices,
                distributed_params=settings,
            )
        except (InputError, ConfigurationError, Stopped) as fault:
            faults.put(fault)
            sys.exit(1)
        dist.barrier()
        dist.destroy_process_group()
