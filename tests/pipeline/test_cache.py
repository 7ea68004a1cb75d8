import threading

import pytest

from lab import article, eventually
from rig import failure


def test_paging_and_equal_jobs_cost_one_request(pool, site):
    text = "".join(f"{number}é " for number in range(9000))
    url = site.serve(body=text, type="text/plain", headers={"Cache-Control": "max-age=60"}, delay=0.3)
    pages = [job.result(timeout=20) for job in [pool.client.submit(url, max_chars=20_000) for _ in range(8)]]
    assert sum(page.cached for page in pages) == 7
    rest = pool.client.fetch(url + "#part", start=pages[-1].next_start)
    assert (pages[-1].content + rest.content, len(site.requests), site.lookups) == (text, 1, 1)


@pytest.mark.parametrize(
    ("type", "control", "first_is_cached", "later_is_cached"),
    [
        ("text/html", None, True, True),
        ("text/html", "private, max-age=60", False, True),
        ("text/html", "no-store", False, False),
        ("application/json", None, False, True),
    ],
)
def test_the_origin_decides_what_is_reused(pool, site, type, control, first_is_cached, later_is_cached):
    url = site.serve(type=type, headers={"Cache-Control": control})
    pool.client.fetch(url)
    assert (pool.client.fetch(url).cached, pool.client.fetch(url, start=9).cached) == (first_is_cached, later_is_cached)


def test_a_redirect_can_forbid_reuse(pool, site):
    url = site.redirect("/", site.serve("/end"), headers={"Cache-Control": "no-cache"})
    assert [pool.client.fetch(url).cached for _ in range(2)] == [False, False]


def test_a_fresh_fetch_replaces_or_removes_the_copy(pool, site):
    pool.client.fetch(site.serve(body="old"))
    assert (
        pool.client.fetch(site.serve(body="new"), fresh=True).content == pool.client.fetch(site.url()).content == "new"
    )
    pool.client.fetch(site.serve(headers={"Cache-Control": "no-store"}), fresh=True)
    assert not pool.client.fetch(site.url(), start=1).cached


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


def test_a_hit_cannot_widen_a_call(pool, lab, site):
    url = site.redirect("/", lab.site().redirect("/", site.serve("/end")))
    pool.client.fetch(url)
    with failure("host_not_allowed"):
        pool.client.fetch(url, allow_hosts=[site.host])
    assert len(site.requests) == 2


def test_workers_with_other_settings_do_not_share(new_pool, lab, site):
    pool = new_pool()
    pool.client.fetch(site.serve())
    pool.workers[0].terminate()
    pool.workers[0].wait()
    pool.start_worker(config=lab.config(deny_extra=["8.8.8.0/24"]))
    assert not pool.client.fetch(site.url()).cached


def test_the_oldest_entries_go_when_the_cache_is_full(new_pool, site):
    pool = new_pool(cache_bytes=100_000)
    site.serve("*", "x" * 30_000, type="text/plain")
    urls = [site.url(f"/{number}") for number in range(10)]
    for url in urls:
        pool.client.fetch(url)
    assert len(pool.redis.keys("fetchward:cache:*")) == 3
    assert [pool.client.fetch(url, start=1).cached for url in (urls[-1], urls[0])] == [True, False]
    pool.redis.config_set("maxmemory", 100_000)
    eventually(lambda: not pool.redis.keys("fetchward:cache:*"))
