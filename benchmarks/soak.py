"""Jobs through kills and crashes."""

import itertools
import random
import time
from contextlib import ExitStack

from bench import pss_mb, until, url
from fetchward import FetchError

JOBS, KILLS, CRASH_AT = 10_000, 10, {3, 7}


def soak(bench):
    """10,000 jobs through 10 `kill -9`s and 2 Redis crashes. One worker of three is spared, to watch its memory."""
    rng = random.Random(0)

    def ended():
        found = bench.client.status()
        return JOBS - found.queued - found.running

    bench.redis.flushall()
    # Half are pages, so that parsers work too. Each of the others must come back with its own number.
    urls = [url("html/30000" if n % 2 else f"echo/{n}", n, rng.uniform(0.1, 0.7)) for n in range(JOBS)]
    jobs, sizes = [bench.client.submit(each) for each in urls], []
    with ExitStack() as stack:
        config = bench.config(cache_ttl=900, cache_bytes=2**22, host_concurrency=8)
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
        until(lambda: ended() == JOBS, 120)
        sizes.append(pss_mb(spared))

    lost = wrong = 0
    for number, (job, asked) in enumerate(zip(jobs, urls, strict=True)):
        try:
            page = job.result(timeout=0)
            wrong += page.url != asked or not (page.title == "Page 0" if number % 2 else page.content == str(number))
        except (FetchError, TimeoutError):
            lost += 1
    yield f"{lost} lost, {wrong} wrong. Spared worker, MB: {' '.join(f'{size:.0f}' for size in sizes)}"
    if lost or wrong:
        raise SystemExit(1)
