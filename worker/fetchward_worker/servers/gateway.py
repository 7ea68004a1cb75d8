"""What every request passes before it is routed: the key, the bounds, and a watch on the caller."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fetchward_worker.servers.backend import TeamLimitError
from fetchward_worker.servers.responses import failure_response, refusal
from fetchward_worker.servers.teams import Caller, Teams
from fetchward_worker.servers.telemetry import Telemetry

OPEN_PATHS = ("/healthz", "/openapi.json")
MAX_HEAD, MAX_BODY = 2**15, 2**20
MAX_REQUESTS = 4000  # Of one team at once. Its `concurrency` counts only jobs, and not the waits for them.


class Gateway:
    """ASGI middleware. Behind it a request has a `team` in its state, and is cancelled if its caller hangs up."""

    def __init__(self, app: ASGIApp, teams: Teams, telemetry: Telemetry) -> None:
        self._app, self._teams, self._telemetry = app, teams, telemetry
        self._requests: Counter[Caller | None] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] in OPEN_PATHS:
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        team = request.state.team = self._teams.authenticate(dict(scope["headers"]).get(b"authorization", b""))
        chunks = request.stream()
        self._requests[team] += 1
        try:
            admitted = await self._admit(request, team, chunks)
            if isinstance(admitted, Response):
                await _refuse(admitted, chunks, send)
            else:
                await _run_until_hang_up(self._app, request, admitted, send)
        except ClientDisconnect:
            pass
        finally:
            self._requests[team] -= 1

    async def _admit(self, request: Request, team: Caller | None, chunks: AsyncIterator[bytes]) -> bytes | Response:
        """The request's body, or the response that refuses it."""
        if team is None:
            self._telemetry.refused(None, "unauthorized")
            return refusal(401, "Send a team's key as `Authorization: Bearer KEY`.", {"WWW-Authenticate": "Bearer"})
        if self._requests[team] > MAX_REQUESTS:
            self._telemetry.refused(team.name, "team_limit")
            return failure_response(TeamLimitError(f"has {MAX_REQUESTS} requests waiting"))
        if _head_size(request.scope) > MAX_HEAD:
            self._telemetry.refused(team.name, "invalid_request")
            return refusal(431, f"The request's path and headers are over {MAX_HEAD} bytes.")
        if int(request.headers.get("content-length", 0)) > MAX_BODY or (body := await _read_body(chunks)) is None:
            self._telemetry.refused(team.name, "invalid_request")
            return refusal(413, f"The request's body is over {MAX_BODY} bytes.")
        return body


def _head_size(scope: Scope) -> int:
    """The server's own limit stops only a head that is still arriving."""
    fields = sum(len(name) + len(value) for name, value in scope["headers"])
    return len(scope["raw_path"]) + len(scope["query_string"]) + fields


async def _read_body(chunks: AsyncIterator[bytes]) -> bytes | None:
    """None if it is too long."""
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > MAX_BODY:
            return None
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


async def _run_until_hang_up(app: ASGIApp, request: Request, body: bytes, send: Send) -> None:
    messages: asyncio.Queue[Message] = asyncio.Queue()
    messages.put_nowait({"type": "http.request", "body": body})

    async def watch() -> None:
        await request.receive()  # After the body it gives nothing until the caller has gone, or has been answered.
        work.cancel()

    async def answer(message: Message) -> None:
        watcher.cancel()
        await send(message)

    work, watcher = asyncio.ensure_future(app(request.scope, messages.get, answer)), asyncio.create_task(watch())
    try:
        with suppress(asyncio.CancelledError):
            await work
    finally:
        watcher.cancel()
