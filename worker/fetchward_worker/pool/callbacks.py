"""What a Celery producer wants done after a fetch: callbacks, the rest of a chain, a chord's body.

A worker sends each as a message, with rights in Redis that the job's sender may lack. So each is rebuilt from the
fields below, and can name nothing but a task and a plain queue.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from fetchward import keys, wire
from fetchward_policy import FetchError, Reason

DEFAULT_QUEUE = "celery"  # Where Celery sends a task that names no queue.
_MAX_SIGNATURES, _MAX_DEPTH = 1000, 20
# Our other keys all have a colon. Celery's and kombu's own do not.
_QUEUE = re.compile(rf"(?!{keys.CELERY_RESULT}|{keys.CELERY_GROUP}|_kombu\.)[A-Za-z0-9_.-]{{1,200}}")

Id = Annotated[str, Meta(pattern=rf"(?a)\A{wire.JOB_ID.pattern}\Z")]
Seconds = Annotated[float, Meta(ge=-1e9, le=1e9)]


class _Options(msgspec.Struct, forbid_unknown_fields=True):
    queue: str | None = None
    priority: Annotated[int, Meta(ge=0, le=255)] | None = None
    countdown: Seconds | None = None
    eta: datetime | None = None
    expires: Seconds | datetime | None = None
    time_limit: Seconds | None = None
    soft_time_limit: Seconds | None = None
    ignore_result: bool | None = None
    shadow: str | None = None
    serializer: Literal["json"] | None = None
    # Celery writes these as it puts a workflow together.
    task_id: Id | None = None
    root_id: Id | None = None
    parent_id: Id | None = None
    group_id: Id | None = None
    group_index: int | None = None
    reply_to: Id | None = None
    link: Any = None
    link_error: Any = None
    chain: Any = None
    chord: Any = None


class _Signature(msgspec.Struct):
    task: Annotated[str, Meta(min_length=1, max_length=500)]
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    options: _Options = msgspec.field(default_factory=_Options)
    subtask_type: Literal["chain", "group", "chord"] | None = None
    immutable: bool = False


@dataclass
class Callbacks:
    embed: dict[str, Any] = field(default_factory=dict)  # The third part of a Celery message's body.
    queues: set[str] = field(default_factory=set)
    _count: int = 0

    @classmethod
    def checked(cls, embed: object) -> "Callbacks":
        """Raises `FetchError` for anything beyond the allow-list."""
        rebuilt = cls()
        try:
            given = msgspec.convert(embed or {}, dict[str, Any])
            for name in ("callbacks", "errbacks", "chain"):
                if given.get(name):
                    rebuilt.embed[name] = rebuilt._several(given[name], None, 0)
            if given.get("chord"):
                rebuilt.embed["chord"] = rebuilt._one(given["chord"], None, 0)
        except msgspec.ValidationError as error:
            raise _refusal(f"A callback is not one that this pool sends ({str(error)!a:.200})") from None
        return rebuilt

    def _several(self, signatures: object, queue: str | None, depth: int) -> list[dict[str, Any]]:
        return [self._one(each, queue, depth) for each in msgspec.convert(signatures, list[Any])]

    def _one(self, given: object, queue: str | None, depth: int) -> dict[str, Any]:
        """`queue` is that of the group, chain or chord around it."""
        self._count += 1
        if self._count > _MAX_SIGNATURES or depth > _MAX_DEPTH:
            raise _refusal(f"A job may have {_MAX_SIGNATURES} callbacks, {_MAX_DEPTH} deep")
        signature = msgspec.convert(given, _Signature)
        options = {
            name: value for name, value in msgspec.structs.asdict(signature.options).items() if value is not None
        }
        for name in options.keys() & {"link", "link_error", "chain"}:
            listed = [options[name]] if isinstance(options[name], dict) else options[name]
            options[name] = self._several(listed, None, depth + 1)
        if "chord" in options:
            options["chord"] = self._one(options["chord"], None, depth + 1)
        if "queue" in options and not is_queue_name(queue := options["queue"]):
            raise _refusal("The name of a callback's queue may have only letters, digits, `_`, `.` and `-`")
        kwargs = self._members(signature, queue, depth + 1)
        return msgspec.structs.asdict(signature) | {"kwargs": kwargs, "options": options}

    def _members(self, signature: _Signature, queue: str | None, depth: int) -> dict[str, Any]:
        """A signature's `kwargs`, in which a group, chain or chord keeps its tasks."""
        given = signature.kwargs
        if signature.subtask_type is None:
            self.queues.add(queue or (keys.QUEUE if signature.task == wire.TASK else DEFAULT_QUEUE))
            return given
        if signature.subtask_type != "chord":
            return {"tasks": self._several(given.get("tasks"), queue, depth)}
        header = given.get("header")
        return {
            "header": (self._one if isinstance(header, dict) else self._several)(header, queue, depth),
            "body": self._one(given.get("body"), queue, depth),
            "kwargs": msgspec.convert(given.get("kwargs", {}), dict[str, Any]),
        }


def is_queue_name(name: str) -> bool:
    return bool(_QUEUE.fullmatch(name))


def awaited_ids(embed: object) -> list[str]:
    """The ids of the tasks that a producer may be waiting for, as far as they can be made out."""

    def ids(pending: list[object]) -> Iterator[str]:
        while pending:
            match pending.pop():
                case list(items):
                    pending += items
                case dict(fields):
                    pending += fields.values()
                    if isinstance(found := fields.get("task_id"), str) and wire.JOB_ID.fullmatch(found):
                        yield found

    return list(dict.fromkeys(ids([embed])))[:_MAX_SIGNATURES]


def _refusal(problem: str) -> FetchError:
    return Reason.BAD_OPTION.error(problem=problem)
