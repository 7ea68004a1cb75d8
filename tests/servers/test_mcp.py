import asyncio
import json
import signal
import subprocess
import threading

import jsonschema
import pytest
from mcp import Client, MCPError, StdioServerParameters

from fetchward.tools import PARAMETERS
from lab import article
from rig import FETCHWARD, command
from service import Stall


@pytest.fixture(params=["embedded", "pool"])
def flags(request, lab):
    if request.param == "pool":
        return ["--redis", request.getfixturevalue("pool").url]
    return ["--config", str(lab.config())]


def talk(flags, conversation):
    async def run():
        server = StdioServerParameters(command=str(FETCHWARD), args=["mcp", *flags])
        async with asyncio.timeout(60), Client(server) as client:
            await conversation(client)

    asyncio.run(run())


async def web_fetch(client, **arguments):
    result = await client.call_tool("web_fetch", arguments)
    [block] = result.content
    assert result.is_error == block.text.startswith("error: ")
    return block.text


def test_a_host_gets_the_tool_its_pages_and_its_errors(flags, lab, site):
    async def conversation(client):
        [tool] = (await client.list_tools()).tools
        assert (tool.name, tool.input_schema["required"]) == ("web_fetch", ["url"])
        assert {name: entry["description"] for name, entry in tool.input_schema["properties"].items()} == PARAMETERS
        assert (tool.annotations.read_only_hint, tool.annotations.open_world_hint) == (True, True)

        assert "# Night trains" in await web_fetch(client, url=site.serve())
        assert (await web_fetch(client, url=site.url(), max_chars=9, timeout=None)).endswith("start=9]")
        assert "\n\nerror: x" in await web_fetch(client, url=site.serve("/sly", "error: x", type="text/plain"))
        assert (await web_fetch(client, url=site.url("/gone"))).startswith(
            "error: http_status\nThe server answered 404"
        )
        assert (await web_fetch(client, url=lab.site().serve())).startswith("error: host_not_allowed\n")
        for bad in ({}, {"url": 5}, {"url": site.url(), "start": "x"}, {"url": site.url(), "allow_hosts": ["a.test"]}):
            assert (await web_fetch(client, **bad)).startswith("error: invalid_request\n")
        for path, field in [("/", "title"), ("/gone", "error")]:
            fields = (await client.call_tool("web_fetch", {"url": site.url(path), "start": 0.0})).structured_content
            assert fields[field] in ("Night trains", "http_status")
            jsonschema.validate(fields, tool.output_schema)
        assert (tool.input_schema["properties"]["timeout"]["maximum"], "version" in PARAMETERS) == (120, False)
        with pytest.raises(MCPError, match="only tool is web_fetch"):
            await client.call_tool("other", {})

    talk([*flags, "--allow-hosts", f"a.test, {site.host}"], conversation)


def test_calls_run_side_by_side_and_cancelling_one_ends_its_job_alone(flags, site):
    stall, together = Stall(site), threading.Barrier(5, timeout=30)

    def answer(exchange):
        together.wait()
        exchange.reply(article())

    async def conversation(client):
        doomed = asyncio.create_task(web_fetch(client, url=stall.url, timeout=120))
        others = asyncio.gather(*(web_fetch(client, url=site.handle(f"/{n}", answer)) for n in range(4)))
        assert await asyncio.to_thread(stall.asked.wait, 20)
        doomed.cancel()
        assert await asyncio.to_thread(stall.dropped.wait, 20)
        await asyncio.to_thread(together.wait)
        assert all("# Night trains" in text for text in await others)

    talk(flags, conversation)


def test_local_host_lists_narrow_what_is_asked_of_a_pool(pool, lab, site):
    async def conversation(client):
        assert (await web_fetch(client, url=site.serve())).startswith("error: host_not_allowed\n")

    talk(["--redis", pool.url, "--config", str(lab.config(deny_hosts=[site.host]))], conversation)


def start(flags):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    server = subprocess.Popen([FETCHWARD, "mcp", *flags], text=True, **pipes)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    send(server, id=1, method="initialize", params=hello)
    assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "fetchward"
    send(server, method="notifications/initialized")
    return server


def send(server, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)


def test_closing_standard_input_ends_the_server_and_its_jobs(flags, site):
    stall = Stall(site)
    with start(flags) as server:
        call = {"name": "web_fetch", "arguments": {"url": stall.url, "timeout": 120}}
        send(server, id=2, method="tools/call", params=call)
        assert stall.asked.wait(20)
        out, err = server.communicate(timeout=20)
    assert (server.returncode, err) == (0, "")
    assert all(json.loads(line)["jsonrpc"] == "2.0" for line in out.splitlines())
    assert stall.dropped.wait(20)


def test_ctrl_c_ends_a_server_that_waits_for_input(lab):
    with start(["--config", lab.config()]) as server:
        server.send_signal(signal.SIGINT)
        assert server.wait(20) == -signal.SIGINT
        assert server.stderr.read() == ""


@pytest.mark.parametrize("mistake", [["--allow-hosts", ""], ["--config", "absent.toml"]])
def test_a_mistake_stops_the_start(mistake):
    done = command("mcp", *mistake, input="")
    assert (done.returncode, done.stdout) == (2, "")
    assert "Error: " in done.stderr
