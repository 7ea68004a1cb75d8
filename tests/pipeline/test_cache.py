"""The cache's rules, on both of its stores."""

import re

import pytest

from fetchward.options import OPTIONS, Request
from fetchward.tools import web_fetch_tool
from fetchward_policy import Policy
from fetchward_worker import Fetcher
from fetchward_worker.pipeline.cache import CacheRules
from fetchward_worker.settings import Settings
from lab import article
from rig import failure

KEEP = {"Cache-Control": "max-age=600"}
# For each option, a value that is not its default.
OTHER_VALUES = {
    "raw": True,
    "format": "text",
    "links": False,
    "render": False,
    "fresh": True,
    "include_queue": True,
    "max_chars": 9,
    "ceiling": 9,
    "start": 9,
    "query": "pass",
    "anchor": "a",
    "partition": "a",
    "version": None,
    "timeout": 9,
    "deadline": 2**40,
    "priority": 3,
    "allow_hosts": ["lab.test"],
    "deny_hosts": ["a.test"],
    "private_hosts": ["a.test"],
}


def changing(site, **reply):
    def answer(exchange):
        exchange.reply("".join(f"v{len(site.requests)} entry {n}\n" for n in range(300)), type="text/plain", **reply)

    return site.handle("/", answer)


def versions_in(text):
    return set(re.findall(r"v(\d+) entry", text))


def test_every_option_that_changes_the_text_is_in_the_key(public_lab):
    """A new option needs a value here, and a page on which it would show."""
    assert OTHER_VALUES.keys() == OPTIONS.keys()
    url = public_lab.site().serve(body=article('<p>See the <a href="/map">map</a> of the whole line.</p>'))
    rules, admitted = CacheRules(Settings()), Policy().admit(url)
    with Fetcher(public_lab.config(cache_ttl=0)) as fetcher:
        usual = fetcher.fetch(url).version
        changing = {
            name for name, value in OTHER_VALUES.items() if fetcher.fetch(url, **{name: value}).version != usual
        }
    keys = {name: rules.keys(Request.checked(url, {name: OTHER_VALUES[name]}), admitted).static for name in changing}
    assert changing >= {"raw", "format", "links"}
    assert len({*keys.values(), rules.keys(Request.checked(url, {}), admitted).static}) == len(changing) + 1


def test_a_public_page_is_fresh_for_a_while_and_data_is_not(public_lab):
    site = public_lab.site()
    with Fetcher(public_lab.config()) as fetcher:
        for kind, is_reused in [("text/html", True), ("application/json", False)]:
            url = site.serve(f"/{kind}", type=kind)
            assert [fetcher.fetch(url).cached for _ in range(2)] == [False, is_reused]


@pytest.mark.parametrize(
    ("control", "first_is_cached", "later_is_cached"),
    [("max-age=60", True, True), (None, False, True), ("private, max-age=60", False, True), ("no-store", False, False)],
)
def test_the_origin_decides_what_is_reused(fetch, site, control, first_is_cached, later_is_cached):
    url = site.serve(headers={"Cache-Control": control})
    fetch(url, max_chars=50)
    assert (fetch(url, max_chars=50).cached, fetch(url, start=9).cached) == (first_is_cached, later_is_cached)


def test_a_temporary_redirect_is_asked_again(fetch, site):
    for path in ("/first", "/second"):
        assert fetch(site.redirect("/", site.serve(path, headers=KEEP))).url == site.url(path)


def test_a_fresh_fetch_replaces_or_removes_the_copy(fetch, site):
    fetch(site.serve(body="old", headers=KEEP))
    assert fetch(site.serve(body="new", headers=KEEP), fresh=True).content == "new"
    assert (fetch(site.url()).content, len(site.requests)) == ("new", 2)
    fetch(site.serve(headers={"Cache-Control": "no-store"}), fresh=True)
    assert not fetch(site.url(), start=1).cached


def test_a_stale_page_that_has_not_changed_is_not_sent_again(fetch, site):
    def answer(exchange):
        if exchange.headers["If-None-Match"] == tag:
            exchange.begin(304, None, KEEP if len(site.requests) == 4 else {})
        else:
            exchange.reply(f"It is {tag}", type="text/plain", headers={"ETag": tag})

    url = site.handle("/", answer)
    for tag in ('"a"', '"a"', '"b"', '"b"', '"b"'):
        assert fetch(url, start=0).content == f"It is {tag}"
    assert [request.headers["If-None-Match"] for request in site.requests] == [None, '"a"', '"a"', '"b"']


