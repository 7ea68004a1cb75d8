"""Modules that a reader's libraries import, and that no page needs. They are a quarter of a fork server's start."""

import sys
from importlib import import_module
from types import ModuleType

# Beautiful Soup's CSS selectors, and readability-lxml's guessing of encodings and its command line.
_UNUSED = ("soupsieve", "chardet", "urllib.request")


class _Deferred(ModuleType):
    """Stands for a module until something is asked of it, which must be before confinement."""

    def __getattr__(self, name: str) -> object:
        if name.startswith("__") and name != "__path__":  # Importing asks for these.
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def defer_unused_modules() -> None:
    for name in _UNUSED:
        module = sys.modules.setdefault(name, _Deferred(name))
        package, _, last = name.rpartition(".")
        if package:
            setattr(import_module(package), last, module)
