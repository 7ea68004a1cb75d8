"""Many fetches on the threads of one process, so that a busy host keeps no other waiting."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from fetchward.page import Outcome, Page
from fetchward_policy import FetchError

_THREADS, _READ_AHEAD = 32, 512
_READING_SECONDS = 0.05  # A slow source is not read ahead at the cost of outcomes that are ready.


def run_batch(
    source: Iterator[str],
    fetch: Callable[[str, threading.Event], Page],
    host_of: Callable[[str], str | None],
    per_host: int,
) -> Generator[tuple[str, Outcome], None, None]:
    """Each URL with its outcome. If the source raises, the URLs that were read are finished first."""
    waiting: dict[str | None, deque[str]] = {}
    running: dict[Future[Page], tuple[str, str | None]] = {}
    busy: Counter[str | None] = Counter()
    cancelled, unfinished = threading.Event(), 0
    source_end: Exception | None = None

    def has_room() -> bool:
        return not source_end and len(running) < _THREADS and unfinished < _READ_AHEAD

    def start(host: str | None) -> None:
        while host in waiting and busy[host] < per_host and len(running) < _THREADS:
            url = waiting[host].popleft()
            running[threads.submit(fetch, url, cancelled)] = url, host
            busy[host] += 1
            if not waiting[host]:
                del waiting[host]

    with ThreadPoolExecutor(_THREADS) as threads:
        try:
            while unfinished or not source_end:
                until = time.monotonic() + _READING_SECONDS
                while has_room() and time.monotonic() < until:
                    try:
                        url = next(source)
                    except Exception as error:
                        source_end = error
                    else:
                        unfinished += 1
                        waiting.setdefault(host := host_of(url), deque()).append(url)
                        start(host)
                ended = {
                    each: running.pop(each) for each in wait(running, 0 if has_room() else None, FIRST_COMPLETED).done
                }
                busy -= Counter(host for _, host in ended.values())
                unfinished -= len(ended)
                for host in list(waiting):
                    start(host)
                for future, (url, _) in ended.items():
                    failure = future.exception()
                    yield url, failure if isinstance(failure, FetchError) else future.result()
        finally:
            cancelled.set()
    if not isinstance(source_end, StopIteration):
        raise source_end
