"""What Celery's manual promises, as the Redis user `producer`, over TCP and over a socket file."""

import json
import re
import subprocess
import sys
import threading
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from celery import chain, chord, group
from celery.exceptions import ChordError, TaskRevokedError

from fetchward import keys, wire
from lab import article, eventually
from rig import CELERY, GuardedPool, failure, producer

MINE = "callbacks.mine"


@pytest.fixture(scope="module", params=["tcp", "socket"])
def running_pool(request, shared_lab):
    """One thread fetches, so that a test can hold back the jobs behind it."""
    with closing(GuardedPool(shared_lab.config(), request.param)) as pool:
        words = [CELERY, "--quiet", "-A", "callback_tasks", "worker", "--pool", "solo", "-Q", MINE, "--without-mingle"]
        pool.start(words, pool.url_of("producer"), PYTHONPATH=str(Path(__file__).parents[1]), C_FORCE_ROOT="1")
        pool.start_worker(concurrency=1)
        yield pool


@pytest.fixture
def pool(running_pool):
    yield running_pool
    assert running_pool.refusals() == []
    eventually(lambda: (found := running_pool.client.status()).queued == found.running == 0)


@pytest.fixture
def app(pool):
    with producer(pool.url_of("producer")) as app:
        yield app


@pytest.fixture
def fetch(app):
    return lambda url, **options: app.signature(wire.TASK, [url], options, queue=keys.QUEUE)


@pytest.fixture
def mine(app):
    return lambda name, *args, **options: app.signature(f"mine.{name}", args, **{"queue": MINE} | options)


@pytest.fixture
def busy(lab, fetch):
    """Holds the worker's thread until the test sets it."""
    site, release = lab.site(), threading.Event()
    fetch(site.handle("/", lambda exchange: release.wait(30) and exchange.reply(article()))).delay()
    eventually(lambda: site.requests)
    yield release
    release.set()


def test_a_result_is_the_text_or_an_error(app, fetch, site):
    page = fetch(site.serve(), format="text").delay().get(timeout=20)
    assert page["text"].startswith(f"url: {site.url()}\n")
    assert (page["title"], "content" in page) == ("Night trains", False)
    named = app.send_task(wire.TASK, kwargs={"url": site.url("/absent")}, queue=keys.QUEUE)
    assert (named.get(timeout=20)["status"], named.state) == (404, "SUCCESS")
    named.forget()
    assert fetch(site.url(), allow_http=True).delay().get(timeout=20)["error"] == "invalid_request"
    assert app.send_task("celery.starmap", queue=keys.QUEUE).get(timeout=20)["error"] == "invalid_request"


def test_an_ignored_result_is_not_stored(pool, fetch, site):
    ignored = fetch(site.serve()).apply_async(ignore_result=True)
    fetch(site.url()).delay().get(timeout=20)
    assert (len(site.requests), pool.redis.exists(keys.CELERY_RESULT + ignored.id)) == (2, 0)


def test_a_scheduled_job_waits_in_redis(pool, fetch, lab, site):
    sent = time.monotonic()
    soon = fetch(site.serve()).apply_async(countdown=1)
    later = fetch(site.url("/later")).apply_async(eta=datetime.now(UTC) + timedelta(hours=1))
    assert fetch(lab.site().serve()).delay().get(timeout=20)["status"] == 200
    assert soon.get(timeout=20)["status"] == 200
    assert site.requests[0].time - sent > 0.99
    assert (pool.client.status().queued, pool.redis.exists(keys.SLOTS + site.host)) == (1, 0)
    later.revoke()
    with pytest.raises(TaskRevokedError):
        later.get(timeout=20)
    assert len(site.requests) == 1


