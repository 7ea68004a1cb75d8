"""The client for asyncio. However many calls wait, they share one inbox, one task and a few connections."""

import asyncio
import secrets
import sys
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from contextlib import suppress
from typing import Any, Self, Unpack, cast

import redis.asyncio

from fetchward._redis.calls import Batch, Call, Result, listen_command, wake_ups
from fetchward._redis.errors import is_failover, specific, translate
from fetchward._redis.job_ref import JobRef
from fetchward._redis.session import CONNECTION, Session, Status, configured_url
from fetchward._redis.steps import Listen, Send, Sleep, Steps, T
from fetchward.options import Options, Request, as_bulk, several
from fetchward.page import Outcome, Page, unwrap
from fetchward_policy import FetchError

_CONNECTIONS = 8


class AsyncClient:
    """`Client`, awaited. It serves one event loop at a time."""

    def __init__(self, redis_url: str | None = None) -> None:
        self._url, self._session = configured_url(redis_url), Session()
        self._current = _Link(self._url, self._session)

    async def fetch(self, url: str, **options: Unpack[Options]) -> Page:
        """The page at a URL. Raises `FetchError`. A cancelled call cancels its job."""
        [(_, outcome)] = [
            pair async for pair in self.fetch_many([url], **options | {"priority": options.get("priority") or 0})
        ]
        return unwrap(outcome)

    async def fetch_many(
        self, urls: Iterable[str] | AsyncIterable[str], **options: Unpack[Options]
    ) -> AsyncIterator[tuple[str, Outcome]]:
        """Each URL with its `Page` or `FetchError`, as it ends. Reads `urls` a window at a time."""
        link = self._link
        source = None if isinstance(urls, AsyncIterable) else iter(several(urls))
        batch, has_room = Batch(self._session, link.inbox, as_bulk(options)), asyncio.Event()
        woken = link.open(batch)
        feeder = asyncio.create_task(_feed(batch, urls, has_room, woken)) if isinstance(urls, AsyncIterable) else None
        try:
            while batch.is_open():
                ended = await link.run(batch.advance(batch.read(source) if source else 0.5), batch)
                has_room.set()
                for pair in ended:
                    yield pair
        finally:
            if feeder:
                feeder.cancel()
            await link.shut(batch)

    async def submit(self, url: str, **options: Unpack[Options]) -> "AsyncJob":
        """Queues a job, and returns at once."""
        return AsyncJob(self, await self._link.run(self._session.submit(Request.checked(url, options))))

    async def run(self, request: Request, job_id: str) -> Page:
        """`fetch` for a server, which names its jobs and has many callers. No version is remembered or added."""
        link = self._link
        batch = Batch(self._session, link.inbox, {})
        batch.add_job(request, job_id)
        batch.end_feed()
        link.open(batch)
        try:
            while not (ended := await link.run(batch.advance(0.5), batch)):
                pass
            return unwrap(ended[0][1])
        finally:
            await link.shut(batch)

    async def enqueue(self, request: Request, job_id: str) -> None:
        """`submit`, in the same way."""
        await self._link.run(self._session.submit(request, job_id))

    def job(self, job_id: str) -> "AsyncJob":
        """A job that any process submitted."""
        return AsyncJob(self, JobRef(job_id))

    async def status(self) -> Status:
        return await self._link.run(self._session.status())

    async def close(self) -> None:
        await self._link.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def _link(self) -> "_Link":
        """Connections die with their loop, and agent frameworks often start a loop for each run."""
        loop = asyncio.get_running_loop()
        if self._current.loop not in (None, loop):
            self._current = _Link(self._url, self._session)
        self._current.loop = loop
        return self._current


class AsyncJob:
    """`Job`, awaited."""

    def __init__(self, client: AsyncClient, ref: JobRef) -> None:
        self.id = ref.id
        self._client, self._ref = client, ref

    async def result(self, timeout: float | None = None) -> Page:
        """Waits for the page. Raises `FetchError`, or `TimeoutError` after `timeout`, when the job goes on."""
        link = self._client._link
        call = Result(self._client._session, link.inbox)
        link.open(call)
        try:
            return unwrap(await link.run(call.wait(self._ref, timeout), call))
        finally:
            await link.shut(call)

    async def cancel(self) -> None:
        """Ends the job as `cancelled`, unless it has ended."""
        await self._client._link.run(self._client._session.cancel(self._ref))


