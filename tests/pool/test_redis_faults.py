"""Redis as people really have it: set up for another purpose, or managed and failing over."""

import asyncio
import base64
import json
import logging
import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

import pytest
from celery import chord

from fetchward import AsyncClient, Client, keys, wire
from lab import article, eventually, free_port
from rig import command, producer


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("CONFIG SET maxmemory-policy volatile-lru", "noeviction"),
        ("ACL SETUSER default -info", "'info'"),
        ("ACL SETUSER default -@scripting", "Lua"),
        ("ACL SETUSER default -blmove -zscore", "ZSCORE, BLMOVE"),
        ("ACL SETUSER default resetchannels", "PSUBSCRIBE"),
    ],
)
def test_a_worker_refuses_a_redis_that_cannot_hold_a_pool(new_pool, change, named):
    pool = new_pool(workers=0)
    pool.redis.execute_command(*change.split())
    assert pool.start_worker(may_die=True).wait(20) == 2
    assert named in pool.log.read_text()


def test_the_doctor_checks_a_server(new_pool):
    pool = new_pool(workers=0)
    pool.redis.config_set("appendonly", "no")
    sound = command("doctor", "--redis", pool.url, env={"FETCHWARD_JAVASCRIPT": "false"})
    assert (sound.returncode, "note    Redis keeps no append-only file" in sound.stdout) == (0, True), sound.stdout
    pool.redis.config_set("maxmemory-policy", "allkeys-lru")
    unfit = command("doctor", "--redis", pool.url, env={"FETCHWARD_JAVASCRIPT": "false"})
    assert (unfit.returncode, "FAILED  Redis never evicts a job" in unfit.stdout) == (1, True)


def test_what_goes_wrong_later_is_logged_and_loses_no_result(new_pool, site):
    pool, release = new_pool(), threading.Event()
    job = pool.client.submit(site.handle("/", lambda exchange: release.wait(30) and exchange.reply(article())))
    eventually(lambda: site.requests)
    pool.redis.config_set("maxmemory-policy", "volatile-lru")
    eventually(lambda: "must be noeviction" in str(pool.events("redis_error")))
    pool.redis.execute_command("ACL", "SETUSER", "default", "-info")
    release.set()
    eventually(lambda: "script" in str(pool.events("redis_error")) and pool.events("redis_lost"))
    pool.redis.execute_command("ACL", "SETUSER", "default", "+info")
    assert (job.result(timeout=20).status, len(site.requests)) == (200, 1)


def test_a_chord_outlasts_a_crash_and_a_full_redis(new_pool, lab):
    pool, release, sites = new_pool(), threading.Event(), [lab.site() for _ in range(3)]
    urls = [site.handle("/", lambda exchange: release.wait(30) and exchange.reply(article())) for site in sites]
    with producer(pool.url) as app:
        parts = [app.signature(wire.TASK, [url], queue=keys.QUEUE) for url in urls]
        chord(parts, app=app)(app.signature("mine.a", queue="mine"))
    eventually(lambda: all(site.requests for site in sites))
    pool.crash_redis()
    release.set()
    pool.start_redis()
    pool.redis.config_set("maxmemory", 1)
    eventually(lambda: "maxmemory" in str(pool.events("redis_error")) or pool.redis.exists("mine"))
    pool.redis.config_set("maxmemory", 0)
    eventually(lambda: (found := pool.client.status()).queued == found.running == 0)
    [message] = pool.redis.lrange("mine", 0, -1)
    [pages], *_ = json.loads(base64.b64decode(json.loads(message)["body"]))
    assert ([page["url"] for page in pages], [len(site.requests) for site in sites]) == (urls, [1] * 3)


@contextmanager
def one_address(old, new):
    """Gives the URL of a primary, and a function that fails over. Open connections stay with the old one."""
    sockets = [f"{old.folder}/r.sock"]

    class Forward(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.socket(socket.AF_UNIX) as far:
                far.connect(sockets[-1])
                other = {far: self.request, self.request: far}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    def follow(replica, primary):
        primary.redis.config_set("bind", "127.0.0.1", "port", port := free_port(), "repl-diskless-sync-delay", 0)
        replica.redis.config_set("masterauth", "swordfish")
        replica.redis.replicaof("127.0.0.1", port)

    def fail_over():
        eventually(lambda: new.redis.info()["master_link_status"] == "up")
        old.redis.execute_command("CLIENT", "PAUSE", 500, "WRITE")
        offset = old.redis.info()["master_repl_offset"]
        eventually(lambda: new.redis.info()["master_repl_offset"] >= offset)
        new.redis.replicaof("NO", "ONE")
        sockets.append(f"{new.folder}/r.sock")
        follow(old, new)

    follow(new, old)
    with socketserver.ThreadingUnixStreamServer(f"{old.folder}/one.sock", Forward) as server:
        server.daemon_threads, server.block_on_close = True, False
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield old.url.replace("r.sock", "one.sock"), fail_over
        server.shutdown()


def test_workers_and_clients_ride_out_a_failover(new_pool, lab, site, caplog):
    old, new, release = new_pool(workers=0), new_pool(workers=0), threading.Event()
    site.handle("*", lambda exchange: release.wait(30) and exchange.reply(article()))

    async def through(url, client, fail_over):
        async with AsyncClient(url) as awaited:
            waits = [asyncio.to_thread(client.fetch, site.url("/sync")), awaited.fetch(site.url("/async"))]
            during = asyncio.gather(*waits)
            await asyncio.to_thread(eventually, lambda: len(site.requests) == 3)
            await asyncio.to_thread(fail_over)
            release.set()
            return [*await during, await awaited.fetch(lab.site().serve())]

    with one_address(old, new) as (old.url, fail_over), Client(old.url) as client, Client(old.url) as idle:
        old.start_worker()
        waiting = idle.submit(site.url("/never"), deadline=0)
        with producer(old.url) as app:
            stock = app.send_task(wire.TASK, [site.url("/stock")], queue=keys.QUEUE, link={"task": "mine.a"})
        with caplog.at_level(logging.WARNING, "fetchward"):
            assert [page.status for page in asyncio.run(through(old.url, client, fail_over))] == [200] * 3
        assert idle.submit(lab.site().serve()).result(timeout=20).status == 200
        waiting.cancel()
        with producer(new.url) as app:
            assert app.AsyncResult(stock.id).get(timeout=20)["status"] == 200
            assert eventually(lambda: app.control.ping(limit=1))
    assert new.redis.llen("celery") >= 1
    assert ("Redis: " in caplog.text, site.host in caplog.text, bool(old.events("redis_error"))) == (True, False, True)
