"""The pipeline: one job, from its URL to its text. Embedded use and the pool both run it."""

import threading
import time

from fetchward.options import Request
from fetchward_policy import HTML, AdmittedUrl, MediaFormat, Reason, format_of_type, media_type
from fetchward_worker.conversion import Extraction, Source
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
        converted = self._convert(response, request, deadline)
        while converted.refresh is not None:
            response = chain.follow(response, converted.refresh)
            converted = self._convert(response, request, deadline)

        provenance = Provenance(
            url=response.url.href,
            redirects=tuple(url for url, _ in chain.history),
            status=response.head.status,
            content_type=media_type(response.head.get("content-type")) or "",
            extraction=converted.mode,
            title=converted.title,
            total_chars=len(converted.text),
            cut=response.cut,
        )
        return Document(provenance, converted.text, _lifetime(response.head, [head for _, head in chain.history]))

    def window_size(self, request: Request) -> int:
        return request.max_chars or self.settings.max_chars

    def close(self) -> None:
        self.parsers.close()
        self.http.close()

    def _route(self, content_type: str) -> MediaFormat:
        if not content_type:
            raise Reason.NO_TYPE.error()
        media, name = format_of_type(content_type), media_type(content_type) or "of a malformed type"
        if media is None:
            raise Reason.TYPE.error(type=name)
        if media.extra and not getattr(self.settings, media.extra, False):
            raise Reason.FORMAT_OFF.error(type=name, extra=media.extra)
        return media

    def _convert(self, response: Response, request: Request, deadline: Deadline) -> Extraction:
        if not response.head.has_content:
            raise response.head.failure()
        content_type = response.head.get("content-type")[:1000]
        media = self._route(content_type)
        source = Source(media, content_type, response.url.href, request.raw, request.format, cut=response.cut)
        with deadline.phase("parse"):
            return self.parsers.convert(source, response.body, deadline, response.private)

    def _robots_allow(self, rules: Response, url: AdmittedUrl, deadline: Deadline) -> bool:
        task = protocol.AskRobots(url.href, self.settings.user_agent)
        return self.parsers.robots_allow(task, rules.body, deadline, rules.private)


def _lifetime(final: Head, redirects: list[Head]) -> float | None:
    """The strictest hop decides."""
    if not all(head.may_be_stored for head in [*redirects, final]):
        return None
    media = format_of_type(final.get("content-type"))
    usual = _USUAL_LIFETIME if media and (media is HTML or media.extra) else 0
    lifetimes = [usual if (stated := final.lifetime) is None else stated, *(head.lifetime for head in redirects)]
    return min(seconds for seconds in lifetimes if seconds is not None)
