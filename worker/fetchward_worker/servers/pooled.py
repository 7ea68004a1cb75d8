"""The service's jobs and limits in a pool. All of it is in Redis, so any replica can answer any call."""

import asyncio
from contextlib import suppress
from importlib.resources import files

import redis.asyncio

from fetchward import AsyncClient, keys, wire
from fetchward._redis.errors import is_failover, translate
from fetchward._redis.session import CONNECTION, PATIENCE
from fetchward.options import Request
from fetchward.page import Page
from fetchward_policy import ErrorCode, FetchError
from fetchward_worker.servers.backend import over_concurrency, over_rate
from fetchward_worker.servers.teams import Caller

_CONNECTIONS = 8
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
        await self._take_place(team, job_id)
        try:
            return await self._client.run(request, pool_id(team, job_id))
        finally:
            if team.concurrency:  # A call whose caller has gone may be cancelled again at every await.
                await asyncio.shield(self._free_place(team, job_id))

    async def submit(self, team: Caller, job_id: str, request: Request) -> None:
        await self._take_place(team, job_id)
        try:
            await self._client.enqueue(request, pool_id(team, job_id))
        except FetchError:
            await self._free_place(team, job_id)
            raise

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

    async def _take_place(self, team: Caller, job_id: str) -> None:
        if not (team.rate or team.concurrency):
            return
        limits = 1 / team.rate if team.rate else 0, team.concurrency or 0
        try:
            refusal = await self._limits(
                keys=[f"{keys.TEAM}{team.name}:{part}" for part in ("rate", "jobs", "swept")],
                args=[pool_id(team, job_id), keys.JOB, *limits, wire.JOB_TTL, _QUEUEING_SECONDS],
            )
        except redis.RedisError as error:
            if is_failover(error):  # Or they would stay with the old primary.
                await self._redis.connection_pool.disconnect(inuse_connections=False)
            raise translate(error) from error
        if refusal:
            raise over_rate(team, float(refusal[1])) if refusal[0] == b"rate" else over_concurrency(team)

    async def _free_place(self, team: Caller, job_id: str) -> None:
        """If this fails, the script finds that the job has ended."""
        if team.concurrency:
            with suppress(redis.RedisError):
                await self._redis.zrem(f"{keys.TEAM}{team.name}:jobs", pool_id(team, job_id))


def pool_id(team: Caller, job_id: str) -> str:
    """A job's id in the pool and in the workers' logs. A caller gives only the last part, which has no dot."""
    return f"{team.name}.{job_id}"
