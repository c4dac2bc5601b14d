"""Importing this makes the unmodified AllenNLP 2.10.1 importable on today's libraries."""

import gc
import importlib
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aeae.compat.stand_ins import standing_in

UPSTREAM = Path(__file__).parent / "_upstream"


@contextmanager
def _importing_quickly() -> Iterator[None]:
    """Modules live for good, and searching them for garbage takes a third of a command's start."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


def _load() -> None:
    if not UPSTREAM.is_dir():
        raise ImportError(f"{UPSTREAM} is missing. Install aeae with pip, which creates it.")
    sys.path.insert(0, str(UPSTREAM))
    importlib.import_module("aeae.compat.removed_names").restore_removed_names()
    with standing_in(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        plugins = importlib.import_module("allennlp.common.plugins")
        # The default plugins include `allennlp_models.rc`, which downloads data on import.
        vars(plugins)["DEFAULT_PLUGINS"] = ()
        # Every command imports all of AllenNLP, which works only while the stand-ins are there.
        plugins.import_module_and_submodules(
            "allennlp", exclude={"allennlp.sanity_checks", "allennlp.tools"}
        )
        # So it need not walk through those 300 modules again.
        vars(plugins)["import_module_and_submodules"] = _import_unless_allennlp
        importlib.import_module("allennlp_models.pair_classification")
    importlib.import_module("aeae.compat.repairs")
    warnings.filterwarnings("ignore", category=FutureWarning, module=r"allennlp\.")


def _import_unless_allennlp(package: str, exclude: set[str] | None = None) -> None:
    if package != "allennlp":
        util = importlib.import_module("allennlp.common.util")
        util.import_module_and_submodules(package, exclude)


with _importing_quickly():
    _load()
