import threading
import time

from fetchward import keys
from lab import article, eventually
from rig import failure


def test_concurrency_holds_across_workers_hops_and_spellings(new_pool, lab, site):
    pool = new_pool(workers=2, host_concurrency=2)
    site.serve("*", delay=0.2)
    urls = [site.url(f"/{number}").replace(site.host, site.host + "." * (number % 2)) for number in range(10)]
    urls += [lab.site().redirect("/", site.url(f"/far/{number}")) for number in range(4)]
    assert [page.status for _, page in pool.client.fetch_many(urls)] == [200] * 14
    assert site.most_busy == 2


def test_the_rate_counts_every_hop_after_a_burst_of_one_second(new_pool, site):
    pool = new_pool(workers=2, host_rate=10)
    site.serve("/end")
    site.redirect("*", "/end")
    outcomes = pool.client.fetch_many(site.url(f"/{number}") for number in range(20))
    assert [page.status for _, page in outcomes] == [200] * 20
    assert site.requests[-1].time - site.requests[0].time > 2.5  # 30 requests after the burst.


def test_a_429_pauses_its_host_and_no_other(new_pool, lab, site):
    pool = new_pool(retries=0)
    with failure("http_status"):
        pool.client.fetch(site.serve("/busy", status=429, headers={"Retry-After": "3"}))
    paused = pool.client.submit(site.serve())
    assert pool.client.fetch(lab.site().serve()).status == 200
    assert paused.result(timeout=20).status == 200
    assert site.requests[1].time - site.requests[0].time > 2.9


def test_jobs_for_a_slow_host_hold_no_thread_and_use_no_timeout(new_pool, lab, site):
    pool, release = new_pool(workers=0, host_concurrency=1), threading.Event()
    pool.start_worker(concurrency=2)
    site.handle("*", lambda exchange: release.wait(30) and exchange.reply(article()))
    jobs = [pool.client.submit(site.url(f"/{number}"), timeout=2 if number else 30) for number in range(30)]
    assert pool.client.submit(lab.site().serve(delay=2.5)).result(timeout=20).status == 200
    eventually(lambda: pool.client.status().queued == 29)
    release.set()
    assert {job.result(timeout=20).status for job in jobs} == {200}
    assert [seen.path for seen in site.requests] == [f"/{number}" for number in range(30)]


def test_large_bodies_take_turns(new_fetcher, lab, monkeypatch):
    monkeypatch.setattr("fetchward_worker.net.memory_quota._SHARED_STEPS", 4)
    monkeypatch.setattr("fetchward_worker.net.memory_quota._BEYOND", 1)
    fetcher, hog, other = new_fetcher(max_bytes=2**26), lab.site(), lab.site()
    sent, done = threading.Event(), threading.Event()

    def stall(exchange):
        exchange.begin(type="text/plain", headers={"Content-Length": 2**26})
        exchange.wfile.write(b"x" * 2**25)  # More than the kernel's buffers hold.
        sent.set()

    def fetch_hog():
        with failure("cancelled"):
            fetcher.fetch_until(done, hog.handle("/", stall))

    thread = threading.Thread(target=fetch_hog)
    thread.start()
    assert sent.wait(20)
    assert fetcher.fetch(other.serve("/small")).status == 200
    with failure("timeout"):
        fetcher.fetch(other.serve("/large", "x" * 2**20, type="text/plain"), timeout=1)
    done.set()
    thread.join()
    assert fetcher.fetch(other.url("/large")).total_chars == 2**20


def test_a_job_that_waits_after_a_redirect_holds_no_thread_and_resumes_there(new_pool, lab, site):
    pool, release, apex = new_pool(workers=0, host_concurrency=1), threading.Event(), lab.site()
    pool.start_worker(concurrency=2)
    site.handle("*", lambda exchange: release.wait(30) and exchange.reply(article()))
    pool.client.submit(site.url("/hog"))
    urls = [apex.redirect(f"/{number}", site.url(f"/{number}")) for number in range(5)]
    jobs = [pool.client.submit(url, timeout=2) for url in urls]
    eventually(lambda: len(apex.requests) == 5)
    assert pool.client.submit(lab.site().serve(delay=2.1)).result(timeout=20).status == 200
    assert pool.client.status().queued == 5
    release.set()
    assert [job.result(timeout=20).redirects for job in jobs] == [(url,) for url in urls]
    assert (len(apex.requests), pool.redis.keys(keys.PROGRESS + "*")) == (5, [])


def test_a_retry_waits_in_redis_and_keeps_its_count_and_its_spent_time(new_pool, lab, site):
    pool, slow = new_pool(workers=0, retries=1), lab.site()
    pool.start_worker(concurrency=1)
    refused = pool.client.submit(site.serve(status=503, headers={"Retry-After": "2"}))
    eventually(lambda: pool.redis.zcard(keys.SCHEDULED))
    assert pool.client.fetch(lab.site().serve()).status == 200
    with failure("http_status"):
        refused.result(timeout=20)
    assert (len(site.requests), site.requests[1].time - site.requests[0].time > 1.9) == (2, True)

    def busy_then_slow(exchange):
        is_first = len(slow.requests) == 1
        time.sleep(1.5 if is_first else 4)
        exchange.reply("", status=503 if is_first else 200, headers={"Retry-After": "2"})

    with failure("timeout"):
        pool.client.fetch(slow.handle("/", busy_then_slow), timeout=5)
