"""A whole pool on this machine, without Docker. Secrets travel in each child's environment, and only its own."""

import os
import secrets
import socket
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from fetchward import Client
from fetchward_worker.deploy import redis as redis_server
from fetchward_worker.deploy.passwords import (
    FLOWER_PASSWORD,
    FLOWER_USER,
    OPTIONAL_REDIS_PASSWORDS,
    REDIS_PASSWORDS,
    SERVE_KEY,
    password,
)
from fetchward_worker.deploy.supervisor import StoppedError, Supervisor
from fetchward_worker.errors import StartupError
from fetchward_worker.extras import is_installed
from fetchward_worker.sandbox.parser_pool import require_linux

_HOST = "127.0.0.1"
_REDIS_USERS = REDIS_PASSWORDS | OPTIONAL_REDIS_PASSWORDS
_SECRETS = [*_REDIS_USERS.values(), FLOWER_PASSWORD, SERVE_KEY]
_EARLIER_OUTPUT = ["FETCHWARD_REDIS_URL", "CELERY_BROKER_URL", "FLOWER_URL"]  # Each holds a password.


@dataclass(frozen=True)
class Plan:
    config: Path | None
    has_teams: bool
    workers: int
    concurrency: int
    redis_port: int  # 0 for any.
    flower_port: int
    serve_port: int


def run_pool(plan: Plan, announce: Callable[[str], None]) -> None:
    """Announces the URLs once the pool serves, and returns when a signal has ended it."""
    require_linux()
    redis_server.find_server()
    passwords = {name: password(name, secrets.token_hex(16)) for name in _SECRETS}
    common = {name: value for name, value in os.environ.items() if name not in {*_SECRETS, *_EARLIER_OUTPUT}}
    redis_port, flower_port, serve_port = _free_ports(plan.redis_port, plan.flower_port, plan.serve_port)
    config = ["--config", plan.config] if plan.config else []

    def url(user: str) -> str:
        return f"redis://{user}:{quote(passwords[_REDIS_USERS[user]], safe='')}@{_HOST}:{redis_port}/0"

    def environment(user: str, *secret_names: str) -> dict[str, str]:
        return common | {"FETCHWARD_REDIS_URL": url(user)} | {name: passwords[name] for name in secret_names}

    with (
        tempfile.TemporaryDirectory(prefix="fetchward-") as folder,
        closing(Supervisor()) as supervisor,
        Client(url("client")) as client,
        suppress(StoppedError),
    ):
        supervisor.start(
            ["redis", "--port", redis_port, "--dir", folder, "--loglevel", "warning"],
            common | {name: passwords[name] for name in _REDIS_USERS.values()},
        )
        supervisor.wait_until(lambda: _listens(redis_port))
        for _ in range(plan.workers):
            supervisor.start(["worker", "--concurrency", plan.concurrency, *config], environment("worker"))
        supervisor.wait_until(lambda: len(client.status().workers) >= plan.workers)
        lines, ports = [f"FETCHWARD_REDIS_URL={url('client')}", f"CELERY_BROKER_URL={url('producer')}"], []

        if is_installed("flower"):
            supervisor.start(["flower", "--port", flower_port], environment("flower", FLOWER_PASSWORD))
            login = f"{FLOWER_USER}:{quote(passwords[FLOWER_PASSWORD], safe='')}"
            lines.append(f"FLOWER_URL=http://{login}@{_HOST}:{flower_port}/")
            ports.append(flower_port)
        if is_installed("serve") and is_installed("mcp"):
            supervisor.start(["serve", "--port", serve_port, *config], environment("serve", SERVE_KEY))
            lines.append(f"SERVE_URL=http://{_HOST}:{serve_port}")
            if not plan.has_teams:
                lines.append(f"{SERVE_KEY}={passwords[SERVE_KEY]}")
            ports.append(serve_port)
        supervisor.wait_until(lambda: all(map(_listens, ports)))

        announce("\n".join(lines))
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
