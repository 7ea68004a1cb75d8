import hashlib
import json
import os
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from celery import Celery

from containers.checkout import post_fetch
from fetchward import Client
from lab import eventually, need_program
from rig import FETCHWARD, command
from visitor import flower_page

KEY = "a-key-of-the-research-team"
TEAM = {"name": "research", "key_sha256": hashlib.sha256(KEY.encode()).hexdigest()}
TEAM |= {"private_hosts": ["s0.lab.test"], "rate": 100}


def descendants(pid):
    found = []
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            found += map(int, path.read_text().split())
    return [each for child in found for each in [child, *descendants(child)]]


def command_line(pid):
    """Empty once the process has ended."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ")
    return ""


class Up:
    def __init__(self, process):
        self.process = process
        self.lines = dict(process.stdout.readline().strip().split("=") for _ in range(4))
        assert list(self.lines) == ["FETCHWARD_REDIS_URL", "CELERY_BROKER_URL", "FLOWER_URL", "SERVE_URL"]
        self.url, self.flower = self.lines["FETCHWARD_REDIS_URL"], urlsplit(self.lines["FLOWER_URL"])
        self.client = Client(self.url)

    def child(self, words):
        return next((pid for pid in descendants(self.process.pid) if words in command_line(pid)), None)

    def environment(self, name):
        return Path(f"/proc/{self.child(f'fetchward_worker {name}')}/environ").read_text()

    def flower_status(self):
        return flower_page(self.flower.port, "/", f"{self.flower.username}:{self.flower.password}")[0]


@pytest.fixture
def up(request, lab, tmp_path):
    need_program("redis-server")
    words = [FETCHWARD, "up", "--config", lab.config()]
    environment = os.environ | {"TMPDIR": str(tmp_path)} | getattr(request, "param", {})
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield Up(process)
        finally:
            process.kill()


@pytest.mark.parametrize(
    "up", [{"CELERY_BROKER_URL": "redis://producer:earlier-password@127.0.0.1:1/0"}], indirect=True
)
def test_it_serves_with_no_secret_in_sight_and_drains_at_its_end(up, site, tmp_path):
    assert up.client.fetch(site.serve("/first")).status == up.flower_status() == 200
    service, producer = up.lines["SERVE_URL"], up.lines["CELERY_BROKER_URL"]
    key = up.process.stdout.readline().strip().removeprefix("SERVE_KEY=")
    assert post_fetch(service, key, site.url("/first"))[1]["error"] == "host_not_fetchable"  # It is `allow_exact`.
    assert post_fetch(service, key[::-1], site.url("/first"))[0] == 401
    with Celery(broker=producer, backend=producer, set_as_current=False) as app:
        assert (
            "Night trains" in app.send_task("fetchward.fetch", [site.url("/first")], queue="fetchward").get(20)["text"]
        )
    for url in (up.url, up.lines["FLOWER_URL"], service):
        with socket.create_server(("127.0.0.2", urlsplit(url).port)):  # It could not, if they listened everywhere.
            pass

    family, worker = descendants(up.process.pid), up.environment("worker")
    secrets = [urlsplit(up.url).password, urlsplit(producer).password, up.flower.password, "earlier-password"]
    assert not any(secret in worker for secret in [*secrets, key])
    secrets.append(worker.partition("redis://worker:")[2].partition("@")[0])
    assert not any(secret in up.environment("serve") for secret in secrets)
    assert not any(secret in command_line(pid) for secret in [*secrets, key] for pid in family)

    site.handle("/", lambda exchange: (up.process.terminate(), site.routes["/slow"](exchange)))
    site.serve("/slow", delay=1)
    assert "Night trains" in up.client.fetch(site.url()).content
    assert up.process.wait(20) == 0
    assert not any(map(command_line, family))
    assert not list(tmp_path.iterdir())


def test_what_dies_is_restarted_and_no_job_is_lost(up, site):
    victims = [up.child(words) for words in ("fetchward_worker worker", "fetchward_worker flower", "redis-server")]
    os.kill(victims[0], signal.SIGSTOP)
    job = up.client.submit(site.serve())
    for pid in victims:
        os.kill(pid, signal.SIGKILL)
    assert "Night trains" in job.result(timeout=60).content
    eventually(lambda: up.flower_status() == 200, 30)


@pytest.mark.parametrize("up", [{"FETCHWARD_TEAMS": json.dumps([TEAM])}], indirect=True)
def test_a_team_has_its_own_key_and_nothing_outlives_it_when_it_is_killed(up, lab):
    site = lab.site(host="s0.lab.test")
    assert "Night trains" in post_fetch(up.lines["SERVE_URL"], KEY, site.serve())[1]["text"]
    family = descendants(up.process.pid)
    assert len(family) >= 5
    up.process.kill()
    eventually(lambda: not any(map(command_line, family)))
    assert up.process.stdout.read() == ""  # No first key.


@pytest.mark.usefixtures("lab")
@pytest.mark.parametrize("version", [None, "6.2.14"])
def test_a_missing_or_old_redis_is_named(tmp_path, version):
    if version:
        (tmp_path / "redis-server").write_text(f"#!/bin/sh\necho Redis server v={version}")
        (tmp_path / "redis-server").chmod(0o700)
    done = command("up", env={"PATH": str(tmp_path)})
    assert (done.returncode, done.stdout) == (2, "")
    assert "redis-server or valkey-server, 7.0 or newer" in done.stderr


def test_a_busy_port_is_named(lab):
    need_program("redis-server")
    done = command("up", "--flower-port", lab.port)
    assert (done.returncode, done.stdout) == (2, "")
    assert str(lab.port) in done.stderr
