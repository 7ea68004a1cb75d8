"""The service's jobs, limits and results when there is no pool. Only the event loop's thread touches them."""

import asyncio
import sys
import time
from collections import OrderedDict, defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import msgspec

from fetchward import wire
from fetchward.options import Request
from fetchward.page import Outcome, Page, unwrap
from fetchward_policy import FetchError, Reason
from fetchward_worker.logs import log, trace
from fetchward_worker.servers.backend import TeamLimitError, over_concurrency, over_rate
from fetchward_worker.servers.runner import MAX_RUNNING, AsyncRunner
from fetchward_worker.servers.teams import Caller

MAX_RESULT_BYTES = 64 * 2**20  # For each team.
_ENTRY_BYTES = 300


class _Result(NamedTuple):
    data: bytes  # As a pool stores it, which is compact and keeps no traceback alive.
    expiry: float


class Results:
    """One team's results. To make room it forgets those that have been read, and never one that has not."""

    def __init__(self, ttl: float) -> None:
        self._ttl, self._bytes = ttl, 0
        self._results: OrderedDict[str, _Result] = OrderedDict()  # The oldest first.
        self._read: OrderedDict[str, None] = OrderedDict()

    def add(self, job_id: str, outcome: Outcome) -> None:
        result = self._results[job_id] = _Result(
            msgspec.json.encode(wire.result(outcome)), time.monotonic() + self._ttl
        )
        self._bytes += _size(result)

    def read(self, job_id: str) -> Outcome:
        self._expire()
        if job_id not in self._results:
            return Reason.UNKNOWN_JOB.error()
        self._read[job_id] = None
        return wire.decode_outcome(self._results[job_id].data)

    def make_room(self) -> bool:
        self._expire()
        while self._bytes >= MAX_RESULT_BYTES and self._read:
            self._forget(next(iter(self._read)))
        return self._bytes < MAX_RESULT_BYTES

    def _expire(self) -> None:
        while self._results and next(iter(self._results.values())).expiry <= time.monotonic():
            self._forget(next(iter(self._results)))

    def _forget(self, job_id: str) -> None:
        self._bytes -= _size(self._results.pop(job_id))
        self._read.pop(job_id, None)


def _size(result: _Result) -> int:
    return sys.getsizeof(result.data) + _ENTRY_BYTES


@dataclass
class _TeamState:
    results: Results
    jobs: dict[str, asyncio.Task[Page]] = field(default_factory=dict)  # Those submitted that have not ended.
    in_flight: int = 0  # These, and the calls that wait for a page.
    due: float = 0  # When its calls so far would have ended at an even rate.


class EmbeddedBackend:
    def __init__(self, runner: AsyncRunner, result_ttl: float) -> None:
        self._runner = runner
        self._teams: defaultdict[str, _TeamState] = defaultdict(lambda: _TeamState(Results(result_ttl)))

    async def fetch(self, team: Caller, job_id: str, request: Request) -> Page:
        state = self._take_place(team)
        try:
            return await self._runner.run(request)
        finally:
            state.in_flight -= 1

    async def submit(self, team: Caller, job_id: str, request: Request) -> None:
        if not self._teams[team.name].results.make_room():
            raise TeamLimitError("has too many results that it has not read")
        state = self._take_place(team)
        state.jobs[job_id] = asyncio.create_task(self._runner.run(request))
        state.jobs[job_id].add_done_callback(partial(_end, team, state, job_id))

    async def result(self, team: Caller, job_id: str, wait: float) -> Page | None:
        state = self._teams[team.name]
        if job := state.jobs.get(job_id):
            await asyncio.wait([job], timeout=wait)
        return None if job_id in state.jobs else unwrap(state.results.read(job_id))

    async def cancel(self, team: Caller, job_id: str) -> None:
        if job := self._teams[team.name].jobs.get(job_id):
            job.cancel()
            await asyncio.wait([job])

    def _take_place(self, team: Caller) -> _TeamState:
        """limits.lua does the same for a pool."""
        state, now = self._teams[team.name], time.monotonic()
        interval = 1 / team.rate if team.rate else 0
        if (early := state.due - now - max(0, 1 - interval)) > 0:
            raise over_rate(team, early)
        if team.concurrency and state.in_flight >= team.concurrency:
            raise over_concurrency(team)
        if sum(each.in_flight for each in self._teams.values()) >= MAX_RUNNING:
            raise Reason.OVERLOADED.error()
        state.due = max(state.due, now) + interval
        state.in_flight += 1
        return state


def _end(team: Caller, state: _TeamState, job_id: str, job: asyncio.Task[Page]) -> None:
    del state.jobs[job_id]
    state.in_flight -= 1
    try:
        outcome: Outcome = Reason.CANCELLED.error() if job.cancelled() else job.result()
    except FetchError as error:
        outcome = error
    except Exception as error:
        outcome = Reason.INTERNAL.error(trace(error))
    state.results.add(job_id, outcome)
    log("job", team=team.name, job=job_id, **{"code": "ok"} if isinstance(outcome, Page) else outcome.for_log())
