"""One request, from its URL to its page. Embedded use and the pool both run this.

request ─► fetch ─► Response ─► convert ─► Document ─► view ─► Page
             ▲                   │
             └───── browser ◄────┘ if the page needs its scripts
"""

import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import msgspec

from fetchward.options import Request
from fetchward.page import Page
from fetchward_policy import HTML, JSON, TEXT, AdmittedUrl, FetchError, Policy, Reason, format_of_type, media_type
from fetchward_worker.conversion import MAX_ERROR_BODY, Extraction, Source
from fetchward_worker.deadline import Deadline
from fetchward_worker.net import freshness
from fetchward_worker.net.headers import Head, web_url
from fetchward_worker.net.host_limiter import HostLimiter
from fetchward_worker.net.redirects import Hop, HttpContext, Progress, RedirectChain
from fetchward_worker.net.robots import Robots
from fetchward_worker.net.transfer import Response
from fetchward_worker.pipeline import formats
from fetchward_worker.pipeline.cache import Cache, CacheRules
from fetchward_worker.pipeline.document import Document
from fetchward_worker.pipeline.rendering import RenderingStep, after_scripts
from fetchward_worker.pipeline.view import View
from fetchward_worker.sandbox import protocol
from fetchward_worker.sandbox.parser_pool import ParserPool
from fetchward_worker.settings import Settings

_ACCEPT_HTML = "text/html, application/xhtml+xml, text/*;q=0.8, application/json;q=0.8, */*;q=0.1"
_ACCEPT_MARKDOWN = (
    "text/markdown, text/html;q=0.9, application/xhtml+xml;q=0.9, text/*;q=0.8, application/json;q=0.8, */*;q=0.1"
)


@dataclass(frozen=True)
class JobContext:
    """What whoever runs a request lends to it."""

    deadline: Deadline
    cache: Cache
    limiter: HostLimiter
    progress: Progress  # `Progress(request.url)`, unless the job was put aside at a later hop.


