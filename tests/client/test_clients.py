import asyncio
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fetchward import AsyncClient, Client, FetchError, keys
from fetchward._redis.session import PATIENCE
from lab import eventually
from rig import failure


def hang(site, path="/"):
    return site.handle(path, lambda _: None)


def code_logged(pool, site):
    return eventually(lambda: [record["code"] for record in pool.events() if record["host"] == site.host])[0]


def test_a_result_is_repeatable_from_another_client(pool, site):
    release = threading.Event()
    job = pool.client.submit(site.handle("/", lambda exchange: release.wait(20) and exchange.reply("hi")))
    with Client(pool.url) as other:
        with pytest.raises(TimeoutError):
            other.job(job.id).result(timeout=0.1)
        threading.Timer(0.2, release.set).start()
        assert other.job(job.id).result().content == job.result().content == "hi"
        job.cancel()
        assert job.result().content == "hi"


@pytest.mark.parametrize("job_id", ["0" * 32, "no such id", ""])
def test_an_unknown_job_stays_unknown(pool, job_id):
    pool.client.job(job_id).cancel()
    with failure("unknown_job"):
        pool.client.job(job_id).result()


def test_threads_share_a_client(pool, site):
    site.serve("*")
    urls = [site.url(f"/{number}") for number in range(60)]
    with ThreadPoolExecutor(20) as threads:
        assert [page.url for page in threads.map(pool.client.fetch, urls)] == urls


def test_a_batch_reads_lazily_and_leaving_it_cancels_the_rest(new_pool, lab, site):
    pool, stuck = new_pool(), lab.site()
    hang(stuck, "*")
    numbers = itertools.count()
    for _, page in pool.client.fetch_many(itertools.chain([site.serve()], (stuck.url(f"/{n}") for n in numbers))):
        assert page.status == 200
        break
    assert next(numbers) < 1000
    eventually(lambda: (found := pool.client.status()).queued == found.running == 0, 30)


def test_one_string_is_not_a_batch(pool):
    with failure("invalid_request"):
        next(pool.client.fetch_many("https://a.test/"))


def test_a_batch_waits_for_room_in_a_small_queue(new_pool, site):
    site.serve("*")
    outcomes = dict(new_pool(max_queue=3).client.fetch_many(site.url(f"/{number}") for number in range(40)))
    assert [page.status for page in outcomes.values()] == [200] * 40


def test_a_slow_reader_loses_no_result(new_pool, lab):
    urls = [lab.site().serve(), lab.site().serve(delay=0.3)]
    outcomes = new_pool(result_ttl=1).client.fetch_many(urls)
    first = next(outcomes)
    time.sleep(2)
    assert [page.url for _, page in [first, *outcomes]] == urls


def test_the_queue_limit_is_exact_under_a_race_and_cancelling_makes_room(new_pool, site):
    pool = new_pool(max_queue=5)
    pool.workers[0].terminate()
    pool.workers[0].wait()

    def try_submit(_):
        try:
            return pool.client.submit(site.url())
        except FetchError as error:
            return error.code

    with ThreadPoolExecutor(10) as threads:
        jobs = [job for job in threads.map(try_submit, range(40)) if job != "overloaded"]
    assert len(jobs) == pool.client.status().queued == len(pool.redis.keys(keys.JOB + "*")) == 5
    jobs[0].cancel()
    assert pool.client.submit(site.url())


def test_jobs_that_wait_for_their_host_count_until_they_are_cancelled(new_pool, lab, site):
    pool, other = new_pool(max_queue=5, host_concurrency=1), lab.site()
    pool.client.submit(hang(site))
    eventually(lambda: site.requests)
    jobs = [pool.client.submit(site.url(f"/{number}")) for number in range(5)]
    with failure("overloaded"):
        pool.client.submit(other.serve())
    eventually(lambda: pool.redis.hlen(keys.PARKED) == 5)
    for job in jobs:
        pool.client.job(job.id).cancel()
    eventually(lambda: [record["code"] for record in pool.events()] == ["cancelled"] * 5)
    assert (pool.client.status().queued, other.requests) == (0, [])


