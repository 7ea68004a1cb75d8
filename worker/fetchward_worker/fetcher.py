"""The pipeline inside the caller's process, with no Redis. The parser is confined, and the caller is left alone."""

import os
import threading
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Self, Unpack

from fetchward.options import Options, Request, several
from fetchward.page import Outcome, Page
from fetchward_policy import FetchError, Reason
from fetchward_worker.net.redirects import HostLimiter
from fetchward_worker.pipeline.pipeline import Pipeline
from fetchward_worker.settings import load

_THREADS = 32


class Fetcher:
    """Fetches like `Client`, in this process. Thread-safe. `config` is a settings file's path."""

    def __init__(self, config: str | os.PathLike[str] | None = None) -> None:
        self._settings = load(config)
        # By process. After a fork, a child that used its parent's parsers and connections would get others' pages.
        self._pipelines = {os.getpid(): Pipeline(self._settings)}
        self._closed = False

    def fetch(self, url: str, **options: Unpack[Options]) -> Page:
        """The page at a URL. Raises `FetchError`."""
        return self.fetch_until(threading.Event(), url, **options)

    def fetch_until(self, cancelled: threading.Event, /, url: str, **options: Unpack[Options]) -> Page:
        """`fetch`, which another thread can end within two seconds by setting `cancelled`."""
        request = Request.checked(url, options)
        try:
            pipeline = self._pipeline
            with pipeline.deadline(request, cancelled) as deadline:
                return pipeline.load(request, deadline, HostLimiter()).window(
                    request.start, pipeline.window_size(request)
                )
        except (OSError, RuntimeError) as error:  # Out of descriptors or threads, or closed meanwhile.
            raise (Reason.CANCELLED if self._closed else Reason.INTERNAL).error({"cause": str(error)}) from error

    def fetch_many(self, urls: Iterable[str], **options: Unpack[Options]) -> Generator[tuple[str, Outcome], None, None]:
        """Each URL with its `Page` or `FetchError`, as it ends. At most `host_concurrency` start at one host."""
        cancelled = threading.Event()
        running: dict[Future[Page], tuple[str, str | None]] = {}

        def harvest(timeout: float | None) -> Generator[tuple[str, Outcome], None, None]:
            for future in wait(running, timeout, FIRST_COMPLETED).done:
                error = future.exception()
                yield running.pop(future)[0], error if isinstance(error, FetchError) else future.result()

        def is_crowded(host: str | None) -> bool:
            at_host = sum(other == host for _, other in running.values())
            return len(running) >= _THREADS or at_host >= self._settings.host_concurrency

        with ThreadPoolExecutor(_THREADS) as threads:
            try:
                for url in several(urls):
                    host = self._host(url)
                    while is_crowded(host):
                        yield from harvest(None)
                    running[threads.submit(self.fetch_until, cancelled, url, **options)] = url, host
                    yield from harvest(0)
                while running:
                    yield from harvest(None)
            finally:
                cancelled.set()

    def close(self) -> None:
        self._closed = True
        if pipeline := self._pipelines.pop(os.getpid(), None):
            pipeline.close()

    @property
    def _pipeline(self) -> Pipeline:
        if self._closed:
            raise Reason.CANCELLED.error()
        if (pipeline := self._pipelines.get(os.getpid())) is None:
            new = Pipeline(self._settings)
            if (pipeline := self._pipelines.setdefault(os.getpid(), new)) is not new:  # Another thread was quicker.
                new.close()
        return pipeline

    def _host(self, url: object) -> str | None:
        with suppress(FetchError):  # The fetch itself reports it.
            return self._pipeline.http.policy.admit(Request.checked(url, {}).url).host
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
