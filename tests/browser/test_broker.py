"""The broker, asked directly, as an exploited browser could ask. All sites are inside a sealed namespace."""

import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from fetchward_worker.browser.broker import Broker, LeavesError
from fetchward_worker.browser.messages import BodyPart, PageRequest
from fetchward_worker.deadline import Deadline
from fetchward_worker.net.redirects import HttpContext, Progress, RedirectChain
from fetchward_worker.net.transfer import ResponseLimits
from fetchward_worker.settings import load
from lab import CANARY, OPEN, eventually

ANY_ORIGIN = {"Access-Control-Allow-Origin": "*"}
MAX_BYTES = 100_000


class Browser:
    """Stands where the browser does, with a page at `url` in its tab."""

    def __init__(self, stack, config, url, **lists):
        settings, self.counted = load(config), []
        policy = settings.policy().narrowed(lists.get("allow_hosts"), lists.get("deny_hosts"), None)
        limiter = SimpleNamespace(acquire=lambda *_: None, count=self.counted.append)
        http, limits = stack.enter_context(closing(HttpContext(settings))), ResponseLimits(MAX_BYTES)
        chain = RedirectChain(http, policy, Progress(url), "*/*", lambda *_: limits, Deadline(60), limiter)
        self.page, self.chain = chain.get(), chain
        self.broker = stack.enter_context(Broker(self.page, chain))
        self.first = self.navigate(url)

    def start(self, url, method="GET", headers=None, body=None, kind="XHR"):
        parts = [] if body is None else [BodyPart(body)]
        return self.broker.answer(PageRequest(url, method, headers or {}, "", bool(parts), parts), kind, False)

    def ask(self, *what, **how):
        return self.start(*what, **how).result()

    def navigate(self, url):
        return self.broker.answer(PageRequest(url), "Document", True).result()


@pytest.fixture
def web(public_lab):
    home, other, wiki, files = (public_lab.site(*address) for address in [(), (), (OPEN,), (OPEN,)])
    for site in (home, other, wiki, files):
        record(site)
    config = public_lab.config(exact=[(wiki.host, OPEN), (files.host, OPEN)], max_redirects=3)
    with ExitStack() as stack:

        def open_page(site=home, **lists):
            browser = Browser(stack, config, site.url(), **lists)
            site.requests.clear()
            site.sent.clear()
            return browser

        yield SimpleNamespace(lab=public_lab, home=home, other=other, wiki=wiki, files=files, open=open_page)


def record(site, **reply):
    """Has a site answer every path, and keep each method and body in `sent`."""
    site.sent = []

    def answer(exchange):
        site.sent.append((exchange.command, exchange.rfile.read(int(exchange.headers["Content-Length"] or 0))))
        exchange.reply("" if exchange.command == "HEAD" else "<p>Here", **reply)

    site.handle("*", answer)


def test_the_page_is_not_fetched_twice_and_any_status_comes_back_whole(web):
    browser = web.open()
    assert browser.first.body is browser.page.body
    missing = browser.ask(
        web.home.serve("/a", "{}", status=404, type=None, chunked=True, headers={"Set-Cookie": "a=1"})
    )
    assert (missing.status, missing.body) == (404, b"{}")
    assert dict(missing.headers).keys() & {"set-cookie", "transfer-encoding"} == {"set-cookie"}
    assert browser.ask(web.home.redirect("/b", web.wiki.url())).status == 302
    assert not web.wiki.requests


def test_the_policy_holds(web):
    browser, inward = web.open(deny_hosts=[web.other.host]), web.lab.site(CANARY)
    for url in (inward.url(), web.other.url(), "file:///etc/passwd", f"https://{web.home.host}:22/", "https://["):
        assert browser.ask(url) is None
    assert not web.other.lookups


def test_a_public_page_gets_no_private_address(web):
    assert web.open().ask(web.wiki.url()) is None
    assert not web.wiki.requests


def test_a_private_page_gets_only_its_own_host(web):
    browser = web.open(web.wiki)
    assert browser.ask(web.wiki.url("/data"))
    assert [browser.ask(site.url()) for site in (web.other, web.files)] == [None, None]
    assert browser.navigate(web.other.url()) is None
    assert not web.other.lookups + web.files.lookups


def test_nothing_is_posted_to_a_private_address(web):
    assert web.open(web.wiki).ask(web.wiki.url(), "POST", body=b"x") is None
    assert not web.wiki.sent


def test_only_four_methods_go_out(web):
    browser = web.open()
    for method in ("GET", "HEAD", "OPTIONS", "POST", "PUT", "DELETE", "CONNECT", "post", "GET /x HTTP/1.1\r\n"):
        browser.ask(web.home.url(), method, body=b"a\0b")
    assert web.home.sent == [("GET", b""), ("HEAD", b""), ("OPTIONS", b""), ("POST", b"a\0b")]


def test_a_post_is_capped_and_whole(web):
    browser = web.open()
    assert browser.ask(web.home.url(), "POST", body=bytes(256 * 1024))
    assert browser.ask(web.home.url(), "POST", body=bytes(256 * 1024 + 1)) is None
    for parts in ([], [BodyPart(b"a"), BodyPart()]):
        request = PageRequest(web.home.url(), "POST", has_post_data=True, post_data_entries=parts)
        assert browser.broker.answer(request, "XHR", False).result() is None


