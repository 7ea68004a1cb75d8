"""`fetchward redis`: each user can do its whole job, and nothing else. Also over TLS."""

import asyncio
import re
import time
from contextlib import ExitStack, closing

import pytest
import redis

from fetchward import AsyncClient, keys
from lab import eventually
from rig import FETCHWARD, PASSWORDS, GuardedPool, command, failure

KEEP = {"Cache-Control": "max-age=60"}


@pytest.fixture
def guarded(lab):
    with ExitStack() as stack:
        yield lambda way="tcp", **changes: stack.enter_context(closing(GuardedPool(lab.config(**changes), way)))


class Blocking:
    """`Client` behind the interface of `AsyncClient`, so that one test drives both."""

    def __init__(self, inner):
        self.inner = inner
        self.id = getattr(inner, "id", None)

    def __getattr__(self, name):
        async def call(*args, **kwargs):
            value = getattr(self.inner, name)(*args, **kwargs)
            return Blocking(value) if name == "submit" else value

        return call

    def job(self, job_id):
        return Blocking(self.inner.job(job_id))

    async def fetch_many(self, urls):
        for pair in self.inner.fetch_many(urls):
            yield pair


@pytest.mark.parametrize("kind", ["sync", "async"])
def test_clients_and_workers_are_refused_nothing_that_they_need(guarded, site, kind):
    pool, page, slow = guarded(host_concurrency=1, max_queue=3), site.serve(headers=KEEP), site.serve("/slow", delay=5)

    async def use(client):
        queued = await client.submit(page)
        with pytest.raises(TimeoutError):
            await queued.result(timeout=0.1)
        await queued.cancel()
        with failure("cancelled"):
            await queued.result()
        with failure("timeout"):
            await client.fetch(page, deadline=time.time() + 0.2)

        worker = pool.start_worker()
        job = await client.submit(page)
        assert "Night trains" in (await client.job(job.id).result(timeout=20)).content
        assert (await client.fetch(page)).cached
        urls = [f"{page}?{number}" for number in range(8)]
        assert [outcome.status async for _, outcome in client.fetch_many(urls)] == [200] * 8

        running = await client.submit(slow)
        eventually(lambda: site.busy)
        assert (await client.status()).running == 1
        await running.cancel()
        with failure("cancelled"):
            await client.job(running.id).result()

        worker.terminate()
        assert worker.wait(20) == 0
        for _ in range(3):
            await client.submit(page)
        with failure("overloaded"):
            await client.submit(page)

    async def main():
        async with AsyncClient(pool.url_of("client")) as client:
            await use(client if kind == "async" else Blocking(pool.client))

    asyncio.run(main())
    assert pool.refusals() == []


ADMIN = ["KEYS *", "SCAN 0", "RANDOMKEY", "FLUSHALL", "CONFIG GET *", "ACL LIST", "CLIENT LIST", "SELECT 1", "SAVE"]
ADMIN += ["GET other", "SET other 1", f"SORT {keys.QUEUE}", "SUBSCRIBE other", "PSUBSCRIBE *"]
PRYING = [f"LRANGE {keys.QUEUE} 0 -1", f"RPOP {keys.QUEUE}", f"BLMPOP 0.01 1 {keys.QUEUE} LEFT", f"DEL {keys.QUEUE}"]
PRYING += [f"UNLINK {keys.QUEUE}", f"LRANGE {keys.HELD}w 0 -1", "HMGET fetchward:cache:k 0", f"SET {keys.PULSE} 1"]
PRYING += [f"HSET {keys.LIMITS} max_queue 1", f"ZADD {keys.WORKERS} 1 w", "GET celery-task-meta-1", "INFO"]
FORBIDDEN = {
    "client": [
        *ADMIN,
        *PRYING,
        "PUBLISH /0.celery.pidbox x",
        "PSUBSCRIBE /0.celeryev/*",
        "EVAL return 0",
        "EVALSHA 0 0",
    ],
    "worker": [*ADMIN, "PUBLISH /0.celery.pidbox x", "LPUSH celery x", "LPUSH fetchwardx x"],
    "producer": [
        *ADMIN,
        *PRYING[:-2],
        "INFO",
        f"HMGET {keys.JOB}1 result",
        f"EVALSHA 0 1 {keys.JOB}1",
        "BRPOP celery 1",
        f"LPUSH {keys.PROGRESS}a.reply.celery.pidbox x",
    ],
    "serve": [*ADMIN, *PRYING, "PUBLISH /0.celery.pidbox x", "LPUSH callbacks.a x"],
    "flower": [*ADMIN, *PRYING, f"LPUSH {keys.QUEUE} x", f"HMGET {keys.JOB}1 result", "PUBLISH /0.celeryev/task x"],
}


