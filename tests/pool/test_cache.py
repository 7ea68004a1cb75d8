import threading

import pytest

from fetchward import keys
from lab import article, eventually
from rig import failure

KEEP = {"Cache-Control": "max-age=60"}


def test_paging_and_equal_jobs_cost_one_request(pool, site):
    text = "".join(f"{number}é " for number in range(9000))
    url = site.serve(body=text, type="text/plain", headers={"Cache-Control": "max-age=60"}, delay=0.3)
    pages = [job.result(timeout=20) for job in [pool.client.submit(url, max_chars=20_000) for _ in range(8)]]
    assert sum(page.cached for page in pages) == 7
    rest = pool.client.fetch(url + "#part", start=pages[-1].next_start)
    assert (pages[-1].content + rest.content, len(site.requests), site.lookups) == (text, 1, 1)


def test_a_window_from_chunks_is_the_same_window(pool, site):
    text = "aé𝄞 ." * 9000
    pool.client.fetch(site.serve(body=text, type="text/plain; charset=utf-8", headers=KEEP))
    for start, size in [(0, 5), (16_380, 4), (16_380, 5), (16_384, 20_000), (44_990, 99), (99_000, 1)]:
        page = pool.client.fetch(site.url(), start=start, max_chars=size)
        assert (page.cached, page.content) == (True, text[start : start + size])


def test_an_error_is_never_shared(pool, site):
    def fail_once(exchange):
        is_first = len(site.requests) == 1
        eventually(lambda: not is_first or pool.client.status().queued == 2)
        exchange.reply(article(), status=404 if is_first else 200)

    leader, *followers = [pool.client.submit(site.handle("/", fail_once)) for _ in range(3)]
    with failure("http_status"):
        leader.result(timeout=20)
    assert [job.result(timeout=20).status for job in followers] == [200, 200]


def test_a_job_does_not_follow_one_with_more_time(pool, site):
    release = threading.Event()
    pool.client.submit(site.handle("/", lambda exchange: release.wait(30) and exchange.reply("late")), timeout=60)
    with failure("timeout"):
        pool.client.submit(site.url(), timeout=1).result(timeout=15)
    release.set()


def test_workers_with_other_settings_do_not_share(new_pool, lab, site):
    pool = new_pool()
    pool.client.fetch(site.serve(headers=KEEP))
    pool.workers[0].terminate()
    pool.workers[0].wait()
    pool.start_worker(config=lab.config(deny_extra=["8.8.8.0/24"]))
    assert not pool.client.fetch(site.url()).cached


def test_the_oldest_entries_go_when_the_cache_is_full(new_pool, site):
    pool = new_pool(cache_bytes=100_000)
    site.serve("*", "x" * 30_000, type="text/plain", headers=KEEP)
    urls = [site.url(f"/{number}") for number in range(10)]
    for url in urls:
        pool.client.fetch(url)
    assert len(pool.redis.keys("fetchward:cache:*:*")) == 3
    assert [pool.client.fetch(url, start=1).cached for url in (urls[-1], urls[0])] == [True, False]
    pool.redis.config_set("maxmemory", 100_000)
    eventually(lambda: not pool.redis.keys("fetchward:cache:*"))


@pytest.mark.parametrize("text", ["x" * 300, "x" * 70_000, "é𝄞x" * 20_000], ids=["small", "ascii", "wide"])
def test_the_cache_takes_no_more_than_it_counts(pool, site, text):
    def measured():
        entries = pool.redis.keys(keys.CACHE + "*")
        used = sum(pool.redis.memory_usage(key, 0) or 0 for key in [*entries, keys.CACHE_INDEX, keys.CACHE_SIZES])
        return used, int(pool.redis.hget(keys.CACHE_SIZES, "total") or 0)

    site.serve("*", text, type="text/plain; charset=utf-8", headers=KEEP)
    list(pool.client.fetch_many(site.url(f"/{number}") for number in range(20)))
    used, counted = measured()
    assert 0.5 * counted < used <= counted
