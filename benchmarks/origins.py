"""A process that is every *.bench.test site, over HTTPS, and their DNS server.

/page/N        the Nth of the pages, going round
/KIND/SIZE     a generated document; see samples.KINDS
/echo/TEXT     TEXT itself
?delay=S       waits S seconds first
"""

import asyncio
import ssl
import sys
from functools import cache
from pathlib import Path
from urllib.parse import parse_qs

import dnslib

import samples

ADDRESS = "11.0.0.1"
certificate, folder = sys.argv[1], Path(sys.argv[2]) if sys.argv[2:] else None
PAGES = samples.pages(folder)


@cache
def generated(kind: str, size: int) -> tuple[bytes, str]:
    make, content_type = samples.KINDS[kind]
    return make(size), content_type


class Web(asyncio.Protocol):
    """As little work as can be, since it shares the CPUs with what is measured."""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        path, _, query = data.split(b" ", 2)[1].decode().partition("?")
        _, kind, name = path.split("/")
        if kind == "page":
            body, content_type = PAGES[int(name) % len(PAGES)], "text/html"
        else:
            body, content_type = (name.encode(), "text/plain") if kind == "echo" else generated(kind, int(name))
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}; charset=utf-8\r\nContent-Length: {len(body)}\r\n"
        if kind == "unchanged":
            head, body = ("HTTP/1.1 304 Not Modified\r\n", b"") if b"If-None-Match" in data else (head, body)
            head += 'ETag: "1"\r\nCache-Control: no-cache\r\n'
        head += "\r\n"
        delay = float(parse_qs(query).get("delay", [0])[0])
        asyncio.get_running_loop().call_later(delay, self.answer, head.encode() + body)

    def answer(self, response):
        if not self.transport.is_closing():
            self.transport.write(response)


class Dns(asyncio.DatagramProtocol):
    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, data, peer):
        reply = dnslib.DNSRecord.parse(data).reply()
        if reply.q.qtype == dnslib.QTYPE.A:
            reply.add_answer(dnslib.RR(reply.q.qname, rdata=dnslib.A(ADDRESS), ttl=60))
        else:
            soa = dnslib.SOA("bench.test", "bench.test", (1, 60, 60, 60, 60))
            reply.add_auth(dnslib.RR("bench.test", dnslib.QTYPE.SOA, rdata=soa, ttl=60))
        self.transport.sendto(reply.pack(), peer)


async def serve():
    loop, tls = asyncio.get_running_loop(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    await loop.create_datagram_endpoint(Dns, ("127.0.0.53", 53))
    server = await loop.create_server(Web, ADDRESS, 443, ssl=tls, backlog=1024)
    print(len(PAGES), flush=True)
    await server.serve_forever()


asyncio.run(serve())
