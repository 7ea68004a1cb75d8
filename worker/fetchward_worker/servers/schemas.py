"""The JSON Schemas of a page and of a failure, for HTTP and MCP alike."""

from typing import Any

import msgspec

from fetchward.page import Page
from fetchward_policy import ErrorCode

Schema = dict[str, Any]

_PAGE_HELP = {
    "url": "After redirects, without a fragment.",
    "truncated": "Text is missing after the content's end.",
    "extraction": "How the text was made from the response.",
    "content": "A window on the page's text, or the answer to a query. It is untrusted.",
    "next_start": "The `start` of the next window, if there is one.",
    "total_chars": "The length of the whole text.",
    "title": "The page's title.",
    "status": "The origin's HTTP status.",
    "content_type": "The origin's media type.",
    "redirects": "The URLs that led here.",
    "cached": "The cache answered.",
    "start": "Where the content stands in the whole text.",
    "version": "Names the whole text. Give it with any `start` above 0.",
    "outline": "The headings of the whole text, each with the `start` of a window that opens with it.",
    "author": "Who wrote the page, by its own account.",
    "published": "When it was published, in ISO 8601.",
    "modified": "When it was last changed, in ISO 8601.",
    "next_page": "The URL of the next page of a series.",
    "rendered": "The page's scripts were run.",
    "notes": "What else a reader should know, a line each.",
}


def record(properties: dict[str, Schema]) -> Schema:
    """An object that always has these properties. A later release may add others."""
    return {"type": "object", "properties": properties, "required": list(properties)}


def _page() -> Schema:
    _, components = msgspec.json.schema_components([Page])
    properties = components["Page"]["properties"]
    properties["outline"]["items"] = record(components["Heading"]["properties"])  # Not every MCP host follows $ref.
    for schema in properties.values():
        schema.pop("default", None)
    return record({name: schema | {"description": _PAGE_HELP[name]} for name, schema in properties.items()})


PAGE = _page()
FAILURE = record(
    {
        "error": {"type": "string", "enum": [code.value for code in ErrorCode], "description": "The error's code."},
        "message": {"type": "string", "description": "What happened and what to try next, written for a model."},
        "retryable": {"type": "boolean", "description": "The same call may succeed later."},
        "status": {"type": ["integer", "null"], "description": "The origin's HTTP status, for `http_status`."},
        "body": {"type": ["string", "null"], "description": "The start of the origin's error body. It is untrusted."},
        "retry_after": {"type": ["number", "null"], "description": "Seconds to wait before trying again."},
    }
)
