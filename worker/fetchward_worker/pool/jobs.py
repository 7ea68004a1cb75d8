"""A job, as the worker that has taken it knows it."""

import threading
import time
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from fetchward import wire
from fetchward.options import Request
from fetchward_policy import AdmittedUrl, FetchError
from fetchward_worker.pipeline.cache import Keys
from fetchward_worker.pool.callbacks import Callbacks, awaited_ids


class Verdict(StrEnum):
    """What Redis decided for a message that a worker took."""

    # The worker holds the job, and gives it to Celery.
    SLOT = auto()  # It has a slot at its host.
    RUN = auto()  # It should need no request: it is cached, or will fail.
    POISON = auto()
    REVOKED = auto()
    FORBIDDEN = auto()  # The worker could not send its callbacks.
    # The worker is done with it.
    WAITS = auto()  # It is parked, or back in its queue.
    GONE = auto()  # It has ended, or another worker has it.
    CANCELLED = auto()  # By its client, like the next.
    LATE = auto()


class Wait(NamedTuple):
    """Why a job gave up its thread."""

    host: str
    delay: float  # Seconds until a retry, or 0 for a slot.
    state: bytes


@dataclass(eq=False)
class Job:
    # From the message.
    id: str
    message: bytes
    is_native: bool  # From our own client, rather than a Celery producer.
    call: tuple[Request, AdmittedUrl] | FetchError
    priority: int = 0
    cache_keys: Keys | None = None
    eta: float | None = None
    expires: float | None = None
    celery_headers: dict[str, object] = field(default_factory=dict)
    callbacks: Callbacks = field(default_factory=Callbacks)
    stranded: list[str] = field(default_factory=list)  # The ids of callbacks that will never be sent.

    # From Redis, when it begins.
    verdict: Verdict = Verdict.GONE
    begun: str = ""  # Names this run, since a worker that was taken for dead may be given the job again.
    is_held: bool = False
    slot: str | None = None  # The host at which it has one.
    state: bytes | None = None  # That of its last `Wait`.
    cached_keys: frozenset[str] = frozenset()

    # As it runs.
    taken_at: float = field(default_factory=time.monotonic)
    cancelled: threading.Event = field(default_factory=threading.Event)
    is_terminated: bool = False
    has_run: bool = False
    wait: Wait | None = None
    code: str = "ok"

    @property
    def step(self) -> int:
        return wire.step(self.priority)

    @property
    def host(self) -> object:
        return self.call.detail.get("host") if isinstance(self.call, FetchError) else self.call[1].host

    def refuse_callbacks(self, error: FetchError) -> None:
        self.call, self.stranded, self.callbacks = error, awaited_ids(self.callbacks.embed), Callbacks()
