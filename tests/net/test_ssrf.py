"""Nothing inward is dialled. The `lab` fixture fails any test that lets a connection reach the canary."""

import select
import socket
import socketserver
import subprocess
import threading
from ipaddress import ip_address

import pycurl
import pytest
import trustme

from fetchward_worker.net import connections, trust
from lab import CANARY, CLOSED, OPEN, need_program
from rig import command, failure


def test_the_canary_notices_a_visit(lab, new_fetcher, site):
    site.addresses = [CANARY]
    with failure("connect_failed"):
        new_fetcher(exact=[(site.host, CANARY)], retries=0).fetch(site.url())
    assert lab.canary_visits.pop()


@pytest.mark.parametrize("address", [CANARY, f"::ffff:{CANARY}", f"64:ff9b::{CANARY}"])
def test_a_name_that_points_inward_reads_like_a_missing_one(fetch, lab, address):
    inward = lab.site(address)
    with failure("host_not_fetchable") as blocked:
        fetch(inward.url())
    del lab.sites[inward.host]
    with failure("host_not_fetchable") as missing:
        fetch(inward.url())
    assert str(blocked.value) == str(missing.value)


def test_a_refused_url_costs_no_packet(fetch, site):
    with failure("scheme_not_allowed"):
        fetch(site.plain_url())
    assert not site.lookups


def test_every_permitted_answer_is_tried(new_fetcher, lab):
    site = lab.site(CANARY, CLOSED, OPEN, "::1")
    assert new_fetcher(exact=[(site.host, CLOSED), (site.host, "::1")], retries=0).fetch(site.serve()).status == 200


def test_an_address_that_stalls_in_the_handshake_is_not_the_last(new_fetcher, lab):
    site = lab.site("127.0.0.0", OPEN)
    with socket.create_server(("127.0.0.0", lab.port)) as silent:
        fetcher = new_fetcher(exact=[(site.host, "127.0.0.0")], retries=0, connect_timeout=1)
        assert fetcher.fetch(site.serve()).status == 200
        assert select.select([silent], [], [], 0)[0]


def test_session_keys_are_not_written_down(lab, site, tmp_path):
    done = command("get", site.serve(), "--config", lab.config(), env={"SSLKEYLOGFILE": str(tmp_path / "keys")})
    assert (done.returncode, list(tmp_path.iterdir())) == (0, [])


@pytest.mark.parametrize("dot", ["", "."])
def test_a_name_is_resolved_once_a_hop(fetch, site, dot):
    site.addresses = lambda: [OPEN if site.lookups <= 1 else CANARY]
    assert fetch(site.serve().replace(site.host, site.host + dot)).status == 200
    assert site.lookups == 1


def test_a_connection_is_kept_only_while_its_verdict_holds(fetch, site):
    site.serve("*")
    fetch(site.url("/1"))
    fetch(site.url("/2"))
    assert site.requests[0].connection == site.requests[1].connection
    site.addresses = [CANARY]
    with failure("host_not_fetchable"):
        fetch(site.url("/3"))
    assert len(site.requests) == 2


@pytest.mark.parametrize(("broken", "code"), [("wrong", "internal"), ("missing", "connect_failed")])
def test_a_broken_pin_fails_closed(new_fetcher, lab, site, monkeypatch, broken, code):
    def make(self, pin, sound=connections.ConnectionPool._make):
        if broken == "wrong":
            return sound(self, connections.Pin(pin.origin, frozenset([ip_address(CANARY)])))
        handle = sound(self, pin)
        handle.curl.setopt(pycurl.CONNECT_TO, [f"::{socket.gethostname()}:{lab.port}"])
        return handle

    monkeypatch.setattr(connections.ConnectionPool, "_make", make)
    with failure(code):
        new_fetcher(retries=0).fetch(site.serve())
    assert not site.requests


@pytest.mark.parametrize(
    ("target", "code"),
    [
        ("{inward}", "host_not_fetchable"),
        (f"https://{CANARY}:{{port}}/", "ip_literal_not_allowed"),
        ("{plain}", "insecure_redirect"),
        ("https://{host}:1/", "port_not_allowed"),
        ("file:///etc/hostname", "scheme_not_allowed"),
        ("https://*/", "invalid_url"),
    ],
)
@pytest.mark.parametrize("how", ["header", "meta"])
def test_every_hop_is_checked(fetcher, lab, site, target, code, how):
    target = target.format(inward=lab.site(CANARY).url(), port=lab.port, plain=site.plain_url(), host=site.host)
    stub = f'<meta http-equiv="refresh" content="0; url={target}">'
    with failure(code) as caught:
        fetcher.fetch(site.redirect("/", target) if how == "header" else site.serve("/", stub))
    assert "Try the" not in str(caught.value)


