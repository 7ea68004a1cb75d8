"""The HTTP service's process, from its start to its end."""

import asyncio
import gc
import logging
import resource
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, closing, suppress

import h11
import prometheus_client
import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from fetchward.options import MAX_TIMEOUT
from fetchward_worker.errors import StartupError
from fetchward_worker.logs import log
from fetchward_worker.servers.api import GRACE, Api
from fetchward_worker.servers.backend import Backend
from fetchward_worker.servers.gateway import MAX_HEAD, Gateway
from fetchward_worker.servers.teams import Teams
from fetchward_worker.servers.telemetry import LibraryLog, Telemetry
from fetchward_worker.settings import Settings

REQUEST_SECONDS = 10  # For a whole request to arrive.
_STALL_SECONDS = 30  # For a caller to take any part of its response.
_IDLE_SECONDS = 75  # Longer than load balancers keep an idle connection, so that they are the ones to close it.
_DESCRIPTORS, _BACKLOG = 2**16, 2048

Address = tuple[str, int]


class _Connection(H11Protocol):
    """uvicorn itself waits for ever for a request that has begun.

    Its quicker protocol, httptools, bounds no header, and drops the body of Java's requests, which offer an upgrade.
    """

    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._time_request(True)

    def handle_events(self) -> None:
        super().handle_events()
        is_idle = self.timeout_keep_alive_task is not None
        self._time_request(self.conn.their_state in (h11.IDLE, h11.SEND_BODY) and not is_idle)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._time_request(False)

    def _time_request(self, is_arriving: bool) -> None:
        if is_arriving and not self._timer:
            self._timer = self.loop.call_later(REQUEST_SECONDS, self.transport.abort)
        elif self._timer and not is_arriving:
            self._timer.cancel()
            self._timer = None

    def _should_upgrade(self) -> bool:
        return False  # Or each of Java's requests would put two warnings in the log.


def listen(address: Address) -> socket.socket:
    try:
        family, *_, found = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(found, family=family, backlog=_BACKLOG, dualstack_ipv6=found[0] == "::")
    except (OSError, UnicodeError) as error:
        raise StartupError(f"cannot listen on {address[0]} port {address[1]}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit this and the next.
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _STALL_SECONDS * 1000)
    return listener


async def serve(
    settings: Settings,
    teams: Teams,
    redis_url: str | None,
    listener: socket.socket,
    metrics: Address | None,
) -> None:
    """Serves until SIGTERM or SIGINT, and then until the calls under way have been answered."""
    logging.basicConfig(level=logging.WARNING, handlers=[LibraryLog()])
    _allow_descriptors()
    telemetry = Telemetry(caller.name for caller in teams.callers)
    if metrics:
        _export(telemetry, metrics)
    async with _backend(settings, redis_url) as backend:
        api = Api(backend, telemetry)
        config = uvicorn.Config(
            Gateway(api.app, teams, telemetry),
            http=_Connection,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=_BACKLOG,
            h11_max_incomplete_event_size=MAX_HEAD,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=MAX_TIMEOUT + GRACE,
        )
        server = uvicorn.Server(config)
        # When it has drained, uvicorn raises the signal again. That must not cut the closing short.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        async with api.mcp.run():
            gc.freeze()
            host, port, *_ = listener.getsockname()
            url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
            log("ready", url=url, teams=len(teams.callers), embedded=not redis_url)
            await server.serve([listener])


@asynccontextmanager
async def _backend(settings: Settings, redis_url: str | None) -> AsyncIterator[Backend]:
    """Each is imported only if it is used: a pool needs neither libcurl nor Linux here."""
    if redis_url:
        from fetchward_worker.servers.pooled import PoolBackend

        async with aclosing(PoolBackend(redis_url)) as backend:
            yield backend
    else:
        from fetchward_worker.servers.embedded import EmbeddedBackend
        from fetchward_worker.servers.runner import AsyncRunner

        with closing(AsyncRunner(settings)) as runner:
            runner.prove_confinement()
            yield EmbeddedBackend(runner, settings.result_ttl)


def _export(telemetry: Telemetry, address: Address) -> None:
    try:
        prometheus_client.start_http_server(address[1], address[0], telemetry.registry)
    except OSError as error:
        raise StartupError(f"cannot listen for metrics on {address[0]} port {address[1]}: {error.strerror}") from None


def _allow_descriptors() -> None:
    """The usual limit of 1,024 is less than a socket for each waiting call."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, _DESCRIPTORS), most))
