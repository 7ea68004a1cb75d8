"""What a team may do, and what it cannot learn of the others."""

import json
import secrets
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetchward_policy import FetchError, Policy, is_host_allowed
from fetchward_worker import SettingsError
from fetchward_worker.host_lists import HostLists
from fetchward_worker.pipeline.pipeline import policy_for
from fetchward_worker.servers.keys import digest
from fetchward_worker.servers.openapi import OFFERED
from fetchward_worker.servers.teams import Caller, Teams
from fetchward_worker.settings import Team
from lab import article, eventually
from service import DOCS, NEWS, WAYS, Held, key_of, tool_call

KEEP = {"Cache-Control": "max-age=600"}
HOSTS = ["test", "a.test", "b.test", "x.a.test", "y.a.test", "z.x.a.test"]
lists = st.lists(st.sampled_from(HOSTS), max_size=3).map(tuple)


@given(lists, lists, lists, lists, lists, lists, lists, st.none() | lists)
def test_a_call_gets_what_all_lists_allow_and_no_more(allow, deny, private, local, local_deny, own, own_deny, asked):
    team = Team("a", digest("a"), allow, deny, private)
    call = {"url": "", "allow_hosts": own or None, "deny_hosts": own_deny, "private_hosts": asked}
    policy = policy_for(Caller(team, HostLists(local, local_deny)).request(call, OFFERED), Policy())
    for host in HOSTS:
        is_allowed = all(is_host_allowed(host, each) for each in (allow, local, own))
        is_denied = any(each and is_host_allowed(host, each) for each in (deny, local_deny, own_deny))
        if is_allowed and not is_denied:
            policy.admit(f"https://{host}/")
        else:
            with pytest.raises(FetchError, match="is not allowed here"):
                policy.admit(f"https://{host}/")
        assert policy.opens(host) == (host in private and (asked is None or host in asked))


@pytest.mark.parametrize(
    ("second", "complaint"),
    [
        (Team("a", digest("b")), "two teams have the name a"),
        (Team("b", digest("a").upper()), "a has the same key"),
        (Team("b", digest("")), "that of an empty key"),
        (Team("b", digest("b"), allow_hosts=("*.a.test",)), "team b: allow_hosts must be"),
        (Team("b", digest("b"), deny_hosts=("https://a.test/",)), "team b: deny_hosts must be"),
        (Team("b", digest("b"), private_hosts=("Wiki.test", "wkii.test")), "private_hosts has wkii.test"),
    ],
)
def test_a_mistake_in_the_teams_is_named(second, complaint):
    with pytest.raises(SettingsError, match=complaint):
        Teams([Team("a", digest("a")), second], HostLists(), {"wiki.test"})


def test_only_the_key_itself_opens_anything(embedded_service, site):
    job, key = embedded_service.submit("ftp://a.test/"), key_of("open")
    posts = [("POST", path, {"url": site.url()}) for path in ("/v1/fetch", "/v1/jobs")]
    others = [("POST", "/mcp", tool_call(site.url())), ("GET", job), ("DELETE", job), ("GET", "/metrics"), ("GET", "/")]
    for wrong in ["", "Bearer", f"Bearer {key[:-1]}", f"Bearer {digest(key)}", f"Basic {key}", key, "Bearer é"]:
        for request in [*posts, *others]:
            status, _, headers = embedded_service.call(*request, headers={"Authorization": wrong})
            assert (status, headers["WWW-Authenticate"]) == (401, "Bearer")
    assert not site.lookups
    assert embedded_service.call("GET", "/metrics", headers={"Authorization": f"bearer  {key}"}).status == 200
    assert embedded_service.call("GET", "/healthz", team=None).status == 200


@pytest.mark.parametrize("way", WAYS)
def test_a_teams_lists_and_ceiling_hold_on_every_hop(service, lab, way):
    docs, news, path = lab.site(host=DOCS), lab.site(host=NEWS), f"/{secrets.token_hex(4)}"
    urls = [news.serve(path, headers=KEEP), docs.redirect(path, news.url(path), 301, KEEP)]
    assert all("Stage 3" in service.outcome(way, url)["content"] for url in urls)
    news.requests.clear()
    for team, code in {
        "narrow": "host_not_allowed",
        "wary": "host_not_allowed",
        "outsider": "host_not_fetchable",
    }.items():
        assert [service.outcome(way, url, team)["error"] for url in urls] == [code, code]
    assert not news.requests
    sizes = [len(service.outcome(way, docs.serve(), "narrow", max_chars=n)["content"]) for n in (None, 9000, 20)]
    assert 250 < sizes[0] == sizes[1] <= 300
    assert sizes[2] <= 20


