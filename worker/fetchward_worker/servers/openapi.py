"""The OpenAPI document. Its options come from their table, and its statuses from the one that answers use."""

from typing import Annotated, Any

import msgspec

from fetchward import __version__
from fetchward.options import MAX_TIMEOUT, OPTIONS, TOOL, json_schema
from fetchward_worker.servers import schemas
from fetchward_worker.servers.responses import CODES_BY_STATUS
from fetchward_worker.servers.schemas import Schema

OFFERED = tuple(name for name, option in OPTIONS.items() if option.audience is not TOOL)
JOB_ID = "^[0-9a-f]{32}$"
Wait = Annotated[float, msgspec.Meta(ge=0, le=MAX_TIMEOUT)]

_FAILURES = {status: ", ".join(f"`{code}`" for code in codes) for status, codes in CODES_BY_STATUS.items()} | {
    401: "The key is missing or wrong.",
    413: "The request's body is too long.",
    429: "The team is at one of its limits. Retry-After says when to try again.",
    431: "The request's headers are too long.",
}
_ALWAYS = (400, 401, 413, 429, 431, 503)


def document() -> dict[str, Any]:
    call = {"required": True, "content": _json("FetchRequest")}
    page = {"description": "The page.", "content": _json("Page")}
    job_id = {"type": "string", "pattern": JOB_ID}
    wait = {
        "name": "wait",
        "in": "query",
        "description": "Seconds to wait for the job's end.",
        "schema": msgspec.json.schema(Wait) | {"default": 0},
    }
    links = {
        name: {"operationId": name, "parameters": {"id": "$response.body#/id"}} for name in ("getJob", "cancelJob")
    }
    paths = {
        "/v1/fetch": {
            "post": {
                "operationId": "fetch",
                "summary": "Fetch a page and wait for it. Hanging up cancels the fetch.",
                "requestBody": call,
                "responses": {"200": page, **_failures(*_FAILURES)},
            }
        },
        "/v1/jobs": {
            "post": {
                "operationId": "submitJob",
                "summary": "Start a fetch, and return at once.",
                "requestBody": call,
                "responses": {
                    "202": {"description": "The job is queued.", "content": _json("Job"), "links": links},
                    **_failures(*_ALWAYS, 403),
                },
            }
        },
        "/v1/jobs/{id}": {
            "parameters": [{"name": "id", "in": "path", "required": True, "schema": job_id}],
            "get": {
                "operationId": "getJob",
                "summary": "Get a job's page or failure.",
                "parameters": [wait],
                "responses": {
                    "200": page,
                    "202": {"description": "The job has not ended yet.", "content": _json("Job")},
                    **_failures(*_FAILURES),
                },
            },
            "delete": {
                "operationId": "cancelJob",
                "summary": "End a job as `cancelled`, unless it has ended.",
                "responses": {"204": {"description": "The job has ended."}, **_failures(*_ALWAYS, 404)},
            },
        },
        "/metrics": {
            "get": {
                "operationId": "getMetrics",
                "summary": "The calling team's Prometheus metrics at this replica.",
                "responses": {
                    "200": {"description": "The metrics.", "content": {"text/plain": {"schema": {"type": "string"}}}},
                    **_failures(*_ALWAYS),
                },
            }
        },
        "/healthz": {
            "get": {
                "operationId": "getHealth",
                "summary": "Whether this process takes calls. It asks neither Redis nor the workers.",
                "security": [],
                "responses": {"200": {"description": "It does."}},
            }
        },
    }
    text = {"type": "string", "description": "What a model should read: a header, the content and notes."}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "fetchward",
            "version": __version__,
            "description": "Fetches a URL as text for an AI agent, without reaching your internal network. "
            "`/mcp` offers the same as an MCP tool, over streamable HTTP.",
        },
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "schemas": {
                "FetchRequest": _fetch_request(),
                "Page": schemas.record({"text": text, **schemas.PAGE["properties"]}),
                "Job": schemas.record({"id": job_id}),
                "Failure": schemas.FAILURE,
            },
        },
    }


def _fetch_request() -> Schema:
    """Any option may be null, which means its default. Many languages write a missing value so."""
    schema = json_schema(OFFERED)
    for name in OFFERED:
        option = schema["properties"][name]
        option["type"] = [option["type"], "null"]
        if "enum" in option:
            option["enum"] = [*option["enum"], None]
    return schema | {"examples": [{"url": "https://example.com/"}]}


def _failures(*statuses: int) -> dict[str, Any]:
    return {str(status): {"description": _FAILURES[status], "content": _json("Failure")} for status in sorted(statuses)}


def _json(name: str) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{name}"}}}
