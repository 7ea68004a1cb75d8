"""A worker's dealings with Redis. Each is one atomic step of the script in `lua/`."""

import secrets
import socket
import time
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import redis

from fetchward import wire
from fetchward.page import Outcome
from fetchward_policy import FetchError
from fetchward_worker.errors import StartupError
from fetchward_worker.pool import cache
from fetchward_worker.pool.jobs import Job, Verdict
from fetchward_worker.settings import Settings

LEASE = 8  # Seconds without a tick after which a worker counts as dead.

_NAMES = ["QUEUE", "ARRIVING", "PARKED", "HELD", "JOB", "INBOX", "WITHDRAWN", "LIMITS", "PULSE", "WORKERS"]
_NAMES += ["JOB_TTL", "INBOX_TTL"]
_PARTS = ["gates", "cache", "delivery", "chores"]
_SCRIPT = "\n".join(
    [
        "#!lua flags=allow-oom",  # A full Redis must still be worked off. `finish` sets its own bound.
        *(f"local {name} = {getattr(wire, name)!r}" for name in _NAMES),
        f"local CACHE = {cache.PREFIX!r}",
        "local me, operations, clock = cjson.decode(ARGV[2]), {}, redis.call('TIME')",
        "local now = clock[1] + clock[2] / 1e6",  # Redis's clock alone times leases, so workers' need not agree.
        *((Path(__file__).parent / "lua" / f"{name}.lua").read_text() for name in _PARTS),
        "return operations[ARGV[1]](cjson.decode(ARGV[3]))",
    ]
)


class Tick(NamedTuple):
    depth: int
    cancelled: list[str]  # The ids of running jobs that nobody waits for any more.
    withdrawn: list[tuple[bytes, Verdict]]  # The messages of parked jobs that their clients have ended.


class Ledger:
    def __init__(self, url: str, settings: Settings) -> None:
        self.worker = f"{socket.gethostname().replace(' ', '-')}.{secrets.token_hex(4)}"
        self._settings = settings
        self._redis: Any = redis.Redis.from_url(
            url, max_connections=2**31, socket_timeout=5, socket_connect_timeout=2, protocol=2
        )
        self._script = self._redis.register_script(_SCRIPT)
        shared = ["host_concurrency", "host_rate", "max_queue", "result_ttl", "cache_ttl", "cache_bytes"]
        me = {"worker": self.worker, "lease": LEASE} | {name: getattr(settings, name) for name in shared}
        self._me = msgspec.json.encode(me)

    def check_login(self) -> None:
        """A Redis that is down may come back, but a wrong password will not mend itself."""
        try:
            self._redis.ping()
        except (redis.AuthenticationError, redis.ResponseError) as error:
            raise StartupError(f"Redis refuses this worker: {error}") from None
        except redis.RedisError:
            return

    def await_message(self, seconds: float) -> list[bytes]:
        """Takes the next message, if one comes. Unless it is begun or discarded, it soon goes back to the queue."""
        try:
            return [message] if (message := self._redis.blmove(wire.QUEUE, wire.ARRIVING, seconds, "RIGHT")) else []
        except redis.OutOfMemoryError:
            time.sleep(0.05)
            return self.take(1)

    def take(self, count: int) -> list[bytes]:
        return list(self._call("take", {"count": count}))

    def return_arrivals(self) -> None:
        self._call("return_arrivals", {})

    def discard(self, message: bytes) -> None:
        self._redis.lrem(wire.ARRIVING, 0, message)

    def begin(self, jobs: list[Job]) -> int:
        """Gives each job its verdict, and returns how many messages are still in the queue."""
        backlog, verdicts = self._call("begin", list(map(self._describe, jobs)), *(job.message for job in jobs))
        for job, verdict in zip(jobs, verdicts, strict=True):
            job.verdict = Verdict(verdict.decode())
        return int(backlog)

    def enter(self, job: Job, host: str) -> float:
        """Trades a job's turn for one at `host`. Gives 0, or the seconds to wait before asking again."""
        delay = float(self._call("enter", {"id": job.id, "turn": job.turn or False, "host": host}))
        job.turn = None if delay else host
        return delay

    def count(self, host: str) -> None:
        self._call("count", {"host": host})

    def leave(self, job: Job, pause: float) -> None:
        if job.turn:
            self._call("leave", {"id": job.id, "turn": job.turn, "pause": pause})
            job.turn = None

    def cached(self, key: str, version: str | None, first: int, last: int) -> list[bytes]:
        return list(self._call("cached", {"key": key, "version": version or False, "first": first, "last": last}))

    def finish(self, job: Job, outcome: Outcome, written: cache.RedisCache) -> bool:
        """Stores the result and any document, and gives up all that the job holds. False if Redis has no room."""
        facts: dict[str, object] = {
            "id": job.id,
            "is_native": job.is_native,
            "turn": job.turn or False,
            "key": job.key or False,
        }
        facts |= {"dropped": written.dropped, "stored": written.stored or False}
        return bool(self._call("finish", facts, job.encode(outcome), *written.fields))

    def tick(self, running: list[str], is_first: bool) -> Tick:
        """Renews the lease, and does the pool's chores."""
        depth, cancelled, withdrawn = self._call("tick", {"running": running, "is_first": is_first})
        dropped = [(message, Verdict(verdict.decode())) for message, verdict in withdrawn]
        return Tick(depth, [job.decode() for job in cancelled], dropped)

    def retire(self) -> None:
        self._call("retire", {})

    def _describe(self, job: Job) -> dict[str, object]:
        facts = {"id": job.id, "is_native": job.is_native}
        if isinstance(job.call, FetchError):
            return facts
        request, url = job.call
        options = request.options
        return facts | {
            "host": url.host,
            "key": job.key or False,
            "keys": job.cache_keys or [],
            "version": options["version"] or False,
            "reads_cache": bool(job.key) and not options["fresh"],
            "is_later_window": bool(options["start"]),
            "is_late": options["deadline"] is not None and options["deadline"] <= time.time(),
            "timeout": options["timeout"] or self._settings.timeout,
        }

    def _call(self, operation: str, subject: object, *more: bytes) -> Any:
        return self._script(args=[operation, self._me, msgspec.json.encode(subject), *more])
