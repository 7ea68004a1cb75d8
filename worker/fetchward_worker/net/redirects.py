"""The way from a URL to a response: admit, resolve, permit, send, and again for every redirect and retry."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from fetchward_policy import AdmittedUrl, FetchError, Permit, Policy, Reason, fragment_of
from fetchward_worker.deadline import Deadline
from fetchward_worker.net import freshness
from fetchward_worker.net.host_limiter import HostLimiter
from fetchward_worker.net.resolver import Resolver
from fetchward_worker.net.transfer import BodyChoice, Response
from fetchward_worker.net.transport import HttpRequest, Transport
from fetchward_worker.settings import Settings

_RETRIED = {429, 502, 503, 504}
_FIRST_BACKOFF, _MAX_BACKOFF, _MAX_PAUSE = 0.25, 8, 60
_LEAST_ATTEMPT = 0.25  # A retry with fewer seconds left would only turn a clear error into a timeout.


class HttpContext:
    """What all the requests of a process share."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.resolver = Resolver(settings.dns_servers)
        self.transport = Transport(settings, self.resolver)

    def close(self) -> None:
        self.transport.close()
        self.resolver.close()


class Hop(msgspec.Struct, frozen=True):
    """A response that has been dealt with."""

    url: str
    private: bool  # It came from an `allow_exact` address.
    lifetime: float | None  # Seconds for which it is fresh. None if it may not be stored.
    sets_cookie: bool = False
    is_upgraded: bool = False
    ran_scripts: bool = False


class Progress(msgspec.Struct):
    """How far a chain has come: all that another process needs to go on with it."""

    target: str  # The hop to make next, as it was written. It is admitted anew by whoever makes it.
    history: list[Hop] = []
    retries: int = 0
    fragment: str | None = None  # The last that a redirect gave.
    script_usage: dict[str, int] = {}  # The requests and bytes that its pages' scripts have had so far.
    script_hosts: set[str] = set()


@dataclass
class RedirectChain:
    """One chain of hops, with one allowance of redirects and of retries."""

    http: HttpContext
    policy: Policy  # With the call's own host lists.
    progress: Progress
    accept: str
    choose: BodyChoice
    deadline: Deadline
    limiter: HostLimiter
    check_robots: Callable[[AdmittedUrl, "RedirectChain"], None] | None = None  # It raises to refuse.
    conditions: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Further headers, by URL.
    is_resumable: bool = True  # Its progress is the job's own.

    def get(self) -> Response:
        """The first response that is not a redirect."""
        while True:
            response = self._visit(self._admit())
            if (target := response.head.redirect_target(response.url.href)) is None:
                return response
            self.redirect(response, target)

    def redirect(self, response: Response, target: str) -> None:
        """Leaves a response behind. The next `get` goes to `target`."""
        history, head = self.progress.history, response.head
        lifetime = freshness.redirect_lifetime(head, response.private)
        history.append(
            Hop(response.url.href, response.private, lifetime, "set-cookie" in head.fields, response.url.is_upgraded)
        )
        self.progress.target = target
        self.progress.fragment = fragment_of(target) or self.progress.fragment
        if len(history) > (limit := self.http.settings.max_redirects):
            is_loop = len({hop.url for hop in history}) < len(history)
            wants_cookies = is_loop and any(hop.sets_cookie for hop in history)
            raise (Reason.COOKIE_LOOP if wants_cookies else Reason.REDIRECT_LOOP).error(limit=limit)

    def _admit(self) -> AdmittedUrl:
        if not (history := self.progress.history):
            return self.policy.admit(self.progress.target)
        try:
            url = self.policy.admit(self.progress.target, after=history[-1].url)
        except FetchError as refusal:
            raise refusal.at_redirect() from None
        if url.is_upgraded and any(hop.url == url.href for hop in history):  # The site sends https back to http.
            was_asked = history[0].is_upgraded and history[0].url == url.href
            raise (Reason.NO_HTTPS if was_asked else self._no_https()).error({"host": url.host})
        return url

    def _visit(self, url: AdmittedUrl) -> Response:
        try:
            if self.check_robots:
                self.check_robots(url, self)
            return self._with_retries(url)
        except FetchError as error:
            if url.is_upgraded and error.reason in (Reason.CONNECT, Reason.TLS):
                raise self._no_https().error(error.detail) from None
            raise

    def _no_https(self) -> Reason:
        history = self.progress.history
        return Reason.NO_HTTPS_AT_REDIRECT if history and history[-1].url.startswith("https:") else Reason.NO_HTTPS

    def _with_retries(self, url: AdmittedUrl) -> Response:
        while True:
            try:
                response = self._request(url)
            except FetchError as error:
                if error.reason is not Reason.CONNECT or url.is_upgraded or not self._back_off(None):
                    raise
                continue
            head = response.head
            if head.status == 429:
                self.limiter.release(pause=min(1 if head.retry_after is None else head.retry_after, _MAX_PAUSE))
            if head.status not in _RETRIED or head.is_challenge or not self._back_off(head.retry_after):
                return response

    def _request(self, url: AdmittedUrl) -> Response:
        if self.policy.closes(url.host):  # A wait for its limits would show that others use it.
            self._permit(url)
        with self.deadline.phase("host"):
            self.limiter.acquire(url.host, self.deadline, self.is_resumable)
        permit = self._permit(url)
        request = HttpRequest([f"Accept: {self.accept}", *self.conditions.get(url.href, ())], self.choose)
        with self.deadline.phase("transfer"):
            return self.http.transport.send(permit, request, self.deadline)

    def _permit(self, url: AdmittedUrl) -> Permit:
        with self.deadline.phase("dns"):
            return self.policy.permit(url, self.http.resolver.answers(url, self.deadline))

    def _back_off(self, asked: float | None) -> bool:
        """Waits for the next try, if there is to be one."""
        retries = self.progress.retries
        jittered = min(_FIRST_BACKOFF * 2**retries, _MAX_BACKOFF) * random.uniform(0.5, 1.5)
        delay = jittered if asked is None else asked
        if retries >= self.http.settings.retries or delay + _LEAST_ATTEMPT > self.deadline.left():
            return False
        self.progress.retries += 1
        self.limiter.back_off(delay, self.deadline, self.is_resumable)
        return True
