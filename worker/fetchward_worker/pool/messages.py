"""A queue message, read as a job. Anyone who can push to the queue wrote it, so only a few fields are taken."""

import base64
import json
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from kombu.utils.json import loads

from fetchward import wire
from fetchward.options import Request
from fetchward_policy import FetchError, Policy, Reason
from fetchward_worker import logs
from fetchward_worker.pipeline.cache import CacheRules
from fetchward_worker.pipeline.pipeline import policy_for
from fetchward_worker.pool.callbacks import Callbacks, Id, awaited_ids, is_id, refusal
from fetchward_worker.pool.jobs import Job

_MAX_MESSAGE = 2**20
_MAX_READ = 4 * _MAX_MESSAGE  # A message that is somewhat too large is still read, to fail the callbacks in it.


class _Headers(msgspec.Struct):
    id: Id
    task: object = None
    fetchward: object = None  # The wire version. A Celery producer sends none.
    eta: object = None
    expires: object = None
    ignore_result: object = None
    group: object = None
    group_index: object = None
    root_id: object = None
    parent_id: object = None


class _Properties(msgspec.Struct):
    priority: object = None


class _Envelope(msgspec.Struct):
    headers: _Headers
    body: object = None
    properties: _Properties | None = None


class _CeleryHeaders(msgspec.Struct):
    """Those that must have a certain form."""

    eta: str | None = None
    expires: str | None = None
    group: Id | None = None
    group_index: Annotated[int, msgspec.Meta(ge=0, le=2**53)] | None = None


_UNREAD = Reason.INTERNAL.error()


def read_job(message: bytes, policy: Policy, cache_rules: CacheRules | None = None) -> Job | None:
    """None if the message has no id to answer to. Any other fault becomes the job's error."""
    try:
        envelope = msgspec.convert(json.loads(message), _Envelope)  # msgspec's decoder takes no lone surrogate.
    except (ValueError, RecursionError):
        return None
    headers = envelope.headers
    job = Job(headers.id, message, headers.fetchward is not None, _UNREAD, _priority(envelope.properties))
    job.celery_headers = {"ignore_result": job.is_native}  # Our own client reads its result from the job's record.
    try:
        positional, arguments, embed = _body(envelope)
        if not job.is_native:
            job.stranded = awaited_ids(embed)  # Until the message and its callbacks have passed their checks.
        if headers.task != wire.TASK or headers.fetchward not in (None, wire.VERSION):
            raise refusal(f"This pool runs only {wire.TASK}, in wire format {wire.VERSION}")
        if len(message) > _MAX_MESSAGE:
            raise refusal("The message must be under 1 MiB")
        if not job.is_native:
            _read_workflow(job, headers, embed)
            job.stranded = []
        request = _request(positional, arguments, job.priority)
        job.priority = request.options["priority"] or 0
        url = policy_for(request, policy).admit(request.url)
        job.call, job.cache_keys = (request, url), cache_rules.keys(request, url) if cache_rules else None
    except FetchError as error:
        job.call = error.with_traceback(None)
    except Exception as error:  # Raised, it would bring the message back for ever.
        job.call = Reason.INTERNAL.error(logs.trace(error))
    return job


def _priority(properties: _Properties | None) -> int:
    given = properties and properties.priority
    return min(max(int(given), 0), 9) if isinstance(given, int) else 0


def _body(envelope: _Envelope) -> tuple[list[Any], dict[str, Any], object]:
    # kombu's decoder revives the dates in callbacks, and raises whatever their constructors do.
    with suppress(Exception):
        if isinstance(envelope.body, str) and len(envelope.body) <= _MAX_READ:
            match loads(base64.b64decode(envelope.body)):  # type: ignore[no-untyped-call]
                case [list(positional), dict(arguments), embed]:
                    return positional, arguments, embed
    raise refusal("The message must be uncompressed JSON under 1 MiB, in Celery's protocol 2")


def _request(positional: list[Any], arguments: dict[str, Any], priority: int) -> Request:
    urls = [*positional, *([arguments.pop("url")] if "url" in arguments else [])]
    if len(urls) > 1:
        raise refusal("Give one URL, and options by name. Within a chain, make the fetch immutable")
    if arguments.get("priority") is None and priority:
        arguments["priority"] = priority
    return Request.checked(urls[0] if urls else None, arguments)


def _read_workflow(job: Job, headers: _Headers, embed: object) -> None:
    """When a Celery producer's job may run, and what follows it."""
    try:
        given = msgspec.convert(headers, _CeleryHeaders, from_attributes=True)
        eta, expires = _time(given.eta), _time(given.expires)
    except (ValueError, OverflowError):
        raise refusal("The message's eta, expires or group is malformed") from None
    job.callbacks = Callbacks.checked(embed)
    job.eta, job.expires = eta.timestamp() if eta else None, expires.timestamp() if expires else None
    job.celery_headers = {
        "expires": expires and expires.isoformat(),
        "ignore_result": bool(headers.ignore_result),
        "group": given.group,
        "group_index": given.group_index,
        "root_id": headers.root_id if is_id(headers.root_id) else None,
        "parent_id": headers.parent_id if is_id(headers.parent_id) else None,
    }


def _time(text: str | None) -> datetime | None:
    if text is None:
        return None
    time = datetime.fromisoformat(text)
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
