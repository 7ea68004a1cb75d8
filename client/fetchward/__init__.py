"""Fetch any URL for an AI agent, without reaching your internal network (SSRF)."""

from importlib import import_module
from typing import TYPE_CHECKING

from fetchward.page import Heading, Page
from fetchward_policy import ErrorCode, FetchError

if TYPE_CHECKING:
    from fetchward.async_client import AsyncClient, AsyncJob
    from fetchward.client import Client, Job

__version__ = "0.2.0"
__all__ = ["AsyncClient", "AsyncJob", "Client", "ErrorCode", "FetchError", "Heading", "Job", "Page"]

# Importing redis takes a tenth of a second, which embedded use need not pay.
_HOMES = {"AsyncClient": "async_client", "AsyncJob": "async_client", "Client": "client", "Job": "client"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
