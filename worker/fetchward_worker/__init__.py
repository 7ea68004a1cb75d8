"""The side of fetchward that touches the network. It needs the `worker` extra, and Linux."""

from importlib import import_module
from typing import TYPE_CHECKING

from fetchward_worker.extras import missing_extra

if TYPE_CHECKING:
    from fetchward_worker.fetcher import Fetcher
    from fetchward_worker.settings import SettingsError

__all__ = ["Fetcher", "SettingsError"]

# A parser process imports this package too, and must not get libcurl with it.
_HOMES = {"Fetcher": "fetcher", "SettingsError": "settings"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        except ModuleNotFoundError as error:
            error.add_note(missing_extra("worker"))
            raise
