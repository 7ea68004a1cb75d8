"""The client for threads. A waiting call blocks on an inbox and a connection of its own."""

import time
from collections.abc import Generator, Iterable
from contextlib import suppress
from typing import Any, Self, Unpack, cast

import redis

from fetchward._redis.calls import Batch, Call, Result, listen_command, wake_ups
from fetchward._redis.errors import is_failover, specific, translate
from fetchward._redis.job_ref import JobRef
from fetchward._redis.session import CONNECTION, Session, Status, configured_url
from fetchward._redis.steps import Listen, Send, Sleep, Steps, T
from fetchward.options import Options, Request, as_bulk, several
from fetchward.page import Outcome, Page, unwrap
from fetchward_policy import FetchError


class Client:
    """Hands URLs to a pool of workers. Safe to share between threads."""

    def __init__(self, redis_url: str | None = None) -> None:
        self._redis = redis.Redis.from_url(configured_url(redis_url), max_connections=2**31, **CONNECTION)
        self._redis.response_callbacks.clear()
        self._session = Session()

    def fetch(self, url: str, **options: Unpack[Options]) -> Page:
        """The page at a URL. Raises `FetchError`. An interrupted call cancels its job."""
        [(_, outcome)] = self.fetch_many([url], **options | {"priority": options.get("priority") or 0})
        return unwrap(outcome)

    def fetch_many(self, urls: Iterable[str], **options: Unpack[Options]) -> Generator[tuple[str, Outcome], None, None]:
        """Each URL with its `Page` or `FetchError`, as it ends. Reads `urls` a window at a time."""
        source, batch = iter(several(urls)), Batch(self._session, None, as_bulk(options))
        try:
            while batch.is_open():
                yield from self._run(batch.advance(batch.read(source)), batch)
        finally:
            self._run(batch.close())

    def submit(self, url: str, **options: Unpack[Options]) -> "Job":
        """Queues a job, and returns at once."""
        return Job(self, self._run(self._session.submit(Request.checked(url, options))))

    def job(self, job_id: str) -> "Job":
        """A job that any process submitted."""
        return Job(self, JobRef(job_id))

    def status(self) -> Status:
        return self._run(self._session.status())

    def restrictions(self) -> list[bytes | None]:
        """For the commands: the JSON that each live worker publishes of its settings, or None."""
        return self._run(self._session.restrictions())

    def close(self) -> None:
        with suppress(FetchError):
            self._run(self._session.clean_up())
        self._redis.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, steps: Steps[T], call: Call | None = None) -> T:
        try:
            step = next(steps)
            while True:
                try:
                    reply = self._perform(step, call)
                except redis.RedisError as error:
                    self._session.log(error)
                    if is_failover(error):
                        self._redis.connection_pool.disconnect(inuse_connections=False)
                    step = steps.throw(specific(error))
                else:
                    step = steps.send(reply)
        except StopIteration as end:
            return cast(T, end.value)
        except redis.RedisError as error:
            raise translate(error) from error

    def _perform(self, step: Send | Listen | Sleep, call: Call | None) -> Any:
        if isinstance(step, Send):
            pipeline = self._redis.pipeline(step.atomic)
            for command in step.commands:
                pipeline.execute_command(*command)  # type: ignore[no-untyped-call]
            return pipeline.execute()
        if isinstance(step, Listen) and call:
            [reply] = self._perform(Send([listen_command(call.inbox, step.seconds)]), None)
            return [job for _, job in wake_ups(reply)]
        return time.sleep(step.seconds)


class Job:
    """A submitted fetch. Its `id` is unguessable, and all that another process needs."""

    def __init__(self, client: Client, ref: JobRef) -> None:
        self.id = ref.id
        self._client, self._ref = client, ref

    def result(self, timeout: float | None = None) -> Page:
        """Waits for the page. Raises `FetchError`, or `TimeoutError` after `timeout`, when the job goes on."""
        call = Result(self._client._session, None)
        return unwrap(self._client._run(call.wait(self._ref, timeout), call))

    def cancel(self) -> None:
        """Ends the job as `cancelled`, unless it has ended."""
        self._client._run(self._client._session.cancel(self._ref))