def test_a_calls_host_list_holds_on_every_hop(fetch, lab, site):
    other = lab.site()
    with failure("host_not_allowed"):
        fetch(site.redirect("/", other.serve()), allow_hosts=[site.host])
    assert not other.lookups


def test_no_hop_carries_an_identity(new_fetcher, lab, site, tmp_path, monkeypatch):
    (tmp_path / ".netrc").write_text("default login ann password secret")
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("https_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://{CANARY}:{lab.plain_port}")
    site.serve("/end")
    page = new_fetcher().fetch(site.redirect("/", "/end#part", headers={"Set-Cookie": "id=1"}))
    assert (page.url, page.redirects) == (site.url("/end"), (site.url(),))
    assert [set(seen.headers) for seen in site.requests] == [{"Host", "User-Agent", "Accept", "Accept-Encoding"}] * 2


def test_a_certificate_must_be_trusted_and_for_the_host(new_fetcher, lab, site):
    with failure("tls_failed"):
        new_fetcher(ca_file=None).fetch(site.serve())
    with failure("tls_failed"):
        new_fetcher(exact=[("other.test", OPEN)]).fetch(lab.site(host="other.test").serve())


@pytest.mark.parametrize("kind", ["folder", "bundle", "variable", "certifi", "stray link"])
def test_ca_file_adds_to_the_usual_roots(new_fetcher, lab, site, tmp_path, monkeypatch, kind):
    need_program("openssl")
    folder, usual, extra = tmp_path / "certs", tmp_path / "usual.pem", tmp_path / "extra.pem"
    folder.mkdir()
    for path in [extra, *(folder / f"{n}.pem" for n in range({"folder": 10, "stray link": 1}.get(kind, 0)))]:
        trustme.CA().cert_pem.write_to_path(path)
    (folder / "usual.pem" if kind == "folder" else usual).write_bytes(lab.ca_file.read_bytes())
    subprocess.run(["openssl", "rehash", folder], check=True)
    monkeypatch.setattr(trust, "_FOLDER", folder)
    monkeypatch.setattr(trust, "_BUNDLES", [usual] if kind in ("bundle", "stray link") else [])
    monkeypatch.setattr("certifi.where", lambda: usual if kind == "certifi" else extra)
    monkeypatch.setenv("SSL_CERT_FILE", str(usual) if kind == "variable" else "")
    assert new_fetcher(ca_file=str(extra)).fetch(site.serve()).status == 200


@pytest.fixture
def proxy(lab):
    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            target = self.rfile.readline().split()[1].decode()
            server.targets.append(target)
            while self.rfile.readline().strip():
                pass
            if not target.startswith(OPEN):
                self.wfile.write(b"HTTP/1.1 %d No\r\n\r\n" % (403 if target.startswith(CLOSED) else 502))
                return
            with socket.create_connection((OPEN, int(target.rpartition(":")[2]))) as origin:
                self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: image/png\r\n\r\n")
                ends = {origin: self.connection, self.connection: origin}
                while (ready := select.select(list(ends), [], [], 1)[0]) and (data := ready[0].recv(2**16)):
                    ends[ready[0]].sendall(data)

    with socketserver.ThreadingTCPServer((OPEN, 0), Tunnel) as server:
        server.targets, server.daemon_threads = [], True
        server.url = f"http://{lab.site().host}:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def test_a_proxy_is_asked_for_checked_addresses_only(new_fetcher, lab, proxy):
    site = lab.site(CANARY, "127.0.0.0", OPEN)
    fetcher = new_fetcher(proxy=proxy.url, allow_http=True, exact=[(site.host, "127.0.0.0")])
    assert fetcher.fetch(site.serve()).title == fetcher.fetch(site.plain_url()).title == "Night trains"
    with failure("host_not_fetchable"):
        fetcher.fetch(lab.site(CANARY).url())
    assert proxy.targets == [
        f"{address}:{port}" for port in (lab.port, lab.plain_port) for address in ("127.0.0.0", OPEN)
    ]


def test_a_proxys_refusal_is_not_retried(new_fetcher, lab, proxy):
    site = lab.site(CLOSED)
    with failure("connect_failed") as caught:
        new_fetcher(proxy=proxy.url, exact=[(site.host, CLOSED)]).fetch(site.url())
    assert ("proxy" in str(caught.value), caught.value.retryable, len(proxy.targets)) == (True, False, 1)
