"""`fetchward redis`: each user can do its whole job, and nothing else. Also over TLS."""

import asyncio
import os
import subprocess
import time
from contextlib import suppress

import pytest
import redis
import trustme

from fetchward import AsyncClient, Client, keys
from lab import eventually, free_port, need_program
from rig import FETCHWARD, Pool, command, failure
from visitor import flower_page

USERS = ["client", "worker", "flower"]
PASSWORDS = {f"REDIS_{user.upper()}_PASSWORD": f"{user}-0123456789abcdef" for user in USERS}
KEEP = {"Cache-Control": "max-age=60"}
LOGIN = "fetchward:flower-login-0123456789"


class GuardedPool(Pool):
    """The pool with the shipped users, and one more that may read the log of refusals."""

    def __init__(self, folder, config, tls=None):
        need_program("redis-server")
        self.folder, self.config, self.workers, self.port = folder, config, [], free_port()
        self.log = folder / "workers.log"
        self.log.touch()
        self.scheme, self.query, options = "redis", "", f"--port {self.port}"
        if tls:
            tls.cert_pem.write_to_path(folder / "ca.pem")
            tls.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "redis.pem")
            self.scheme, self.query = "rediss", f"?ssl_ca_certs={folder}/ca.pem"
            options = f"--port 0 --tls-port {self.port} --tls-auth-clients no"
            options += " --tls-cert-file redis.pem --tls-key-file redis.pem"
        options += " --user admin on >admin-0123456789abcdef ~* &* +@all"
        words = [FETCHWARD, "redis", *options.split()]
        self.server = subprocess.Popen(words, cwd=folder, env=os.environ | PASSWORDS, stdout=subprocess.DEVNULL)
        self.url, self.redis, self.client = self.url_of("worker"), self.login("admin"), Client(self.url_of("client"))

        def answers():
            with suppress(redis.ConnectionError):
                return self.redis.ping()

        eventually(answers)

    def url_of(self, user):
        return f"{self.scheme}://{user}:{user}-0123456789abcdef@127.0.0.1:{self.port}/0{self.query}"

    def login(self, user):
        return redis.Redis.from_url(self.url_of(user), protocol=2)

    def start(self, words, url):
        environment = os.environ | {"FETCHWARD_REDIS_URL": url, "FLOWER_PASSWORD": LOGIN.partition(":")[2]}
        with self.log.open("a") as log:
            self.workers.append(subprocess.Popen([FETCHWARD, *map(str, words)], env=environment, stderr=log))

    def start_flower(self, url=None):
        port = free_port()
        self.start(["flower", "--port", port], url or self.url_of("flower"))
        eventually(lambda: flower_page(port, "/healthcheck", LOGIN)[0] == 200, 40)
        return lambda path, login=LOGIN, **more: flower_page(port, path, login, **more)

    def refusals(self):
        """Less the greetings that redis-py sends on each connection, and can do without."""
        entries = [(entry["username"], entry["reason"], entry["object"]) for entry in self.redis.acl_log(128)]
        return [entry for entry in entries if not entry[2].startswith("client|")]


@pytest.fixture
def guarded(lab, tmp_path):
    pools = []
    yield lambda tls=None, **changes: pools.append(GuardedPool(tmp_path, lab.config(**changes), tls)) or pools[-1]
    for pool in pools:
        pool.close()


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
    "flower": [*ADMIN, *PRYING, f"LPUSH {keys.QUEUE} x", f"HMGET {keys.JOB}1 result", "PUBLISH /0.celeryev/task x"],
}


def test_all_else_is_refused(guarded):
    pool = guarded()

    def is_refused(user, line):
        try:
            pool.login(user).execute_command(*line.split())
        except redis.ResponseError as error:
            return isinstance(error, redis.exceptions.NoPermissionError)

    assert [(user, line) for user in USERS for line in FORBIDDEN[user] if not is_refused(user, line)] == []
    with pytest.raises(redis.AuthenticationError):
        redis.Redis("127.0.0.1", pool.port, protocol=2).ping()
    durability = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
    assert pool.redis.config_get(*durability) == durability


def test_there_is_no_default_password():
    done = command("redis", "--print", env=PASSWORDS | {"REDIS_WORKER_PASSWORD": "short"})
    assert (done.returncode, done.stdout) == (2, "")
    assert "$REDIS_WORKER_PASSWORD" in done.stderr
    assert command("flower", "--redis", "unix:///nowhere", env={"FLOWER_PASSWORD": ""}).returncode == 2
    assert "0123456789abcdef" not in command("redis", "--print", env=PASSWORDS, check=True).stdout


@pytest.mark.parametrize("tls", [False, True], ids=["redis", "rediss"])
def test_flower_shows_the_pool_and_no_secret(guarded, site, tls):
    pool = guarded(tls and trustme.CA())
    pool.start_worker()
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
    assert '"messages": 0' in visit("/api/queues/length")[1]
    for path in [*paths, "/healthcheck", "/static/js/flower.js", "/nothing"]:
        assert [visit(path, login)[0] for login in (None, "fetchward:wrong")] == [401, 401], path
    assert visit(f"/api/worker/shutdown/{name}", method="POST")[0] == 403
    assert pool.refusals() == []
    assert pool.events("library") == []


@pytest.mark.parametrize("fault", ["unknown authority", "other name"])
def test_nobody_logs_in_to_a_redis_with_a_bad_certificate(guarded, fault):
    pool = guarded(trustme.CA())

    def url(user):
        sound = pool.url_of(user)
        return sound.partition("?")[0] if fault == "unknown authority" else sound.replace("127.0.0.1", "localhost")

    def logins():
        return pool.redis.info("commandstats")["cmdstat_auth"]["calls"]

    before = logins()
    pool.start(["worker", "--config", pool.config], url("worker"))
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
