"""All that needs a GPU, with no network: the tests, a check of capture, the peers and a profile.

With `--tiny` it runs anywhere, on a toy model, to check the script itself.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.speed import peers, stand_ins, training  # isort: skip
import torch
from torch.profiler import profile

from aeae.system.console import show_messages
from aeae.training.workers import started_trainer

UPDATES = 40
TINY = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}


def gradients(capture: bool) -> torch.Tensor:
    """Of a replayed update, after the same earlier ones. It then prints a profile of ten more."""
    with started_trainer(training.config_of("all.jsonnet", capture=capture)) as trainer:
        trainer.model.train()
        groups = list(trainer.groups_of_round(0))[:UPDATES]
        for batches in groups * 2:
            trainer.update(batches)
        parts = [weight.grad for weight in trainer.model.parameters() if weight.grad is not None]
        found = torch.cat([part.flatten().cpu() for part in parts])
        with profile() as profiler:
            for batches in groups[:10]:
                trainer.update(batches)
            peers.now()
        graphs = len(trainer.graphs or ())
        assert bool(graphs) == (capture and peers.ON_GPU)
        print(f"\nTen updates, with {graphs} graphs:")
        order = "self_device_time_total" if peers.ON_GPU else "self_cpu_time_total"
        print(profiler.key_averages().table(order, row_limit=15, max_name_column_width=60))
        return found


def gap_of_capture() -> float:
    """As a share of the gradient's norm. Both ways draw the same dropout."""
    plain, captured = gradients(capture=False), gradients(capture=True)
    return ((captured - plain).norm() / plain.norm()).item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true")
    tiny = parser.parse_args().tiny
    if not (peers.ON_GPU or tiny):
        sys.exit("There is no GPU here.")
    show_messages(quiet=True)
    tests = subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "cuda"])
    with tempfile.TemporaryDirectory() as folder:
        stand_ins.use(Path(folder), TINY if tiny else stand_ins.LARGE)
        all_finished = training.compare(repeats=1)
        gap = gap_of_capture()
    print(f"Captured and plain updates differ by {gap:.2%} in gradient. The limit is 5%.")
    sys.exit(tests.returncode or not (all_finished and gap < 0.05))


if __name__ == "__main__":
    main()