def test_a_post_to_another_origin_needs_its_consent(web):
    browser, json = web.open(), {"Content-Type": "application/json"}
    for reply, headers, is_sent in [
        ({}, {}, False),
        ({"headers": {"Access-Control-Allow-Origin": web.other.url("")}}, {}, False),
        ({"headers": ANY_ORIGIN, "status": 403}, {}, False),
        ({"headers": ANY_ORIGIN | {"Access-Control-Allow-Methods": "GET"}}, {}, False),
        ({"headers": ANY_ORIGIN}, json, False),
        ({"headers": ANY_ORIGIN | {"Access-Control-Allow-Headers": "Content-Type"}}, json, True),
        ({"headers": {"Access-Control-Allow-Origin": web.home.url("")}}, {"Content-Type": "text/plain"}, True),
    ]:
        record(web.other, **reply)
        browser.ask(web.other.url(f"/{len(web.other.requests)}"), "POST", headers, b"x")
        assert web.other.sent == [("OPTIONS", b""), ("POST", b"x")][: 1 + is_sent], reply


def test_the_browsers_own_preflight_counts_for_its_url_alone(web):
    browser, asking = web.open(), {"Origin": "https://a.test", "Access-Control-Request-Method": "POST"}
    web.other.serve("/closed", status=405)
    record(web.other, headers=ANY_ORIGIN)
    browser.ask(web.other.url("/open"), "OPTIONS", asking)
    browser.ask(web.other.url("/unasked"), "OPTIONS")
    assert browser.ask(web.other.url("/unasked"), "POST")
    assert browser.ask(web.other.url("/open"), "POST", body=b"x")
    assert browser.ask(web.other.url("/closed"), "POST") is None
    assert [method for method, _ in web.other.sent] == ["OPTIONS"] * 3 + ["POST"] * 2


def test_the_broker_writes_the_headers_that_matter(web):
    dropped = ["Sec-Fetch-Site", "Proxy-Authorization", "Upgrade", "Transfer-Encoding", "Content-Length", "Range"]
    dropped += ["X-Named", "X-HTTP-Method-Override"]
    forged = dict.fromkeys([*dropped, "Host", "Origin", "User-Agent", "X-Kept"], "1") | {"Connection": "x-named"}
    forged |= {"X-Split": "1\r\nX-Smuggled: 1", "X-Smuggled: 1\r\nX-Name": "1"}
    assert web.open().ask(web.other.url(), headers=forged)
    [seen] = [request.headers for request in web.other.requests]
    assert [name for name in [*dropped, "X-Smuggled", "Connection"] if name in seen] == []
    assert (seen["Host"], seen.get_all("Origin"), seen["X-Kept"]) == (web.other.host, [web.home.url("")], "1")
    assert seen["User-Agent"].startswith("fetchward/")


def test_headers_are_capped(web):
    browser = web.open()
    assert browser.ask(web.home.url(), headers={"A": "a" * 8000, "B": "b" * 8000})
    assert browser.ask(web.home.url(), headers={"A": "a" * 8200, "B": "b" * 8200}) is None


def test_images_media_and_fonts_are_not_fetched(web):
    browser = web.open()
    assert [browser.ask(web.home.url(), kind=kind) for kind in ("Image", "Media", "Font")] == [None] * 3


def test_requests_are_counted_and_preflights_too(web):
    browser = web.open()
    browser.ask(web.other.url(), "POST")
    assert sum(browser.ask(web.home.url()) is not None for _ in range(255)) == 248
    with Broker(browser.page, browser.chain) as browser.broker:  # The job's next page.
        assert browser.ask(web.home.url()) is None


def test_hosts_are_capped_and_each_counts_once_against_its_rate(web):
    browser, sites = web.open(), [web.lab.site() for _ in range(22)]
    for site in [web.home, *sites, *sites]:
        browser.ask(site.url())
    assert [len(site.requests) for site in sites] == [2] * 19 + [0] * 3
    assert browser.counted == [site.host for site in sites[:19]]


def test_six_at_once_go_to_a_host(web):
    browser, url = web.open(), web.home.serve("/slow", delay=0.2)
    assert all(each.result() for each in [browser.start(url) for _ in range(14)])
    assert 1 < web.home.most_busy <= 6


def test_bytes_are_capped_for_each_body_and_in_all(web):
    assert web.open().ask(web.home.serve("/large", bytes(MAX_BYTES + 1))) is None
    browser, url = web.open(), web.home.serve("/a", bytes(MAX_BYTES), chunked=True)
    assert [browser.ask(url) is not None for _ in range(5)] == [True] * 4 + [False]
    assert browser.ask(web.other.url()) is None
    assert not web.other.requests


def test_a_navigation_to_another_origin_or_to_no_page_leaves_the_browser(web):
    browser = web.open()
    for url in (web.other.url(), web.home.serve("/a", status=404), web.home.serve("/b", type="application/pdf")):
        with pytest.raises(LeavesError) as leaving:
            browser.navigate(url)
        assert leaving.value.target == url
    assert not web.other.requests


def test_navigations_count_as_redirects(web):
    browser = web.open()
    assert [browser.navigate(web.home.url(f"/{n}")) is not None for n in range(4)] == [True] * 3 + [False]
    assert browser.broker.shown[-1].url.href == web.home.url("/2")


@pytest.mark.parametrize(("status", "is_trouble"), [(404, False), (429, True), (500, True)])
def test_passing_faults_are_noted(web, status, is_trouble):
    browser = web.open()
    browser.ask(web.home.serve("/a", status=status))
    assert browser.broker.met_trouble == is_trouble


def test_no_request_outlives_the_job(web):
    browser, url = web.open(), web.home.serve("/slow", delay=8)
    open_request, start = browser.start(url), time.monotonic()
    eventually(lambda: web.home.requests)
    browser.broker.__exit__()
    assert open_request.result() is None
    assert time.monotonic() - start < 7
