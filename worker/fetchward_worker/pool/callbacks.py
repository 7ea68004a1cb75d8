"""What a Celery producer wants done after a fetch: callbacks, the rest of a chain, a chord's body.

A worker sends each as a message, with rights in Redis that the job's sender may lack. So each is rebuilt from the
fields below, and can name nothing but a task and a plain queue.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal, TypeGuard

import msgspec
from msgspec import Meta

from fetchward import keys, wire
from fetchward_policy import FetchError, Reason

DEFAULT_QUEUE = "celery"  # Where Celery sends a task that names no queue.
_MAX_SIGNATURES, _MAX_NESTING = 1000, 60
# Our other keys all have a colon. Celery's and kombu's own do not.
_QUEUE = re.compile(rf"(?!{keys.CELERY_RESULT}|{keys.CELERY_GROUP}|_kombu\.)[A-Za-z0-9_.-]{{1,200}}")
REPLY_QUEUE = ".reply.celery.pidbox"  # Ends the name of a list for replies to remote commands. Workers may write there.
_MEMBERS = {"tasks", "header", "body"}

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
    headers: dict[str, Any] | None = None
    serializer: Literal["json"] | None = None
    # Celery writes these as it puts a workflow together.
    task_id: Id | None = None
    root_id: Id | None = None
    parent_id: Id | None = None
    group_id: Id | None = None
    group_index: int | None = None
    reply_to: Id | None = None
    add_to_parent: bool | None = None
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
        if any(depth > _MAX_NESTING for depth, _ in _containers(embed)):  # Celery walks them by recursion.
            raise refusal(f"The JSON of a job's callbacks may be nested {_MAX_NESTING} deep")
        rebuilt = cls()
        try:
            given = msgspec.convert(embed or {}, dict[str, Any])
            for name in ("callbacks", "errbacks", "chain"):
                if given.get(name):
                    rebuilt.embed[name] = rebuilt._several(given[name], None)
            if given.get("chord"):
                rebuilt.embed["chord"] = rebuilt._one(given["chord"], None)
        except ValueError as error:
            raise refusal(f"A callback is not one that this pool sends ({str(error)!a:.200})") from None
        return rebuilt

    def _several(self, signatures: object, queue: str | None) -> list[dict[str, Any]]:
        return [self._one(each, queue) for each in msgspec.convert(signatures, list[Any])]

    def _one(self, given: object, queue: str | None) -> dict[str, Any]:
        """`queue` is that of the group, chain or chord around it."""
        self._count += 1
        if self._count > _MAX_SIGNATURES:
            raise refusal(f"A job may have {_MAX_SIGNATURES} callbacks at most")
        signature = msgspec.convert(given, _Signature)
        options = {
            name: value for name, value in msgspec.structs.asdict(signature.options).items() if value is not None
        }
        for name in options.keys() & {"link", "link_error", "chain"}:
            listed = [options[name]] if isinstance(options[name], dict) else options[name]
            options[name] = self._several(listed, None)
        if "chord" in options:
            options["chord"] = self._one(options["chord"], None)
        if "queue" in options and not is_queue_name(queue := options["queue"]):
            raise refusal("The name of a callback's queue may have only letters, digits, `_`, `.` and `-`")
        if queue and queue.endswith(REPLY_QUEUE):
            raise refusal("A callback cannot go to a queue for replies to remote commands")
        kwargs = self._members(signature, queue)
        return msgspec.structs.asdict(signature) | {"kwargs": kwargs, "options": options}

    def _members(self, signature: _Signature, queue: str | None) -> dict[str, Any]:
        """A signature's `kwargs`, in which a group, chain or chord keeps its tasks."""
        given = signature.kwargs
        if signature.subtask_type is None:
            self.queues.add(queue or (keys.QUEUE if signature.task == wire.TASK else DEFAULT_QUEUE))
            return given
        if signature.subtask_type != "chord":
            return {"tasks": self._several(given.get("tasks"), queue)}
        header, passed_on = given.get("header"), msgspec.convert(given.get("kwargs", {}), dict[str, Any])
        # Celery lays these over the `kwargs` of a workflow in the header, where they would replace its checked tasks.
        if any(isinstance(each, dict) and each.keys() & _MEMBERS for _, each in _containers(passed_on)):
            raise refusal("A chord may pass on no keyword argument named `tasks`, `header` or `body`")
        return {
            "header": (self._one if isinstance(header, dict) else self._several)(header, queue),
            "body": self._one(given.get("body"), queue),
            "kwargs": passed_on,
        }


def is_queue_name(name: str) -> bool:
    return bool(_QUEUE.fullmatch(name))


def awaited_ids(embed: object) -> list[str]:
    """The ids of the tasks that a producer may be waiting for, as far as they can be made out."""
    found = (each.get("task_id") for _, each in _containers(embed) if isinstance(each, dict))
    return list(dict.fromkeys(filter(is_id, found)))[:_MAX_SIGNATURES]


def is_id(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and bool(wire.JOB_ID.fullmatch(value))


def _containers(value: object) -> Iterator[tuple[int, object]]:
    """Each list and object in some JSON, with its depth."""
    pending = [(0, value)]
    while pending:
        depth, value = pending.pop()
        if isinstance(value, list | dict):
            yield depth, value
            pending += [(depth + 1, each) for each in (value.values() if isinstance(value, dict) else value)]


def refusal(problem: str) -> FetchError:
    return Reason.BAD_OPTION.error(problem=problem)
