"""The Lua script by itself: a real Redis, and `JobStore`s that play workers."""

import base64
import json
import re
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
import redis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fetchward import Page, keys, wire
from fetchward.options import Request
from fetchward_policy import Policy, Reason
from fetchward_worker.pool import telemetry
from fetchward_worker.pool.cache import RedisCache
from fetchward_worker.pool.connection import WatchedRedis
from fetchward_worker.pool.job_store import SCRIPT, JobStore
from fetchward_worker.pool.jobs import Verdict, Wait
from fetchward_worker.pool.messages import read_job
from fetchward_worker.pool.redis_check import needed_commands
from fetchward_worker.settings import Settings
from rig import Pool, failure

PAGE = Page("https://a.test/", False, "plain", "hi", None, 2)
TIMEOUT = Reason.TIMEOUT.error()


@pytest.fixture(scope="module")
def server():
    with tempfile.TemporaryDirectory() as folder, closing(Pool(Path(folder), None)) as pool:
        pool.redis.config_set("appendonly", "no")
        yield pool


@pytest.fixture
def pool(server):
    server.redis.flushall()
    return server


class Worker(JobStore):
    def __init__(self, pool, concurrency=10, **changes):
        super().__init__(WatchedRedis.at(pool.url), Settings(**{"host_rate": 1e6} | changes), concurrency)

    def start(self, free_threads=10):
        """The jobs that it now holds."""
        self.seen = [read_job(message, Policy()) for message in self.take(free_threads, 100)]
        self.begin(self.seen, free_threads)
        return [job for job in self.seen if job.is_held]

    def end(self, job, outcome=PAGE):
        return self.finish(job, outcome, RedisCache(None, ()))

    def lose_lease(self):
        self.redis.zadd(keys.WORKERS, {self.worker: 1})
        time.sleep(0.002)

    def sweep(self, running=()):
        self.heartbeat([job.id for job in running], False)
        self.redis.delete(keys.GRACE)
        return self.heartbeat([job.id for job in running], False)


def submit(pool, name, host="a.test", **options):
    pool.redis.hset(keys.JOB + name, mapping={"v": 1, "deadline": ""})
    request = Request.checked(f"https://{host}/{name}", options)
    pool.redis.lpush(keys.QUEUES[wire.step(options.get("priority"))], wire.encode_job(name, request))


def send(pool, name, **headers):
    """As a Celery producer does."""
    body = base64.b64encode(json.dumps([["https://a.test/"], {}, {}]).encode()).decode()
    pool.redis.lpush(keys.QUEUE, json.dumps({"headers": {"task": wire.TASK, "id": name, **headers}, "body": body}))


def ids(jobs):
    return [job.id for job in jobs]


def test_bulk_jobs_leave_the_last_tenth_of_the_threads(pool):
    worker = Worker(pool, concurrency=29, host_concurrency=100)
    for number in range(40):
        submit(pool, f"bulk{number}", priority=6)
    assert len(worker.start(29)) == 27
    for number in range(3):
        submit(pool, f"urgent{number}", priority=5)
    assert ids(worker.start(2)) == ["urgent0", "urgent1"]


def test_a_message_for_which_the_thread_has_gone_returns_to_the_front(pool):
    worker = Worker(pool)
    submit(pool, "first", priority=9), submit(pool, "second", priority=9)
    jobs = [read_job(message, Policy()) for message in worker.take(10, 1)]
    assert (worker.begin(jobs, 1), jobs[0].verdict) == ({3}, Verdict.WAITS)
    assert ids(worker.start()) == ["first", "second"]


def test_a_line_is_in_order_of_priority_then_started_jobs_then_arrival(pool):
    worker = Worker(pool, host_concurrency=1)
    submit(pool, "running"), submit(pool, "redirected", "b.test")
    running, redirected = worker.start()
    for name, priority in [("bulk", 6), ("first", 0), ("second", 2), ("third", 3)]:
        submit(pool, name, priority=priority)
        assert worker.start() == []
    assert worker.acquire(redirected, "a.test", can_park=True) > 0
    worker.park(redirected, Wait("a.test", 0, b"state"))
    order = []
    for _ in range(5):
        worker.end(running)
        [running] = worker.start()
        order.append((running.id, running.slot, running.state))
    assert order == [
        ("redirected", "a.test", b"state"),
        *((name, "a.test", None) for name in ("first", "second", "third", "bulk")),
    ]
    assert pool.redis.hget(keys.JOB + "redirected", "starts") == b"1"


