"""The way from a URL to an answer: admit, resolve, permit, dial, and again for every redirect and retry."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

from fetchward_policy import AdmittedUrl, FetchError, Policy, Reason
from fetchward_worker.deadline import Budget
from fetchward_worker.net.headers import Head
from fetchward_worker.net.resolver import Resolver
from fetchward_worker.net.transfer import Want
from fetchward_worker.net.transport import Dialler, Response
from fetchward_worker.settings import Settings

_RETRIED = {429, 502, 503, 504}
_FIRST_BACKOFF, _MAX_BACKOFF, _MAX_PAUSE = 0.25, 8, 60
_LEAST_ATTEMPT = 0.25  # A retry with fewer seconds left would only turn a clear error into a timeout.


class Manners:
    """A job's turns at hosts. Embedded use needs none; the pool's subclass shares limits between workers."""

    def enter(self, host: str, budget: Budget) -> None:
        """Gives up the last turn, and waits for one at `host`."""

    def leave(self, pause: float = 0) -> None:
        """Gives up the last turn, and keeps all jobs off its host for `pause` seconds."""


class Web:
    """What all visits share."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.policy: Policy = settings.policy()
        self.resolver = Resolver(settings.dns_servers)
        self.dialler = Dialler(settings, self.resolver)

    def close(self) -> None:
        self.dialler.close()
        self.resolver.close()


@dataclass
class Visit:
    """One chain of hops, with one allowance of redirects and of retries."""

    web: Web
    want: Want
    narrowed: frozenset[str]
    budget: Budget
    manners: Manners
    vet: Callable[[AdmittedUrl, "Visit"], None] | None = None  # A further check of each hop, which raises to refuse.
    left_behind: list[tuple[str, Head]] = field(default_factory=list, init=False)
    _retries: int = field(default=0, init=False)

    def open(self, url: str) -> Response:
        """The first answer that is not a redirect."""
        return self._walk(self.web.policy.admit(url, self.narrowed))

    def follow(self, response: Response, target: str) -> Response:
        """Goes on from a page that redirects in its body."""
        return self._walk(self._next(response, target))

    def _walk(self, url: AdmittedUrl) -> Response:
        while True:
            if self.vet:
                self.vet(url, self)
            response = self._persist(url)
            if response.head.location is None:
                return response
            url = self._next(response, response.head.location)

    def _next(self, response: Response, target: str) -> AdmittedUrl:
        self.left_behind.append((response.url.href, response.head))
        if len(self.left_behind) > (limit := self.web.settings.max_redirects):
            set_cookies = any("set-cookie" in head.fields for _, head in self.left_behind)
            raise (Reason.COOKIE_LOOP if set_cookies else Reason.REDIRECT_LOOP).error(limit=limit)
        try:
            return self.web.policy.admit(target, self.narrowed, after=response.url)
        except FetchError as refusal:
            raise refusal.at_redirect() from None

    def _persist(self, url: AdmittedUrl) -> Response:
        while True:
            try:
                response = self._hop(url)
            except FetchError as error:
                if error.reason is not Reason.CONNECT or not self._back_off(None):
                    raise
                continue
            head = response.head
            if head.status == 429:
                self.manners.leave(pause=min(1 if head.retry_after is None else head.retry_after, _MAX_PAUSE))
            if head.status not in _RETRIED or head.is_challenge or not self._back_off(head.retry_after):
                return response

    def _hop(self, url: AdmittedUrl) -> Response:
        with self.budget.phase("host"):
            self.manners.enter(url.host, self.budget)
        with self.budget.phase("dns"):
            answers = self.web.resolver.answers(url, self.budget)
        permit = self.web.policy.permit(url, answers)
        with self.budget.phase("transfer"):
            return self.web.dialler.get(permit, self.want, self.budget)

    def _back_off(self, asked: float | None) -> bool:
        """Waits for the next try, if there is to be one."""
        jittered = min(_FIRST_BACKOFF * 2**self._retries, _MAX_BACKOFF) * random.uniform(0.5, 1.5)
        delay = jittered if asked is None else asked
        if self._retries >= self.web.settings.retries or delay + _LEAST_ATTEMPT > self.budget.left():
            return False
        self._retries += 1
        self.manners.leave()
        self.budget.sleep(delay)
        return True
