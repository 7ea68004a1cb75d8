import asyncio

import httpx
from starlette.responses import Response

from fetchward_worker.host_lists import HostLists
from fetchward_worker.servers import gateway
from fetchward_worker.servers.keys import digest
from fetchward_worker.servers.teams import Teams
from fetchward_worker.servers.telemetry import Telemetry
from fetchward_worker.settings import Team


def test_one_teams_waiting_requests_are_bounded_and_take_nothing_from_another(monkeypatch):
    monkeypatch.setattr(gateway, "MAX_REQUESTS", 2)
    teams = Teams([Team(name, digest(name)) for name in "ab"], HostLists(), None)

    async def scenario():
        arrived, go = asyncio.Semaphore(0), asyncio.Event()

        async def app(scope, receive, send):
            if scope["path"] == "/wait":
                arrived.release()
                await go.wait()
            await Response()(scope, receive, send)

        async with httpx.AsyncClient(transport=httpx.ASGITransport(gateway.Gateway(app, teams, Telemetry([])))) as http:

            async def status(key, path="/"):
                return (await http.get(f"http://a.test{path}", headers={"Authorization": f"Bearer {key}"})).status_code

            waiting = asyncio.gather(status("a", "/wait"), status("a", "/wait"))
            await asyncio.gather(arrived.acquire(), arrived.acquire())
            assert [await status("a"), await status("b")] == [429, 200]
            go.set()
            assert [*await waiting, await status("a")] == [200] * 3

    asyncio.run(scenario())
