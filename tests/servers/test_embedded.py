"""The bounds on what an embedded service holds, made small enough to reach."""

import asyncio
from contextlib import closing

import pytest

from fetchward_worker.host_lists import HostLists
from fetchward_worker.servers import embedded
from fetchward_worker.servers.backend import TeamLimitError
from fetchward_worker.servers.keys import digest
from fetchward_worker.servers.runner import AsyncRunner
from fetchward_worker.servers.teams import Caller
from fetchward_worker.settings import Team, load
from rig import failure
from service import Stall


@pytest.fixture
def runner(lab):
    with closing(AsyncRunner(load(lab.config()))) as running:
        yield running


def team_and_request(name, site, url):
    team = Caller(Team(name, digest(name), private_hosts=(site.host,)), HostLists())
    return team, team.request({"url": url}, ())


def test_read_results_make_room_and_unread_ones_are_never_lost(runner, site, monkeypatch):
    monkeypatch.setattr(embedded, "MAX_RESULT_BYTES", 15_000)
    url = site.serve(body="a" * 10_000, type="text/plain")
    (team, request), (other, others_request) = (team_and_request(name, site, url) for name in "ab")

    async def scenario():
        backend = embedded.EmbeddedBackend(runner, result_ttl=600)
        for job in ("first", "second"):
            await backend.submit(team, job, request)
        while len(asyncio.all_tasks()) > 1:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.01)
        with pytest.raises(TeamLimitError, match="has not read"):
            await backend.submit(team, "third", request)
        await backend.submit(other, "first", others_request)

        assert await backend.result(team, "second", 0)
        await backend.submit(team, "third", request)
        with failure("unknown_job"):
            await backend.result(team, "second", 0)
        assert await backend.result(team, "first", 0)

    asyncio.run(scenario())


def test_results_expire_and_running_jobs_are_bounded(runner, site, monkeypatch):
    monkeypatch.setattr(embedded, "MAX_RUNNING", 1)
    (team, request), (other, _) = (team_and_request(name, site, Stall(site).url) for name in "ab")

    async def scenario():
        backend = embedded.EmbeddedBackend(runner, result_ttl=0.2)
        await backend.submit(team, "first", request)
        with failure("overloaded"):
            await backend.submit(other, "second", request)
        await backend.cancel(team, "first")
        await backend.submit(other, "second", request)
        await asyncio.sleep(0.25)
        with failure("unknown_job"):
            await backend.result(team, "first", 0)

    asyncio.run(scenario())
