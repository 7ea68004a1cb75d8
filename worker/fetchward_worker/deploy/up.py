"""A whole pool on this machine, without Docker. Secrets travel in each child's environment, and only its own."""

import os
import secrets
import socket
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from fetchward import Client
from fetchward_worker.deploy import redis as redis_server
from fetchward_worker.deploy.passwords import FLOWER_PASSWORD, FLOWER_USER, REDIS_PASSWORDS, password
from fetchward_worker.deploy.supervisor import StoppedError, Supervisor
from fetchward_worker.errors import StartupError
from fetchward_worker.sandbox.parser_pool import require_linux

_HOST = "127.0.0.1"


@dataclass(frozen=True)
class Plan:
    config: Path | None
    workers: int
    concurrency: int
    redis_port: int  # 0 for any.
    flower_port: int


def run_pool(plan: Plan, announce: Callable[[str], None]) -> None:
    """Announces the URLs once the pool serves, and returns when a signal has ended it."""
    require_linux()
    redis_server.find_server()
    passwords = {name: password(name, secrets.token_hex(16)) for name in [*REDIS_PASSWORDS.values(), FLOWER_PASSWORD]}
    common = {name: value for name, value in os.environ.items() if name not in {*passwords, "FETCHWARD_REDIS_URL"}}
    has_flower = find_spec("flower") is not None
    redis_port, flower_port = _free_ports(plan.redis_port, plan.flower_port if has_flower else 0)

    def url(user: str) -> str:
        return f"redis://{user}:{quote(passwords[REDIS_PASSWORDS[user]], safe='')}@{_HOST}:{redis_port}/0"

    with (
        tempfile.TemporaryDirectory(prefix="fetchward-") as folder,
        closing(Supervisor()) as supervisor,
        Client(url("client")) as client,
        suppress(StoppedError),
    ):
        supervisor.start(
            ["redis", "--port", redis_port, "--dir", folder, "--loglevel", "warning"],
            common | {name: passwords[name] for name in REDIS_PASSWORDS.values()},
        )
        supervisor.wait_until(lambda: _listens(redis_port))
        worker = ["worker", "--concurrency", plan.concurrency, *(["--config", plan.config] if plan.config else [])]
        for _ in range(plan.workers):
            supervisor.start(worker, common | {"FETCHWARD_REDIS_URL": url("worker")})
        supervisor.wait_until(lambda: len(client.status().workers) >= plan.workers)
        if has_flower:
            secret = {"FETCHWARD_REDIS_URL": url("flower"), FLOWER_PASSWORD: passwords[FLOWER_PASSWORD]}
            supervisor.start(["flower", "--port", flower_port], common | secret)
            supervisor.wait_until(lambda: _listens(flower_port))

        announce(f"FETCHWARD_REDIS_URL={url('client')}")
        if has_flower:
            login = f"{FLOWER_USER}:{quote(passwords[FLOWER_PASSWORD], safe='')}"
            announce(f"FLOWER_URL=http://{login}@{_HOST}:{flower_port}/")
        supervisor.keep_running()


def _free_ports(*wanted: int) -> list[int]:
    try:
        listeners = [socket.create_server((_HOST, port)) for port in wanted]
    except OSError as error:
        raise StartupError(f"cannot listen: {error.strerror}") from None
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def _listens(port: int) -> bool:
    with suppress(OSError), socket.create_connection((_HOST, port), timeout=1):
        return True
    return False
