"""A worker's dealings with Redis. Each is one atomic step of the script in `lua/`."""

import secrets
import socket
import time
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from fetchward import keys, wire
from fetchward.page import Outcome
from fetchward_policy import FetchError, Reason
from fetchward_worker.pool import restrictions, telemetry
from fetchward_worker.pool.cache import RedisCache
from fetchward_worker.pool.connection import WatchedRedis
from fetchward_worker.pool.jobs import Job, Verdict, Wait
from fetchward_worker.settings import Settings

LEASE = 8  # Seconds without a heartbeat after which a worker counts as dead.

_PUBLISH_AGAIN_AFTER = 0.1
_PARTS = ["common", "hosts", "parking", "cache", "delivery", "results", "maintenance"]
_SHARED_SETTINGS = ["host_concurrency", "host_rate", "max_queue", "result_ttl", "cache_ttl", "cache_bytes", "timeout"]
_NOT_HELD = {Verdict.WAITS, Verdict.GONE, Verdict.CANCELLED, Verdict.LATE}


def _lua(value: object) -> str:
    return f"{{{', '.join(map(_lua, value))}}}" if isinstance(value, tuple) else f"[[{value}]]"


SCRIPT = "\n".join(
    [
        "#!lua flags=allow-oom",  # A full Redis must still be worked off. `require_room` sets a bound.
        *(f"local {name} = {_lua(value)}" for name, value in vars(keys).items() if name.isupper()),
        *(f"local {name} = {getattr(wire, name)}" for name in ("JOB_TTL", "INBOX_TTL", "BULK_STEP")),
        *((Path(__file__).parent / "lua" / f"{name}.lua").read_text() for name in _PARTS),
        "return {operations[ARGV[1]](cjson.decode(ARGV[3])) or false, faults}",
    ]
)


class News(NamedTuple):
    waiting: int  # Jobs in the whole pool.
    cancelled: set[str]  # The ids of running jobs that nobody waits for any more.
    withdrawn: list[tuple[bytes, Verdict]]  # The messages of parked jobs that their clients have ended.
    eviction: str  # Redis's maxmemory-policy.