def test_no_answer_depends_on_what_another_team_has_fetched(service, site):
    first = service.fetch(site.serve(body=article(paragraphs=9), headers=KEEP), max_chars=200).body
    site.serve(body=article(paragraphs=9).replace("Stage", "Leg"), headers={"Cache-Control": "no-store"})
    assert service.fetch(site.url(), "other", start=200, version=first["version"]).body["error"] == "page_changed"
    for team, options in [("other", {}), ("wary", {"start": 200})]:
        page = service.fetch(site.url(), team, **options).body
        assert (page["cached"], "Stage" in page["content"]) == (False, False)
    assert service.fetch(site.url()).body["cached"]


def test_the_rate_holds_across_replicas_and_says_when_to_come_back(replicas, site):
    assert replicas[0].fetch(site.serve(), "slow", start=-1).status == 400  # It uses nothing up.
    assert replicas[0].fetch(site.url(), "slow").status == 200
    for way in WAYS:
        failure = replicas[1].outcome(way, site.url(), "slow")
        assert (failure["error"], failure["retryable"]) == ("overloaded", True)
    status, failure, headers = replicas[1].fetch(site.url(), "slow")
    assert status == 429
    assert 40 < failure["retry_after"] <= int(headers["Retry-After"]) <= 101
    assert replicas[1].fetch(site.url()).status == 200


def test_a_burst_is_one_seconds_worth(replicas):
    start = time.monotonic()
    answers = [replicas[n % 2].call("POST", "/v1/jobs", {"url": "ftp://a.test/"}, "steady") for n in range(40)]
    statuses = [answer.status for answer in answers]
    assert statuses[:5] == [202] * 5
    assert statuses.count(202) <= 5 + 5 * (time.monotonic() - start)
    time.sleep(answers[-1].body.get("retry_after", 0.2))
    assert replicas[0].fetch("ftp://a.test/", "steady").status == 403


def test_concurrency_holds_across_replicas_and_an_unread_job_frees_its_place(replicas, site):
    held = Held(site)
    with ThreadPoolExecutor(8) as threads:
        answers = threads.map(lambda each: each.call("POST", "/v1/jobs", {"url": held.url}, "single"), replicas * 4)
        assert sorted(answer.status for answer in answers) == [202] + [429] * 7
    assert {replicas[1].outcome(way, site.serve(), "single")["error"] for way in WAYS} == {"overloaded"}
    held.go.set()
    eventually(lambda: replicas[1].fetch(site.url(), "single").status == 200, 8)
    for way in WAYS * 3:  # A caller that has its answer has its place back.
        assert replicas[0].outcome(way, site.url(), "single")["title"] == "Night trains"


def test_the_log_has_team_host_and_code_and_no_secret(service, site):
    url = site.serve("/secret-path") + "?token=secret-token#secret-fragment"
    for way in WAYS:
        service.outcome(way, url, "other", query="secret words")
    service.fetch(url.replace("//", "//secret-user:secret-password@"), "other")
    service.call("POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": url})
    service.call("POST", "/mcp", {"jsonrpc": "2.0", "method": "notifications/progress", "params": {"progress": url}})
    service.call("GET", "/secret-path?secret", team="secret-key")
    service.fetch(site.url("/gone"), "other")

    def lines():
        return [
            (each["team"], each["route"], each["code"]) for each in service.events() if each.get("host") == site.host
        ]

    routes = [("other", route, "ok") for route in ("fetch", "submit", "result", "mcp")]
    expected = [*routes, ("other", "fetch", "userinfo_not_allowed"), ("other", "fetch", "http_status")]
    eventually(lambda: lines() == expected)
    assert "secret" not in service.log.read_text()
    assert "key-of" not in service.log.read_text()
    assert all(json.loads(line) for line in service.log.read_text().splitlines())


def test_a_team_reads_only_its_own_metrics(embedded_service, site):
    for team in ("open", "other"):
        embedded_service.fetch(site.serve(), team)
    samples = [line for line in embedded_service.call("GET", "/metrics").body.splitlines() if line[0] != "#"]
    assert any(line.startswith('fetchward_serve_calls_total{code="ok",route="fetch"') for line in samples)
    assert all('team="open"' in line for line in samples)
