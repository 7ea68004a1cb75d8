import asyncio
from contextlib import suppress

import httpx2
from starlette.responses import Response

from fetchward_worker.host_lists import HostLists
from fetchward_worker.servers import gateway
from fetchward_worker.servers.keys import digest
from fetchward_worker.servers.teams import Teams
from fetchward_worker.servers.telemetry import Telemetry
from fetchward_worker.settings import Team


def test_one_teams_waiting_requests_are_bounded_and_take_nothing_from_another(monkeypatch):
    monkeypatch.setattr(gateway, "REQUESTS", gateway.Quota(2, "requests"))
    teams = Teams([Team(name, digest(name)) for name in "ab"], HostLists(), None)

    async def scenario():
        arrived, go = asyncio.Semaphore(0), asyncio.Event()

        async def app(scope, receive, send):
            if scope["path"] == "/wait":
                arrived.release()
                await go.wait()
            await Response()(scope, receive, send)

        async with httpx2.AsyncClient(
            transport=httpx2.ASGITransport(gateway.Gateway(app, teams, Telemetry([])))
        ) as http:

            async def status(key, path="/"):
                return (await http.get(f"http://a.test{path}", headers={"Authorization": f"Bearer {key}"})).status_code

            waiting = asyncio.gather(status("a", "/wait"), status("a", "/wait"))
            await asyncio.gather(arrived.acquire(), arrived.acquire())
            assert [await status("a"), await status("b")] == [429, 200]
            go.set()
            assert [*await waiting, await status("a")] == [200] * 3

    asyncio.run(scenario())


def test_a_hang_up_ends_a_call_that_loses_its_first_cancellation():
    scope = {"type": "http", "path": "/", "raw_path": b"/", "query_string": b""}
    scope["headers"] = [(b"authorization", b"Bearer a")]
    messages, reached = [{"type": "http.request"}, {"type": "http.disconnect"}], []

    async def receive():
        return messages.pop(0)

    async def app(*_):
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(5)
        reached.append("the middle")
        await asyncio.sleep(5)
        reached.append("the end")

    teams = Teams([Team("a", digest("a"))], HostLists(), None)
    asyncio.run(gateway.Gateway(app, teams, Telemetry([]))(scope, receive, None))
    assert reached == ["the middle"]
