"""Plain http is never spoken where it is not allowed: https is tried in its place."""

import pytest

from fetchward.tools import web_fetch_tool
from fetchward_worker import Fetcher
from lab import CANARY, article
from rig import failure


@pytest.fixture
def fetcher(public_lab):
    with Fetcher(public_lab.config()) as fetcher:
        yield fetcher


@pytest.fixture
def site(public_lab):
    site = public_lab.site()
    yield site
    assert all(request.is_secure for each in public_lab.sites.values() for request in each.requests)


def test_http_and_a_bare_host_name_mean_https(fetcher, site):
    url = site.serve("/a")
    for typed in (site.plain_url("/a"), f"http://{site.host}:80/a", f" {site.host}/a", f"{site.host}:443/a"):
        assert fetcher.fetch(typed).url == url


@pytest.mark.parametrize("allow_http", [False, True])
def test_a_redirect_down_to_http_is_tried_as_https(public_lab, site, allow_http):
    site.serve("/docs/")
    with Fetcher(public_lab.config(allow_http=allow_http)) as fetcher:
        assert fetcher.fetch(site.redirect("/docs", site.plain_url("/docs/"), 307)).url == site.url("/docs/")


def test_where_https_fails_the_refusal_stands_and_says_so(fetcher, public_lab, site):
    uncertified = public_lab.site(host="other.test")
    for code, url in [
        ("scheme_not_allowed", uncertified.plain_url()),
        ("insecure_redirect", site.redirect("/away", uncertified.plain_url())),
        ("insecure_redirect", site.redirect("/back", site.plain_url("/back"))),
        ("scheme_not_allowed", site.plain_url("/back")),
    ]:
        with failure(code) as caught:
            fetcher.fetch(url)
        assert "tried with https" in str(caught.value)
    with failure("host_not_fetchable"):
        fetcher.fetch(public_lab.site(CANARY).plain_url())


def test_a_known_http_link_can_be_followed(fetcher, site):
    site.serve("/fares")
    first = site.serve(body=article(f'<p>Read the <a href="{site.plain_url("/fares")}">fares</a> before you go.</p>'))
    tool = web_fetch_tool(fetcher, known_urls=[first])
    tool(first)
    assert tool(site.plain_url("/fares")).startswith(f"url: {site.url('/fares')}\n")
