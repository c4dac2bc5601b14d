"""Importing this makes the unmodified AllenNLP 2.10.1 importable on today's libraries."""

import importlib
import sys
import warnings
from pathlib import Path

from aeae.compat.removed_names import restore_removed_names
from aeae.compat.stand_ins import standing_in

UPSTREAM = Path(__file__).parent / "_upstream"


def _load() -> None:
    if not UPSTREAM.is_dir():
        raise ImportError(f"{UPSTREAM} is missing. Install aeae with pip, which creates it.")
    sys.path.insert(0, str(UPSTREAM))
    restore_removed_names()
    with standing_in(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        plugins = importlib.import_module("allennlp.common.plugins")
        # The default plugins include `allennlp_models.rc`, which downloads data on import.
        vars(plugins)["DEFAULT_PLUGINS"] = ()
        # Every command imports all of AllenNLP, which works only while the stand-ins are there.
        plugins.import_module_and_submodules(
            "allennlp", exclude={"allennlp.sanity_checks", "allennlp.tools"}
        )
        importlib.import_module("allennlp_models.pair_classification")
    importlib.import_module("aeae.compat.repairs")
    warnings.filterwarnings("ignore", category=FutureWarning, module=r"allennlp\.")


_load()
