"""`web_fetch` for MCP hosts, on standard input and output.

It uses the SDK's low-level server, which leaves the arguments to the tool. So a model reads the same errors here as
in any framework.
"""

import asyncio
import threading
from collections.abc import AsyncIterator, Collection, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server

import fetchward
import fetchward_worker
from fetchward import wire
from fetchward.options import Options, json_schema
from fetchward.page import Outcome
from fetchward.tools import ARGUMENTS, DESCRIPTION, Fetches, Tool, error_text
from fetchward_policy import FetchError

_NAME = "web_fetch"
_THREADS = 32


async def serve(config: Path | None, redis_url: str | None, allow_hosts: Collection[str] | None) -> None:
    """Serves until standard input closes."""
    async with fetchward.AsyncClient(redis_url) if redis_url else _embedded(config) as client:
        server = _server(client, Tool(allow_hosts=allow_hosts))
        async with stdio_server() as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())


def _server(client: Fetches[Coroutine[Any, Any, fetchward.Page]], tool: Tool) -> Server[Any]:
    described = types.Tool(
        name=_NAME,
        title="Fetch a web page",
        description=DESCRIPTION,
        input_schema=json_schema(ARGUMENTS),
        annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=True),
    )

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[described])

    async def call_tool(_context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name != _NAME:
            raise MCPError(types.INVALID_PARAMS, f"The only tool is {_NAME}.")
        try:
            request = tool.request(params.arguments or {})
            page = await client.fetch(**request.arguments())
        except FetchError as error:
            return _result(error_text(error), error)
        return _result(tool.show(request, page), page)

    return Server("fetchward", version=fetchward.__version__, on_list_tools=list_tools, on_call_tool=call_tool)


def _result(text: str, outcome: Outcome) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text)],
        structured_content=wire.outcome_fields(outcome),
        is_error=isinstance(outcome, FetchError),
    )


class _AwaitedFetcher:
    """A `Fetcher` whose calls can be awaited side by side, and cancelled."""

    def __init__(self, fetcher: "fetchward_worker.Fetcher", threads: ThreadPoolExecutor) -> None:
        self._fetcher, self._threads = fetcher, threads

    async def fetch(self, url: str, **options: Unpack[Options]) -> fetchward.Page:
        cancelled = threading.Event()
        try:
            work = partial(self._fetcher.fetch_until, cancelled, url, **options)
            return await asyncio.wrap_future(self._threads.submit(work))
        finally:
            cancelled.set()


@asynccontextmanager
async def _embedded(config: Path | None) -> AsyncIterator[_AwaitedFetcher]:
    with fetchward_worker.Fetcher(config) as fetcher, ThreadPoolExecutor(_THREADS) as threads:
        yield _AwaitedFetcher(fetcher, threads)