def test_expired_and_revoked_jobs_send_nothing(pool, app, fetch, busy, site):
    expired, revoked = fetch(site.serve()).apply_async(expires=0.1), fetch(site.url()).delay()
    ours = pool.client.submit(site.url())
    app.control.revoke([*(f"other-{number}" for number in range(60)), revoked.id, ours.id])
    with failure("cancelled"):
        ours.result(timeout=20)
    eventually(lambda: revoked.state == "REVOKED")
    time.sleep(0.1)
    busy.set()
    for result in (expired, revoked):
        with pytest.raises(TaskRevokedError):
            result.get(timeout=20)
    eventually(lambda: pool.client.status().queued == 0)
    assert not site.requests


def test_terminate_ends_a_running_fetch(pool, app, fetch, mine, lab, site):
    result = fetch(site.handle("/", lambda _: None), timeout=60).apply_async(
        link=(after := mine("echo")).set(task_id="a")
    )
    eventually(lambda: site.requests)
    result.revoke(terminate=True)
    with pytest.raises(TaskRevokedError):
        result.get(timeout=20)
    assert fetch(lab.site().serve()).delay().get(timeout=20)["status"] == 200
    assert app.AsyncResult(after.id).state == "PENDING"


def test_a_job_that_is_revoked_as_it_runs_has_one_result_beside_another_worker(lab, site):
    release = threading.Event()
    url = site.handle("/", lambda exchange: release.wait(30) and exchange.reply(article()))
    with closing(GuardedPool(lab.config())) as pool, producer(pool.url_of("producer")) as app:
        pool.start_worker(), pool.start_worker()
        result = app.send_task(wire.TASK, [url], queue=keys.QUEUE)
        eventually(lambda: site.requests)
        assert len(app.control.revoke(result.id, reply=True, limit=2, timeout=20)) == 2
        release.set()
        assert result.get(timeout=20)["status"] == 200


def test_priorities(pool, fetch, busy, site):
    for priority in (9, 4, 6, 1):
        fetch(site.serve(f"/{priority}")).apply_async(priority=priority)
        pool.client.submit(site.serve(f"/{priority + 1 if priority < 9 else 9}x"), priority=min(priority + 1, 9))
    busy.set()
    eventually(lambda: len(site.requests) == 8)
    assert [seen.path[1:] for seen in site.requests] == ["1", "2x", "4", "5x", "6", "7x", "9", "9x"]


def test_links_and_chains(app, fetch, mine, site):
    first, second = site.serve("/first"), site.serve("/second")
    assert chain(fetch(first), mine("first_line"), mine("echo")).delay().get(timeout=20) == f"url: {first}"
    twice = chain(fetch(first), fetch(second).set(immutable=True), mine("first_line", countdown=0.1))
    assert twice.delay().get(timeout=20) == f"url: {second}"
    assert (
        chain(mine("echo", second), app.signature(wire.TASK, queue=keys.QUEUE)).delay().get(timeout=20)["url"] == second
    )

    links, on_error = [mine("echo"), mine("echo")], mine("echo")
    results = [each.freeze() for each in (*links, on_error)]
    fetch(site.url("/absent")).apply_async(link=links, link_error=on_error)
    assert [result.get(timeout=20)["error"] for result in results[:2]] == ["http_status"] * 2
    assert results[2].state == "PENDING"


def test_groups_and_chords(fetch, mine, site):
    urls = [site.serve("/a"), site.url("/absent"), site.serve("/b")]
    assert [page["status"] for page in group(map(fetch, urls)).delay().get(timeout=20)] == [200, 404, 200]
    pages = chord([fetch(url) for url in urls])(mine("echo")).get(timeout=20)
    assert [page["status"] for page in pages] == [200, 404, 200]
    lines = chord([fetch(url) | mine("first_line") for url in urls[::2]])(mine("echo"))
    assert lines.get(timeout=20) == [f"url: {url}" for url in urls[::2]]


