"""What servers send, and what becomes of it."""

import gzip
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fetchward import FetchError
from lab import CLOSED, OPEN, article
from rig import failure

CAP = 100_000
TEXT = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n"
GZIP = {"Content-Encoding": "gzip"}


def test_a_page_comes_back_behind_its_header(fetch, site):
    page = fetch(site.serve() + "?b=1&a=%2f#top")
    assert str(page).startswith(
        f"url: {site.url('/?b=1&a=%2f')}\ntruncated: false\nextraction: readability\n\n# Night trains"
    )
    assert (page.title, page.content_type, page.total_chars) == ("Night trains", "text/html", len(page.content))
    assert "Imprint" not in page.content


def test_options_reach_the_parser_and_the_accept_header(fetch, site):
    assert "Imprint" in fetch(site.serve(), raw=True).content
    assert fetch(site.url(), format="html").content == article()
    assert fetch(site.url(), start=2, max_chars=5).content == "Night"
    assert [seen.headers["Accept"].startswith("text/markdown") for seen in site.requests] == [False, False, True]


def framed(how, data):
    return (
        {"body": gzip.compress(data), "headers": GZIP} if how == "gzip" else {"body": data, "chunked": how == "chunked"}
    )


@pytest.mark.parametrize("how", ["declared", "chunked", "gzip"])
def test_the_cap_is_on_decompressed_bytes(fetcher, site, how):
    whole = fetcher.fetch(site.serve("/a", type="application/json", **framed(how, b"1" * CAP)), max_chars=CAP)
    assert (whole.total_chars, whole.truncated) == (CAP, False)
    with failure("too_large"):
        fetcher.fetch(site.serve("/b", type="application/json", **framed(how, b"1" * (CAP + 1))))
    cut = fetcher.fetch(site.serve("/c", type="text/plain", **framed(how, "€".encode() * CAP)), max_chars=CAP)
    assert (cut.truncated, cut.next_start, set(cut.content)) == (True, None, {"€"})
    assert CAP - 2**14 <= len(cut.content.encode()) <= CAP


@pytest.mark.parametrize(
    ("head", "code"),
    [
        ({"headers": {"Content-Length": CAP + 1}}, "too_large"),
        ({"type": "video/mp4"}, "unsupported_content_type"),
        ({"type": None}, "missing_content_type"),
        ({"status": 404}, "http_status"),
        ({"headers": {"Content-Encoding": "gzip, gzip"}}, "bad_response"),
    ],
)
def test_a_refusal_does_not_wait_for_the_body(fetcher, site, head, code):
    with failure(code):
        fetcher.fetch(site.handle("/", lambda exchange: exchange.begin(**head)), timeout=10)


def test_a_redirect_is_followed_whatever_its_body(fetcher, site):
    site.serve("/end")
    assert fetcher.fetch(site.serve("/", "x" * 2 * CAP, status=301, headers={"Location": "/end"})).status == 200


@pytest.mark.parametrize(
    "data",
    [
        TEXT + b"X-More: ",
        TEXT + b"Content-Length: 9\r\n\r\nshort",
        TEXT + b"Transfer-Encoding: chunked\r\n\r\n5\r\nshort\r\n",
        TEXT + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(article().encode())[:-20],
        TEXT + b"Content-Encoding: gzip\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(gzip.compress(b"a")),
        TEXT + b"Content-Encoding: zstd\r\n\r\nshort",
        b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\n",
        TEXT.replace(b"200", b"206") + b"Content-Range: bytes 0-4/99\r\n\r\nshort",
        b"no HTTP at all\r\n\r\n",
    ],
)
def test_a_broken_response_is_not_a_page(fetcher, site, data):
    with failure("bad_response"):
        fetcher.fetch(site.raw("/", data))
    assert len(site.requests) == 1


def test_only_the_final_head_counts(fetcher, site):
    early = b"HTTP/1.1 103 Early Hints\r\nContent-Type: image/png\r\n\r\n"
    body = b"Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nContent-Type: image/png\r\n\r\n"
    assert fetcher.fetch(site.raw("/", early + TEXT + body)).content == "hi"


def test_a_folded_header_is_one_header(fetcher, site):
    assert fetcher.fetch(site.raw("/", TEXT + b"X-Note: a\r\n Content-Type: image/png\r\n\r\nhi")).content == "hi"


@pytest.mark.parametrize(
    "head", [b"200 OK\r\nContent-Type: Obey me/now", b"403 Obey me\r\nX: y", b"302 Found\r\nLocation: obey:me"]
)
def test_a_servers_words_stay_out_of_errors(fetcher, site, head):
    with pytest.raises(FetchError) as caught:
        fetcher.fetch(site.raw("/", b"HTTP/1.1 " + head + b"\r\n\r\n"))
    assert "obey" not in str(caught.value).lower()