class JobStore:
    """Thread-safe. Every method may raise `RedisError`, and may then be called again."""

    def __init__(self, redis: WatchedRedis, settings: Settings, concurrency: int) -> None:
        self.redis, self.concurrency = redis, concurrency
        self.worker = f"{socket.gethostname().replace(' ', '-')}.{secrets.token_hex(4)}"
        self.reserved_threads = concurrency // 10  # No bulk job gets these.
        self._timeout, self._restrictions = settings.timeout, restrictions.encode(settings)
        self._script = redis.register_script(SCRIPT)
        self._unheard: deque[tuple[float, str]] = deque()  # When each result that had no subscriber was stored.
        me = {"worker": self.worker, "lease": LEASE, "reserved_threads": self.reserved_threads}
        self._me = msgspec.json.encode(me | {name: getattr(settings, name) for name in _SHARED_SETTINGS})

    # Delivery.

    def take(self, free_threads: int, most: int) -> list[bytes]:
        """Unless a message is begun or discarded, it soon goes back to its queue."""
        return list(self._call("take", {"free_threads": free_threads, "most": most}))

    def return_arrivals(self) -> None:
        self._call("return_arrivals", {})

    def discard(self, message: bytes) -> None:
        self.redis.lrem(keys.ARRIVING, 0, message)  # type: ignore[arg-type]

    def begin(self, jobs: list[Job], free_threads: int) -> set[int]:
        """Gives each job its verdict, and returns the steps whose queues hold more."""
        request = {"jobs": list(map(self._describe, jobs)), "free_threads": free_threads}
        now, lengths, decisions = self._call("begin", request, *(job.message for job in jobs))
        for job, (verdict, *details) in zip(jobs, decisions, strict=True):
            job.verdict = Verdict(verdict.decode())
            if job.verdict not in _NOT_HELD:
                slot, job.state, cached = details
                job.is_held, job.begun, job.slot = True, now.decode(), slot and slot.decode()
                job.cached_keys = frozenset(key.decode() for key in cached)
        return {step for step, length in enumerate(lengths) if length}

    def finish(self, job: Job, outcome: Outcome, cache: RedisCache) -> bool:
        """Frees the job's slot and fills the cache. For a job of our own client's, this also stores the result and
        acknowledges. False if the outcome is to be dropped, as a failure is when the worker has lost its lease.
        """
        facts = {"is_failure": isinstance(outcome, FetchError), "dropped": cache.dropped, "stored": cache.stored}
        result = _encoded(outcome) if job.is_native else b""
        stands = bool(self._call("finish", _identify(job) | facts, result, *cache.payloads))
        job.slot, job.is_held = None, stands and not job.is_native
        return stands

    def acknowledge(self, job: Job) -> None:
        self._call("acknowledge", _identify(job))

    def park(self, job: Job, wait: Wait) -> None:
        self._call("park", _identify(job) | {"host": wait.host, "delay": wait.delay}, wait.state)

    def revoke(self, ids: list[str]) -> set[str]:
        """Gives the ids of the jobs that another worker holds."""
        return {job.decode() for job in self._call("revoke", ids, _encoded(Reason.CANCELLED.error()))}

    # Hosts and the cache.

    def acquire(self, job: Job, host: str, can_park: bool) -> float:
        """Trades a job's slot for one at `host`. Gives 0, or the seconds to wait before asking again."""
        delay = float(self._call("acquire", _identify(job) | {"host": host, "can_park": can_park}))
        job.slot = None if delay else host
        return delay

    def release(self, job: Job, pause: float) -> None:
        if job.slot:
            self._call("release", _identify(job) | {"pause": pause})
            job.slot = None

    def count(self, host: str) -> None:
        self._call("count", host)

    def read_cache(self, wanted: dict[str, object]) -> list[bytes]:
        return list(self._call("read_cache", wanted))

    # For Celery.

    def store_result(self, key: str, value: str) -> None:
        if not self._call("store_result", key, value):
            self._unheard.append((time.monotonic(), key))

    def publish_again(self) -> None:
        """Celery's `get` sends SUBSCRIBE and GET on two connections, and a busy Redis may take the GET first. It would
        wait for ever for a result that came between them. Only one thread may call this.
        """
        due = []
        while self._unheard and self._unheard[0][0] < time.monotonic() - _PUBLISH_AGAIN_AFTER:
            due.append(self._unheard.popleft()[1])
        if due:
            self._call("publish_again", due)

    def send_message(self, queue: str, message: str) -> None:
        self._call("send_message", queue, message)

    # The worker's own life.

    def heartbeat(self, running: list[str], is_first: bool) -> News:
        request = {"running": running, "is_first": is_first}
        waiting, cancelled, dropped, eviction = self._call("heartbeat", request, self._restrictions)
        withdrawn = [(message, Verdict(verdict.decode())) for message, verdict in dropped]
        return News(waiting, {job.decode() for job in cancelled}, withdrawn, eviction.decode())

    def retire(self) -> None:
        self._call("retire", {})

    def _describe(self, job: Job) -> dict[str, object]:
        facts = _identify(job) | {"eta": job.eta or False, "callback_queues": list(job.callbacks.queues)}
        ends = [job.expires]
        if not isinstance(job.call, FetchError):
            request, url = job.call
            options = request.options
            ends.append(options["deadline"])
            facts |= {
                "host": url.host,
                "cache_keys": job.cache_keys or False,
                "version": options["version"] or False,
                "reads_cache": bool(job.cache_keys and (options["version"] or not options["fresh"])),
                "is_later_window": bool(options["start"]),
                "timeout": options["timeout"] or self._timeout,
            }
        return facts | {"is_late": any(end is not None and end <= time.time() for end in ends)}

    def _call(self, operation: str, request: object, *payloads: bytes | str) -> Any:
        reply, faults = self._script(args=[operation, self._me, msgspec.json.encode(request), *payloads])
        for fault in faults:
            telemetry.redis_error(fault.decode(errors="replace"))
        return reply


def _identify(job: Job) -> dict[str, object]:
    """JSON's null is true to Lua, so here and above what is missing is False."""
    return {
        "id": job.id,
        "is_native": job.is_native,
        "step": job.step,
        "begun": job.begun,
        "slot": job.slot or False,
        "key": job.cache_keys.static if job.cache_keys else False,  # Equal jobs have the same.
    }


def _encoded(outcome: Outcome) -> bytes:
    return msgspec.json.encode(wire.result(outcome))
