"""What the service tells its operator: a log line for each call, and Prometheus metrics by team."""

import asyncio
import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, generate_latest
from prometheus_client.registry import Collector

from fetchward_policy import FetchError, Reason, parse_url
from fetchward_policy.hosts import plain_host
from fetchward_worker.logs import log, trace
from fetchward_worker.servers.backend import TeamLimitError

_BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120]


@dataclass
class Call:
    """What a call's log line says. Its handler fills in what it comes to know."""

    host: str | None = None
    job: str | None = None
    code: str = "ok"

    def is_for(self, url: object) -> None:
        with suppress(FetchError):
            self.host = plain_host(parse_url(url).hostname) if isinstance(url, str) else None


class Telemetry:
    def __init__(self, teams: Iterable[str]) -> None:
        self.registry = registry = CollectorRegistry()
        self._calls = Counter(
            "fetchward_serve_calls", "Calls that ended, by their code.", ["team", "route", "code"], registry=registry
        )
        self._seconds = Histogram(
            "fetchward_serve_call_seconds",
            "How long calls took.",
            ["team", "route"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self._waiting = Gauge("fetchward_serve_calls_waiting", "Calls not yet answered.", ["team"], registry=registry)
        for team in teams:
            self._waiting.labels(team)

    @contextmanager
    def call(self, team: str, route: str) -> Iterator[Call]:
        """Records a call however it ends. Any failure leaves as a `FetchError`."""
        call, start = Call(), time.monotonic()
        detail: dict[str, object] = {}
        try:
            with self._waiting.labels(team).track_inprogress():
                yield call
        except FetchError as error:
            detail = error.for_log()
            call.code = "team_limit" if isinstance(error, TeamLimitError) else error.code.value
            raise
        except asyncio.CancelledError:
            call.code = "cancelled"
            raise
        except Exception as error:
            call.code, detail = "internal", trace(error)
            raise Reason.INTERNAL.error() from error
        finally:
            seconds = time.monotonic() - start
            self._calls.labels(team, route, call.code).inc()
            self._seconds.labels(team, route).observe(seconds)
            if detail.get("host") not in (None, call.host):
                detail["redirected_to"] = detail["host"]
            log("call", **{"team": team, "route": route} | detail | vars(call), ms=round(seconds * 1000))

    def refused(self, team: str | None, code: str) -> None:
        """A request that reached no handler."""
        self._calls.labels(team or "", "", code).inc()
        log("call", team=team, code=code)

    def metrics_of(self, team: str) -> bytes:
        return generate_latest(_OneTeam(self.registry, team))


class _OneTeam(Collector):
    def __init__(self, registry: CollectorRegistry, team: str) -> None:
        self._registry, self._team = registry, team

    def collect(self) -> Iterator[Metric]:
        for metric in self._registry.collect():
            metric.samples = [sample for sample in metric.samples if sample.labels["team"] == self._team]
            yield metric


class LibraryLog(logging.Handler):
    """Says where a library warned, and not its words, which may quote a request."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info and record.exc_info[1]
        log("library", name=record.name, line=f"{record.filename}:{record.lineno}", **trace(error) if error else {})
