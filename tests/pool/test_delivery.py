"""Every accepted job ends in one result, through real kills and restarts."""

import base64
import fcntl
import json
import signal
import subprocess
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from fetchward import FetchError, keys, wire
from fetchward.options import Request
from fetchward_worker.pool.job_store import LEASE
from lab import CANARY, article, eventually, free_port
from rig import FETCHWARD, command, failure, producer


def held_until(site, release, path="/"):
    return site.handle(path, lambda exchange: release.wait(60) and exchange.reply(article()))


def expire_leases(pool):
    """Saves a test the wait for the leases of workers that it has killed."""
    for worker in pool.redis.zrange(keys.WORKERS, 0, -1):
        pool.redis.zadd(keys.WORKERS, {worker: time.time() - 1})


def test_a_killed_workers_jobs_and_slots_pass_to_another(new_pool, site):
    pool, release = new_pool(host_concurrency=2), threading.Event()
    held_until(site, release, "*")
    jobs = [pool.client.submit(site.url(path)) for path in ("/a", "/b", "/a", "/c")]
    eventually(lambda: len(site.requests) == 2)
    pool.workers[0].kill()
    release.set()
    pool.start_worker()
    assert [job.result(timeout=40).status for job in jobs] == [200] * 4


def test_a_job_that_outlasts_the_lease_runs_once(new_pool, site):
    assert new_pool(workers=2, cache_ttl=0).client.fetch(site.serve(delay=LEASE + 2)).status == 200
    assert len(site.requests) == 1


def test_a_redis_crash_loses_nothing_and_repeats_nothing(new_pool, lab):
    pool, release = new_pool(workers=0), threading.Event()
    pool.start_worker(concurrency=2)
    sites = [lab.site() for _ in range(4)]
    jobs = [pool.client.submit(held_until(site, release)) for site in sites[:3]]
    with ThreadPoolExecutor() as threads:
        waits = [threads.submit(job.result, 40) for job in jobs]
        waits.append(threads.submit(pool.client.fetch, sites[3].serve()))
        eventually(lambda: pool.client.status().queued == 2)
        pool.crash_redis()
        release.set()  # So that jobs end while Redis is down.
        time.sleep(1)
        pool.start_redis()
        assert [wait.result().url for wait in waits] == [site.url() for site in sites]
    assert [len(site.requests) for site in sites] == [1] * 4


@pytest.mark.parametrize("lost_reply", ["take", "begin"])
def test_a_message_that_a_lost_reply_strands_still_runs(new_pool, site, lost_reply):
    pool, message = new_pool(), wire.encode_job("missed", Request.checked(site.serve(), {}))
    pool.redis.hset(keys.JOB + "missed", "v", 1)
    if lost_reply == "take":
        pool.redis.lpush(keys.ARRIVING, message)
    else:
        pool.redis.hset(keys.HELD + pool.client.status().workers[0], "missed", f"{time.time()} {message}")
    assert pool.client.job("missed").result(timeout=20).status == 200


def test_a_stall_of_redis_longer_than_the_lease_repeats_nothing(new_pool, lab):
    pool, release, sites = new_pool(workers=2), threading.Event(), [lab.site() for _ in range(4)]
    jobs = [pool.client.submit(held_until(site, release)) for site in sites]
    eventually(lambda: all(site.requests for site in sites))
    pool.server.send_signal(signal.SIGSTOP)
    time.sleep(LEASE + 1)
    pool.server.send_signal(signal.SIGCONT)
    threading.Timer(1, release.set).start()
    assert [job.result(timeout=20).status for job in jobs] == [200] * 4
    assert [int(pool.redis.hget(keys.JOB + job.id, "starts")) for job in jobs] == [1] * 4


def test_a_worker_that_wakes_without_its_lease_stores_no_timeout(new_pool, site):
    pool, release = new_pool(), threading.Event()
    job = pool.client.submit(held_until(site, release), timeout=4)
    eventually(lambda: site.requests)
    pool.workers[0].send_signal(signal.SIGSTOP)
    time.sleep(4)
    expire_leases(pool)
    pool.workers[0].send_signal(signal.SIGCONT)
    eventually(lambda: len(site.requests) == 2)
    release.set()
    assert (job.result(timeout=20).status, len(pool.events("dropped"))) == (200, 1)