class _Link:
    """One event loop's way to Redis."""

    def __init__(self, url: str, session: Session) -> None:
        self.loop: asyncio.AbstractEventLoop | None = None
        self.inbox = secrets.token_hex(12)
        self._redis = redis.asyncio.Redis.from_url(url, **CONNECTION)
        self._redis.response_callbacks.clear()
        self._session = session
        self._slots = asyncio.Semaphore(_CONNECTIONS)
        self._failure: redis.RedisError | None = None
        self._calls: dict[str, tuple[Call, asyncio.Queue[str]]] = {}
        self._listener: asyncio.Task[None] | None = None
        self._closing: set[asyncio.Task[None]] = set()

    def open(self, call: Call) -> asyncio.Queue[str]:
        self._calls[call.name] = call, asyncio.Queue()
        if not self._listener or self._listener.done():
            self._listener = asyncio.create_task(self._listen())
        return self._calls[call.name][1]

    async def shut(self, call: Call) -> None:
        self._calls.pop(call.name, None)
        if call.needs_closing:
            # In a task of its own, since the caller's may be cancelled again at every await.
            closing = asyncio.create_task(self.run(call.close()))
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)
            await asyncio.shield(closing)

    async def close(self) -> None:
        # A loop over `fetch_many` that was left by `break` is only finalised some time later.
        await asyncio.gather(*(self.shut(call) for call, _ in self._calls.values() if isinstance(call, Batch)))
        while self._closing:
            await asyncio.wait(self._closing)
        with suppress(FetchError):
            await self.run(self._session.clean_up())
        if self._listener:
            self._listener.cancel()
            await asyncio.wait([self._listener])
        await self._redis.aclose()

    async def run(self, steps: Steps[T], call: Call | None = None) -> T:
        try:
            step = next(steps)
            while True:
                try:
                    reply = await self._perform(step, call)
                except redis.RedisError as error:
                    step = steps.throw(specific(error))
                else:
                    step = steps.send(reply)
        except StopIteration as end:
            return cast(T, end.value)
        except redis.RedisError as error:
            raise translate(error) from error

    async def _perform(self, step: Send | Listen | Sleep, call: Call | None) -> Any:
        if isinstance(step, Send):
            return await self._send_in_slot(step) if step.commands else []
        if isinstance(step, Listen) and call and call.name in self._calls:
            _, woken = self._calls[call.name]
            with suppress(TimeoutError):
                async with asyncio.timeout(step.seconds):
                    return [await woken.get(), *(woken.get_nowait() for _ in range(woken.qsize()))]
            return []
        return await asyncio.sleep(step.seconds, [])

    async def _send_in_slot(self, step: Send) -> list[Any]:
        failure = self._failure
        async with self._slots:
            if self._failure and self._failure is not failure:  # Or each in the line would wait out a timeout.
                raise redis.TimeoutError(str(self._failure))
            try:
                return await self._send(step)
            except redis.TimeoutError as error:
                self._failure = error
                raise

    async def _send(self, step: Send) -> list[Any]:
        pipeline = self._redis.pipeline(step.atomic)
        for command in step.commands:
            pipeline.execute_command(*command)
        cancellations = _cancellations()
        try:
            return await pipeline.execute()
        except redis.RedisError as error:
            self._session.log(error)
            if is_failover(error):
                await self._redis.connection_pool.disconnect(inuse_connections=False)
            raise
        finally:
            # redis-py sends with `wait_for`, which on Python 3.11 swallows a cancellation that comes as a write ends.
            if _cancellations() > cancellations and not isinstance(sys.exception(), asyncio.CancelledError):
                raise asyncio.CancelledError

    async def _listen(self) -> None:
        while self._calls:
            try:
                [reply] = await self._send(Send([listen_command(self.inbox, 1)]))
            except redis.RedisError:
                self._session.faults += 1
                await asyncio.sleep(0.2)
                continue
            for name, job in wake_ups(reply):
                if name in self._calls:
                    self._calls[name][1].put_nowait(job)


def _cancellations() -> int:
    return task.cancelling() if (task := asyncio.current_task()) else 0


async def _feed(batch: Batch, urls: AsyncIterable[str], has_room: asyncio.Event, woken: asyncio.Queue[str]) -> None:
    """Runs beside the batch, since the next URL may well depend on an earlier page."""
    try:
        async for url in urls:
            batch.add(url)
            if woken.empty():
                woken.put_nowait("")
            while batch.room <= 0:
                has_room.clear()
                await has_room.wait()
        batch.end_feed()
    except Exception as error:
        batch.end_feed(error)
    woken.put_nowait("")
