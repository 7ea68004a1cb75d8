"""robots.txt (RFC 9309): fetched through the same guard as any page, and read only in a parser."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from fetchward_policy import AdmittedUrl, FetchError, Reason
from fetchward_worker.deadline import Deadline, FairSemaphore
from fetchward_worker.net.headers import Head
from fetchward_worker.net.redirects import Progress, RedirectChain
from fetchward_worker.net.transfer import Response, ResponseLimits

_ACCEPT = "text/plain, */*;q=0.1"
_LIMITS = ResponseLimits(500 * 1024, may_cut=True)  # The least that RFC 9309 has us read.
_KEPT_SECONDS, _KEPT_BYTES, _ENTRY_BYTES = 3600, 16 * 2**20, 4096
_JOBS_OWN = {Reason.TIMEOUT, Reason.CANCELLED}
_HOSTS_OWN = {Reason.HOST_UNFETCHABLE, Reason.DNS, Reason.CONNECT, Reason.TLS}


@dataclass
class _Entry:
    fetching: FairSemaphore = field(default_factory=lambda: FairSemaphore(1))  # Jobs for one origin share a request.
    rules: Response | None = None
    until: float = 0
    size: int = _ENTRY_BYTES


class Robots:
    def __init__(self, allows: Callable[[Response, AdmittedUrl, Deadline], bool]) -> None:
        self._allows = allows
        self._entries: OrderedDict[tuple[str, str, int, int], _Entry] = OrderedDict()  # The longest unused first.
        self._lock = threading.Lock()

    def check(self, url: AdmittedUrl, chain: RedirectChain) -> None:
        # What a call's host lists would have kept it from fetching, it does not get from another call either.
        host_lists = hash((chain.policy.call_hosts, chain.policy.deny_hosts, chain.policy.private_hosts))
        origin = url.scheme, url.host, url.port, host_lists
        with self._lock:
            entry = self._entries.setdefault(origin, _Entry())
            self._entries.move_to_end(origin)
        with entry.fetching.slot(chain.deadline):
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


def _choose(head: Head, _url: AdmittedUrl) -> ResponseLimits | None:
    return _LIMITS if head.has_content else None


def _fetch(url: AdmittedUrl, page_chain: RedirectChain) -> Response:
    """A 4xx has no rules, which allows everything."""
    progress = Progress(f"{url.scheme}://{url.host}:{url.port}/robots.txt")
    chain = replace(
        page_chain, progress=progress, accept=_ACCEPT, choose=_choose, check_robots=None, is_resumable=False
    )
    try:
        response = chain.get()
    except FetchError as error:
        if error.reason in _JOBS_OWN or (error.reason in _HOSTS_OWN and not progress.history):
            raise  # The page would fail in the same way, and this says why.
        raise Reason.ROBOTS_UNREADABLE.error({"cause": error.for_log()}, host=url.host) from None
    status = response.head.status
    if not (response.head.has_content or 400 <= status < 500):
        raise Reason.ROBOTS_UNREADABLE.error({"cause": status}, host=url.host)
    if not response.head.has_content:
        response.body.clear()
    elif response.cut:  # Half a line could allow more than the whole one does.
        del response.body[max(map(response.body.rfind, b"\r\n")) + 1 :]
    return replace(response, head=replace(response.head, fields={}))  # Headers can be large, and are not counted.
