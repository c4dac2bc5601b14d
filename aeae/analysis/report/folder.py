"""The report's folder: replacing an earlier report, and nothing else."""

from pathlib import Path

from aeae.formats import InputError
from aeae.formats.containers import read_json
from aeae.formats.output import check_output, replacing

METRICS_FILE = "metrics.json"


def write_files(folder: Path, files: dict[str, bytes], inputs: list[str | Path]) -> None:
    """Nothing is left of an earlier report that this one lacks."""
    earlier = _earlier_files(folder)
    if earlier is None and (taken := [name for name in files if (folder / name).exists()]):
        raise InputError(f"{folder} is no report, and has its own {taken[0]}. Name another folder.")
    stale = [name for name in earlier or () if name not in files]
    for name in [*files, *stale]:
        check_output(folder / name, inputs)
    for name in sorted(files, key=lambda name: name != METRICS_FILE):  # it marks the folder ours
        with replacing(folder / name, binary=True) as file:
            file.write(files[name])
    for name in stale:
        (folder / name).unlink(missing_ok=True)


def set_aside(folder: Path, target: Path) -> None:
    """Move the report in `folder`, if there is one."""
    if (files := _earlier_files(folder)) is not None:
        for name in ["index.html", *files, METRICS_FILE]:
            if (folder / name).is_file():
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).replace(target / name)


def _earlier_files(folder: Path) -> list[str] | None:
    """The figures and tables of the report in `folder`, or None if it holds no report."""
    metrics = read_json(folder / METRICS_FILE) if (folder / METRICS_FILE).is_file() else None
    if not isinstance(metrics, dict) or "aeae" not in metrics:
        return None
    kinds = (folder / "figures", folder / "tables")  # whatever the list says, nothing lies outside
    return [name for name in metrics["files"] if (folder / name).parent in kinds]
