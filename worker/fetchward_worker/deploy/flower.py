"""Flower: bounded, behind a login on every path, and able to change nothing but revoke a job."""

import hmac
import logging
import os
import signal
from base64 import b64encode
from typing import Any

from flower.app import Flower
from flower.inspector import Inspector
from flower.options import options
from flower.urls import settings as web_settings
from flower.utils import broker
from redis.asyncio import Redis
from tornado.httputil import HTTPServerRequest
from tornado.web import RequestHandler

from fetchward import keys
from fetchward_worker.errors import StartupError
from fetchward_worker.pool.app import celery_app

_OPTIONS = {
    "max_tasks": 10_000,  # 7 KB each.
    "max_workers": 1000,
    "purge_offline_workers": 300,  # Every start of a worker has a new name.
    "enable_events": False,  # Workers send them unasked.
    "tasks_columns": "uuid,state,kwargs,exception,received,runtime,worker",
}
_MAY_POST = ("/api/task/revoke/", "/tasks/datatable")  # The second only reads.


class _LoginRequired(RequestHandler):
    def prepare(self) -> None:
        self.set_status(401)
        self.set_header("WWW-Authenticate", 'Basic realm="flower"')
        self.finish()


class _Forbidden(RequestHandler):
    def check_xsrf_cookie(self) -> None:
        pass

    def prepare(self) -> None:
        self.set_status(403)
        self.finish("This Flower can only revoke a job.")


class _SocketBroker(broker.RedisSocket):  # type: ignore[misc]
    """Flower's own leaves out the user and the database, so that its Broker page stays empty."""

    url = ""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.redis = Redis.from_url(self.url, socket_timeout=self.socket_timeout)


class _Inspector(Inspector):  # type: ignore[misc]
    inspect_methods = tuple(name for name in Inspector.inspect_methods if name != "conf")  # Workers do not show it.


class _GuardedFlower(Flower):  # type: ignore[misc]
    """Flower's own login leaves some paths open, /metrics among them. This one comes before any routing."""

    def find_handler(self, request: HTTPServerRequest, **kwargs: Any) -> Any:
        expected = b"Basic " + b64encode(os.fsencode(options.basic_auth[0]))
        if not hmac.compare_digest(request.headers.get("Authorization", "").encode(), expected):
            return self.get_handler_delegate(request, _LoginRequired)
        if request.method not in ("GET", "HEAD") and not request.path.startswith(_MAY_POST):
            return self.get_handler_delegate(request, _Forbidden)
        return super().find_handler(request, **kwargs)


def serve(redis_url: str, host: str, port: int, login: str) -> None:
    """Serves until SIGTERM. `login` is `user:password`."""
    logging.getLogger("tornado.access").disabled = True
    for name, value in (_OPTIONS | {"address": host, "port": port, "basic_auth": [login]}).items():
        setattr(options, name, value)
    app = celery_app(redis_url)
    app.conf.task_default_queue = keys.QUEUE  # The one whose length the Broker page shows.
    _SocketBroker.url, broker.RedisSocket = redis_url, _SocketBroker
    flower = _GuardedFlower(capp=app, options=options, **web_settings)
    flower.inspector = _Inspector(flower.io_loop, app, flower.inspector.timeout)
    try:
        flower.start_http_server()
    except OSError as error:
        raise StartupError(f"Flower cannot listen on {host} port {port}: {error.strerror}") from None
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))  # It has nothing to save, and its threads may wait for Redis.
    flower.start()
