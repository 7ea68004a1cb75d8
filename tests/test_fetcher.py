"""Embedded use: its host limits, its batches and its end."""

import resource
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fetchward_worker import Fetcher
from lab import article, eventually
from rig import failure


def test_threads_share_the_concurrency_limit(new_fetcher, site):
    fetcher = new_fetcher(host_concurrency=2)
    site.serve("*", delay=0.1)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(fetcher.fetch, (site.url(f"/{number}") for number in range(8))))
    assert site.most_busy == 2


def test_the_rate_limit_has_a_burst_of_one_second(new_fetcher, site):
    site.serve("*")
    list(new_fetcher(host_rate=10).fetch_many(site.url(f"/{number}") for number in range(20)))
    assert site.requests[-1].time - site.requests[0].time > 0.7


def test_a_429_pauses_the_host_and_only_a_batch_waits_it_out(new_fetcher, site):
    fetcher = new_fetcher(retries=0)
    with failure("http_status"):
        fetcher.fetch(site.serve("/busy", status=429, headers={"Retry-After": "4"}))
    with failure("http_status") as caught:
        fetcher.fetch(site.serve(), timeout=1)
    assert (caught.value.status, caught.value.retry_after > 0, len(site.requests)) == (429, True, 1)
    [(_, page)] = fetcher.fetch_many([site.url()], timeout=3)
    assert (page.status, site.requests[1].time - site.requests[0].time > 3.9) == (200, True)


def test_a_busy_host_does_not_hold_up_a_batch(new_fetcher, lab, site):
    release, other = threading.Event(), lab.site()
    site.handle("*", lambda exchange: release.wait(20) and exchange.reply("late"))
    outcomes = new_fetcher().fetch_many([*(site.url(f"/{number}") for number in range(40)), other.serve()])
    assert next(outcomes)[0] == other.url()
    release.set()
    assert len(list(outcomes)) == 40


def test_a_batch_finishes_what_it_read_before_its_source_raised(fetcher, site):
    def source():
        yield from (site.serve(f"/{number}", delay=0.1) for number in range(12))
        raise LookupError

    got = []
    with pytest.raises(LookupError):
        got.extend(fetcher.fetch_many(source()))
    assert len(got) == 12


def test_closing_cancels_what_is_under_way(lab, site):
    with ThreadPoolExecutor(1) as thread:
        with Fetcher(lab.config()) as fetcher:
            running = thread.submit(fetcher.fetch, site.handle("/", lambda exchange: exchange.rfile.read(1)))
            eventually(lambda: site.requests)
        with failure("cancelled"):
            running.result(timeout=10)


def test_idle_connections_keep_to_a_share_of_the_descriptors(new_fetcher, lab, monkeypatch):
    def sockets_to_the_lab():
        rows = [row.split() for row in Path("/proc/self/net/tcp").read_text().splitlines()]
        return sum(row[2].endswith(f":{lab.port:04X}") and row[3] == "01" for row in rows)

    before = sockets_to_the_lab()
    monkeypatch.setattr(resource, "getrlimit", lambda _: (64, 64))
    for fetcher in (new_fetcher(), new_fetcher()):
        list(fetcher.fetch_many([lab.site().serve(body="a", status=404) for _ in range(10)]))
    assert sockets_to_the_lab() - before <= 4


def test_a_closed_private_host_does_not_show_that_it_is_paused(new_fetcher, site):
    fetcher = new_fetcher(retries=0)
    with failure("http_status"):
        fetcher.fetch(site.serve(status=429, headers={"Retry-After": "60"}))
    with failure("host_not_fetchable"):
        fetcher.fetch(site.url(), private_hosts=[])


def test_the_setting_extractor_chooses_reader_mode(new_fetcher, fetcher, site):
    url = site.serve(body=article("<ul><li>One more stage, which is long enough to be kept.</li></ul>"))
    assert "- One more" in fetcher.fetch(url).content
    assert "* One more" in new_fetcher(extractor="readability").fetch(url).content