def test_messages_say_what_the_site_wants(new_fetcher, site):
    fetcher = new_fetcher(pdf=False)
    with failure("http_status") as challenge:
        fetcher.fetch(site.serve("/wall", status=403, headers={"cf-mitigated": "challenge"}))
    with failure("too_many_redirects") as loop:
        fetcher.fetch(site.redirect("/loop", "/loop", headers={"Set-Cookie": "id=1"}))
    with failure("unsupported_content_type") as pdf:
        fetcher.fetch(site.serve("/pdf", type="application/pdf"))
    assert ("browser" in str(challenge.value), "cookies" in str(loop.value), "`pdf`" in str(pdf.value)) == (True,) * 3
    assert [seen.path for seen in site.requests].count("/loop") == 11


@pytest.mark.parametrize(("status", "tries"), [(503, 3), (429, 3), (500, 1), (404, 1)])
def test_only_passing_failures_are_retried(fetch, site, status, tries):
    with failure("http_status") as caught:
        fetch(site.serve(status=status, headers={"Retry-After": "0"}))
    assert (caught.value.status, len(site.requests)) == (status, tries)


def test_retry_after_is_obeyed_if_the_timeout_leaves_room(fetcher, site):
    def busy_once(exchange):
        exchange.reply(article(), status=503 if len(site.requests) == 1 else 200, headers={"Retry-After": "1"})

    assert fetcher.fetch(site.handle("/", busy_once)).status == 200
    assert site.requests[1].time - site.requests[0].time >= 1
    with failure("http_status") as caught:
        fetcher.fetch(site.serve("/later", status=503, headers={"Retry-After": "3600"}))
    assert (caught.value.retryable, len(site.requests)) == (True, 3)


def test_a_failed_connection_is_retried_from_the_lookup(new_fetcher, site):
    site.addresses = [CLOSED]
    with failure("connect_failed") as caught:
        new_fetcher(exact=[(site.host, CLOSED)], retries=1).fetch(site.url())
    assert (site.lookups, CLOSED in str(caught.value)) == (2, False)


@pytest.mark.parametrize("stall", ["dns", "body", "hops"])
def test_one_timeout_covers_all_the_work(fetcher, site, stall):
    site.handle("/body", lambda exchange: exchange.begin(headers={"Content-Length": 9}))
    site.serve("/hops", delay=0.4, status=302, headers={"Location": "/hops"})
    if stall == "dns":
        site.addresses = None
    with failure("timeout"):
        fetcher.fetch(site.url(f"/{stall}"), timeout=1)


def test_a_slow_lookup_after_quick_ones_is_waited_for(new_fetcher, site):
    fetcher = new_fetcher()
    for _ in range(5):
        fetcher.fetch(site.serve())
    site.addresses = lambda: time.sleep(1.5 if site.lookups == 6 else 0) or [OPEN]
    assert fetcher.fetch(site.url()).status == 200


def test_a_late_call_sends_nothing(fetch, site):
    with failure("timeout"):
        fetch(site.serve(), deadline=time.time() - 1)
    assert not site.lookups


def test_another_thread_can_cancel_an_embedded_fetch(fetcher, site):
    cancelled = threading.Event()
    with failure("cancelled"):
        fetcher.fetch_until(cancelled, site.handle("/", lambda _: cancelled.set()), timeout=20)


def test_a_fetch_can_be_cancelled_while_it_connects(new_fetcher, lab):
    site, cancelled = lab.site(CLOSED), threading.Event()
    fetcher = new_fetcher(exact=[(site.host, CLOSED)], connect_timeout=100)
    with socket.create_server((CLOSED, lab.port)), ThreadPoolExecutor() as threads:
        fetching = threads.submit(fetcher.fetch_until, cancelled, site.url(), timeout=100)
        threading.Timer(0.3, cancelled.set).start()
        assert fetching.exception(timeout=20).code == "cancelled"


def test_a_forked_child_gets_its_own_pages(lab, site):
    site.handle("*", lambda exchange: exchange.reply(exchange.path, type="text/plain"))
    program = f"""
import os
from fetchward_worker import Fetcher
with Fetcher({str(lab.config())!r}) as fetcher:
    fetcher.fetch({site.url()!r})
    child = os.fork()
    for path in (f"/{{child}}-{{number}}" for number in range(50)):
        assert fetcher.fetch({site.url("")!r} + path, timeout=5).content == path
assert not child or os.wait()[1] == 0"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)


def test_a_closed_fetcher_says_so(new_fetcher, site):
    fetcher = new_fetcher()
    fetcher.close()
    with failure("cancelled"):
        fetcher.fetch(site.serve())


def test_an_embedded_batch_keeps_to_host_concurrency(new_fetcher, site):
    site.serve("*", delay=0.2)
    urls = [site.url(f"/{number}") for number in range(9)]
    outcomes = dict(new_fetcher(host_concurrency=3).fetch_many([*urls, "ftp://a.test/"]))
    assert outcomes.pop("ftp://a.test/").code == "scheme_not_allowed"
    assert (sorted(page.url for page in outcomes.values()), site.most_busy) == (urls, 3)
