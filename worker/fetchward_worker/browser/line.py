"""The line for browsers. It is kept short, since each job in it holds a thread that another page may need."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext

from fetchward_worker.deadline import FairSemaphore
from fetchward_worker.net.redirects import RedirectChain

# Jobs in line for each browser, with the one that has it. The last place is for a host that has none in line.
_PLACES = 4
_LONGEST_TURN = 2.0  # Seconds that count, or one slow page would put many others off for minutes.
_LEAST_DELAY = 1.0  # Seconds. A pool's job keeps its thread unless it is to wait longer.


class Line:
    """Thread-safe. Bulk jobs have a line of their own, which moves when the other is empty."""

    def __init__(self, browsers: int) -> None:
        self._browsers, self._per_host = browsers, max(1, browsers - 1)
        self._slots = FairSemaphore(browsers, self._per_host)
        self._hosts: dict[bool, list[str]] = {False: [], True: []}  # Of the jobs in line, by `is_bulk`.
        self._last_return = {False: 0.0, True: 0.0}  # When the last job that was sent away will be back.
        self._usual_turn = 0.3  # Seconds, as a moving average.
        self._lock = threading.Lock()

    @contextmanager
    def turn(self, host: str, chain: RedirectChain) -> Iterator[None]:
        """Waits for a browser. If the line is long, a pool's job is put aside instead, and fetches its page anew."""
        deadline = chain.deadline
        with ExitStack() as held:
            with deadline.paused() if deadline.is_bulk else nullcontext():
                if delay := self._join(host, deadline.is_bulk, held):
                    chain.limiter.back_off(delay, deadline, chain.is_resumable)
                held.enter_context(self._slots.slot(deadline, host))
            start = time.monotonic()
            yield
            self._usual_turn += (min(time.monotonic() - start, _LONGEST_TURN) - self._usual_turn) / 4

    def _join(self, host: str, is_bulk: bool, held: ExitStack) -> float:
        """Gives 0, or the seconds after which to come back. Jobs come back at the pace at which browsers get free."""
        with self._lock:
            hosts, now = self._hosts[is_bulk], time.monotonic()
            if len(hosts) < self._browsers * (_PLACES - (host in hosts)):
                hosts.append(host)
                held.callback(hosts.remove, host)
                return 0
            pace = self._usual_turn / (self._browsers if len(set(hosts)) > 1 else self._per_host)
            self._last_return[is_bulk] = max(self._last_return[is_bulk], now + _LEAST_DELAY) + pace
            return self._last_return[is_bulk] - now