@pytest.mark.parametrize("by_version", [False, True])
def test_a_hit_cannot_widen_a_call(fetch, lab, site, by_version):
    between = lab.site()
    url = site.redirect("/", between.redirect("/", site.serve("/end", headers=KEEP), headers=KEEP), headers=KEEP)
    version = fetch(url).version
    pinned = {"start": 5, "version": version} if by_version else {}
    assert fetch(url, **pinned).cached
    for code, lists in [
        ("host_not_allowed", {"allow_hosts": [site.host]}),
        ("host_not_allowed", {"deny_hosts": [between.host]}),
        ("host_not_fetchable", {"private_hosts": [site.host]}),
        ("host_not_fetchable", {"private_hosts": []}),
    ]:
        with failure(code):
            fetch(url, **pinned, **lists)
    assert len(between.requests) == 1


@pytest.mark.parametrize("control", [None, "no-store"])
def test_each_reader_keeps_to_its_own_version(fetch, site, control):
    url = changing(site, headers={"Cache-Control": control})
    mine, theirs = web_fetch_tool(fetch.__self__), web_fetch_tool(fetch.__self__)
    assert versions_in(mine(url, max_chars=1000) + theirs(url, max_chars=1000)) == {"1", "2"}
    assert (versions_in(mine(url, start=1500)), versions_in(theirs(url, start=1500))) == ({"1"}, {"2"})


def test_a_tool_goes_on_from_the_url_in_the_header(fetch, lab, site):
    tool, url = web_fetch_tool(fetch.__self__), changing(site)
    tool(lab.site().redirect("/", url), max_chars=1000)
    assert versions_in(tool(url, start=1500)) == {"1"}


def test_a_program_pages_one_version_without_naming_it(fetch, site):
    first = fetch(url := changing(site, headers={"Cache-Control": "no-store"}), max_chars=1000)
    assert versions_in(fetch(url, start=first.next_start).content) == {"1"}
    assert versions_in(fetch(url, start=first.next_start + 1).content) == {"2"}


def test_a_version_is_of_one_url(fetch, lab, site):
    version = fetch(changing(site), max_chars=1000).version
    with failure("page_changed"):
        fetch(lab.site().serve(), start=5, version=version)


def test_a_version_that_is_gone_is_an_error_only_if_the_page_differs(new_fetcher, site):
    fetcher, url, steady = new_fetcher(cache_ttl=0), changing(site), site.serve("/steady")
    with failure("page_changed"):
        fetcher.fetch(url, start=fetcher.fetch(url, max_chars=1000).next_start)
    assert fetcher.fetch(steady, start=fetcher.fetch(steady, max_chars=50).next_start).content


def test_the_cache_in_memory_is_bounded(new_fetcher, site):
    fetcher, urls = new_fetcher(cache_bytes=100_000), [site.url(f"/{number}") for number in range(10)]
    site.serve("*", "x" * 20_000, type="text/plain", headers=KEEP)
    for url in urls:
        fetcher.fetch(url)
    assert [fetcher.fetch(url).cached for url in (urls[-1], urls[-3], urls[0])] == [True, True, False]


def test_a_window_goes_on_in_its_own_version_whatever_came_between(fetch, site):
    tool, url = web_fetch_tool(fetch.__self__), changing(site)
    start = int(re.findall(r"start=(\d+)", tool(url, max_chars=1000))[-1])
    assert versions_in(tool(url, query="entry 7", max_chars=500)) == {"2"}
    assert (versions_in(tool(url, start=start + 1)), versions_in(tool(url, start=start))) == ({"2"}, {"1"})
    assert tool(url, start=start, raw=True).startswith("error: page_changed")


def test_a_stale_text_that_was_shown_whole_answers_no_later_window(fetch, site):
    fetch(site.serve(body="old", headers={"ETag": '"a"'}))
    assert fetch(site.serve(body="new"), start=1).content == "ew"


def test_fresh_does_not_keep_a_program_from_paging(fetch, site):
    first = fetch(url := changing(site), fresh=True, max_chars=1000)
    assert versions_in(fetch(url, fresh=True, start=first.next_start).content) == {"1"}
