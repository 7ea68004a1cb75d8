"""The pipeline inside the caller's process, with no Redis. The parser is confined, and the caller is left alone."""

import os
import threading
import time
from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from typing import Self, Unpack

from fetchward.options import Options, Request, as_bulk, several
from fetchward.page import Outcome, Page
from fetchward.versions import Versions
from fetchward_policy import FetchError, Reason
from fetchward_worker.batch import run_batch
from fetchward_worker.net.host_limiter import MemoryHostLimiter, MemoryHosts
from fetchward_worker.net.redirects import Progress
from fetchward_worker.pipeline.memory_cache import MemoryCache
from fetchward_worker.pipeline.pipeline import JobContext, Pipeline
from fetchward_worker.settings import Settings, load


class Fetcher:
    """Fetches like `Client`, in this process. Thread-safe. `config` is a settings file's path."""

    def __init__(self, config: str | os.PathLike[str] | None = None) -> None:
        self._settings = load(config)
        # By process. After a fork, a child that used its parent's parsers and connections would get others' pages.
        self._runners = {os.getpid(): EmbeddedRunner(self._settings)}
        self._closed = False

    def fetch(self, url: str, **options: Unpack[Options]) -> Page:
        """The page at a URL. Raises `FetchError`."""
        return self.fetch_until(threading.Event(), url, **options)

    def fetch_until(self, cancelled: threading.Event, /, url: str, **options: Unpack[Options]) -> Page:
        """`fetch`, which another thread can end within two seconds by setting `cancelled`. So does `close`."""
        request = Request.checked(url, options)
        try:
            runner = self._runner
            page = runner.run(runner.versions.pin(request), cancelled)
        except (OSError, RuntimeError) as error:  # Out of descriptors or threads, or closed meanwhile.
            raise (Reason.CANCELLED if self._closed else Reason.INTERNAL).error({"cause": str(error)}) from error
        runner.versions.remember(request, page)
        return page

    def fetch_many(self, urls: Iterable[str], **options: Unpack[Options]) -> Generator[tuple[str, Outcome], None, None]:
        """Each URL with its `Page` or `FetchError`, as it ends. Reads `urls` a window at a time."""
        options = as_bulk(options)
        yield from run_batch(
            iter(several(urls)),
            lambda url, cancelled: self.fetch_until(cancelled, url, **options),
            self._host,
            self._settings.host_concurrency,
        )

    def close(self) -> None:
        """Cancels the fetches that are under way."""
        self._closed = True
        if runner := self._runners.pop(os.getpid(), None):
            runner.close()

    @property
    def _runner(self) -> "EmbeddedRunner":
        if self._closed:
            raise Reason.CANCELLED.error()
        if (runner := self._runners.get(os.getpid())) is None:
            new = EmbeddedRunner(self._settings)
            if (runner := self._runners.setdefault(os.getpid(), new)) is not new:  # Another thread was quicker.
                new.close()
        return runner

    def _host(self, url: object) -> str | None:
        with suppress(FetchError):  # The fetch itself reports it.
            return self._runner.pipeline.policy.admit(Request.checked(url, {}).url).host
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class EmbeddedRunner:
    """A pipeline, with the cache and the host limits of one process. Thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self.pipeline, self.versions = Pipeline(settings), Versions()
        self._cache, self._hosts = MemoryCache(settings), MemoryHosts(settings)
        self._running: Counter[threading.Event] = Counter()  # What cancels each job.
        self._changed = threading.Condition()
        self._closed = False

    def run(self, request: Request, cancelled: threading.Event) -> Page:
        with self._changed:
            if self._closed:
                raise Reason.CANCELLED.error()
            self._running[cancelled] += 1
        if request.options["include_queue"] and request.is_bulk:  # No other job's wait is left out of its timeout.
            latest = time.time() + (request.options["timeout"] or self.pipeline.settings.timeout)
            request = request.changed(deadline=min(latest, request.options["deadline"] or latest))
        limiter = MemoryHostLimiter(self._hosts)
        try:
            with self.pipeline.deadline(request, cancelled) as deadline:
                return self.pipeline.run(request, JobContext(deadline, self._cache, limiter, Progress(request.url)))
        finally:
            limiter.release()
            with self._changed:
                self._running -= Counter([cancelled])
                self._changed.notify_all()

    def close(self) -> None:
        with closing(self.pipeline), self._changed:
            self._closed = True
            for cancelled in self._running:
                cancelled.set()
            self._changed.wait_for(lambda: not self._running, timeout=2)
