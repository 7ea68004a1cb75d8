from ipaddress import ip_address

import pycurl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from fetchward_policy import Exemption, FetchError, Policy, intersect_allowlists, is_host_allowed
from rig import failure

INSIDE, OUTSIDE = ip_address("10.1.2.3"), ip_address("8.8.8.8")
POLICY = Policy(
    deny_hosts=frozenset({"ads.test"}), allow_exact=(Exemption("wiki.test", INSIDE, frozenset({8080}), http=True),)
)


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("/a", "invalid_url"),
        ("https://*.test/", "invalid_url"),
        ("https://a..test/", "invalid_url"),
        (f"https://{'a' * 64}.test/", "invalid_url"),
        ("https://a.test/\ud800", "invalid_url"),
        ("https://a.test/" + "é" * 2000, "invalid_url"),
        ("javascript:alert(1)", "scheme_not_allowed"),
        ("gopher://*/", "scheme_not_allowed"),
        ("http://u:p@1.1.1.1:1/", "scheme_not_allowed"),
        ("https://u:p@1.1.1.1:1/", "userinfo_not_allowed"),
        ("https://:p@a.test/", "userinfo_not_allowed"),
        ("https://1.1.1.1:1/", "port_not_allowed"),
        ("https://a.test:0/", "port_not_allowed"),
        ("https://sub.wiki.test:8080/", "port_not_allowed"),
        ("https://0x7f.1./", "ip_literal_not_allowed"),
        ("https://０.０.０.０/", "ip_literal_not_allowed"),
        ("https://[::ffff:1.1.1.1]/", "ip_literal_not_allowed"),
        ("https://X.%41ds.test./", "host_not_allowed"),
    ],
)
def test_refusals_come_in_order(url, code):
    with failure(code):
        POLICY.admit(url)


def test_an_admitted_url_keeps_its_query_and_loses_its_fragment():
    url = POLICY.admit(" HTTPS://Bücher.test.:443/a/../b?z=%2f&a#top\n")
    assert (url.href, url.host, url.port) == ("https://xn--bcher-kva.test./b?z=%2f&a", "xn--bcher-kva.test", 443)


def test_a_downgrade_is_refused_before_all_else():
    with failure("insecure_redirect"):
        Policy(allow_http=True).admit("http://u@1.1.1.1:1/", after="https://a.test/")


def test_a_call_narrows_and_never_widens():
    policy = Policy(allow_hosts=frozenset({"a.test", "b.test"}))
    assert policy.narrowed(["a.test"], None, None).admit("https://x.a.test/")
    for url, narrowed in [("https://b.test/", "a.test"), ("https://c.test/", "c.test")]:
        with failure("host_not_allowed"):
            policy.narrowed([narrowed], None, None).admit(url)


def test_answers_are_filtered_rather_than_rejected():
    permit = POLICY.permit(POLICY.admit("https://a.test/"), [INSIDE, OUTSIDE])
    assert (permit.addresses, permit.private) == ({OUTSIDE}, False)


def test_an_exemption_is_one_host_at_one_address_on_its_ports():
    url = POLICY.admit("http://wiki.test:8080/")
    permit = POLICY.permit(url, [INSIDE, INSIDE + 1, OUTSIDE])
    assert (permit.addresses, permit.private) == ({INSIDE}, True)
    for other in ["https://wiki.test/", "https://sub.wiki.test/", "https://a.test/"]:
        with failure("host_not_fetchable"):
            POLICY.permit(POLICY.admit(other), [INSIDE])


def test_only_the_log_tells_a_blocked_name_from_a_missing_one():
    url = POLICY.admit("https://a.test/")
    with failure("host_not_fetchable") as blocked:
        POLICY.permit(url, [INSIDE])
    with failure("host_not_fetchable") as missing:
        POLICY.permit(url, [])
    assert repr(blocked.value) == repr(missing.value)
    assert "10.0.0.0/8" in blocked.value.for_log()["blocked"]["10.1.2.3"]


@pytest.mark.parametrize(
    ("host", "hosts", "allowed"),
    [
        ("a.test", [], True),
        ("X.A.test.", ["a.TEST."], True),
        ("bücher.test", ["xn--bcher-kva.test"], True),
        ("xa.test", ["a.test"], False),
        ("a.test.b.test", ["a.test"], False),
        ("b.test/.a.test", ["a.test"], False),
        ("a.test", ["https://a.test"], False),
        ("a.test", [""], False),
    ],
)
def test_host_lists_match_whole_labels(host, hosts, allowed):
    assert is_host_allowed(host, hosts) is allowed


PIECES = [*"/\\@:.#?%[]\t\n ;&0。ß", "a.test", "b.test", "%2e", "%40", "%00", "443", "80", "0x7f", "::1", "xn--"]
tricky_urls = st.builds(
    lambda start, pieces: start + "".join(pieces),
    st.sampled_from(["https://a.test", "https://", "https:", "https:\\\\b", "http://1", "https://[::1]"]),
    st.lists(st.sampled_from(PIECES), max_size=8),
)


@settings(max_examples=600)
@given(tricky_urls)
def test_libcurl_reads_the_host_and_port_that_were_checked(text):
    try:
        url = Policy(allow_http=True, allow_ip_literals=True).admit(text)
    except FetchError:
        assume(False)
    seen = pycurl.CurlUrl(url.href)
    port = int(seen.port or {"http": 80, "https": 443}[seen.scheme])
    assert (seen.scheme, seen.host.removesuffix("."), port, seen.user) == (url.scheme, url.host, url.port, None)


@pytest.mark.parametrize("url", ["http://localhost:3000/", "localhost:5173", "https://127.0.0.1/", "http://[::1]:8000"])
def test_a_local_url_is_sent_to_the_operator_at_once(url):
    with pytest.raises(FetchError, match="Only the operator") as caught:
        Policy().admit(url)
    assert "https" not in str(caught.value)


def test_a_call_can_close_a_private_host():
    url = POLICY.admit("http://wiki.test:8080/")
    assert POLICY.narrowed(None, None, ["wiki.test"]).permit(url, [INSIDE]).private
    for hosts in ([], ["test"]):
        with failure("host_not_fetchable"):
            POLICY.narrowed(None, None, hosts).permit(url, [INSIDE])


HOSTS = st.sampled_from(["test", "a.test", "b.test", "x.a.test", "y.x.a.test"])


@given(st.lists(HOSTS, min_size=1), st.lists(HOSTS, min_size=1), HOSTS)
def test_an_intersection_allows_what_both_lists_allow(first, second, host):
    both = intersect_allowlists(first, second)
    assert (bool(both) and is_host_allowed(host, both)) == (
        is_host_allowed(host, first) and is_host_allowed(host, second)
    )
