"""The pipeline: one job, from its URL to its text. Embedded use and the pool both run it."""

import threading
import time

from fetchward.options import Request
from fetchward_policy import AdmittedUrl, Reason, Route, media_type, route_for
from fetchward_worker.deadline import Deadline
from fetchward_worker.net.headers import Head
from fetchward_worker.net.redirects import HostLimiter, HttpContext, RedirectChain
from fetchward_worker.net.robots import Robots
from fetchward_worker.net.transfer import ResponseLimits
from fetchward_worker.net.transport import Response
from fetchward_worker.pipeline.document import Document, Provenance
from fetchward_worker.sandbox import protocol
from fetchward_worker.sandbox.parser_pool import ParserPool
from fetchward_worker.settings import Settings

_ACCEPT_HTML = "text/html, application/xhtml+xml, text/*;q=0.8, application/json;q=0.8, */*;q=0.1"
_ACCEPT_MARKDOWN = (
    "text/markdown, text/html;q=0.9, application/xhtml+xml;q=0.9, text/*;q=0.8, application/json;q=0.8, */*;q=0.1"
)
_USUAL_LIFETIME = 60  # Seconds, for HTML and PDF whose origin gives none. Data may change at any moment.


class Pipeline:
    """Thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.parsers = ParserPool(settings)  # First, so that they start up while the network is busy.
        self.http = HttpContext(settings)
        self._check_robots = Robots(self._robots_allow).check_robots if settings.robots else None

    def deadline(self, request: Request, cancelled: threading.Event) -> Deadline:
        seconds = request.timeout or self.settings.timeout
        if request.deadline is not None:
            seconds = min(seconds, request.deadline - time.time())
        if seconds <= 0:
            raise Reason.LATE.error()
        return Deadline(seconds, cancelled)

    def load(self, request: Request, deadline: Deadline, limiter: HostLimiter) -> Document:
        wants_markdown = request.format == "markdown" and not request.raw
        limits = ResponseLimits(
            _ACCEPT_MARKDOWN if wants_markdown else _ACCEPT_HTML, self.settings.max_bytes, self._route
        )
        chain = RedirectChain(self.http, limits, request.allow_hosts, deadline, limiter, self._check_robots)

        response = chain.open(request.url)
        converted, text = self._convert(response, request, deadline)
        while converted.refresh is not None:
            response = chain.follow(response, converted.refresh)
            converted, text = self._convert(response, request, deadline)

        provenance = Provenance(
            url=response.url.href,
            redirects=tuple(url for url, _ in chain.history),
            status=response.head.status,
            content_type=media_type(response.head.get("content-type")) or "",
            extraction=converted.mode,
            title=converted.title,
            total_chars=len(text),
            cut=response.cut,
        )
        return Document(provenance, text, _lifetime(response.head, [head for _, head in chain.history]))

    def window_size(self, request: Request) -> int:
        return request.max_chars or self.settings.max_chars

    def close(self) -> None:
        self.parsers.close()
        self.http.close()

    def _route(self, content_type: str) -> Route:
        if not content_type:
            raise Reason.NO_TYPE.error()
        route, name = route_for(content_type), media_type(content_type) or "of a malformed type"
        if route is None:
            raise Reason.TYPE.error(type=name)
        if route is Route.PDF and not self.settings.pdf:
            raise Reason.PDF_OFF.error(type=name)
        return route

    def _convert(self, response: Response, request: Request, deadline: Deadline) -> tuple[protocol.Converted, str]:
        if not response.head.has_content:
            raise response.head.failure()
        content_type = response.head.get("content-type")[:1000]
        task = protocol.Convert(content_type, response.url.href, request.raw, request.format, response.cut)
        with deadline.phase("parse"):
            return self.parsers.ask(task, response.body, protocol.Converted, deadline, _private_host(response))

    def _robots_allow(self, rules: Response, url: AdmittedUrl, deadline: Deadline) -> bool:
        task = protocol.AskRobots(url.href, self.settings.user_agent)
        return self.parsers.ask(task, rules.body, protocol.Allowed, deadline, _private_host(rules))[0].allowed


def _private_host(response: Response) -> str | None:
    return response.url.host if response.private else None


def _lifetime(final: Head, redirects: list[Head]) -> float | None:
    """The strictest hop decides."""
    if not all(head.may_be_stored for head in [*redirects, final]):
        return None
    usual = _USUAL_LIFETIME if route_for(final.get("content-type")) in (Route.HTML, Route.PDF) else 0
    lifetimes = [usual if (stated := final.lifetime) is None else stated, *(head.lifetime for head in redirects)]
    return min(seconds for seconds in lifetimes if seconds is not None)