def test_a_bulk_job_that_has_no_thread_keeps_no_slot_from_an_urgent_one(pool):
    worker = Worker(pool, host_concurrency=1)
    submit(pool, "running"), submit(pool, "bulk", priority=9)
    [running] = worker.start()
    worker.end(running)
    submit(pool, "urgent")
    assert ids(worker.start(1)) == ["urgent"]


def test_a_job_that_cannot_park_comes_before_the_line(pool):
    worker = Worker(pool, host_concurrency=1)
    submit(pool, "running"), submit(pool, "robots", "b.test"), submit(pool, "parked")
    running, robots = worker.start()
    assert worker.acquire(robots, "a.test", can_park=False) > 0
    worker.end(running)
    assert (worker.start(), worker.acquire(robots, "a.test", can_park=False)) == ([], 0)


def test_the_rate_allows_a_burst_of_a_second_and_a_pause_holds_everyone(pool):
    worker = Worker(pool, host_rate=0.5)
    submit(pool, "first"), submit(pool, "second"), submit(pool, "elsewhere", "b.test")
    assert ids(worker.start()) == ["first", "elsewhere"]
    quick = Worker(pool)
    submit(pool, "refused", "c.test")
    quick.release(quick.start()[0], pause=30)
    submit(pool, "next", "c.test")
    assert quick.start() == []


def test_another_message_under_a_parked_jobs_id_does_not_resume(pool):
    worker = Worker(pool)
    submit(pool, "job")
    worker.park(worker.start()[0], Wait("b.test", 60, b"state"))
    submit(pool, "job", "c.test")
    [forged] = worker.start()
    assert (forged.state, forged.slot) == (None, "c.test")


def test_a_scheduled_job_holds_nothing_and_wakes_at_its_time(pool):
    worker = Worker(pool)
    send(pool, "soon", eta=datetime.fromtimestamp(time.time() + 0.5, UTC).isoformat())
    send(pool, "later", eta="2999-01-01T00:00:00")
    assert (worker.start(), worker.sweep().waiting, pool.redis.exists(keys.HOST + "a.test")) == ([], 2, 0)
    time.sleep(0.5)
    worker.sweep()
    assert (ids(worker.start()), pool.redis.hget(keys.JOB + "soon", "starts")) == (["soon"], b"1")


def test_a_revoke_reaches_parked_and_queued_jobs_of_both_kinds(pool):
    worker = Worker(pool)
    send(pool, "parked", eta="2999-01-01T00:00:00")
    worker.start()
    send(pool, "queued"), submit(pool, "ours")
    worker.revoke(["parked", "queued", "ours"])
    held = worker.start()
    assert [(job.verdict, job.slot) for job in worker.seen] == [(Verdict.REVOKED, None)] * 2 + [
        (Verdict.CANCELLED, None)
    ]
    for job in held:
        worker.acknowledge(job)
    assert not pool.redis.exists(keys.REVOKED, keys.HELD + worker.worker, keys.SCHEDULED, keys.PARKED)


@pytest.mark.parametrize("noticed_by", ["nobody", "itself", "another"])
def test_a_failure_after_a_lost_lease_is_dropped(pool, noticed_by):
    sleeper, other = Worker(pool), Worker(pool)
    submit(pool, "job", priority=3)
    [first] = sleeper.start()
    sleeper.lose_lease()
    if noticed_by != "nobody":
        sleeper.sweep([first]) if noticed_by == "itself" else other.sweep()
    assert not sleeper.end(first, TIMEOUT)
    assert pool.redis.llen(keys.QUEUES[1]) == 1
    assert other.end(other.start()[0], TIMEOUT)
    with failure("timeout"):
        pool.client.job("job").result(timeout=0)


def test_an_old_run_leaves_a_new_one_on_the_same_worker_alone(pool):
    worker, other = Worker(pool), Worker(pool)
    submit(pool, "job")
    [old] = worker.start()
    worker.lose_lease()
    other.sweep()
    [new] = worker.start()
    assert not worker.end(old, TIMEOUT)
    assert (pool.redis.hlen(keys.HELD + worker.worker), pool.redis.zcard(keys.SLOTS + "a.test")) == (1, 1)
    assert worker.end(new)


