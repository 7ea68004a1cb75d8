"""`web_fetch` for MCP hosts, on standard input and output.

It uses the SDK's low-level server, which leaves the arguments to the tool. So a model reads the same errors here as
in any framework.
"""

import asyncio
import inspect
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
from pydantic import TypeAdapter

import fetchward
import fetchward_worker
from fetchward.options import Options
from fetchward.tools import DESCRIPTION, ERROR_PREFIX, PARAMETERS, WebFetch, error_text, web_fetch_tool
from fetchward_policy import Reason

_THREADS = 32


async def serve(config: Path | None, redis_url: str | None, allow_hosts: Collection[str] | None) -> None:
    """Serves until standard input closes."""
    async with fetchward.AsyncClient(redis_url) if redis_url else _embedded(config) as client:
        server = _server(web_fetch_tool(client, allow_hosts=allow_hosts))
        async with stdio_server() as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())


def _server(tool: WebFetch[Coroutine[Any, Any, str]]) -> Server[Any]:
    listing = types.ListToolsResult(tools=[_described(tool)])

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return listing

    async def call_tool(_context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name != tool.__name__:
            raise MCPError(types.INVALID_PARAMS, f"The only tool is {tool.__name__}.")
        arguments = params.arguments or {}
        try:
            inspect.signature(tool).bind(**arguments)
        except TypeError:
            problem = f"url is required, and the only arguments are {', '.join(PARAMETERS)}"
            text = error_text(Reason.BAD_OPTION.error(problem=problem))
        else:
            text = await tool(**arguments)
        content = types.TextContent(type="text", text=text)
        return types.CallToolResult(content=[content], is_error=text.startswith(ERROR_PREFIX))

    return Server("fetchward", version=fetchward.__version__, on_list_tools=list_tools, on_call_tool=call_tool)


def _described(tool: WebFetch[Any]) -> types.Tool:
    schema = TypeAdapter(tool).json_schema()  # type: ignore[arg-type]  # It takes a function too.
    for name, text in PARAMETERS.items():
        schema["properties"][name]["description"] = text
    return types.Tool(
        name=tool.__name__,
        title="Fetch a web page",
        description=DESCRIPTION,
        input_schema=schema,
        annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=True),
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
