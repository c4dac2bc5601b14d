"""The report's folder: replacing an earlier report, and nothing else.

Whenever the work stops, the folder holds files of one report only, its `metrics.json` lists them,
and there is a page only if all are there.
"""

from pathlib import Path

from filelock import FileLock

from aeae.formats import InputError
from aeae.formats.files import checksum, read_json
from aeae.system.folders import AUDIT, REPORT, STUDY, check_kind
from aeae.system.output import PARTIAL, check_not_an_input, write_together

METRICS_FILE = "metrics.json"
PAGE_FILE = "index.html"
_SUBFOLDERS = ("figures", "tables")
_LOCK = ".page.lock"


def write_files(
    folder: Path, files: dict[str, bytes], inputs: list[str | Path], kind: str = REPORT
) -> None:
    """Nothing is left of an earlier report that this one lacks. A study checks its own folder.

    If two commands write at once, the second waits for the first, and then replaces its report.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / _LOCK):
        try:
            if kind != STUDY:
                check_kind(folder, kind)  # again, since another command may have come first
            _check_nothing_is_lost(folder, files, inputs, kind)
            _replace(folder, files)
        finally:
            (folder / _LOCK).unlink(missing_ok=True)  # one who waits for it then makes a new one


def _check_nothing_is_lost(
    folder: Path, files: dict[str, bytes], inputs: list[str | Path], kind: str
) -> None:
    earlier = _report_in(folder)
    checksums = read_json(folder / METRICS_FILE).get("checksums", {}) if earlier else {}
    for name, sha256 in checksums.items():
        if (folder / name).is_file() and checksum(folder / name) != sha256:
            raise InputError(f"{folder / name} has been edited. Move it, or name another folder.")
    new = [name for name in files if not earlier or ("/" not in name and name not in earlier)]
    if taken := [name for name in new if (folder / name).exists()]:
        what = "has" if earlier else f"is no {kind}, and has"
        raise InputError(f"{folder} {what} its own {taken[0]}. Name another folder.")
    for name in [*files, *earlier]:
        check_not_an_input(folder / name, inputs)


def set_aside(folder: Path, target: Path) -> None:
    """Move the report in `folder`, if there is one, into the place of that in `target`."""
    names = [name for name in _report_in(folder) if (folder / name).is_file()]
    if PAGE_FILE in names:
        _replace(target, {name: (folder / name).read_bytes() for name in names})
    for name in names:
        (folder / name).unlink()


def _replace(folder: Path, files: dict[str, bytes]) -> None:
    for start in (f".{PAGE_FILE}", f".{METRICS_FILE}", *(f"{name}/" for name in _SUBFOLDERS)):
        for leftover in folder.glob(f"{start}.*{PARTIAL}"):  # of a command that was killed
            leftover.unlink()
    order = sorted(files, key=lambda name: (name != METRICS_FILE, name == PAGE_FILE))
    earlier = [folder / name for name in _report_in(folder) if name != METRICS_FILE]
    write_together({folder / name: files[name] for name in order}, earlier)


def _report_in(folder: Path) -> list[str]:
    """Its files, with the page first and the numbers last. Empty if the folder holds no report."""
    metrics = read_json(folder / METRICS_FILE) if (folder / METRICS_FILE).is_file() else None
    if not isinstance(metrics, dict) or "aeae" not in metrics:
        return []
    ours = [folder / name for name in _SUBFOLDERS]  # whatever the list says, nothing lies outside
    ours += [folder] * (metrics.get("kind") == AUDIT)
    listed = [name for name in metrics["files"] if (folder / name).parent in ours]
    return [PAGE_FILE, *listed, METRICS_FILE]
