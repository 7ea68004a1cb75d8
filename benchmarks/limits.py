"""How a pool grows, and what it holds on to."""

import asyncio
import multiprocessing
import time

import psutil

from bench import REDIS_URL, cpu_seconds, median_ms, pss_mb, sampling, until, url
from fetchward import AsyncClient, Client


def in_flight(bench):
    """One worker and its parsers with 200 fetches in flight."""
    with bench.pool("--concurrency", 200) as [worker]:
        with sampling(lambda: (pss_mb(worker), bench.client.status().running), 0.5) as samples:
            bench.fetch_all([url(f"page/{number}", number, 2) for number in range(2000)])
        yield "the pages: at most {:.0f} MB, with {} running".format(*map(max, zip(*samples, strict=True)))
        for kind in ("text", "html"):
            with sampling(lambda: pss_mb(worker), 0.25) as sizes:
                urls = [url(f"{kind}/8300000", number) for number in range(200)]
                codes = [getattr(page, "code", "ok") for _, page in bench.client.fetch_many(urls, timeout=120)]
            yield f"200 times 8 MB of {kind} at once: at most {max(sizes):.0f} MB, {codes.count('ok')} fetched"


def _read_batch(is_async, count):
    """In a new process. Gives its memory after each tenth."""
    urls, sizes, done = (url("text/2000", number) for number in range(count)), [], 0

    def note(page):
        nonlocal done
        assert page.status == 200
        done += 1
        if done % (count // 10) == 0:
            sizes.append(psutil.Process().memory_info().rss / 1e6)

    async def read():
        async with AsyncClient(REDIS_URL) as client:
            async for _, page in client.fetch_many(urls):
                note(page)

    if is_async:
        asyncio.run(read())
    else:
        for _, page in Client(REDIS_URL).fetch_many(urls):
            note(page)
    return sizes


def batch(bench):
    """Client memory over `fetch_many` of 100,000 URLs."""
    with bench.pool():
        for name in ("sync", "async"):
            with multiprocessing.get_context("spawn").Pool(1) as fresh:
                start = time.perf_counter()
                sizes = fresh.apply(_read_batch, [name == "async", 100_000])
            rate = 100_000 / (time.perf_counter() - start)
            yield f"{name}: {sizes[0]:.1f} MB after 10,000 and {sizes[-1]:.1f} MB at the end, {rate:.0f} jobs/s"


def window(bench):
    """A later window of a cached page."""
    with bench.pool(cache_ttl=900):
        reads = [(url(f"text/{size}"), size - 40_000) for size in (8 * 2**20, 80_000)]
        for page, _ in reads:
            bench.client.fetch(page)

        def read(page, start):
            assert bench.client.fetch(page, start=start).cached

        large, small = median_ms(*(lambda each=each: read(*each) for each in reads), rounds=300)
        yield f"8 MiB {large:.2f} ms, 80 KB {small:.2f} ms: {large / small:.2f} times"


def scale(bench):
    """Workers of `--concurrency 16`, with origins that take 500 ms."""
    rates = []
    for workers in (1, 4):
        with bench.pool("--concurrency", 16, workers=workers):
            rates.append(bench.fetch_all([url("html/20000", number, 0.5) for number in range(480 * workers)]))
    yield f"one {rates[0]:.1f} jobs/s, four {rates[1]:.1f}: {rates[1] / rates[0]:.2f} times"


def redis_cost(bench):
    """What a job on the pages costs Redis, with the cache on."""
    count = max(bench.page_count, 1000)

    def used():
        return bench.redis.info("memory")["used_memory"]

    bench.redis.flushall()
    empty = used()
    for number in range(count):
        bench.client.submit(url(f"page/{number}", number))
    yield f"waiting: {(used() - empty) / count:.0f} bytes"
    with bench.pool(cache_ttl=900):
        before = cpu_seconds(bench.server)
        bench.fetch_all([url(f"page/{number}", number) for number in range(count)])
        spent, cached = cpu_seconds(bench.server) - before, used()
        yield f"CPU: {spent * 1000 / count:.2f} ms. In the cache: {(cached - empty) / count:.0f} bytes"
        for number in range(count):
            bench.client.submit(url(f"page/{number}", number))
        until(lambda: (found := bench.client.status()).queued + found.running == 0)
        yield f"a stored result: {(used() - cached) / count:.0f} bytes"
