import pytest

from fetchward_worker.net import resolver
from rig import failure


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(resolver, "_TOGETHER", 0.2)
    monkeypatch.setattr(resolver, "_IN_ALL", 2)


def test_a_silent_server_is_named_and_not_waited_out(fetcher, site):
    site.addresses = None
    with failure("dns_failed"):
        fetcher.fetch(site.url())


def test_a_failure_for_one_family_is_never_no_such_host(fetcher, site):
    site.addresses, site.dns_fault = [], "SERVFAIL A"
    with failure("dns_failed"):
        fetcher.fetch(site.url())


def test_a_server_that_ignores_aaaa_still_resolves(fetcher, site):
    site.dns_fault = "silent AAAA"
    assert fetcher.fetch(site.serve()).status == 200
