"""The embedded pipeline, for an event loop."""

import asyncio
import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor

from fetchward.options import Request
from fetchward.page import Page
from fetchward_policy import Reason
from fetchward_worker.fetcher import EmbeddedRunner
from fetchward_worker.settings import Settings

MAX_RUNNING = 2000
_M_ARENA_MAX = -8


class AsyncRunner:
    """Each fetch gets a thread at once, so none waits behind another host's."""

    def __init__(self, settings: Settings) -> None:
        # By default glibc keeps freed bodies in an arena for each of many threads.
        getattr(ctypes.CDLL(None), "mallopt", lambda *_: None)(_M_ARENA_MAX, 2)
        self._runner, self._threads = EmbeddedRunner(settings), ThreadPoolExecutor(MAX_RUNNING)

    def prove_confinement(self) -> None:
        self._runner.pipeline.parsers.prove_confinement()

    async def run(self, request: Request) -> Page:
        """A cancelled call cancels its fetch."""
        cancelled = threading.Event()
        try:
            return await asyncio.wrap_future(self._threads.submit(self._runner.run, request, cancelled))
        except (OSError, RuntimeError) as error:  # Out of descriptors or threads.
            raise Reason.INTERNAL.error({"cause": type(error).__name__}) from error
        finally:
            cancelled.set()

    def close(self) -> None:
        self._runner.close()
        self._threads.shutdown(wait=False)
