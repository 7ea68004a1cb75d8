"""The service's jobs and limits in a pool. All of it is in Redis, so any replica can answer any call."""

import asyncio
import time
from contextlib import suppress
from importlib.resources import files

import redis.asyncio

from fetchward import AsyncClient, keys, wire
from fetchward._redis.errors import is_failover, is_passing, translate
from fetchward._redis.session import CONNECTION, PATIENCE
from fetchward.options import Request
from fetchward.page import Page
from fetchward_policy import ErrorCode, FetchError
from fetchward_worker.servers.backend import over_concurrency, over_rate
from fetchward_worker.servers.teams import Caller

_CONNECTIONS = 8
_RETRY_SECONDS = 0.2
_QUEUEING_SECONDS = PATIENCE + 3  # The longest that a client tries to queue a job.


class PoolBackend:
    def __init__(self, redis_url: str) -> None:
        self._client = AsyncClient(redis_url)
        connections = redis.asyncio.BlockingConnectionPool.from_url(
            redis_url, max_connections=_CONNECTIONS, timeout=PATIENCE, **CONNECTION
        )
        self._redis = redis.asyncio.Redis.from_pool(connections)
        self._limits = self._redis.register_script(files(__package__).joinpath("limits.lua").read_text())

    async def fetch(self, team: Caller, job_id: str, request: Request) -> Page:
        try:
            await self._take_place(team, job_id, min(PATIENCE, request.options["timeout"] or PATIENCE))
        except asyncio.CancelledError:  # Redis may have given the place already.
            await self._free_place(team, job_id)
            raise
        try:
            return await self._client.run(request, pool_id(team, job_id))
        finally:
            await self._free_place(team, job_id)

    async def submit(self, team: Caller, job_id: str, request: Request) -> None:
        """A hang-up half way would leave a place without a job, or a job without a place."""
        await asyncio.shield(self._submit(team, job_id, request))

    async def _submit(self, team: Caller, job_id: str, request: Request) -> None:
        await self._take_place(team, job_id, PATIENCE)
        try:
            await self._client.enqueue(request, pool_id(team, job_id))
        except FetchError:
            await self._free_place(team, job_id)
            raise
        if team.concurrency:  # From now on a missing record means that the job is over, however soon that is.
            with suppress(redis.RedisError):
                await self._redis.zadd(_places(team), {pool_id(team, job_id): 0}, xx=True)

    async def result(self, team: Caller, job_id: str, wait: float) -> Page | None:
        try:
            page = await self._client.job(pool_id(team, job_id)).result(wait)
        except TimeoutError:
            await self._client.status()  # The wait rides out an outage, which must not pass for a job that runs.
            return None
        except FetchError as error:
            if error.code not in (ErrorCode.UNKNOWN_JOB, ErrorCode.UNAVAILABLE):
                await self._free_place(team, job_id)
            raise
        await self._free_place(team, job_id)
        return page

    async def cancel(self, team: Caller, job_id: str) -> None:
        await self._client.job(pool_id(team, job_id)).cancel()
        await self._free_place(team, job_id)

    async def aclose(self) -> None:
        await self._client.close()
        await self._redis.aclose()

    async def _take_place(self, team: Caller, job_id: str, patience: float) -> None:
        """Rides out a restart or a failover for `patience` seconds, as the client does."""
        if not (team.rate or team.concurrency):
            return
        give_up = time.monotonic() + patience
        while True:
            try:
                await self._check_limits(team, job_id)
                return
            except redis.RedisError as error:
                if is_failover(error):  # Or they would stay with the old primary.
                    await self._redis.connection_pool.disconnect(inuse_connections=False)
                if not is_passing(error) or time.monotonic() > give_up:
                    raise translate(error) from error
            await asyncio.sleep(_RETRY_SECONDS)

    async def _check_limits(self, team: Caller, job_id: str) -> None:
        limits = 1 / team.rate if team.rate else 0, team.concurrency or 0
        refusal = await self._limits(
            keys=[f"{keys.TEAM}{team.name}:rate", _places(team), f"{keys.TEAM}{team.name}:swept"],
            args=[pool_id(team, job_id), keys.JOB, *limits, wire.JOB_TTL, _QUEUEING_SECONDS],
        )
        if refusal:
            raise over_rate(team, float(refusal[1])) if refusal[0] == b"rate" else over_concurrency(team)

    async def _free_place(self, team: Caller, job_id: str) -> None:
        """If this fails, the script finds that the job has ended."""
        if team.concurrency:
            with suppress(redis.RedisError):  # A call whose caller has gone may be cancelled again at every await.
                await asyncio.shield(self._redis.zrem(_places(team), pool_id(team, job_id)))


def _places(team: Caller) -> str:
    """The key of the jobs that count against a team's `concurrency`."""
    return f"{keys.TEAM}{team.name}:jobs"


def pool_id(team: Caller, job_id: str) -> str:
    """A job's id in the pool and in the workers' logs. A caller gives only the last part, which has no dot."""
    return f"{team.name}.{job_id}"
