"""Every kind of call through every interface, at three sizes."""

import subprocess
from contextlib import ExitStack, contextmanager
from functools import partial

import mcp
from anyio.from_thread import start_blocking_portal

import samples
from bench import REDIS_URL, median_ms, url
from fetchward import AsyncClient
from fetchward.tools import web_fetch_tool
from fetchward_worker import Fetcher
from serve import post, service

SIZES = 4000, 200_000, 2_000_000
# Each call's kind of document, its fragment and its options.
CALLS = {
    "HTML": ("html", "", {}),
    "query": ("html", "", {"query": "Which signal does the pilot use in winter?"}),
    "fragment": ("text", "#L40", {}),
    "PDF": ("pdf", "", {}),
    "Word": ("docx", "", {}),
    "rendered": ("app", "", {}),
}
ONLY_EMBEDDED = {
    "raw": ("html", "", {"raw": True}),
    "format=text": ("html", "", {"format": "text"}),
    **{kind: (kind, "", {}) for kind in ("json", "text", "xlsx", "pptx", "odt", "epub")},
}


def wide(bench):
    """Milliseconds a call, for 4 KB, 200 KB and 2 MB."""
    with _interfaces(bench) as interfaces:
        for name, (kind, fragment, options) in (CALLS | ONLY_EMBEDDED).items():
            for interface in interfaces if name in CALLS else ["Fetcher"]:
                calls = [partial(interfaces[interface], url(f"{kind}/{size}") + fragment, **options) for size in SIZES]
                yield _row(f"{name}, {interface}", median_ms(*calls, rounds=9 if kind in ("html", "text") else 3))


def commands(bench):
    """The same for whole commands."""

    def run(*words):
        subprocess.run(["fetchward", *words, "--config", config], check=True, stdout=bench.log, stderr=bench.log)

    config, pages, lists = bench.config(), [], []
    for size in SIZES:
        pages.append(bench.folder / f"{size}.html")
        pages[-1].write_bytes(samples.html(size))
        lists.append(bench.folder / f"{size}.txt")
        lists[-1].write_text("\n".join(url(f"html/{size}", number) for number in range(100)))
    yield _row("extract", median_ms(*(partial(run, "extract", page) for page in pages), rounds=3))
    yield _row("get --input, 100 URLs", median_ms(*(partial(run, "get", "--input", each) for each in lists), rounds=3))


def revalidate(bench):
    """A stale page of 200 KB that has not changed, against a whole fetch."""
    page = url("unchanged/200000")
    with bench.pool(cache_ttl=900):
        stale, whole = median_ms(
            lambda: bench.client.fetch(page), lambda: bench.client.fetch(page, fresh=True), rounds=99
        )
    yield f"{stale:.1f} ms against {whole:.1f}: {stale / whole:.2f} of its time"


@contextmanager
def _interfaces(bench):
    """A function like `fetch` for each. A call that fails stops the measure."""
    with ExitStack() as stack:
        stack.enter_context(bench.pool())
        config = bench.config()
        fetcher, portal = stack.enter_context(Fetcher(config)), stack.enter_context(start_blocking_portal())
        _, connection = stack.enter_context(service(bench, "--redis", REDIS_URL))
        server = mcp.StdioServerParameters(command="fetchward", args=["mcp", "--config", str(config)])
        host = stack.enter_context(portal.wrap_async_context_manager(mcp.Client(server)))
        client = stack.enter_context(portal.wrap_async_context_manager(AsyncClient(REDIS_URL)))

        def tool(address, **options):
            assert web_fetch_tool(fetcher, known_urls=[address])(address, **options).startswith("url: ")

        def over_stdio(address, **options):
            assert not portal.call(host.call_tool, "web_fetch", {"url": address, **options}).is_error

        def over_http(address, **options):
            call = {"name": "web_fetch", "arguments": {"url": address, **options}}
            post(connection, "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})

        def as_json(address, **options):
            connection.close()  # It may have been idle for too long.
            post(connection, "/v1/fetch", {"url": address, **options})

        yield {
            "Fetcher": fetcher.fetch,
            "tool with known_urls": tool,
            "MCP": over_stdio,
            "Client": bench.client.fetch,
            "AsyncClient": lambda address, **options: portal.call(partial(client.fetch, address, **options)),
            "HTTP": as_json,
            "MCP over HTTP": over_http,
        }


def _row(name, times):
    return f"{name:<32}" + "".join(f"{taken:>9.1f}" for taken in times)
