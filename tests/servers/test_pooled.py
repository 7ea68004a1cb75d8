"""Teams' limits in Redis, with the rights of the shipped user `serve` and no worker."""

import asyncio
import os
import subprocess
import tempfile
from contextlib import aclosing, suppress

import pytest
import redis

from fetchward import keys
from fetchward_worker.deploy.passwords import OPTIONAL_REDIS_PASSWORDS, REDIS_PASSWORDS
from fetchward_worker.host_lists import HostLists
from fetchward_worker.servers import pooled
from fetchward_worker.servers.backend import TeamLimitError
from fetchward_worker.servers.keys import digest
from fetchward_worker.servers.teams import Caller
from fetchward_worker.settings import Team
from lab import eventually, need_program
from rig import FETCHWARD, failure

PASSWORD = "0123456789abcdef"


@pytest.fixture(scope="module")
def url_of():
    need_program("redis-server")
    passwords = dict.fromkeys((REDIS_PASSWORDS | OPTIONAL_REDIS_PASSWORDS).values(), PASSWORD)
    words = [FETCHWARD, "redis", *f"--port 0 --unixsocket r.sock --user admin on >{PASSWORD} ~* +@all".split()]
    words += ["--appendonly", "no"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(words, cwd=folder, env=os.environ | passwords, stdout=subprocess.DEVNULL) as server,
    ):

        def url(user):
            return f"unix://{user}:{PASSWORD}@{folder}/r.sock"

        def answers():
            with suppress(redis.RedisError):
                return redis.Redis.from_url(url("admin")).ping()

        try:
            eventually(answers)
            yield url
        finally:
            server.kill()


def run(url, scenario, name, **limits):
    team = Caller(Team(name, digest(name), **limits), HostLists())

    async def main():
        async with aclosing(pooled.PoolBackend(url)) as backend:
            await scenario(backend, team, team.request({"url": "https://a.test/"}, ()))

    asyncio.run(main())


@pytest.mark.parametrize("concurrency", [2, 150])
def test_a_place_is_freed_by_a_result_by_a_cancel_and_by_a_job_that_never_came(url_of, concurrency, monkeypatch):
    admin, name = redis.Redis.from_url(url_of("admin")), f"team{concurrency}"

    async def scenario(backend, team, request):
        async def is_admitted(job):
            await asyncio.sleep(0.02)  # Past the pause between sweeps of many places.
            with suppress(TeamLimitError):
                return await backend.submit(team, job, request) is None

        for number in range(concurrency):
            await backend.submit(team, str(number), request)
        assert not await is_admitted("a")
        admin.hset(f"{keys.JOB}{name}.1", "result", "{}")
        assert [await is_admitted("a"), await is_admitted("b")] == [True, None]
        await backend.cancel(team, "a")
        await backend.submit(team, "b", request)

        admin.delete(f"{keys.JOB}{name}.b")  # As when its result expires unread.
        await asyncio.sleep(0.02)
        await backend._take_place(team, "d", 0)  # As by a replica that dies before it queues the job.
        assert not await is_admitted("c")  # It may be on its way.
        monkeypatch.setattr(pooled, "_QUEUEING_SECONDS", 0)
        assert await is_admitted("c")

    run(url_of("serve"), scenario, name, concurrency=concurrency, rate=100_000)
    assert admin.ttl(f"{keys.TEAM}{name}:jobs") > 0
    assert not [entry for entry in admin.acl_log() if entry["username"] == "serve" and "client|" not in entry["object"]]


def test_limits_that_cannot_be_checked_admit_nothing(url_of):
    async def scenario(backend, team, request):
        with failure("unavailable"):
            await backend.submit(team, "a", request)

    run(url_of("client"), scenario, "limited", rate=5)
    assert not redis.Redis.from_url(url_of("admin")).exists(f"{keys.JOB}limited.a")


@pytest.mark.parametrize(("way", "left"), [("fetch", 0), ("submit", 1)])
def test_a_hang_up_while_a_place_is_taken_leaves_none_without_its_job(url_of, way, left):
    admin = redis.Redis.from_url(url_of("admin"))

    async def scenario(backend, team, request):
        script = backend._limits

        async def reply_after_the_hang_up(**arguments):
            reply = await script(**arguments)
            call.cancel()
            return await asyncio.sleep(0, reply)

        def places_and_jobs():
            return admin.zcard(f"{keys.TEAM}{way}:jobs"), admin.exists(f"{keys.JOB}{way}.a")

        backend._limits = reply_after_the_hang_up
        await asyncio.wait([call := asyncio.create_task(getattr(backend, way)(team, "a", request))])
        await asyncio.to_thread(eventually, lambda: places_and_jobs() == (left, left), 5)

    run(url_of("serve"), scenario, way, concurrency=1)


def test_a_team_with_limits_rides_out_an_outage_for_no_longer_than_its_timeout(url_of, tmp_path):
    socket, link = url_of("serve").rpartition("@")[2], tmp_path / "r"

    async def scenario(backend, team, request):
        with failure("unavailable"):
            await asyncio.wait_for(backend.fetch(team, "a", request.changed(timeout=1)), 6)
        asyncio.get_running_loop().call_later(0.3, link.symlink_to, socket)
        await backend.submit(team, "b", request)
        await backend._take_place(team, "b", 0)  # As after a lost reply.
        with pytest.raises(TeamLimitError):
            await backend.submit(team, "c", request)

    run(url_of("serve").replace(socket, str(link)), scenario, "patient", concurrency=1)