def test_a_fetch_can_start_a_group_or_a_chord(fetch, mine, site):
    line = f"url: {site.serve()}"
    assert (fetch(site.url()) | group(mine("first_line"), mine("first_line"))).delay().get(timeout=20) == [line] * 2
    workflow = fetch(site.url()) | group(mine("first_line"), mine("first_line")) | mine("echo")
    assert workflow.delay().get(timeout=20) == [line] * 2
    nested = chord([fetch(site.url()), chord([fetch(site.url())], mine("echo"))], mine("echo") | mine("echo"))
    page, [inner] = nested.delay().get(timeout=20)
    assert page["url"] == inner["url"] == site.url()


def test_a_chord_with_an_expired_part_fails(fetch, mine, busy, site):
    result = chord([fetch(site.serve()), fetch(site.url()).set(expires=0.1)])(mine("echo"))
    time.sleep(0.2)
    busy.set()
    with pytest.raises((ChordError, TaskRevokedError)):
        result.get(timeout=20)
    eventually(lambda: result.state == "FAILURE")


def test_a_result_that_names_system_exit_stops_no_worker(pool, app, fetch, mine, busy, site):
    app.backend.mark_as_failure("exits", SystemExit())
    app.GroupResult("parts", [app.AsyncResult("exits")]).save()
    app.backend.set_chord_size("parts", 1)
    body = mine("echo").set(task_id="after-exit")
    fetch(site.url()).apply_async(group_id="parts", chord=body, expires=datetime.now(UTC))
    busy.set()
    eventually(lambda: app.AsyncResult(body.id).state == "FAILURE")
    assert pool.workers[-1].poll() is None


def test_what_another_part_of_a_chord_raised_is_not_logged(pool, fetch, mine, lab, site):
    last, release = lab.site(), threading.Event()
    held = last.handle("/", lambda exchange: release.wait(30) and exchange.reply(article()))
    failing = mine("reject").set(task_id="rejecting")
    result = chord([fetch(site.serve("/hidden-path")) | failing, fetch(held)])(mine("echo"))
    eventually(lambda: pool.redis.exists(keys.CELERY_RESULT + "rejecting") and last.requests)
    release.set()
    eventually(result.ready)
    assert "Chord" in str(pool.events("library"))
    assert "hidden-path" not in str(pool.events("library"))


def test_a_callback_gives_its_worker_no_page_to_show_in_events(pool, fetch, mine, site):
    fetch(site.serve("/hidden-path")).apply_async(link=mine("echo", queue="callbacks.unread")).get(timeout=20)
    assert "hidden-path" not in str(json.loads(pool.redis.lpop("callbacks.unread"))["headers"])


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"queue": "mine"}, "starts with `callbacks.`"),
        ({"queue": None}, "starts with `callbacks.`"),
        ({"queue": keys.DUE}, "only letters"),
        ({"exchange": "other"}, "exchange"),
    ],
)
def test_a_callback_that_may_not_be_sent_fails_its_chain_before_any_request(fetch, mine, site, options, advice):
    result = chain(fetch(site.serve()), mine("echo", **options)).delay()
    with pytest.raises(ValueError, match=advice):
        result.get(timeout=20)
    assert (result.parent.get(timeout=20)["error"], site.requests) == ("invalid_request", [])


def test_inspection_shows_the_queue_and_a_running_job_by_its_host(app, pool, busy):
    inspect = app.control.inspect([f"fetchward@{pool.client.status().workers[0]}"], timeout=20)
    [[queue]], [[job]] = inspect.active_queues().values(), inspect.active().values()
    assert (queue["name"], job["name"], job["args"], job["kwargs"]) == (keys.QUEUE, wire.TASK, [], {})
    assert list(inspect.registered().values()) == [[wire.TASK]]


def test_the_manuals_examples_run(pool, site):
    site.serve("*")
    manual = (Path(__file__).parents[2] / "docs/celery.md").read_text()
    program = "".join(re.findall(r"(?s)```py\n(.*?)```", manual)).replace("https://example.com", site.url(""))
    program = re.sub(r'redis://[^"]+', pool.url_of("producer").replace("unix://", "redis+socket://"), program)
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert done.stdout.endswith(f"url: {site.url()} 2\n"), done.stderr
