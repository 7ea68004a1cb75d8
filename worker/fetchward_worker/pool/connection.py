"""A worker's connections to Redis, which log every error and leave a server that is no longer the primary."""

import threading
import time
from collections.abc import Callable
from typing import Any, Self, TypeVar

import redis
from redis.client import Pipeline
from redis.exceptions import NoScriptError

from fetchward._redis.errors import cause, is_failover, is_passing
from fetchward_worker.pool import telemetry
from fetchward_worker.pool.app import SOCKET_TIMEOUTS

T = TypeVar("T")
RETRY_INTERVAL = 0.2


class WatchedRedis(redis.Redis):
    """No caller can swallow an error of this client's without a trace."""

    @classmethod
    def at(cls, url: str) -> Self:
        pool = redis.ConnectionPool.from_url(url, max_connections=2**31, protocol=2, **SOCKET_TIMEOUTS)
        return cls(connection_pool=pool)

    def execute_command(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute_command(*args, **options)  # type: ignore[no-untyped-call]
        except NoScriptError:  # redis-py sends the script next.
            raise
        except redis.RedisError as error:
            self.notice(error)
            raise

    def notice(self, error: redis.RedisError) -> None:
        telemetry.redis_error(cause(error))
        if is_failover(error):
            self.connection_pool.disconnect(inuse_connections=False)


class PatientRedis(WatchedRedis):
    """For Celery, which would turn an outage into a failed task."""

    def execute_command(self, *args: Any, **options: Any) -> Any:
        return patiently(lambda: WatchedRedis.execute_command(self, *args, **options))

    def pipeline(self, transaction: bool = True, shard_hint: Any = None) -> Pipeline:
        pipeline = super().pipeline(transaction, shard_hint)
        execute = pipeline.execute

        def attempt(commands: list[Any]) -> list[Any]:
            pipeline.command_stack = list(commands)  # A failure empties it.
            try:
                return execute()
            except redis.RedisError as error:
                self.notice(error)
                raise

        def execute_patiently() -> list[Any]:
            commands = pipeline.command_stack
            return patiently(lambda: attempt(commands))

        pipeline.execute = execute_patiently  # type: ignore[method-assign, assignment]
        return pipeline


def can_wait_out(error: redis.RedisError) -> bool:
    return is_passing(error) or isinstance(error, redis.OutOfMemoryError)


def patiently(
    call: Callable[[], T],
    is_worth_waiting: Callable[[redis.RedisError], bool] = can_wait_out,
    sleep: Callable[[float], None] = time.sleep,
) -> T:
    """Repeats a call until Redis takes it. The main thread runs Celery's event loop, so there it is tried once."""
    while True:
        try:
            return call()
        except redis.RedisError as error:
            if threading.current_thread() is threading.main_thread() or not is_worth_waiting(error):
                raise
        sleep(RETRY_INTERVAL)


def any_error(_error: redis.RedisError) -> bool:
    """For a result, which is worth keeping until an operator has mended Redis."""
    return True
