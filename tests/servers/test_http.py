"""The service as a process: its start, its bounds, and its end."""

import json
import re
import resource
import signal
import socket
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPResponse

import pytest

from fetchward_worker.servers import http
from fetchward_worker.servers.gateway import BODIES, MAX_BODY, MAX_HEAD, PAGES
from fetchward_worker.servers.http import REQUEST_SECONDS
from fetchward_worker.servers.keys import digest
from lab import OPEN, eventually, free_port
from rig import command
from service import Held, key_of, serving, teams_setting, tool_call


def response_on(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status, json.loads(response.read())


def is_closed(connection):
    with suppress(ConnectionError):
        while connection.recv(65536):
            pass
    return True


def test_key_prints_a_key_that_its_line_admits(lab):
    key, line = command("key").stdout.splitlines()
    assert line == f'key_sha256 = "{digest(key)}"'
    assert key not in command("key").stdout
    teams = json.dumps([{"name": "a", "key_sha256": digest(key)}])
    with serving(lab.config(), {}, env={"FETCHWARD_TEAMS": teams, "SERVE_KEY": key_of("open")}) as service:
        assert service.call("GET", "/metrics", headers={"Authorization": f"Bearer {key}"}).status == 200
        assert service.call("GET", "/metrics", team="open").status == 401


def test_with_no_teams_it_prints_a_key_that_opens_no_private_host(lab, site):
    metrics = free_port()
    with serving(lab.config(), {}, "--metrics-port", metrics) as service:
        [key] = re.findall(r"SERVE_KEY=(\S+)", service.log.read_text())
        answer = service.call("POST", "/v1/fetch", {"url": site.serve()}, headers={"Authorization": f"Bearer {key}"})
        assert (answer.body["error"], service.fetch(site.url()).status) == ("host_not_fetchable", 401)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{OPEN}:{metrics}") as page:
            assert {'team="default"} 1.0', 'team=""} 1.0'} <= set(re.findall(r"team=.*", page.read().decode()))


def test_a_given_key_is_used_and_not_printed_and_a_missing_redis_is_503(lab, tmp_path):
    flags = ["--redis", f"unix://{tmp_path}/none.sock"]
    with serving(lab.config(allowed_ports=None), {}, *flags, env={"SERVE_KEY": key_of("open")}) as service:
        status, failure, _ = service.call("GET", f"/v1/jobs/{'0' * 32}")
        assert (status, failure["error"], failure["retryable"]) == (503, "unavailable", True)
        assert service.call("GET", "/healthz").status == 200
        assert key_of("open") not in service.log.read_text()


def test_a_mistake_stops_the_start(lab):
    config = lab.config()
    with socket.create_server((OPEN, 0)) as taken:
        done = command("serve", "--config", config, "--port", taken.getsockname()[1])
    assert (done.returncode, done.stdout, "cannot listen" in done.stderr) == (2, "", True)
    done = command("serve", "--config", config, "--port", free_port(), env={"SERVE_KEY": "short"})
    assert (done.returncode, "$SERVE_KEY" in done.stderr) == (2, True)
    config.write_text(config.read_text() + teams_setting({"a": {"private_hosts": ["typo.lab.test"]}}))
    done = command("serve", "--config", config, "--port", free_port())
    assert (done.returncode, "typo.lab.test" in done.stderr) == (2, True)


@pytest.mark.parametrize("path", ["/v1/fetch", "/mcp"])
def test_a_body_is_bounded_with_or_without_a_length(embedded_service, site, path):
    call = json.dumps(tool_call(site.serve()) if path == "/mcp" else {"url": site.serve()}).encode()
    for size, status in [(MAX_BODY, 200), (MAX_BODY + 1, 413)]:
        assert embedded_service.call("POST", path, call.ljust(size)).status == status
        assert embedded_service.call("POST", path, iter([call.ljust(size)])).status == status
    assert embedded_service.call("POST", path, call.ljust(20 * MAX_BODY), headers={"Connection": "close"}).status == 413
    assert embedded_service.call("POST", path, headers={"Content-Length": str(2**40)}).status == 413


def test_headers_are_bounded(embedded_service):
    assert embedded_service.call("GET", "/metrics", headers={"Padding": "a" * (MAX_HEAD - 1000)}).status == 200
    assert embedded_service.call("GET", "/metrics", headers={"Padding": "a" * MAX_HEAD}).status in (400, 431)
    with socket.create_connection((OPEN, embedded_service.port), timeout=REQUEST_SECONDS / 2) as endless:
        endless.sendall(b"GET /healthz HTTP/1.1\r\nPadding: " + b"a" * MAX_HEAD)
        assert is_closed(endless)


def test_a_request_must_arrive_in_time_but_its_answer_may_take_longer(embedded_service, site):
    held, head = Held(site), f"POST /v1/fetch HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {key_of('open')}\r\n"
    beginnings = ["", head, f"{head}Content-Length: 9\r\n\r\n{{", "GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n"]
    with ExitStack() as stack:
        waiting = stack.enter_context(embedded_service.begin("/v1/fetch", {"url": held.url, "timeout": 60}))
        idle = stack.enter_context(embedded_service.begin("/v1/fetch", {}))
        assert response_on(idle)[0] == 400
        slow = [stack.enter_context(socket.create_connection(waiting.getpeername(), 40)) for _ in beginnings]
        for connection, beginning in zip(slow, beginnings, strict=True):
            connection.sendall(beginning.encode())
        assert response_on(slow[-1])[0] == 200
        slow[-1].sendall(b"GET /second")
        assert all(map(is_closed, slow))
        held.go.set()
        assert response_on(waiting)[0] == 200
        idle.sendall(beginnings[-1].encode())
        assert response_on(idle)[0] == 200


def test_a_caller_that_does_not_read_is_dropped(monkeypatch):
    monkeypatch.setattr(http, "_STALL_SECONDS", 1)
    with http.listen((OPEN, 0)) as listener, socket.create_connection(listener.getsockname()):
        connection, _ = listener.accept()
        connection.settimeout(20)
        with connection, pytest.raises(OSError, match="Connection timed out"):
            connection.sendall(bytes(2**26))


def test_a_request_that_offers_an_upgrade_as_javas_do_is_served(embedded_service, site):
    offer = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAEAAEAA\r\n"
    warnings = len(embedded_service.events("library"))
    with embedded_service.begin("/v1/fetch", {"url": site.serve()}, headers=offer) as connection:
        assert response_on(connection)[0] == 200
    assert len(embedded_service.events("library")) == warnings


@pytest.fixture(params=["embedded", "pool"])
def flags(request):
    return ["--redis", request.getfixturevalue("pool").url] if request.param == "pool" else []


def test_a_thousand_calls_wait_and_sigterm_lets_them_end(lab, site, flags):
    """They wait for one host, since the lab has a thread for each request."""
    held = Held(site)
    body = {"url": site.serve("/ready", "Ready", type="text/plain"), "timeout": 120}
    with ExitStack() as stack:
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        resource.setrlimit(resource.RLIMIT_NOFILE, (900, limits[1]))  # The service must raise it for itself.
        service = stack.enter_context(serving(lab.config(), {"open": {}}, *flags))
        resource.setrlimit(resource.RLIMIT_NOFILE, (4000, limits[1]))
        blockers = [{"url": f"{held.url}?{n}", "timeout": 120} for n in range(8)]  # As many as the host has slots.
        calls = [stack.enter_context(service.begin("/v1/fetch", each)) for each in blockers]
        eventually(lambda: len(site.requests) == len(blockers))
        calls += [stack.enter_context(service.begin("/v1/fetch", body)) for _ in range(1000 - len(calls))]
        eventually(lambda: 'calls_waiting{team="open"} 1000.0' in service.call("GET", "/metrics").body, 60)
        assert service.fetch(lab.site().serve(), timeout=120).status == 200

        service.process.send_signal(signal.SIGTERM)

        def refuses():
            with socket.socket() as probe:
                return probe.connect_ex((OPEN, service.port)) != 0

        eventually(refuses)
        time.sleep(0.3)
        held.go.set()
        assert [response_on(call)[0] for call in calls] == [200] * 1000
        assert service.process.wait(30) == 0


def test_a_dead_replica_keeps_no_place_and_loses_no_job(pool_replicas, pool, lab, site):
    held, survivor = Held(site), pool_replicas[0]
    with serving(lab.config(), {"open": {}, "single": {"concurrency": 1}}, "--redis", pool.url) as doomed:
        job = doomed.submit(site.serve())
        with doomed.begin("/v1/fetch", {"url": held.url}, "single"):
            assert held.asked.wait(20)
            doomed.process.kill()
            doomed.process.wait()
    assert survivor.call("GET", f"{job}?wait=30").status == 200
    assert survivor.fetch(site.url(), "single").status == 429
    held.go.set()
    eventually(lambda: survivor.fetch(site.url(), "single").status == 200, 8)


def test_local_host_lists_narrow_what_is_asked_of_a_pool(pool, lab, site):
    other = lab.site()
    with serving(lab.config(deny_hosts=[other.host]), {"open": {}}, "--redis", pool.url) as service:
        assert service.fetch(site.serve()).status == 200
        assert service.fetch(site.redirect("/away", other.serve())).body["error"] == "host_not_allowed"
    done = command("serve", "--config", lab.config(robots=True), "--port", free_port(), "--redis", pool.url)
    assert (done.returncode, done.stdout, "`robots`" in done.stderr) == (2, "", True)


def test_what_a_teams_waiting_requests_carry_is_bounded(embedded_service, site):
    held = Held(site)
    body, room = {"url": held.url}, BODIES.most // MAX_BODY
    padded = json.dumps(body).ljust(MAX_BODY)
    with ThreadPoolExecutor(room) as threads:
        calls = []
        for count in range(1, room + 1):
            calls.append(threads.submit(embedded_service.call, "POST", "/v1/fetch", padded))
            eventually(lambda count=count: len(site.requests) == count)
        assert embedded_service.fetch("ftp://a.test/").status == 429
        assert embedded_service.fetch("ftp://a.test/", "other").status == 403
        held.go.set()
        assert {call.result().status for call in calls} == {200}
    eventually(lambda: embedded_service.fetch("ftp://a.test/").status == 403)


def test_pages_that_a_team_does_not_take_are_bounded(lab, site):
    url = site.serve(body="\N{STEAM LOCOMOTIVE}" * 1_000_000, type="text/plain; charset=utf-8")
    with serving(lab.config(max_bytes=2**23), {"open": {}, "other": {}}) as service, ExitStack() as stack:
        job = service.submit(url, max_chars=1_000_000)
        size = int(service.call("GET", f"{job}?wait=60").headers["Content-Length"])

        def status_of_an_unread_page():
            connection = stack.enter_context(closing(HTTPConnection(OPEN, service.port, timeout=60)))
            connection.request("GET", job, headers={"Authorization": f"Bearer {key_of('open')}"})
            return stack.enter_context(connection.getresponse()).status

        assert 429 in (status_of_an_unread_page() for _ in range(PAGES.most // size + 2))
        assert service.fetch(url, "other", max_chars=1_000_000).status == 200
        stack.close()
        eventually(lambda: service.call("GET", job).status == 200)


@pytest.mark.parametrize("version", [None, "2025-06-18"])
def test_mcp_opens_no_stream_that_would_outlast_a_drain(embedded_service, version):
    answer = embedded_service.call("GET", "/mcp", headers=version and {"MCP-Protocol-Version": version})
    assert (answer.status, answer.headers["Allow"]) == (405, "POST")