def test_a_worker_whose_log_is_not_read_goes_on(new_pool, site):
    pool = new_pool(workers=0)
    words = [FETCHWARD, "worker", "--config", pool.config, "--redis", pool.url]
    pool.workers.append(worker := subprocess.Popen(words, stderr=subprocess.PIPE))
    with worker.stderr:
        fcntl.fcntl(worker.stderr, fcntl.F_SETPIPE_SZ, 4096)
        site.serve("*", "hi", type="text/plain")
        jobs = [pool.client.submit(site.url(f"/{number}")) for number in range(200)]
        assert {job.result(timeout=30).content for job in jobs} == {"hi"}
        worker.terminate()
        assert worker.wait(20) == 0


def test_a_draining_worker_keeps_no_new_job(new_pool, lab, site):
    pool, release = new_pool(), threading.Event()
    pool.client.submit(held_until(site, release))
    eventually(lambda: site.requests)
    pool.workers[0].terminate()
    time.sleep(0.05)
    job = pool.client.submit(lab.site().serve())
    pool.start_worker()
    assert (job.result(timeout=15).status, pool.workers[0].poll()) == (200, None)
    release.set()


def test_a_wrong_password_stops_the_start(pool):
    done = command("worker", "--redis", pool.url.replace("swordfish", "wrong"))
    assert (done.returncode, "Redis refuses" in done.stderr) == (2, True)


def test_sigterm_ends_running_jobs_and_leaves_the_rest(new_pool, lab):
    pool, release, running, waiting = new_pool(workers=0), threading.Event(), lab.site(), lab.site()
    worker = pool.start_worker(concurrency=1)
    job = pool.client.submit(held_until(running, release))
    pool.client.submit(waiting.serve())
    eventually(lambda: running.requests)
    worker.terminate()
    threading.Timer(1.5, release.set).start()
    assert (worker.wait(20), job.result(timeout=0).status) == (0, 200)
    assert (pool.client.status().workers, pool.client.status().queued, waiting.requests) == ((), 1, [])


def test_a_worker_stops_even_without_redis(new_pool):
    pool = new_pool()
    pool.crash_redis()
    time.sleep(1)
    pool.workers[0].send_signal(signal.SIGINT)
    assert pool.workers[0].wait(20) == 0


def test_a_job_that_kills_workers_ends_alone(new_pool, lab):
    pool, poison, neighbours = new_pool(workers=0), lab.site(), [lab.site() for _ in range(3)]
    guilty = pool.client.submit(poison.handle("/", lambda _: pool.workers[-1].kill()))
    jobs = [pool.client.submit(site.serve(delay=1)) for site in neighbours]
    for _ in range(5):
        pool.start_worker(may_die=True).wait(30)
        expire_leases(pool)
    pool.start_worker()
    with failure("internal"):
        guilty.result(timeout=20)
    assert ([job.result(timeout=20).status for job in jobs], len(poison.requests)) == ([200] * 3, 5)


@pytest.fixture
def app(pool):
    with producer(pool.url) as app:
        yield app


