import pytest

from lab import CANARY
from rig import failure

RULES = "\ufeffUser-agent: *\nDisallow: /\n\nUser-agent: fetchward\nDisallow: /private\nAllow: /private/press$\n"


@pytest.fixture
def polite(new_fetcher):
    return new_fetcher(robots=True, retries=0)


def test_rules_are_read_once_and_hold_on_every_hop(polite, lab, site):
    site.serve("/robots.txt", RULES, type=None)
    site.serve("*")
    pages = dict(polite.fetch_many([site.url("/a"), site.url("/private/press")]))
    assert [page.status for page in pages.values()] == [200, 200]
    with failure("robots_disallowed"):
        polite.fetch(lab.site().redirect("/", site.url("/private/a")))
    assert sorted(seen.path for seen in site.requests) == ["/a", "/private/press", "/robots.txt"]


def test_rules_are_not_read_unless_switched_on(fetcher, site):
    site.serve("/robots.txt", RULES)
    assert fetcher.fetch(site.serve("/private")).status == 200


def test_a_missing_file_allows_and_a_failing_one_forbids_for_now(polite, site):
    site.serve("/robots.txt", status=503)
    with failure("robots_disallowed"):
        polite.fetch(site.serve())
    site.serve("/robots.txt", status=403)
    assert polite.fetch(site.url()).status == 200


def test_the_file_is_fetched_through_the_guard(polite, lab, site):
    site.redirect("/robots.txt", lab.site(CANARY).url("/robots.txt"))
    with failure("robots_disallowed"):
        polite.fetch(site.serve())
    with failure("host_not_fetchable"):
        polite.fetch(lab.site(CANARY).url())


def test_a_line_that_the_cap_cuts_is_not_read(polite, site):
    start, cut = "User-agent: *\nDisallow: /secret\n", "\nAllow: /secret"
    site.serve("/robots.txt", start + "#" * (500 * 1024 - len(start + cut)) + cut + "/public\n")
    with failure("robots_disallowed"):
        polite.fetch(site.serve("/secret/plans"))


def test_rules_from_a_host_that_a_call_may_not_reach_are_not_shared_with_it(new_fetcher, lab, site):
    fetcher, other = new_fetcher(robots=True), lab.site()
    site.redirect("/robots.txt", other.serve("/robots.txt", "", type="text/plain"))
    fetcher.fetch(site.serve())
    with failure("robots_disallowed"):
        fetcher.fetch(site.url(), deny_hosts=[other.host])
