"""The MCP server on standard input and output. It has one reader, so it remembers versions as a tool does."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import asynccontextmanager, closing
from typing import Any

from mcp.server.stdio import stdio_server

import fetchward
from fetchward.options import Request
from fetchward.page import Page
from fetchward.tools import ARGUMENTS, Tool
from fetchward_worker.host_lists import HostLists
from fetchward_worker.servers.mcp import mcp_server
from fetchward_worker.settings import Settings

Fetch = Callable[[Request], Awaitable[Page]]


async def serve(
    settings: Settings, redis_url: str | None, local: HostLists, allow_hosts: Collection[str] | None
) -> None:
    """Serves until standard input closes."""
    tool = Tool(allow_hosts=allow_hosts)
    async with _pooled(redis_url, local) if redis_url else _embedded(settings) as fetch:

        async def web_fetch(_transport: object, arguments: Mapping[str, Any]) -> tuple[Page, str]:
            request = tool.request(arguments)
            page = await fetch(request)
            return page, tool.show(request, page)

        server = mcp_server(web_fetch, ARGUMENTS)
        async with stdio_server() as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())


@asynccontextmanager
async def _pooled(redis_url: str, local: HostLists) -> AsyncIterator[Fetch]:
    async with fetchward.AsyncClient(redis_url) as client:
        yield lambda request: client.fetch(request.url, **local.apply(request.options))


@asynccontextmanager
async def _embedded(settings: Settings) -> AsyncIterator[Fetch]:
    from fetchward_worker.servers.runner import AsyncRunner  # With a pool, libcurl and Linux are not needed.

    with closing(AsyncRunner(settings)) as runner:
        yield runner.run
