"""A job as a client knows it."""

import math
import secrets
import time
from dataclasses import dataclass, field, replace
from typing import Self

from fetchward import keys, wire
from fetchward.options import Request


@dataclass
class JobRef:
    """One that another process submitted has only its id."""

    id: str
    request: Request | None = None
    deadline: float | None = None  # By this machine's clock.
    covers_queue: bool = False  # Its timeout runs from `asked_at`.
    keeps_id: bool = False  # Its caller chose it.
    asked_at: float = field(default_factory=time.time)

    @classmethod
    def new(cls, request: Request, job_id: str | None = None) -> Self:
        options = request.options
        ref = cls(job_id or secrets.token_hex(16), request, options["deadline"], options["include_queue"], bool(job_id))
        if ref.covers_queue and options["timeout"]:  # Even if Redis cannot be asked.
            ref.deadline = min(ref.deadline or math.inf, ref.asked_at + options["timeout"])
        return ref

    def renewed(self) -> Self:
        """The same job, to be sent again. A new id keeps it apart from any run that its last sending started."""
        return self if self.keeps_id else replace(self, id=secrets.token_hex(16))

    @property
    def lacks_deadline(self) -> bool:
        return bool(self.request and self.request.options["include_queue"])

    def cover_queue(self, default_timeout: float, clock_offset: float) -> None:
        """Turns `include_queue` into a deadline. Workers get it by Redis's clock, since a caller's may be far off."""
        if self.request and self.lacks_deadline:
            options = self.request.options
            given, end = options["deadline"] or math.inf, self.asked_at + (options["timeout"] or default_timeout)
            self.deadline = min(given, end)
            self.request = self.request.changed(deadline=min(given, end + clock_offset), include_queue=False)

    @property
    def shared_deadline(self) -> float | None:
        return self.request.options["deadline"] if self.request else None

    @property
    def key(self) -> str:
        return keys.JOB + self.id

    @property
    def queue(self) -> str:
        return keys.QUEUES[wire.step(self.request.options["priority"] if self.request else 0)]

    @property
    def message(self) -> str:
        return wire.encode_job(self.id, self.request) if self.request else ""
