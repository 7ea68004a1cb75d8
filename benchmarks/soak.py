"""A pool under stress: kills, crashes and a failover, and one caller beside a large batch."""

import itertools
import json
import random
import statistics
import threading
import time
from contextlib import ExitStack, suppress

import redis
from celery import Celery

from bench import REDIS_URL, pss_mb, until, url
from fetchward import Client, FetchError, keys, wire

JOBS, KILLS, CRASH_AT, FAIL_OVER_AT = 10_000, 10, {3, 7}, 9
CELERY_EVERY = 10  # One job in so many comes from a Celery producer, with a countdown and a callback.


def soak(bench):
    """10,000 jobs through 10 `kill -9`s, 2 Redis crashes and a failover. One worker is spared, to watch its memory."""
    rng = random.Random(0)

    def ended():
        with suppress(FetchError), Client(REDIS_URL) as client:
            found = client.status()
            return JOBS - found.queued - found.running
        return 0

    bench.redis.flushall()
    # Half are pages, so that parsers work too. Each of the others must come back with its own number.
    urls = [url("html/30000" if n % 2 else f"echo/{n}", n, rng.uniform(0.1, 0.7)) for n in range(JOBS)]
    with Celery(broker=REDIS_URL) as app:
        ids, sizes = [_submit(bench, app, number, each, rng) for number, each in enumerate(urls)], []
    with ExitStack() as stack:
        config = bench.config(cache_ttl=900, cache_bytes=2**22, host_concurrency=8, result_ttl=3600)
        workers = (stack.enter_context(bench.worker(config, "--concurrency", 32)) for _ in itertools.count())
        spared, *victims = itertools.islice(workers, 3)
        for kill in range(1, KILLS + 1):
            until(lambda kill=kill: ended() >= JOBS * kill / (KILLS + 2), 120)
            sizes.append(pss_mb(spared))
            victims.pop(0).kill()
            victims.append(next(workers))
            if kill in CRASH_AT:
                bench.server.kill()
                time.sleep(2)
                bench.start_redis()
            if kill == FAIL_OVER_AT:
                _fail_over(bench)
        until(lambda: ended() == JOBS, 120)
        sizes.append(pss_mb(spared))

    with Celery(broker=REDIS_URL, backend=REDIS_URL) as app, Client(REDIS_URL) as client:
        pages = [_page(client, app, number, job_id) for number, job_id in enumerate(ids)]
    lost = pages.count(None)
    wrong = sum(
        page["url"] != asked or not (page["title"] == "Page 0" if number % 2 else page["text"].endswith(f"\n{number}"))
        for number, (page, asked) in enumerate(zip(pages, urls, strict=True))
        if page
    )
    sent = [json.loads(message)["headers"]["parent_id"] for message in bench.redis.lrange("callbacks.soak", 0, -1)]
    unsent = len(set(ids[::CELERY_EVERY]) - set(sent))
    yield f"{lost} lost, {wrong} wrong. Callbacks: {unsent} not sent, {len(sent) - len(set(sent))} sent again"
    yield f"Spared worker, MB: {' '.join(f'{size:.0f}' for size in sizes)}"
    if lost or wrong or unsent:
        raise SystemExit(1)


def _submit(bench, app, number, address, rng):
    if number % CELERY_EVERY:
        return bench.client.submit(address, priority=rng.choice([0, 3, 6, 9])).id
    link = app.signature("soak.next", queue="callbacks.soak")
    return app.send_task(wire.TASK, [address], queue=keys.QUEUE, countdown=rng.uniform(0, 90), link=link).id


def _page(client, app, number, job_id):
    if number % CELERY_EVERY == 0:
        result = app.backend.get_task_meta(job_id)["result"]
        return result if isinstance(result, dict) and "text" in result else None
    with suppress(FetchError, TimeoutError):
        page = client.job(job_id).result(timeout=0)
        return vars(page) | {"text": str(page)}
    return None


def _fail_over(bench):
    """A replica takes the primary's port, with no pause in the writing. Open connections stay with the old one."""
    (folder := bench.folder / f"replica-{time.time()}").mkdir()
    options = ["--bind", "127.0.0.1", "--port", 6380, "--appendonly", "yes", "--appendfsync", "always", "--save", ""]
    server = bench.enter_context(bench.process("redis-server", *options, "--replicaof", "127.0.0.1", 6379, cwd=folder))
    old, new = redis.Redis.from_url(REDIS_URL), redis.Redis(port=6380)
    old.config_set("repl-diskless-sync-delay", 0)

    def follows():
        with suppress(redis.RedisError):
            return new.info()["master_link_status"] == "up"

    until(follows)
    new.replicaof("NO", "ONE")
    old.config_set("port", 6381)
    new.config_set("port", 6379)
    old.replicaof("127.0.0.1", 6379)
    bench.server, bench.redis = server, redis.Redis.from_url(REDIS_URL)


def beside_a_batch(bench):
    """A lone `fetch` while a `fetch_many` of 10,000 pages keeps one worker busy."""
    with bench.pool():
        batch = threading.Thread(target=bench.fetch_all, args=[[url(f"page/{n}", n) for n in range(10_000)]])
        times = []
        with Client(REDIS_URL) as client:
            client.fetch(url("page/0"))
            batch.start()
            while batch.is_alive():
                start = time.perf_counter()
                client.fetch(url(f"page/{len(times)}", len(times)))
                times.append((time.perf_counter() - start) * 1000)
                time.sleep(0.05)
    percentiles = statistics.quantiles(times, n=100)
    yield f"{len(times)} calls: median {percentiles[49]:.0f} ms, 99th percentile {percentiles[98]:.0f} ms"