def test_a_page_after_a_lost_lease_stands_and_sends_its_callbacks_once(pool):
    sleeper, other = Worker(pool), Worker(pool)
    send(pool, "job")
    [first] = sleeper.start()
    sleeper.lose_lease()
    other.sweep()
    [second] = other.start()
    assert sleeper.end(first)
    sleeper.acknowledge(first)
    assert other.sweep([second]).cancelled == {"job"}
    assert not other.end(second, Reason.CANCELLED.error())
    assert pool.client.status().running == 0


def test_a_spoilt_record_is_logged_and_stops_nothing(pool, monkeypatch):
    monkeypatch.setattr(telemetry, "redis_error", (logged := []).append)
    worker = Worker(pool)
    submit(pool, "spoilt"), submit(pool, "sound")
    pool.redis.set(keys.JOB + "spoilt", "text")
    assert ids(worker.start()) == ["sound"]
    assert "WRONGTYPE" in logged[0]


def test_celerys_writes_pass_in_a_full_redis_up_to_a_bound(pool, monkeypatch):
    monkeypatch.setattr(telemetry, "redis_error", lambda _: None)
    worker = Worker(pool)
    pool.redis.config_set("maxmemory", 1)
    try:
        worker.send_message("callbacks.a", "x")
        worker.store_result(keys.CELERY_RESULT + "a", "x")
        with pytest.raises(redis.OutOfMemoryError):
            [worker.store_result(f"{keys.CELERY_RESULT}{number}", "x" * 2**20) for number in range(33)]
    finally:
        pool.redis.config_set("maxmemory", 0)


def test_the_check_at_the_start_knows_every_command_of_the_script():
    used = set(re.findall(r"redis\.p?call\('(\w+)'", SCRIPT))
    assert len(used) > 30
    assert used - {words[0] for words in needed_commands(0)} == {"INFO"}  # The check runs that one.


MOVES = st.tuples(st.sampled_from(["submit", "start", "end", "park", "retry", "die"]), st.integers(0, 9))


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(MOVES, min_size=15, max_size=40))
def test_whatever_happens_no_job_is_lost_and_no_host_overrun(pool, moves):
    pool.redis.flushall()
    worker, running, names = Worker(pool, host_concurrency=2), [], []
    for move, number in moves:
        host = f"{number % 2}.test"
        if move == "submit":
            names.append(f"job{len(names)}")
            submit(pool, names[-1], host, priority=number)
        elif move == "start":
            running += worker.start(10 - len(running))
        elif move == "die":
            worker.lose_lease()
            worker, running = Worker(pool, host_concurrency=2), []
            worker.sweep()
        elif running and move == "end":
            worker.end(running.pop(number % len(running)))
        elif running:
            job = running.pop(number % len(running))
            if move == "retry" or worker.acquire(job, host, can_park=True):
                worker.park(job, Wait(host, 0.001 if move == "retry" else 0, b"state"))
            else:
                running.append(job)
        assert max([job.slot for job in running].count(host) for host in ("0.test", "1.test")) <= 2
    give_up = time.monotonic() + 20
    while running or worker.sweep().waiting:
        assert time.monotonic() < give_up
        for job in running:
            worker.end(job)
        running = worker.start()
    assert all(pool.client.job(name).result(timeout=0) == PAGE for name in names)


def test_a_result_that_nobody_heard_is_published_once_more(pool):
    worker, heard, missed = Worker(pool), keys.CELERY_RESULT + "heard", keys.CELERY_RESULT + "missed"
    with pool.redis.pubsub() as listener:

        def next_message():
            return listener.get_message(timeout=10)["data"]

        listener.subscribe(heard)
        assert next_message() == 1
        worker.store_result(heard, "first"), worker.store_result(missed, "second")
        listener.subscribe(missed)
        assert [next_message(), next_message()] == [b"first", 2]
        time.sleep(0.11)
        worker.publish_again(), worker.publish_again()
        pool.redis.publish(heard, "end")
        assert [next_message(), next_message()] == [b"second", b"end"]
