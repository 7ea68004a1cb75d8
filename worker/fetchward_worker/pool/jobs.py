"""A queue message, read as a job. Anyone who can push to the queue wrote it, so only a few fields are taken."""

import base64
import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Any

import msgspec

from fetchward import wire
from fetchward.options import Request
from fetchward.page import Outcome, Page
from fetchward_policy import AdmittedUrl, FetchError, Policy, Reason
from fetchward_worker.pipeline.cache import Keys
from fetchward_worker.pipeline.pipeline import policy_for

_MAX_MESSAGE = 2**20


class _Headers(msgspec.Struct):
    id: str
    task: object = None
    fetchward: object = None  # The wire version. A stock Celery producer sends none.


class _Envelope(msgspec.Struct):
    headers: _Headers
    body: object = None


class Verdict(StrEnum):
    """What Redis decided for a job that a worker took."""

    TURN = auto()  # Fetch it: it has a turn at its host.
    CACHED = auto()
    RUN = auto()  # It will fail without a request.
    POISON = auto()
    PARKED = auto()
    GONE = auto()  # It has ended, or another worker has it.
    CANCELLED = auto()  # By its client, like the next.
    LATE = auto()


@dataclass
class Job:
    id: str
    message: bytes
    is_native: bool  # From our own client, rather than a stock Celery producer.
    call: tuple[Request, AdmittedUrl] | FetchError
    cache_keys: Keys | None = None
    verdict: Verdict = Verdict.GONE
    turn: str | None = None  # The host at which it has a turn.
    cancelled: threading.Event = field(default_factory=threading.Event)
    taken_at: float = field(default_factory=time.monotonic)

    @property
    def key(self) -> str | None:
        """Equal jobs have the same."""
        return self.cache_keys.static if self.cache_keys else None

    @property
    def host(self) -> object:
        return self.call.detail.get("host") if isinstance(self.call, FetchError) else self.call[1].host

    def encode(self, outcome: Outcome) -> bytes:
        """The result as this job's producer reads it."""
        if self.is_native:
            return msgspec.json.encode(wire.result(outcome))
        result = wire.result(outcome) | ({"text": str(outcome)} if isinstance(outcome, Page) else {})
        result.pop("content", None)
        meta: dict[str, object] = {
            "status": "SUCCESS",
            "traceback": None,
            "children": [],
            "date_done": datetime.now(UTC),
        }
        return msgspec.json.encode({"task_id": self.id, "result": result, **meta})


def read_job(message: bytes, policy: Policy) -> Job | None:
    """None if the message has no id to answer to. Any other fault becomes the job's error."""
    try:
        envelope = msgspec.json.decode(message, type=_Envelope)
    except (ValueError, RecursionError):
        return None
    if not wire.JOB_ID.fullmatch(envelope.headers.id):
        return None
    call: tuple[Request, AdmittedUrl] | FetchError
    try:
        arguments = _arguments(envelope, len(message))
        request = Request.checked(arguments.pop("url", None), arguments)
        call = request, policy_for(request, policy).admit(request.url)
    except FetchError as error:
        call = error
    return Job(envelope.headers.id, message, envelope.headers.fetchward is not None, call)


def _arguments(envelope: _Envelope, size: int) -> dict[str, Any]:
    """The keyword arguments. Callbacks, chains, time limits and all else that Celery would obey are never read."""
    headers = envelope.headers
    if headers.task != wire.TASK or headers.fetchward not in (None, wire.VERSION):
        raise Reason.BAD_OPTION.error(problem=f"This pool runs only {wire.TASK}, in wire format {wire.VERSION}")
    with suppress(ValueError, RecursionError):
        if isinstance(envelope.body, str) and size <= _MAX_MESSAGE:
            # The standard decoder, since it takes a lone surrogate, which is then a bad URL like any other.
            match json.loads(base64.b64decode(envelope.body)):
                case [[], dict(arguments), _]:
                    return arguments
    raise Reason.BAD_OPTION.error(problem="The message must be JSON under 1 MiB, with keyword arguments only")
