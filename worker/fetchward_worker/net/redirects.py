"""The way from a URL to an answer: admit, resolve, permit, dial, and again for every redirect and retry."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

from fetchward_policy import AdmittedUrl, FetchError, Policy, Reason
from fetchward_worker.deadline import Deadline
from fetchward_worker.net.headers import Head
from fetchward_worker.net.resolver import Resolver
from fetchward_worker.net.transfer import ResponseLimits
from fetchward_worker.net.transport import Response, Transport
from fetchward_worker.settings import Settings

_RETRIED = {429, 502, 503, 504}
_FIRST_BACKOFF, _MAX_BACKOFF, _MAX_PAUSE = 0.25, 8, 60
_LEAST_ATTEMPT = 0.25  # A retry with fewer seconds left would only turn a clear error into a timeout.


class HostLimiter:
    """A job's turns at hosts. Embedded use needs none; the pool's subclass shares limits between workers."""

    def enter(self, host: str, deadline: Deadline) -> None:
        """Gives up the last turn, and waits for one at `host`."""

    def leave(self, pause: float = 0) -> None:
        """Gives up the last turn, and keeps all jobs off its host for `pause` seconds."""


class HttpContext:
    """What all visits share."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.policy: Policy = settings.policy()
        self.resolver = Resolver(settings.dns_servers)
        self.transport = Transport(settings, self.resolver)

    def close(self) -> None:
        self.transport.close()
        self.resolver.close()


@dataclass
class RedirectChain:
    """One chain of hops, with one allowance of redirects and of retries."""

    http: HttpContext
    limits: ResponseLimits
    allow_hosts: frozenset[str]
    deadline: Deadline
    limiter: HostLimiter
    check_robots: Callable[[AdmittedUrl, "RedirectChain"], None] | None = None
    history: list[tuple[str, Head]] = field(default_factory=list, init=False)
    _retries: int = field(default=0, init=False)

    def open(self, url: str) -> Response:
        """The first answer that is not a redirect."""
        return self._walk(self.http.policy.admit(url, self.allow_hosts))

    def follow(self, response: Response, target: str) -> Response:
        """Goes on from a page that redirects in its body."""
        return self._walk(self._next(response, target))

    def _walk(self, url: AdmittedUrl) -> Response:
        while True:
            if self.check_robots:
                self.check_robots(url, self)
            response = self._with_retries(url)
            if response.head.location is None:
                return response
            url = self._next(response, response.head.location)

    def _next(self, response: Response, target: str) -> AdmittedUrl:
        self.history.append((response.url.href, response.head))
        if len(self.history) > (limit := self.http.settings.max_redirects):
            set_cookies = any("set-cookie" in head.fields for _, head in self.history)
            raise (Reason.COOKIE_LOOP if set_cookies else Reason.REDIRECT_LOOP).error(limit=limit)
        try:
            return self.http.policy.admit(target, self.allow_hosts, after=response.url)
        except FetchError as refusal:
            raise refusal.at_redirect() from None

    def _with_retries(self, url: AdmittedUrl) -> Response:
        while True:
            try:
                response = self._hop(url)
            except FetchError as error:
                if error.reason is not Reason.CONNECT or not self._back_off(None):
                    raise
                continue
            head = response.head
            if head.status == 429:
                self.limiter.leave(pause=min(1 if head.retry_after is None else head.retry_after, _MAX_PAUSE))
            if head.status not in _RETRIED or head.is_challenge or not self._back_off(head.retry_after):
                return response

    def _hop(self, url: AdmittedUrl) -> Response:
        with self.deadline.phase("host"):
            self.limiter.enter(url.host, self.deadline)
        with self.deadline.phase("dns"):
            answers = self.http.resolver.answers(url, self.deadline)
        permit = self.http.policy.permit(url, answers)
        with self.deadline.phase("transfer"):
            return self.http.transport.get(permit, self.limits, self.deadline)

    def _back_off(self, asked: float | None) -> bool:
        """Waits for the next try, if there is to be one."""
        jittered = min(_FIRST_BACKOFF * 2**self._retries, _MAX_BACKOFF) * random.uniform(0.5, 1.5)
        delay = jittered if asked is None else asked
        if self._retries >= self.http.settings.retries or delay + _LEAST_ATTEMPT > self.deadline.left():
            return False
        self._retries += 1
        self.limiter.leave()
        self.deadline.sleep(delay)
        return True
