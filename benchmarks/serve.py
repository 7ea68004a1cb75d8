"""What `fetchward serve` adds to a call, and how many calls one process of it carries."""

import asyncio
import json
import resource
import socket
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection

from bench import REDIS_URL, cpu_seconds, median_ms, pss_mb, sampling, until, url
from fetchward_worker import Fetcher
from fetchward_worker.servers.keys import digest

ADDRESS = "127.0.0.1", 8750
TEAMS = {"plain": "", "limited": "rate = 100000\nconcurrency = 50"}  # Each team's key is its name.
SMALL = url("html/4000")
CALLS, DELAY = 1000, 8


@contextmanager
def service(bench, *flags):
    config = bench.folder / "serve.toml"
    teams = (f'[[teams]]\nname = "{name}"\nkey_sha256 = "{digest(name)}"\n{own}\n' for name, own in TEAMS.items())
    config.write_text(bench.config().read_text() + "".join(teams))

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(ADDRESS) == 0

    with bench.process("fetchward", "serve", "--config", config, *flags) as process:
        until(listens)
        with closing(HTTPConnection(*ADDRESS)) as connection:
            post(connection, "/v1/fetch", {"url": SMALL})
            yield process, connection


def post(connection, path, body, team="plain"):
    headers = {"Authorization": f"Bearer {team}", "Content-Type": "application/json", "Accept": "application/json"}
    connection.request("POST", path, json.dumps(body).encode(), headers)
    answer = json.load(connection.getresponse())
    assert answer.get("result", {}).get("structuredContent", answer).get("content"), answer


def serve_cost(bench):
    """One 4 KB page through `serve`, on a kept-alive connection, beside `Client` and `Fetcher`."""
    call = {"name": "web_fetch", "arguments": {"url": SMALL}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}

    def beside(name, fetch, connection):
        alone, *served = median_ms(
            lambda: fetch(SMALL),
            lambda: post(connection, "/v1/fetch", {"url": SMALL}),
            lambda: post(connection, "/v1/fetch", {"url": SMALL}, "limited"),
            lambda: post(connection, "/mcp", message),
            rounds=300,
        )
        added = "/v1/fetch {:+.1f}, with a rate and a concurrency {:+.1f}, /mcp {:+.1f}"
        return f"{name} {alone:.1f} ms; {added.format(*(each - alone for each in served))}"

    with bench.pool(), service(bench, "--redis", REDIS_URL) as (_, connection):
        yield beside("Client", bench.client.fetch, connection)
    with Fetcher(bench.config()) as fetcher, service(bench) as (_, connection):
        yield beside("Fetcher", fetcher.fetch, connection)


def serve_load(bench):
    """1,000 calls at once to one process of `serve`, for origins that take 8 s."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    async def call(number):
        reader, writer = await asyncio.open_connection(*ADDRESS)
        body = json.dumps({"url": url("html/4000", number, DELAY), "timeout": 120})
        head = "POST /v1/fetch HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer plain\r\nConnection: close\r\n"
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        with closing(writer):
            return (await reader.read()).startswith(b"HTTP/1.1 200")

    async def calls():
        return sum(await asyncio.gather(*map(call, range(CALLS))))

    def carry(name, process):
        start, cpu = time.perf_counter(), cpu_seconds(process)
        with sampling(lambda: pss_mb(process), 1) as sizes:
            pages = asyncio.run(calls())
        seconds, cpu = time.perf_counter() - start, cpu_seconds(process) - cpu
        return f"{name}: {pages} pages in {seconds:.1f} s; serve took {cpu:.1f} s of CPU and {max(sizes):.0f} MB"

    with bench.pool("--concurrency", CALLS), service(bench, "--redis", REDIS_URL) as (process, _):
        yield carry("pool", process)
    with service(bench) as (process, _):
        yield carry("embedded", process)
