"""Registering parts without importing them yet, for which AllenNLP has no way of its own."""

from importlib import import_module
from typing import Any

from allennlp.common import Registrable


def register_on_demand(module: str, *kinds: type[Registrable]) -> None:
    """Import `module` when AllenNLP first looks for a part of one of these kinds."""

    class Registry(dict[str, Any]):
        def keys(self) -> Any:
            import_module(module)
            return super().keys()

        def __contains__(self, name: object) -> bool:
            return name in self.keys()

    for kind in kinds:
        Registrable._registry[kind] = Registry(Registrable._registry[kind])
