"""Stand-ins for packages that AllenNLP imports and that aeae never uses."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NoReturn

OPTIONAL = (
    "fairscale", "h5py", "lmdb", "nltk", "sklearn", "spacy", "tensorboardX", "torchvision", "wandb"
)  # fmt: skip


class _Absent(type):
    """The type of every name in an absent package: fit for an annotation or a base class."""

    def __getattr__(cls, name: str) -> type:
        return _absent(cls.__module__, name)

    def __call__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        package = next(base for base in reversed(cls.__mro__) if isinstance(base, _Absent))
        raise ModuleNotFoundError(
            f"This part of AllenNLP needs the package {package.__module__}. Install it with pip.",
            name=package.__module__,
        )


def _absent(package: str, name: str) -> type:
    if name.startswith("_"):
        raise AttributeError(name)
    return _Absent(name, (), {"__module__": package})


class _Module(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return _absent(self.__name__.partition(".")[0], name)


class _Finder(MetaPathFinder, Loader):
    def __init__(self) -> None:
        self.packages = {name for name in OPTIONAL if find_spec(name) is None}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] in self.packages:
            return ModuleSpec(name, self, is_package=True)
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Module(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


@contextmanager
def standing_in() -> Iterator[None]:
    """Let the absent packages be imported, for now: other libraries would take them for real."""
    finder = _Finder()
    sys.meta_path.append(finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        for name, module in list(sys.modules.items()):
            if type(module) is _Module:
                del sys.modules[name]
