"""What the service needs of whatever runs its jobs: this process, or a pool."""

from typing import Protocol

from fetchward.options import Request
from fetchward.page import Page
from fetchward_policy import ErrorCode, FetchError
from fetchward_worker.servers.teams import Caller


class Backend(Protocol):
    """`fetch` and `submit` hold the team to its `rate` and `concurrency`. All raise `FetchError`.

    Each team has job ids of its own, so to one team another's job does not exist.
    """

    async def fetch(self, team: Caller, job_id: str, request: Request) -> Page:
        """Runs a job that ends with the call."""

    async def submit(self, team: Caller, job_id: str, request: Request) -> None: ...

    async def result(self, team: Caller, job_id: str, wait: float) -> Page | None:
        """None if the job has not ended within `wait` seconds."""

    async def cancel(self, team: Caller, job_id: str) -> None: ...


class TeamLimitError(FetchError):
    """The team has used up its own share, while the service may well have room."""

    def __init__(self, what: str, retry_after: float = 1) -> None:
        super().__init__(ErrorCode.OVERLOADED, f"Your team {what}. Try again later.", True, retry_after=retry_after)


def over_rate(team: Caller, retry_after: float) -> TeamLimitError:
    return TeamLimitError(f"is over its rate of {team.rate:g} calls a second", round(retry_after + 0.0005, 3))


def over_concurrency(team: Caller) -> TeamLimitError:
    return TeamLimitError(f"is at its limit of {team.concurrency} fetches at once")
