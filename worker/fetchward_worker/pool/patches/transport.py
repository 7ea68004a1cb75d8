"""The kombu transport under a worker's Celery consumer.

kombu's own pops a message before it records it, restores the wrong ones when Redis restarts, and hands Celery whatever
a message asks for. Here `Intake` takes and checks each message, and Celery gets a new one without the URL, so that no
event or inspection can show it. The job is its own delivery tag: what is in flight is kept outside the channel, which
dies with its connection.
"""

# mypy: allow-untyped-calls

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import kombu.transport
from kombu.transport import redis as stock
from kombu.utils.json import dumps
from redis import OutOfMemoryError, RedisError

from fetchward import keys, wire
from fetchward_worker import logs
from fetchward_worker.pool.callbacks import REPLY_QUEUE, is_queue_name
from fetchward_worker.pool.connection import PatientRedis, patiently
from fetchward_worker.pool.intake import Intake
from fetchward_worker.pool.jobs import Job
from fetchward_worker.pool.patches.poller import Poller


class Channel(stock.Channel):
    _poller: Poller | None = None

    def __init__(self, connection: Any, **kwargs: Any) -> None:
        self._intake: Intake = connection.client.transport_options["intake"]
        self._store = self._intake.store
        self._patient = PatientRedis(connection_pool=self._store.redis.connection_pool)
        super().__init__(connection, **kwargs)
        self._get_pool()  # It puts the database's number into the names of pub/sub channels.

    # Jobs.

    def basic_consume(self, queue: str, no_ack: bool, callback: Callable[[Any], None], *args: Any, **kw: Any) -> None:
        if queue == keys.QUEUE:
            self._poller = Poller(self._intake, self.connection.hub, lambda job: callback(_message(job)))
        elif queue in self._fanout_queues:  # Remote commands. No other queue is ever read unchecked.
            super().basic_consume(queue, no_ack, callback, *args, **kw)

    def basic_ack(self, delivery_tag: Job, multiple: bool = False) -> None:
        self._intake.acknowledge(delivery_tag)

    def basic_reject(self, delivery_tag: Job, requeue: bool = False) -> None:
        self._intake.forget(delivery_tag)  # Redis still has it as held, and soon returns it to the queue.

    def close(self) -> None:
        if poller := self._poller:
            self._poller = None
            poller.close()
        super().close()

    # Callbacks, replies to remote commands, and events.

    def _put(self, queue: str, message: dict[str, Any], **_: Any) -> None:
        """The one place where a worker writes to a list that someone else has named."""
        if "task" in message["headers"]:
            # Celery puts the start of the arguments there, the page among them, for the next worker's events and log.
            message["headers"] |= {"argsrepr": "(...)", "kwargsrepr": "{...}"}
        elif not (is_queue_name(queue) and queue.endswith(REPLY_QUEUE)):
            logs.log("discarded", cause="a remote command asks for its reply in a list that is not for replies")
            return
        if not is_queue_name(queue):
            raise ValueError("a worker sends no callback to a queue of that name")
        key, payload = self._q_for_pri(queue, self._get_message_priority(message)), dumps(message)
        patiently(lambda: self._store.send_message(key, payload))

    def _put_fanout(self, exchange: str, message: dict[str, Any], routing_key: str, **_: Any) -> None:
        with suppress(RedisError):  # It is logged. Celery would keep such events without bound.
            self._store.redis.publish(self._get_publish_topic(exchange, routing_key), dumps(message))

    def _receive_one(self, subscriber: Any) -> Any:
        """A full Redis refuses the subscription to remote commands. Only jobs can empty it, so they must go on."""
        try:
            return super()._receive_one(subscriber)
        except OutOfMemoryError as error:
            self._store.redis.notice(error)
            self.connection.hub.call_later(1, setattr, self, "_in_listen", False)  # Then kombu asks again.
            return False

    def _deliver_fanout_message(self, message: object, exchange: str) -> bool:
        try:
            return bool(super()._deliver_fanout_message(message, exchange))
        except (TypeError, ValueError, LookupError, AttributeError) as error:
            logs.log("discarded", **logs.trace(error))  # A malformed remote command.
            return False

    # kombu notes its queues in Redis, which a full one refuses. Nothing is routed by those notes.

    def _queue_bind(self, exchange: str, routing_key: str, pattern: str, queue: str) -> None:
        if self.typeof(exchange).type == "fanout":
            self._fanout_queues[queue] = (exchange, routing_key.replace("#", "*"))

    def _size(self, queue: str) -> int:
        return 0

    def _delete(self, *_: Any, **__: Any) -> None:
        pass

    def maybe_refresh_binding_expiry(self) -> None:
        pass

    # Only the subscription to remote commands has a connection of kombu's.

    @property
    def client(self) -> PatientRedis:
        return self._patient

    def _create_client(self, asynchronous: bool = False) -> Any:
        return super()._create_client(asynchronous) if asynchronous else self._patient


class Transport(stock.Transport):
    Channel = Channel

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        self.hub = loop
        super().register_with_event_loop(connection, loop)


def install() -> None:
    """Takes the name `redis`, since `redis+socket://` ignores `broker_transport` and would get the unchecked one."""
    kombu.transport._transport_cache["redis"] = Transport


def _message(job: Job) -> dict[str, Any]:
    headers = {"task": wire.TASK, "id": job.id, "argsrepr": "()", "kwargsrepr": repr({"host": job.host})}
    return {
        "headers": headers | job.celery_headers,
        "body": dumps([[], {}, job.callbacks.embed]),
        "content-type": "application/json",
        "content-encoding": "utf-8",
        "properties": {"delivery_tag": job, "priority": job.priority, "delivery_info": {"routing_key": keys.QUEUE}},
    }
