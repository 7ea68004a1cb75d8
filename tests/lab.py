"""A small web on loopback: DNS, a certificate authority, sites that record their requests, and a canary.

Sites are at 127.0.0.1, which the lab's settings open to their names through `allow_exact`. The canary listens on
the same ports at 127.0.0.2, which nothing opens.
"""

import ctypes
import itertools
import json
import os
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler
from ipaddress import ip_address
from pathlib import Path

import dnslib
import pytest
import trustme

OPEN, CANARY, CLOSED = "127.0.0.1", "127.0.0.2", "127.0.0.3"
PUBLIC = "93.184.216.34"  # Only ever an address of our own, inside `sealed`.
SITES = 500
SENTENCE = "The night train crosses the pass at two, and reaches the coast in time for breakfast. "


def article(extra="", paragraphs=4):
    text = "".join(f"<p>Stage {number}. {SENTENCE * 2}</p>" for number in range(paragraphs))
    return (
        "<!doctype html><title>Night trains</title><nav><a href='/'>Start</a> <a href='/offers'>Offers</a></nav>"
        f"<main><h1>Night trains</h1>{text}{extra}</main><footer>Imprint</footer>"
    )


def need(present, what):
    """Skips a test whose tool is missing, except in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need_program(*names):
    for name in names:
        need(shutil.which(name), f"{name} on PATH")


def eventually(condition, seconds=15):
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, f"not within {seconds} s"
        time.sleep(0.03)
    return value


@contextmanager
def sealed():
    """Moves this thread, and all that it starts, into a network namespace with no way out."""
    need_program("ip")
    libc, new_network = ctypes.CDLL(None), 0x40000000
    with Path("/proc/thread-self/ns/net").open() as outside:
        need(libc.unshare(new_network) == 0, "the right to make a network namespace")
        try:
            subprocess.run(
                ["ip", "-batch", "-"], input=f"link set lo up\naddress add {PUBLIC} dev lo\n", text=True, check=True
            )
            yield
        finally:
            assert libc.setns(outside.fileno(), new_network) == 0


def free_port():
    with socket.create_server((OPEN, 0)) as listener:
        return listener.getsockname()[1]


@dataclass
class Seen:
    path: str
    headers: Message
    time: float
    connection: int  # The client's port.
    is_secure: bool


class Site:
    def __init__(self, lab, host, addresses):
        self.lab, self.host, self.addresses = lab, host, addresses
        self.routes, self.requests, self.lookups = {}, [], 0
        self.busy, self.most_busy, self.dns_fault = [], 0, None

    def url(self, path="/"):
        return f"https://{self.host}:{self.lab.port}".removesuffix(":443") + path

    def plain_url(self, path="/"):
        return f"http://{self.host}:{self.lab.plain_port}".removesuffix(":80") + path

    def handle(self, path, function):
        """Has `function(exchange)` answer a path, or every other path for "*"."""
        self.routes[path] = function
        return self.url(path)

    def serve(self, path="/", body=None, *, delay=0, **reply):
        def answer(exchange):
            self.busy.append(exchange)
            self.most_busy = max(self.most_busy, len(self.busy))
            time.sleep(delay)
            self.busy.remove(exchange)
            exchange.reply(article() if body is None else body, **reply)

        return self.handle(path, answer)

    def redirect(self, path, target, status=302, headers=None):
        return self.serve(path, "", status=status, headers={"Location": target, **(headers or {})})

    def raw(self, path, data):
        """Answers with exactly these bytes, and a clean close."""

        def answer(exchange):
            exchange.wfile.write(data)
            exchange.close_connection = True
            exchange.connection.unwrap()

        return self.handle(path, answer)


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server.lab.sites[self.headers["Host"].partition(":")[0].removesuffix(".")]
        site.requests.append(
            Seen(self.path, self.headers, time.monotonic(), self.client_address[1], bool(self.server.tls))
        )
        route = site.routes.get(self.path.partition("?")[0]) or site.routes.get("*")
        route(self) if route else self.reply("Nothing here", status=404)

    do_POST = do_OPTIONS = do_HEAD = do_GET  # noqa: N815

    def begin(self, status=200, type="text/html; charset=utf-8", headers=None):
        self.send_response(status)
        for name, value in {"Content-Type": type, **(headers or {})}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()

    def reply(self, body, chunked=False, headers=None, **head):
        data = body.encode() if isinstance(body, str) else body
        framing = {"Transfer-Encoding": "chunked"} if chunked else {"Content-Length": len(data)}
        self.begin(headers=framing | (headers or {}), **head)
        self.wfile.write(b"%x\r\n%b\r\n0\r\n\r\n" % (len(data), data) if chunked else data)

    def log_message(self, *_):
        pass


class Listener(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    request_queue_size = 256

    def __init__(self, lab, address, port, tls=None):
        super().__init__((address, port), Exchange)
        self.lab, self.tls, self.port = lab, tls, self.server_address[1]
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, request, client_address):
        if self.server_address[0] == CANARY:
            self.lab.canary_visits.append(client_address)
            return
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self.tls.wrap_socket(request, server_side=True) if self.tls else request as connection:
            super().finish_request(connection, client_address)

    def handle_error(self, *_):
        pass  # The fetcher hangs up on purpose.


class Lab:
    def __init__(self, folder, is_sealed=False):
        """A sealed lab has its sites at PUBLIC on ports 443 and 80, where they need no `allow_exact`."""
        self.folder, self.sites, self.canary_visits = folder, {}, []
        self.address = PUBLIC if is_sealed else OPEN
        self._numbers = itertools.count()
        self.authority, self.ca_file = trustme.CA(), folder / "ca.pem"
        self.authority.cert_pem.write_to_path(self.ca_file)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.authority.issue_cert("*.lab.test").configure_cert(tls)
        self.port = Listener(self, self.address, 443 * is_sealed, tls).port
        self.plain_port = Listener(self, self.address, 80 * is_sealed).port
        if is_sealed:  # For sites that `exact` opens.
            Listener(self, OPEN, self.port, tls)
        for port in (self.port, self.plain_port):
            Listener(self, CANARY, port)
        self._dns = socket.socket(type=socket.SOCK_DGRAM)
        self._dns.bind((OPEN, 0))
        threading.Thread(target=self._answer_dns, daemon=True).start()

    def site(self, *addresses, host=None):
        """A new site. Its `addresses` may be set to a function, or to None for a DNS server that stays silent."""
        host = host or f"s{next(self._numbers) % SITES}.lab.test"
        self.sites[host] = Site(self, host, list(addresses or [self.address]))
        return self.sites[host]

    def config(self, exact=(), **changes):
        """Writes a settings file. `exact` adds (host, address) pairs to `allow_exact`."""
        settings = {
            "ca_file": str(self.ca_file),
            "dns_servers": [f"{OPEN}:{self._dns.getsockname()[1]}"],
            "allowed_ports": [self.port, self.plain_port],
            "max_bytes": 100_000,
            "host_rate": 1000,
        } | changes
        lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items() if value is not None]
        opened = [(f"s{number}.lab.test", OPEN) for number in range(SITES) if self.address == OPEN]
        for host, address in [*opened, *exact]:
            lines.append(f'[[allow_exact]]\nhost = "{host}"\naddress = "{address}"')
        path = self.folder / f"{os.urandom(6).hex()}.toml"
        path.write_text("\n".join(lines))
        return path

    def _answer_dns(self):
        while True:
            data, peer = self._dns.recvfrom(1500)
            reply = dnslib.DNSRecord.parse(data).reply()
            site, is_v4 = self.sites.get(str(reply.q.qname).lower().removesuffix(".")), reply.q.qtype == dnslib.QTYPE.A
            if site is None:
                reply.header.rcode = dnslib.RCODE.NXDOMAIN
            else:
                site.lookups += is_v4
                if site.addresses is None or (site.dns_fault == "silent AAAA" and not is_v4):
                    continue
                if site.dns_fault == "SERVFAIL A" and is_v4:
                    reply.header.rcode = dnslib.RCODE.SERVFAIL
                for address in site.addresses() if callable(site.addresses) else site.addresses:
                    if is_v4 != (":" in address):
                        record = (dnslib.A if is_v4 else dnslib.AAAA)(tuple(ip_address(address).packed))
                        reply.add_answer(dnslib.RR(reply.q.qname, reply.q.qtype, rdata=record, ttl=0))
            self._dns.sendto(reply.pack(), peer)
