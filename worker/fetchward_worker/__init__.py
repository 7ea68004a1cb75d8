"""The side of fetchward that touches the network. It needs the `worker` extra, and Linux."""

from typing import TYPE_CHECKING

from fetchward_worker.errors import SettingsError, StartupError
from fetchward_worker.extras import missing_extra

__all__ = ["Fetcher", "SettingsError", "StartupError"]

if TYPE_CHECKING:
    from fetchward_worker.fetcher import Fetcher
else:

    def __getattr__(name: str) -> object:
        """A parser process imports this package too, and must not get libcurl with it."""
        if name != "Fetcher":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            from fetchward_worker.fetcher import Fetcher
        except ModuleNotFoundError as error:
            error.add_note(missing_extra("worker"))
            raise
        return Fetcher
