"""What clients and workers exchange through Redis: the keys, a job's message, and its result.

docs/wire.md describes it. Stored jobs and results must open in every later release: add, but never change.
"""

import json
import re
from base64 import b64encode
from dataclasses import fields
from typing import Any

from fetchward.options import Request
from fetchward.page import Heading, Outcome, Page
from fetchward_policy import ErrorCode, FetchError

VERSION = 1
TASK = "fetchward.fetch"
JOB_ID = re.compile(r"[\w.-]{1,128}", re.ASCII)

QUEUE = "fetchward"  # List of Celery messages, taken from the right.
JOB = "fetchward:job:"  # + id: hash of `v`, `deadline`, `result`, and `wake:<inbox>:<call>` for each waiter.
INBOX = "fetchward:inbox:"  # + name: list of `<call>:<job id>`, one for each awaited job that has ended.
LIMITS = "fetchward:limits"  # Hash of the workers' `max_queue` and `result_ttl`.
ARRIVING = "fetchward:arriving"  # List of messages that a worker has taken, and not yet begun or parked.
PARKED = "fetchward:parked"  # Hash, by id, of the jobs that wait outside the queue, as for their host.
WITHDRAWN = "fetchward:withdrawn"  # List of ids that clients have ended, for workers to take out of PARKED.
PULSE = "fetchward:pulse"  # Changes while any worker lives.
WORKERS = "fetchward:workers"  # Sorted set: worker to the time at which its lease ends.
HELD = "fetchward:held:"  # + worker: hash, by id, of the jobs that it runs.

MAX_QUEUE, RESULT_TTL = 100_000, 600  # These hold until a worker has stored its own.
JOB_TTL = 7 * 24 * 3600  # For a job that no worker ever takes.
INBOX_TTL = 60

_ERROR_FIELDS = ("retryable", "status", "body", "retry_after")


def encode_job(job_id: str, request: Request) -> str:
    """A Celery protocol 2 message, as kombu stores it in Redis."""
    body = b64encode(json.dumps([[], request.arguments(), {}]).encode()).decode()
    delivery = {"exchange": "", "routing_key": QUEUE}
    message = {
        "headers": {"task": TASK, "id": job_id, "fetchward": VERSION},
        "body": body,
        "content-type": "application/json",
        "content-encoding": "utf-8",
        "properties": {"body_encoding": "base64", "delivery_tag": job_id, "delivery_info": delivery},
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
