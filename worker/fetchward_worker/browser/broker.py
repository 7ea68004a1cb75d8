"""The browser's only way out. It assumes that the browser is exploited, so all of a request is only its word.

Each request is admitted, resolved once, filtered and pinned like any fetch. Redirects go back to the browser, whose
next request is judged afresh. Cookies live in the browser alone.
"""

import threading
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from fetchward_policy import HTML, AdmittedUrl, FetchError, Permit, format_of_type, parse_url
from fetchward_worker.browser import headers
from fetchward_worker.browser.messages import PageRequest
from fetchward_worker.browser.tab import Answer, ready
from fetchward_worker.deadline import Deadline
from fetchward_worker.net.headers import Head
from fetchward_worker.net.redirects import RedirectChain
from fetchward_worker.net.transfer import Response, ResponseLimits
from fetchward_worker.net.transport import HttpRequest

METHODS = ("GET", "HEAD", "OPTIONS", "POST")
MAX_POST = 256 * 1024  # Bytes.
MAX_REQUESTS, MAX_HOSTS, MAX_AT_ONCE = 250, 20, 6  # The last is for each host.
MAX_BODIES = 4  # Times `max_bytes`, in all.
# These bring no text.
_NOT_FETCHED = ("Image", "Media", "Font", "TextTrack", "Manifest", "Prefetch", "Ping", "CSPViolationReport")


class RefusedError(Exception):
    """One request fails, and the page goes on."""


class LeavesError(Exception):
    """The page is going somewhere that the worker must fetch itself, as a hop."""

    def __init__(self, target: str) -> None:
        self.target = target


class Broker:
    """Serves one page. `answer` is called from the job's thread, and each request is sent from another."""

    def __init__(self, page: Response, chain: RedirectChain) -> None:
        self._page, self._origin = page, parse_url(page.url.href).origin
        self._http, self._policy, self._limiter = chain.http, chain.policy, chain.limiter
        self._seconds, self._ended = chain.deadline.left(), threading.Event()
        # The limits are the job's, so they go on from one page to the next.
        self._usage, self._hosts = chain.progress.script_usage, chain.progress.script_hosts
        self._hosts.add(page.url.host)
        self._navigations_left = chain.http.settings.max_redirects - len(chain.progress.history)
        self._threads: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(MAX_AT_ONCE))
        self._preflights: dict[str, Head] = {}
        self._lock = threading.Lock()
        self.shown: list[Response] = []  # What the tab was given in turn, all from the page's origin.
        self.met_trouble = False  # A request failed in a way that may pass.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        for threads in self._threads.values():
            threads.shutdown(wait=False, cancel_futures=True)

    def answer(self, request: PageRequest, kind: str, is_navigation: bool) -> Future[Answer | None]:
        if is_navigation and not self.shown:
            self.shown.append(self._page)
            return ready(_as_answer(self._page))
        try:
            if is_navigation:
                self._check_navigation(request)
            url = self._admit(request, kind)
        except (RefusedError, FetchError):
            return ready(None)
        return self._threads[url.host].submit(self._fetch, url, request, is_navigation)

    def _check_navigation(self, request: PageRequest) -> None:
        target = parse_url(request.url, self._page.url.href)
        _require(not self._page.private or target.hostname.removesuffix(".") == self._page.url.host)
        if target.origin != self._origin:
            raise LeavesError(target.href + request.url_fragment)
        self._navigations_left -= 1
        _require(self._navigations_left >= 0)

    def _admit(self, request: PageRequest, kind: str) -> AdmittedUrl:
        """The checks that come before DNS, since a lookup alone can carry data out."""
        _require(request.method in METHODS)
        _require(kind not in _NOT_FETCHED)
        url = self._policy.admit(request.url, after=self._page.url.href)
        _require(not self._page.private or url.host == self._page.url.host)
        _require(url.host in self._hosts or len(self._hosts) < MAX_HOSTS)
        self._spend("requests", 1, MAX_REQUESTS)
        if url.host not in self._hosts:
            self._hosts.add(url.host)
            self._limiter.count(url.host)
        return url

    def _fetch(self, url: AdmittedUrl, request: PageRequest, is_navigation: bool) -> Answer | None:
        try:
            with Deadline(self._seconds, self._ended) as deadline:
                response = self._resolve_and_send(url, request, deadline)
        except (RefusedError, FetchError) as error:
            if isinstance(error, FetchError) and error.retryable:
                self.met_trouble = True
            return None
        if is_navigation and response.head.status != 204:  # On 204 a browser stays where it is.
            if not _is_page_or_redirect(response.head):  # A document or an error, which the pipeline knows how to read.
                raise LeavesError(url.href + request.url_fragment)
            self.shown.append(response)
        return _as_answer(response)

    def _resolve_and_send(self, url: AdmittedUrl, request: PageRequest, deadline: Deadline) -> Response:
        if (sent := headers.outgoing(request.headers, self._origin)) is None:
            raise RefusedError
        permit = self._policy.permit(url, self._http.resolver.answers(url, deadline))
        _require(permit.private == self._page.private)
        if request.method != "POST":
            return self._send(permit, request.method, sent, None, deadline)

        _require(not permit.private)
        body, sent = _body(request), sent | {"origin": self._origin}
        if parse_url(url.href).origin != self._origin and not self._allows_post(url, sent):
            self._spend("requests", 1, MAX_REQUESTS)
            self._send(permit, "OPTIONS", headers.preflight(sent), None, deadline)
            _require(self._allows_post(url, sent))
        return self._send(permit, "POST", sent, body, deadline)

    def _allows_post(self, url: AdmittedUrl, sent: dict[str, str]) -> bool:
        return url.href in self._preflights and headers.allows_post(self._preflights[url.href], sent)

    def _send(
        self, permit: Permit, method: str, sent: dict[str, str], body: bytes | None, deadline: Deadline
    ) -> Response:
        self._spend_bytes(0)  # Once they have run out, nothing more is asked for.
        limits = ResponseLimits(self._http.settings.max_bytes, on_bytes=self._spend_bytes)
        request = HttpRequest([f"{name}: {value}" for name, value in sent.items()], lambda *_: limits, method, body)
        response = self._http.transport.send(permit, request, deadline)
        if response.head.status == 429 or response.head.status >= 500:
            self.met_trouble = True
        if method == "OPTIONS" and headers.asks_to_post(sent):
            self._preflights[permit.url.href] = response.head
        return response

    def _spend_bytes(self, count: int) -> None:
        self._spend("bytes", count, MAX_BODIES * self._http.settings.max_bytes)

    def _spend(self, what: str, amount: int, limit: int) -> None:
        with self._lock:
            self._usage[what] = self._usage.get(what, 0) + amount
            _require(self._usage[what] <= limit)


def _body(request: PageRequest) -> bytes:
    """The browser leaves out a file or a stream, and half of a body must not be sent."""
    parts = [part.data for part in request.post_data_entries if part.data is not None]
    _require(len(parts) == len(request.post_data_entries) and bool(parts) == request.has_post_data)
    _require(sum(map(len, parts)) <= MAX_POST)
    return b"".join(parts)


def _require(condition: bool) -> None:
    if not condition:
        raise RefusedError


def _is_page_or_redirect(head: Head) -> bool:
    return head.location is not None or (head.has_content and format_of_type(head.content_type) is HTML)


def _as_answer(response: Response) -> Answer:
    return Answer(response.head.status, headers.incoming(response.head), response.body)
