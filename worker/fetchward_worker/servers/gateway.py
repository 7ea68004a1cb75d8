"""What every request passes before it is routed: the key, the bounds, and a watch on the caller."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from typing import NamedTuple

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fetchward_worker.servers.backend import TeamLimitError
from fetchward_worker.servers.responses import failure_response, refusal
from fetchward_worker.servers.teams import Caller, Teams
from fetchward_worker.servers.telemetry import Telemetry

OPEN_PATHS = ("/healthz", "/openapi.json")
MAX_HEAD, MAX_BODY = 2**15, 2**20
_CANCEL_AGAIN_SECONDS = 0.1


class Quota(NamedTuple):
    """The most that one team may hold of this process. Its `concurrency` counts only jobs, and not waits for them."""

    most: int
    what: str


REQUESTS = Quota(4000, "requests waiting")
BODIES = Quota(2**23, "bytes in requests that wait")  # Parsed, JSON can take twenty times as much.
PAGES = Quota(2**26, "bytes in pages that it has not taken")


class _Share:
    """One request's part of what its team holds."""

    def __init__(self, teams_usage: Counter[Quota]) -> None:
        self._teams_usage, self._own = teams_usage, Counter[Quota]()

    def hold(self, quota: Quota, amount: int) -> None:
        if self._teams_usage[quota] + amount > quota.most:
            raise TeamLimitError(f"is at its limit of {quota.most} {quota.what}")
        self._teams_usage[quota] += amount
        self._own[quota] += amount

    def close(self) -> None:
        self._teams_usage.subtract(self._own)


class Gateway:
    """ASGI middleware. Behind it a request has a `team` in its state, and is cancelled if its caller hangs up."""

    def __init__(self, app: ASGIApp, teams: Teams, telemetry: Telemetry) -> None:
        self._app, self._teams, self._telemetry = app, teams, telemetry
        self._usage: defaultdict[Caller, Counter[Quota]] = defaultdict(Counter)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] in OPEN_PATHS:
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        team = request.state.team = self._teams.authenticate(dict(scope["headers"]).get(b"authorization", b""))
        chunks = request.stream()
        with suppress(ClientDisconnect):
            if refused := await self._serve(request, team, chunks, send):
                await _refuse(refused, chunks, send)

    async def _serve(
        self, request: Request, team: Caller | None, chunks: AsyncIterator[bytes], send: Send
    ) -> Response | None:
        """Answers the request, or gives the response that refuses it."""
        if team is None:
            self._telemetry.refused(None, "unauthorized")
            return refusal(401, "Send a team's key as `Authorization: Bearer KEY`.", {"WWW-Authenticate": "Bearer"})
        if _head_size(request.scope) > MAX_HEAD:
            self._telemetry.refused(team.name, "invalid_request")
            return refusal(431, f"The request's path and headers are over {MAX_HEAD} bytes.")
        try:
            with closing(_Share(self._usage[team])) as share:
                share.hold(REQUESTS, 1)
                if (body := await _read_body(request, chunks, share)) is None:
                    self._telemetry.refused(team.name, "invalid_request")
                    return refusal(413, f"The request's body is over {MAX_BODY} bytes.")
                await _run_until_hang_up(self._app, request, body, share, send)
        except TeamLimitError as error:
            self._telemetry.refused(team.name, "team_limit")
            return failure_response(error)
        return None


def _head_size(scope: Scope) -> int:
    """The server's own limit stops only a head that is still arriving."""
    fields = sum(len(name) + len(value) for name, value in scope["headers"])
    return len(scope["raw_path"]) + len(scope["query_string"]) + fields


async def _read_body(request: Request, chunks: AsyncIterator[bytes], share: _Share) -> bytes | None:
    """None if it is too long."""
    if int(request.headers.get("content-length", 0)) > MAX_BODY:
        return None
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > MAX_BODY:
            return None
        share.hold(BODIES, len(chunk))
    return bytes(body)


async def _refuse(response: Response, unread: AsyncIterator[bytes], send: Send) -> None:
    """Answers at once, and then discards the rest of the request.

    To close with bytes unread would reset the connection, and the caller would not learn why.
    """
    await send({"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    async for _ in unread:
        pass
    await send({"type": "http.response.body"})


async def _run_until_hang_up(app: ASGIApp, request: Request, body: bytes, share: _Share, send: Send) -> None:
    """Returns once the caller has taken the response. Raises `TeamLimitError` in place of a page with no room."""
    no_room: TeamLimitError | None = None
    messages: asyncio.Queue[Message] = asyncio.Queue()
    messages.put_nowait({"type": "http.request", "body": body})

    async def watch() -> None:
        await request.receive()  # After the body it gives nothing until the caller has gone, or has been answered.
        while work.cancel():  # On Python 3.11 redis-py loses a cancellation that comes just as it has sent a command.
            await asyncio.sleep(_CANCEL_AGAIN_SECONDS)

    async def answer(message: Message) -> None:
        nonlocal no_room
        watcher.cancel()
        if message.get("status") == 200:
            try:
                share.hold(PAGES, int(Headers(raw=message["headers"]).get("content-length", 0)))
            except TeamLimitError as error:
                no_room = error  # Raised into the app, it would become an answer of the app's own.
        if not no_room:
            await send({**message, "more_body": True})

    work, watcher = asyncio.ensure_future(app(request.scope, messages.get, answer)), asyncio.create_task(watch())
    try:
        with suppress(asyncio.CancelledError):
            await work
            if no_room:
                raise no_room
            await send({"type": "http.response.body"})  # The server first waits for its buffer to empty.
    finally:
        watcher.cancel()