def test_no_message_stops_a_worker_or_runs_anything_else(pool, lab, site, app):
    other = lab.site()
    smuggled = {"task": "celery.starmap", "kwargs": {"task": {"task": wire.TASK}, "it": [[other.serve()]]}}
    smuggled |= {"options": {"queue": keys.QUEUE}, "immutable": True}
    body = json.dumps([[], {"url": site.serve()}, {"callbacks": [smuggled], "chain": [smuggled]}])
    headers = {"task": wire.TASK, "id": "smuggler", "timelimit": 5}
    message = json.dumps({"headers": headers, "body": base64.b64encode(body.encode()).decode()})
    pool.redis.set(keys.JOB + "clash", "not a hash", ex=60)
    pool.redis.lpush(keys.QUEUE, b"\xff", "{}", message.replace("smuggler", "clash"), message, message)
    app.control.shutdown()
    app.control.add_consumer("fetchward")
    [stats] = app.control.inspect(limit=1, timeout=20).stats().values()
    assert "swordfish" not in str(stats)
    for junk in ("[]", "5", '{"properties": {}}'):
        pool.redis.publish("/0.celery.pidbox", junk)
    for key in (keys.DUE, keys.QUEUE):  # A reply goes to a list that the asker names.
        ping = {"method": "ping", "reply_to": {"exchange": "", "routing_key": key}}
        with app.producer_or_acquire() as sender:
            sender.publish(ping, exchange=app.control.mailbox.exchange, declare=[app.control.mailbox.exchange])
    eventually(lambda: pool.redis.exists("celery-task-meta-smuggler"))
    eventually(lambda: app.control.ping(limit=1), 30)
    assert pool.client.fetch(lab.site().serve()).status == 200
    assert (len(site.requests), other.requests, pool.redis.exists(keys.DUE)) == (1, [], 0)
    assert pool.log.read_text().count("not for replies") == 2


def test_a_full_redis_refuses_new_jobs_and_ends_accepted_ones(new_pool, site):
    pool = new_pool(workers=0)
    site.serve("*")
    pool.redis.config_set("maxmemory", pool.redis.info("memory")["used_memory"] + 400_000)
    jobs = []
    with pytest.raises(FetchError, match="too much work"):
        jobs.extend(pool.client.submit(site.url(f"/{number}?{'x' * 4000}")) for number in range(1000))
    pool.redis.config_set("maxmemory", 100_000)
    jobs.pop().cancel()
    assert pool.client.status().queued == len(jobs)
    pool.start_worker()
    assert {job.result(timeout=30).status for job in jobs} == {200}
    pool.redis.config_set("maxmemory", 0)
    with producer(pool.url) as app:
        eventually(lambda: app.control.ping(limit=1))
    assert pool.events("library") == []  # Celery's consumer has not restarted.


def test_nothing_stays_in_redis_for_ever(new_pool, lab, site):
    pool = new_pool(host_concurrency=1)
    site.serve("*", delay=0.05)
    list(pool.client.fetch_many([site.url(f"/{number % 3}") for number in range(9)] + [lab.site().url()]))
    pool.client.submit(site.url()).result()
    pool.workers[0].terminate()
    pool.workers[0].wait()
    lasting = {key for key in pool.redis.keys("fetchward*") if pool.redis.ttl(key) == -1}
    assert lasting == {keys.LIMITS.encode()}


def test_logs_events_and_metrics_tell_of_a_job_without_its_secrets(new_pool, lab, site):
    pool, port, inward = new_pool(workers=0), free_port(), lab.site(CANARY)
    with pool.redis.pubsub() as events:
        events.psubscribe("*celeryev*")
        pool.start_worker("--metrics-port", port)
        list(pool.client.fetch_many([site.serve() + "?token=hunter2", inward.url("/?token=hunter2")]))
        told = ""
        while not ("task-succeeded" in told and "task-failed" in told):
            if isinstance(data := events.get_message(timeout=20)["data"], bytes):
                told += base64.b64decode(json.loads(data)["body"]).decode()
    records = {record["host"]: record for record in pool.events()}
    assert (len(pool.events()), records[site.host]["code"]) == (2, "ok")
    assert "127.0.0.0/8" in records[inward.host]["blocked"][CANARY]
    for secret in ("hunter2", "night train", "swordfish"):
        assert secret not in told + pool.log.read_text()
    assert CANARY not in told + "".join(path.read_text("latin-1") for path in pool.folder.rglob("*.aof"))
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as reply:
        metrics = reply.read().decode()
    for line in ('fetchward_fetches_total{code="ok"} 1', "fetchward_queue_depth ", "fetchward_fetch_seconds_count 2"):
        assert line in metrics
