"""What clients and workers exchange through Redis: a job's message, and its result. `keys.py` says where.

docs/wire.md describes it. Stored jobs and results must open in every later release: add, but never change.
"""

import json
import re
from base64 import b64encode
from dataclasses import fields
from typing import Any

from fetchward import keys
from fetchward.options import BULK, Request
from fetchward.page import Heading, Outcome, Page
from fetchward_policy import ErrorCode, FetchError

VERSION = 1
TASK = "fetchward.fetch"
JOB_ID = re.compile(r"[\w.-]{1,128}", re.ASCII)

MAX_QUEUE, RESULT_TTL, TIMEOUT = 100_000, 600, 30  # These hold until a worker has stored its own.
JOB_TTL = 7 * 24 * 3600  # For a job that no worker ever takes.
INBOX_TTL = 60

_ERROR_FIELDS = ("retryable", "status", "body", "retry_after")


def step(priority: int | None) -> int:
    """The place in `keys.QUEUES` of the list for a priority."""
    return (priority or 0) // 3


BULK_STEP = step(BULK)


def encode_job(job_id: str, request: Request) -> str:
    """A Celery protocol 2 message, as kombu stores it in Redis."""
    arguments = request.arguments()
    properties = {
        "body_encoding": "base64",
        "delivery_tag": job_id,
        "delivery_info": {"exchange": "", "routing_key": keys.QUEUE},
        "priority": arguments.pop("priority", 0),
    }
    message = {
        "headers": {"task": TASK, "id": job_id, "fetchward": VERSION},
        "body": b64encode(json.dumps([[], arguments, {}]).encode()).decode(),
        "content-type": "application/json",
        "content-encoding": "utf-8",
        "properties": properties,
    }
    return json.dumps(message, separators=(",", ":"))


def outcome_fields(outcome: Outcome) -> dict[str, object]:
    """An outcome as JSON can hold it. An error's operator-only detail is left out."""
    if isinstance(outcome, Page):
        return vars(outcome) | {"outline": [vars(heading) for heading in outcome.outline]}
    return {"error": outcome.code, "message": str(outcome)} | {name: getattr(outcome, name) for name in _ERROR_FIELDS}


def result(outcome: Outcome) -> dict[str, object]:
    """What is stored, as JSON, for a job that has ended."""
    return {"v": VERSION, **outcome_fields(outcome)}


def decode_outcome(data: bytes) -> Outcome:
    """Skips fields, and generalises codes, that a later release has added."""
    found = json.loads(data)
    if "error" in found:
        code = found["error"] if found["error"] in list(ErrorCode) else ErrorCode.INTERNAL
        return FetchError(code, found["message"], *map(found.get, _ERROR_FIELDS))
    found["outline"] = [Heading(each["level"], each["title"], each["start"]) for each in found.get("outline", ())]
    values: dict[str, Any] = {name: tuple(value) if isinstance(value, list) else value for name, value in found.items()}
    return Page(**{field.name: values[field.name] for field in fields(Page) if field.name in values})
