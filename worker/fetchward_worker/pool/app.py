"""The Celery app that workers, Flower and Celery's own commands share: JSON only, and one Redis URL."""

import os
import ssl
from urllib.parse import quote

from celery import Celery
from redis.connection import parse_url

from fetchward import keys, wire

SOCKET_TIMEOUTS = {"socket_timeout": 5, "socket_connect_timeout": 2}


def celery_app(redis_url: str, kind: type[Celery] = Celery) -> Celery:
    """It has no result backend, through which Flower could show a page."""
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]  # Another project's variables would override what follows.
    app = kind("fetchward", fixups=[])
    app.conf.update(
        **_broker(redis_url),
        accept_content=["json"],
        task_routes={wire.TASK: {"queue": keys.QUEUE}},
        broker_connection_retry_on_startup=True,
        broker_transport_options={"ack_emulation": False, **SOCKET_TIMEOUTS},
        worker_disable_rate_limits=True,
        worker_enable_prefetch_count_reduction=False,
        worker_detect_quorum_queues=False,
    )
    return app


def _broker(redis_url: str) -> dict[str, object]:
    """The URL as kombu needs it. Left to itself, kombu would not check a `rediss://` server's certificate."""
    parts = parse_url(redis_url)  # type: ignore[no-untyped-call]
    user, password = (quote(parts.get(name) or "", safe="") for name in ("username", "password"))
    login, database = f"{user}:{password}@" if password else "", parts.get("db", 0)
    if "path" in parts:
        return {"broker_url": f"redis+socket://{login}{parts['path']}?virtual_host={database}"}
    host = parts.get("host", "localhost")
    address = f"{f'[{host}]' if ':' in host else host}:{parts.get('port', 6379)}"
    tls = {"ssl_cert_reqs": ssl.CERT_REQUIRED} | {name: parts[name] for name in parts if name.startswith("ssl_")}
    return {
        "broker_url": f"redis://{login}{address}/{database}",
        "broker_use_ssl": redis_url.startswith("rediss:") and tls,
    }