class Pipeline:
    """Thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.policy = settings, settings.policy()
        self.parsers = ParserPool(settings)  # First, so that they start up while the network is busy.
        try:
            self._rendering = RenderingStep(settings, self._convert)
            self.http = HttpContext(settings)
        except BaseException:
            self.parsers.close()
            raise
        self.cache_rules = CacheRules(settings)
        self._check_robots = Robots(self._robots_allow).check if settings.robots else None

    def run(self, request: Request, job: JobContext) -> Page:
        job.deadline.left()  # A job that is late already sends no request.
        policy, view = policy_for(request, self.policy), View(request, self.settings)
        keys = self.cache_rules.keys(request, policy.admit(request.url))
        kept = self.cache_rules.look_up(job.cache, keys, request, policy, view.span)
        if kept.hit:
            return view.page(kept.hit, True, job.deadline)

        document = self._load(request, policy, job, kept.stale)
        if request.options["version"] not in (None, document.version):
            raise Reason.PAGE_CHANGED.error()
        page = view.page(document, False, job.deadline)
        self.cache_rules.store(job.cache, keys, document, page.is_whole)
        return page

    def _load(self, request: Request, policy: Policy, job: JobContext, stale: Document | None) -> Document:
        """Fetches and converts, and again for each page that only sends a browser on."""
        options = request.options
        # An origin's own Markdown comes as it is, so it will not do if the call wants anything done to the page.
        needs_html = options["raw"] or options["render"] or not options["links"]
        wants_markdown = options["format"] == "markdown" and not needs_html
        chain = RedirectChain(
            self.http,
            after_scripts(policy, job.progress.history),
            job.progress,
            _ACCEPT_MARKDOWN if wants_markdown else _ACCEPT_HTML,
            partial(formats.response_limits, self.settings),
            job.deadline,
            job.limiter,
            self._check_robots,
            {stale.url: freshness.conditions(stale.validators)} if stale else {},
        )
        while True:
            response = chain.get()
            if stale and response.head.status == 304 and response.url.href == stale.url:
                return _revalidated(stale, response, job.progress)
            if not response.head.has_content:
                raise self._failure(response, job.deadline)
            source = self._source(response, request)
            extraction = self._convert(response, source, job.deadline)
            if extraction.refresh is not None:
                chain.redirect(response, extraction.refresh)
            elif not self._rendering.is_wanted(request, source, extraction):
                return self._document(extraction, response, job.progress)
            elif outcome := self._rendering.run(request, response, source, extraction, chain):
                return outcome.amend(self._document(outcome.extraction, outcome.response, job.progress))

    def _source(self, response: Response, request: Request) -> Source:
        reading, options = formats.reading(response.head, response.url, self.settings), request.options
        return Source(
            reading.media,
            response.head.content_type,
            response.url.href,
            raw=options["raw"],
            format=options["format"],
            links=options["links"],
            extractor=self.settings.extractor,
            cut=response.cut,
            may_be_cut=response.may_be_cut,
            gunzip_up_to=self.settings.max_bytes if reading.is_gzip else None,
        )

    def _convert(self, response: Response, source: Source, deadline: Deadline) -> Extraction:
        try:
            with deadline.phase("parse"):
                extraction = self.parsers.convert(source, response.body, deadline, response.private)
        except FetchError as error:
            if error.reason is Reason.BOT_WALL:
                raise response.head.failure(Reason.CHALLENGE) from None
            raise
        return msgspec.structs.replace(extraction, cut=True) if response.cut else extraction  # Whatever it says.

    def _document(self, extraction: Extraction, response: Response, progress: Progress) -> Document:
        head, url = response.head, response.url.href
        return Document(
            extraction,
            hops=(*progress.history, _last_hop(response, head, head.content_type)),
            status=head.status,
            content_type=media_type(head.content_type) or "",
            version=self.cache_rules.version(extraction.text),
            total_chars=len(extraction.text),
            next_page=web_url(extraction.next_page, url) or web_url(head.next_link, url),
            fragment=progress.fragment,
            validators={} if response.may_be_cut else freshness.kept_fields(head),
        )

    def _failure(self, response: Response, deadline: Deadline) -> FetchError:
        """The error for a status, with what the server says of it if that is JSON or plain text."""
        error, content_type = response.head.failure(), response.head.content_type
        if response.body and (format_of_type(content_type) is JSON or media_type(content_type) == "text/plain"):
            source = Source(TEXT, content_type, response.url.href, cut=response.cut, is_error=True)
            with suppress(FetchError):  # The status is the news.
                said = self.parsers.convert(source, response.body, deadline, response.private)
                error.body = said.text[:MAX_ERROR_BODY] or None
        return error

    def _robots_allow(self, rules: Response, url: AdmittedUrl, deadline: Deadline) -> bool:
        task = protocol.AskRobots(url.href, self.settings.user_agent)
        return self.parsers.robots_allow(task, rules.body, deadline, rules.private)

    def deadline(self, request: Request, cancelled: threading.Event) -> Deadline:
        seconds = request.options["timeout"] or self.settings.timeout
        return Deadline(seconds, cancelled, request.options["deadline"], request.is_bulk)

    def close(self) -> None:
        self.parsers.close()
        self.http.close()


def policy_for(request: Request, policy: Policy) -> Policy:
    options = request.options
    return policy.narrowed(options["allow_hosts"], options["deny_hosts"], options["private_hosts"])


def _revalidated(stale: Document, response: Response, progress: Progress) -> Document:
    """The stored text, with the lifetime that a 304 gives it (RFC 9111, section 4.3.4)."""
    head = Head(stale.status, stale.validators | response.head.fields)
    hops = (*progress.history, _last_hop(response, head, stale.content_type))
    return msgspec.structs.replace(stale, hops=hops, fragment=progress.fragment, validators=freshness.kept_fields(head))


def _last_hop(response: Response, head: Head, content_type: str) -> Hop:
    """Data may change at any moment, and so may a page on the operator's own server."""
    media = format_of_type(content_type)
    is_steady = media and (media is HTML or media.extra) and not (response.private or response.may_be_cut)
    return Hop(response.url.href, response.private, freshness.lifetime(head, freshness.USUAL if is_steady else 0))
