"""`web_fetch` as an MCP server, for any transport.

It uses the SDK's low-level server, which leaves the arguments to us. So a model reads the same errors here as in any
framework.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from fetchward import __version__, wire
from fetchward.options import json_schema
from fetchward.page import Outcome, Page
from fetchward.tools import DESCRIPTION, error_text
from fetchward_policy import FetchError
from fetchward_worker.servers import schemas

_NAME = "web_fetch"

# From the transport's request, if it has any, and the model's arguments to the page and the text that the model reads.
WebFetch = Callable[[Any, Mapping[str, Any]], Awaitable[tuple[Page, str]]]


def mcp_server(web_fetch: WebFetch, options: Iterable[str]) -> Server[Any]:
    tool = types.Tool(
        name=_NAME,
        title="Fetch a web page",
        description=DESCRIPTION,
        input_schema=json_schema(options),
        output_schema={"type": "object", "anyOf": [schemas.PAGE, schemas.FAILURE]},
        annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=True),
    )

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name != _NAME:
            raise MCPError(types.INVALID_PARAMS, f"The only tool is {_NAME}.")
        try:
            return _result(*await web_fetch(context.request, params.arguments or {}))
        except FetchError as error:
            return _result(error, error_text(error))

    return Server("fetchward", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)


def _result(outcome: Outcome, text: str) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text)],
        structured_content=wire.outcome_fields(outcome),
        is_error=isinstance(outcome, FetchError),
    )
