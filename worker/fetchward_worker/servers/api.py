"""The service's routes: JSON over HTTP, and MCP."""

import asyncio
import re
import secrets
from collections.abc import Mapping
from typing import Any

import msgspec
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request as HttpRequest
from starlette.responses import Response
from starlette.routing import Route

from fetchward.options import MAX_TIMEOUT, Request
from fetchward.page import Page
from fetchward.tools import ARGUMENTS
from fetchward_policy import ErrorCode, FetchError, Reason
from fetchward_worker.servers import openapi
from fetchward_worker.servers.backend import Backend
from fetchward_worker.servers.mcp import mcp_server
from fetchward_worker.servers.responses import failure_response, json_response, page_response, refusal
from fetchward_worker.servers.teams import Caller
from fetchward_worker.servers.telemetry import Call, Telemetry

_MCP_OPTIONS = (*ARGUMENTS, "version")
GRACE = 10  # Seconds past a call's timeout, in which a pool can say that it has no Redis or no worker.


class Api:
    """`app` needs a `Gateway` before it, and `mcp.run()` around it."""

    def __init__(self, backend: Backend, telemetry: Telemetry) -> None:
        self._backend, self._telemetry = backend, telemetry
        server = mcp_server(self._web_fetch, _MCP_OPTIONS)
        self.mcp = StreamableHTTPSessionManager(server, stateless=True, json_response=True)
        document = openapi.document()
        routes = [
            Route("/v1/fetch", self._fetch, methods=["POST"]),
            Route("/v1/jobs", self._submit, methods=["POST"]),
            Route("/v1/jobs/{id}", self._job, methods=["GET", "DELETE"]),
            Route("/mcp", StreamableHTTPASGIApp(self.mcp)),
            Route("/metrics", self._metrics),
            Route("/healthz", json_response({"status": "ok"}), methods=["GET"]),
            Route("/openapi.json", json_response(document), methods=["GET"]),
        ]
        self.app = Starlette(routes=routes, exception_handlers={FetchError: _failed, HTTPException: _unrouted})
        self.app.router.redirect_slashes = False

    async def _fetch(self, http: HttpRequest) -> Response:
        team: Caller = http.state.team
        with self._telemetry.call(team.name, "fetch") as call:
            request = _request(team, call, _json_object(await http.body()), openapi.OFFERED)
            return page_response(await self._wait_for(team, call, request))

    async def _web_fetch(self, http: HttpRequest, arguments: Mapping[str, Any]) -> tuple[Page, str]:
        team: Caller = http.state.team
        with self._telemetry.call(team.name, "mcp") as call:
            page = await self._wait_for(team, call, _request(team, call, arguments, _MCP_OPTIONS))
            return page, page.text(show_version=True)

    async def _wait_for(self, team: Caller, call: Call, request: Request) -> Page:
        """Someone waits, so the timeout covers the queue too."""
        call.job = _new_id()
        try:
            async with asyncio.timeout((request.options["timeout"] or MAX_TIMEOUT) + GRACE):
                return await self._backend.fetch(team, call.job, request.changed(include_queue=True))
        except TimeoutError:
            raise Reason.TIMEOUT.error() from None

    async def _submit(self, http: HttpRequest) -> Response:
        team: Caller = http.state.team
        with self._telemetry.call(team.name, "submit") as call:
            request = _request(team, call, _json_object(await http.body()), openapi.OFFERED)
            call.job = _new_id()
            await self._backend.submit(team, call.job, request)
            return json_response({"id": call.job}, 202, {"Location": f"/v1/jobs/{call.job}"})

    async def _job(self, http: HttpRequest) -> Response:
        return await (self._cancel(http) if http.method == "DELETE" else self._result(http))

    async def _result(self, http: HttpRequest) -> Response:
        team: Caller = http.state.team
        with self._telemetry.call(team.name, "result") as call:
            call.job = _job_id(http)
            if (page := await self._backend.result(team, call.job, _wait(http))) is None:
                call.code = "running"
                return json_response({"id": call.job}, 202)
            call.is_for((page.redirects or [page.url])[0])
            return page_response(page)

    async def _cancel(self, http: HttpRequest) -> Response:
        team: Caller = http.state.team
        with self._telemetry.call(team.name, "cancel") as call:
            call.job = _job_id(http)
            await self._backend.cancel(team, call.job)
            try:
                await self._backend.result(team, call.job, 0)
            except FetchError as error:
                if error.code is ErrorCode.UNKNOWN_JOB:
                    raise
            return Response(status_code=204)

    async def _metrics(self, http: HttpRequest) -> Response:
        return Response(self._telemetry.metrics_of(http.state.team.name), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _request(team: Caller, call: Call, arguments: Mapping[str, Any], offered: tuple[str, ...]) -> Request:
    call.is_for(arguments.get("url"))
    return team.request(arguments, offered)


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(body.decode("utf-8-sig"), type=dict[str, Any])
    except (ValueError, RecursionError):
        raise Reason.BAD_OPTION.error(
            problem='The body must be a JSON object, such as {"url": "…"}, in UTF-8'
        ) from None


def _new_id() -> str:
    return secrets.token_hex(16)


def _job_id(http: HttpRequest) -> str:
    if not (found := re.fullmatch(openapi.JOB_ID, http.path_params["id"])):
        raise Reason.UNKNOWN_JOB.error()
    return str(found[0])


def _wait(http: HttpRequest) -> float:
    try:
        return msgspec.convert(http.query_params.get("wait", 0), openapi.Wait, strict=False)
    except ValueError:
        raise Reason.BAD_OPTION.error(problem=f"wait must be from 0 to {MAX_TIMEOUT} seconds") from None


async def _failed(_http: HttpRequest, error: Any) -> Response:
    return failure_response(error)


async def _unrouted(_http: HttpRequest, error: Any) -> Response:
    return refusal(error.status_code, f"{error.detail}. /openapi.json lists the paths and methods.", error.headers)
