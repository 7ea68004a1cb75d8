"""Every interface and kind of content, at three sizes."""

import asyncio
import subprocess

import mcp

import samples
from bench import REDIS_URL, median_ms, url
from fetchward import AsyncClient
from fetchward.tools import web_fetch_tool
from fetchward_worker import Fetcher

SIZES = 4000, 200_000, 2_000_000


def wide(bench):
    """Milliseconds a call, for 4 KB, 200 KB and 2 MB."""
    config = bench.config(pdf=True)

    def run(*words):
        subprocess.run(
            ["fetchward", *map(str, words), "--config", config], check=True, stdout=bench.log, stderr=bench.log
        )

    def page(size, kind="html"):
        return url(f"{kind}/{size}")

    for size in SIZES:
        (bench.folder / f"{size}.html").write_bytes(samples.html(size))
        (bench.folder / f"{size}.txt").write_text("\n".join(url(f"html/{size}", number) for number in range(100)))

    with bench.pool(pdf=True), Fetcher(config) as fetcher, asyncio.Runner() as loop:
        tool, guarded = web_fetch_tool(fetcher), web_fetch_tool(fetcher, known_urls=list(map(page, SIZES)))
        client = AsyncClient(REDIS_URL)
        calls = {
            "Fetcher": lambda size: fetcher.fetch(page(size)),
            "raw": lambda size: fetcher.fetch(page(size), raw=True),
            "format=text": lambda size: fetcher.fetch(page(size), format="text"),
            "JSON": lambda size: fetcher.fetch(page(size, "json")),
            "flat text": lambda size: fetcher.fetch(page(size, "text")),
            "PDF": lambda size: fetcher.fetch(page(size, "pdf")),
            "tool": lambda size: tool(page(size)),
            "tool with known_urls": lambda size: guarded(page(size)),
            "Client": lambda size: bench.client.fetch(page(size)),
            "AsyncClient": lambda size: loop.run(client.fetch(page(size))),
        }
        for name, call in calls.items():
            yield _row(name, median_ms(*(lambda size=size, call=call: call(size) for size in SIZES), rounds=15))
        loop.run(client.close())
    yield _row("MCP, embedded", asyncio.run(_mcp(config, list(map(page, SIZES)))))
    for name, words in {
        "extract": ["extract", "{}.html"],
        "get --input, 100 URLs": ["get", "--input", "{}.txt"],
    }.items():
        files = [bench.folder / words[-1].format(size) for size in SIZES]
        yield _row(
            name, median_ms(*(lambda file=file, words=words: run(*words[:-1], file) for file in files), rounds=3)
        )


async def _mcp(config, urls):
    server = mcp.StdioServerParameters(command="fetchward", args=["mcp", "--config", str(config)])
    async with mcp.Client(server) as host:
        loop = asyncio.get_running_loop()

        def call(page):
            assert (
                not asyncio.run_coroutine_threadsafe(host.call_tool("web_fetch", {"url": page}), loop).result().is_error
            )

        return await asyncio.to_thread(median_ms, *(lambda page=page: call(page) for page in urls), rounds=15)


def _row(name, times):
    return f"{name:<24}" + "".join(f"{taken:>9.1f}" for taken in times)