def test_a_batch_frees_the_results_that_it_has_read(new_pool, site):
    pool = new_pool()
    site.serve("*")
    for count, _ in enumerate(pool.client.fetch_many(site.url(f"/{number}") for number in range(200))):
        assert len(pool.redis.keys(keys.JOB + "*")) <= 200 - count + 64
    pool.client.close()
    assert not pool.redis.keys(keys.JOB + "*")


def test_a_slow_or_failing_source_holds_nothing_back(pool, site):
    def source():
        time.sleep(0.1)
        yield site.url("/first")
        eventually(lambda: site.requests)
        yield site.url("/second")
        raise LookupError

    site.serve("*")
    seen = []
    with pytest.raises(LookupError):
        seen.extend(page.status for _, page in pool.client.fetch_many(source()))
    assert seen == [200, 200]


def test_an_async_source_may_depend_on_earlier_pages(pool, site):
    site.serve("*")

    async def crawl():
        frontier, pages = asyncio.Queue(), []

        async def source():
            while url := await frontier.get():
                yield url

        frontier.put_nowait(site.url())
        async with AsyncClient(pool.url) as client, asyncio.timeout(20):
            async for _, page in client.fetch_many(source()):
                pages.append(page.status)
                frontier.put_nowait(len(pages) < 3 and site.url(f"/{len(pages)}"))
        return pages

    assert asyncio.run(crawl()) == [200] * 3


def test_a_stalled_caller_does_not_blame_the_pool(pool, lab):
    async def stall():
        async with AsyncClient(pool.url) as client:
            fetches = asyncio.gather(*(client.fetch(lab.site().serve(delay=2)) for _ in range(5)))
            await asyncio.sleep(1)
            time.sleep(PATIENCE + 0.5)
            return await fetches

    assert [page.status for page in asyncio.run(stall())] == [200] * 5


def test_closing_an_async_client_cancels_its_calls(pool, site):
    async def close_early():
        async with AsyncClient(pool.url) as client:
            fetch = asyncio.create_task(client.fetch(hang(site)))
            await asyncio.to_thread(eventually, lambda: site.requests)
        await fetch

    with failure("cancelled"):
        asyncio.run(close_early())


def test_a_job_given_up_in_an_outage_is_cancelled_afterwards(new_pool, site):
    pool = new_pool(workers=0)
    threading.Timer(0.3, pool.crash_redis).start()
    with failure("unavailable"):
        pool.client.fetch(site.url())
    pool.start_redis()
    assert pool.client.status().queued == 1
    pool.client.close()
    assert pool.client.status().queued == 0


def test_a_deadline_covers_the_queue(new_pool, site):
    pool = new_pool(workers=0)
    with failure("timeout"):
        pool.client.job(pool.client.submit(site.serve(), deadline=time.time() + 0.3).id).result(timeout=10)
    pool.start_worker()
    assert (code_logged(pool, site), site.lookups) == ("timeout", 0)


def test_cancelling_wakes_waiters_and_stops_the_transfer(pool, site):
    job = pool.client.submit(hang(site), timeout=60)
    eventually(lambda: site.requests)
    threading.Timer(0.2, pool.client.job(job.id).cancel).start()
    with failure("cancelled"):
        job.result(timeout=1.9)
    assert code_logged(pool, site) == "cancelled"


def test_ctrl_c_cancels_a_fetch(pool, site):
    program = f"from fetchward import Client; Client().fetch({hang(site)!r})"
    environment = os.environ | {"FETCHWARD_REDIS_URL": pool.url}
    with subprocess.Popen([sys.executable, "-c", program], env=environment, stderr=subprocess.DEVNULL) as caller:
        eventually(lambda: site.requests)
        caller.send_signal(signal.SIGINT)
    assert code_logged(pool, site) == "cancelled"


@pytest.mark.parametrize("fault", ["no worker", "no redis", "silent redis"])
def test_a_dead_pool_is_unavailable_to_every_caller(new_pool, site, fault):
    pool = new_pool(workers=0)
    if fault != "no worker":
        pool.server.send_signal(signal.SIGKILL if fault == "no redis" else signal.SIGSTOP)

    async def crowd():
        async with AsyncClient(pool.url) as client:
            return await asyncio.gather(*(client.fetch(site.url()) for _ in range(100)), return_exceptions=True)

    with ThreadPoolExecutor() as threads:
        errors = threads.submit(asyncio.run, crowd())
        batch = [error for _, error in pool.client.fetch_many([site.url()] * 3000)]
    assert [error.code for error in batch + errors.result()] == ["unavailable"] * 3100
    if fault == "no worker":
        assert pool.client.status().queued == 0