def test_all_else_is_refused(guarded):
    pool = guarded()

    def is_refused(user, line):
        try:
            pool.login(user).execute_command(*line.split())
        except redis.ResponseError as error:
            return isinstance(error, redis.exceptions.NoPermissionError)

    assert [(user, line) for user in FORBIDDEN for line in FORBIDDEN[user] if not is_refused(user, line)] == []
    with pytest.raises(redis.AuthenticationError):
        redis.Redis("127.0.0.1", pool.port, protocol=2).ping()
    durability = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
    assert pool.redis.config_get(*durability) == durability


def test_there_is_no_default_password():
    done = command("redis", "--print", env=PASSWORDS | {"REDIS_WORKER_PASSWORD": "short"})
    assert (done.returncode, done.stdout) == (2, "")
    assert "$REDIS_WORKER_PASSWORD" in done.stderr
    assert command("flower", "--redis", "unix:///nowhere", env={"FLOWER_PASSWORD": ""}).returncode == 2
    assert "user producer" not in command("redis", "--print", env=PASSWORDS | {"REDIS_PRODUCER_PASSWORD": ""}).stdout
    assert "0123456789abcdef" not in command("redis", "--print", env=PASSWORDS, check=True).stdout


@pytest.mark.parametrize("way", ["tcp", "tls", "socket"])
def test_flower_shows_the_pool_and_no_secret_and_can_only_revoke(guarded, site, way):
    pool = guarded(way)
    pool.start_worker(concurrency=1)
    visit = pool.start_flower()
    name = f"fetchward@{pool.client.status().workers[0]}"
    eventually(lambda: name in visit("/workers?json=1")[1])
    job = pool.client.submit(site.serve("/hidden-path") + "?hidden-query")
    job.result(timeout=20)
    eventually(lambda: "SUCCESS" in visit(f"/task/{job.id}")[1])

    paths = ["/", f"/worker/{name}", "/api/workers", f"/task/{job.id}", "/api/tasks", "/broker", "/metrics"]
    pages = {path: visit(path) for path in paths}
    assert {status for status, _ in pages.values()} == {200}
    shown = str(pages)
    assert site.host in shown
    assert [word for word in ["0123456789", "hidden-", "Night trains"] if word in shown] == []

    running, queued = [pool.client.submit(site.handle("/", lambda _: None), priority=each) for each in (0, 9)]
    eventually(lambda: '{"name": "fetchward", "messages": 1}' in visit("/api/queues/length")[1])
    assert re.search(r"<td>fetchward</td>\s*<td[^>]*>1</td>", visit("/broker")[1])
    for each in (queued, running):
        assert visit(f"/api/task/revoke/{each.id}", method="POST")[0] == 200
        with failure("cancelled"):
            each.result(timeout=20)
    for path in [*paths, "/healthcheck", "/static/js/flower.js", "/nothing"]:
        assert [visit(path, login)[0] for login in (None, "fetchward:wrong")] == [401, 401], path
    for path in [f"/api/worker/shutdown/{name}", "/api/task/send-task/fetchward.fetch", "/api/task/revoke"]:
        assert visit(path, method="POST")[0] == 403
    assert visit("/tasks/datatable", method="POST")[0] != 403
    assert pool.refusals() == []
    assert pool.events("library") == []


@pytest.mark.parametrize("fault", ["unknown authority", "other name"])
def test_nobody_logs_in_to_a_redis_with_a_bad_certificate(guarded, fault):
    pool = guarded("tls")

    def url(user):
        sound = pool.url_of(user)
        return sound.partition("?")[0] if fault == "unknown authority" else sound.replace("127.0.0.1", "localhost")

    def logins():
        return pool.redis.info("commandstats")["cmdstat_auth"]["calls"]

    before = logins()
    pool.start([FETCHWARD, "worker", "--config", pool.config], url("worker"))
    pool.start_flower(url("flower"))("/broker")
    done = command("status", "--redis", url("client"))
    assert done.returncode == 1
    assert "certificate verify failed" in done.stderr
    for witness in ['"redis_error"', "Failed to capture events", "Unable to get queues"]:
        eventually(
            lambda witness=witness: any(
                witness in line and "certificate verify failed" in line for line in pool.log.read_text().splitlines()
            ),
            30,
        )
    assert logins() == before
