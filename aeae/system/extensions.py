"""Importing users' own modules, which register metrics, corpora and AllenNLP parts."""

import importlib
import pkgutil
import sys
from collections.abc import Iterable
from pathlib import Path

from aeae.system.errors import InputError


def include_packages(names: Iterable[str]) -> None:
    """As AllenNLP's `--include-package` does: from the current folder too, and with submodules."""
    for name in names:
        if not name or name.startswith("."):  # Python would take it for a relative import
            raise _absent(name)
        here = str(Path.cwd())
        sys.path.insert(0, here)
        importlib.invalidate_caches()
        try:
            _import_with_submodules(name)
        except ModuleNotFoundError as error:
            if not f"{name}.".startswith(f"{error.name}."):
                raise  # the module is there, and its traceback shows what it lacks
            raise _absent(name) from None
        finally:
            sys.path.remove(here)


def _import_with_submodules(name: str) -> None:
    module = importlib.import_module(name)
    for part in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not part.name.startswith(("_", "test")):
            _import_with_submodules(f"{name}.{part.name}")


def _absent(name: str) -> InputError:
    return InputError(
        f"There is no module {name}, in this folder or on Python's path. "
        "--include-package takes a name, as in `mine` for mine.py."
    )