def test_a_wrong_password_is_told_apart(pool, site):
    with Client(pool.url.replace("swordfish", "wrong")) as client, failure("unavailable") as caught:
        client.fetch(site.url())
    assert not caught.value.retryable


def test_async_waits_share_a_few_connections_and_no_thread(new_pool, site):
    pool = new_pool()
    site.serve("*", headers={"Cache-Control": "max-age=600"})
    urls = [site.url(f"/{number}") for number in range(300)]
    threads = []

    async def feed():
        for url in urls[:5]:
            yield url

    async def main():
        async with AsyncClient(pool.url + "?client_name=async") as client:
            pages = await asyncio.gather(*map(client.fetch, urls))
            assert [page.url for page in pages] == urls
            assert sorted([page.url async for _, page in client.fetch_many(feed())]) == urls[:5]
            assert (await client.job((await client.submit(urls[0])).id).result()).cached
            threads.extend(thread for thread in threading.enumerate() if thread.name.startswith("asyncio"))
            return [entry["name"] for entry in pool.redis.client_list()].count("async")

    assert 0 < asyncio.run(main()) < 12
    assert not threads


def test_an_async_client_outlives_a_loop_and_a_cancelled_task_cancels_its_job(pool, lab, site):
    client = AsyncClient(pool.url)
    assert asyncio.run(client.fetch(lab.site().serve())).status == 200

    async def abandon():
        async with client:
            task = asyncio.create_task(client.fetch(hang(site)))
            await asyncio.to_thread(eventually, lambda: site.requests)
            task.cancel()

    asyncio.run(abandon())
    assert code_logged(pool, site) == "cancelled"


def test_a_lone_fetch_leaves_nothing_behind(pool, site):
    before = set(pool.redis.keys(keys.JOB + "*"))
    with Client(pool.url) as client:
        client.fetch(site.serve())
        assert set(pool.redis.keys(keys.JOB + "*")) <= before


@pytest.mark.parametrize("timeout", [1, None])
def test_a_tools_timeout_covers_the_queue_and_defaults_to_the_pools(new_pool, site, timeout):
    pool = new_pool(workers=0)
    pool.redis.hset(keys.LIMITS, "timeout", 60 if timeout else 1)
    with failure("timeout") as caught:  # Without it, this would be `unavailable` some seconds later.
        pool.client.fetch(site.url(), timeout=timeout, include_queue=True)
    assert ("larger timeout" in str(caught.value), pool.client.status().queued) == (True, 0)


def test_a_tool_works_on_a_machine_whose_clock_is_wrong(pool, site):
    program = f"""import time
right, time.time = time.time, lambda: right() - 3600
from fetchward import Client
print(Client({pool.url!r}).fetch({site.serve()!r}, include_queue=True).status)"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "200\n"


def test_a_wait_that_is_given_up_leaves_no_trace_in_its_job(new_pool, site):
    pool = new_pool(workers=0)
    job = pool.client.submit(site.url())

    async def poll():
        async with AsyncClient(pool.url) as client:
            wait = asyncio.create_task(client.job(job.id).result())
            await asyncio.to_thread(eventually, lambda: pool.redis.hlen(keys.JOB + job.id) == 3)
            wait.cancel()
            await asyncio.wait([wait])

    asyncio.run(poll())
    with pytest.raises(TimeoutError):
        job.result(timeout=0.1)
    assert sorted(pool.redis.hkeys(keys.JOB + job.id)) == [b"deadline", b"v"]


def test_a_call_is_cancelled_at_whatever_step_it_is(new_pool):
    pool = new_pool(workers=0)

    async def cancel_after(steps, client):
        call = asyncio.create_task(client.fetch("https://a.test/"))
        for _ in range(steps):
            await asyncio.sleep(0)
            pool.redis.ping()
        call.cancel()
        await asyncio.gather(call, return_exceptions=True)
        return call.cancelled()

    async def sweep():
        async with AsyncClient(pool.url) as client:
            return [await cancel_after(steps, client) for steps in range(30)]

    assert (asyncio.run(sweep()), pool.client.status().queued) == ([True] * 30, 0)
