"""robots.txt (RFC 9309): fetched through the same guard as any page, and read only in a parser."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from fetchward_policy import TEXT, AdmittedUrl, FetchError, Reason
from fetchward_worker.deadline import Deadline, FairSemaphore
from fetchward_worker.net.redirects import RedirectChain
from fetchward_worker.net.transfer import ResponseLimits
from fetchward_worker.net.transport import Response

_LIMITS = ResponseLimits("text/plain, */*;q=0.1", 500 * 1024, lambda _: TEXT)  # RFC 9309's least.
_KEPT_SECONDS, _KEPT_BYTES, _ENTRY_BYTES = 3600, 16 * 2**20, 4096
_JOBS_OWN = {Reason.TIMEOUT, Reason.CANCELLED}
_HOSTS_OWN = {Reason.HOST_UNFETCHABLE, Reason.DNS, Reason.CONNECT, Reason.TLS}


@dataclass
class _Entry:
    gate: FairSemaphore = field(default_factory=lambda: FairSemaphore(1))  # Jobs for one origin share a request.
    rules: Response | None = None
    until: float = 0
    size: int = _ENTRY_BYTES


class Robots:
    def __init__(self, allows: Callable[[Response, AdmittedUrl, Deadline], bool]) -> None:
        self._allows = allows
        self._entries: OrderedDict[tuple[str, str, int], _Entry] = OrderedDict()  # The longest unused first.
        self._lock = threading.Lock()

    def check_robots(self, url: AdmittedUrl, chain: RedirectChain) -> None:
        origin = url.scheme, url.host, url.port
        with self._lock:
            entry = self._entries.setdefault(origin, _Entry())
            self._entries.move_to_end(origin)
        with entry.gate.slot(chain.deadline):
            if entry.rules is None or time.monotonic() > entry.until:
                try:
                    entry.rules, entry.until = _fetch(url, chain), time.monotonic() + _KEPT_SECONDS
                    entry.size = _ENTRY_BYTES + len(entry.rules.body)
                finally:
                    self._trim()
            rules = entry.rules
        if rules.body and not self._allows(rules, url, chain.deadline):
            raise Reason.ROBOTS.error({"host": url.host}, host=url.host)

    def _trim(self) -> None:
        with self._lock:
            size = sum(entry.size for entry in self._entries.values())
            while size > _KEPT_BYTES:
                size -= self._entries.popitem(last=False)[1].size


def _fetch(url: AdmittedUrl, page_chain: RedirectChain) -> Response:
    """A 4xx has no body, which allows everything."""
    chain = replace(page_chain, limits=_LIMITS, check_robots=None)
    try:
        response = chain.open(f"{url.scheme}://{url.host}:{url.port}/robots.txt")
    except FetchError as error:
        if error.reason in _JOBS_OWN or (error.reason in _HOSTS_OWN and not chain.history):
            raise  # The page would fail in the same way, and this says why.
        raise Reason.ROBOTS_UNREADABLE.error({"cause": error.for_log()}, host=url.host) from None
    status = response.head.status
    if not (response.head.has_content or 400 <= status < 500):
        raise Reason.ROBOTS_UNREADABLE.error({"cause": status}, host=url.host)
    if response.cut:  # Half a line could allow more than the whole one does.
        del response.body[max(map(response.body.rfind, b"\r\n")) + 1 :]
    return replace(response, head=replace(response.head, fields={}))  # Headers can be large, and are not counted.
