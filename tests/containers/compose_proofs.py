"""The real compose file on real containers."""

import asyncio
import hashlib
import json
import os
import socket
import time
from urllib.parse import urlsplit

import httpx2
import pytest
import redis
from celery import Celery, group
from mcp import Client as McpClient
from mcp import StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from containers.checkout import (
    HOST_PORT,
    IMAGE,
    PAGE,
    PORT,
    PRIVATE,
    SITE,
    USER,
    Checkout,
    assert_renders_and_reads_office,
    documented,
    post_fetch,
)
from fetchward import Client
from lab import eventually
from rig import failure
from visitor import flower_page

# A first release's .env has only these, and its volumes belong to this user.
FIRST_PASSWORDS = ("REDIS_CLIENT_PASSWORD", "REDIS_WORKER_PASSWORD", "REDIS_FLOWER_PASSWORD", "FLOWER_PASSWORD")
REDIS_UID = "100"
DIAL = """
import socket, sys
for target in sys.argv[1:]:
    address, port = target.split(":")
    with socket.socket() as connection:
        connection.settimeout(1)
        if connection.connect_ex((address, int(port))) == 0:
            print(target)
"""
LOOK_UP = "import socket; socket.gethostbyname('example.com')"


class Stack(Checkout):
    @property
    def env_file(self):
        return self.folder / ".env"

    def passwords(self):
        return dict(line.split("=", 1) for line in self.env_file.read_text().splitlines())

    def up(self, *words):
        return dict(line.split("=") for line in self.run("scripts/compose-up", *words).stdout.splitlines())

    def containers(self, service):
        return self.docker("compose", "ps", "--quiet", service).split()

    def reached(self, container, targets):
        return self.docker("exec", "--user", USER, container, "python", "-c", DIAL, *targets).split()

    def flower(self, path, login=True):
        url = urlsplit(self.urls["FLOWER_URL"])
        return flower_page(url.port, path, f"{url.username}:{url.password}" if login else None)


@pytest.fixture(scope="module")
def stack(checkout):
    stack = Stack(checkout.folder)
    try:
        stack.urls = stack.up()
        with Client(stack.urls["FETCHWARD_REDIS_URL"]) as stack.client:
            yield stack
    finally:
        print(stack.run("docker", "compose", "logs", "--tail", "20", check=False).stdout)
        stack.run("docker", "compose", "down", "--volumes", "--timeout", "5", check=False)


def test_the_documented_commands_end_in_a_page(stack):
    assert list(stack.urls) == ["FETCHWARD_REDIS_URL", "CELERY_BROKER_URL", "FLOWER_URL", "SERVE_URL", "SERVE_KEY"]
    for commands in documented("sh", "$(scripts/compose-up)"):
        answer = json.loads(stack.run("sh", "-ec", commands).stdout)
        assert answer["text"].startswith(f"url: {PAGE}\n")
        assert "# Night trains" in answer["text"]
    assert post_fetch(stack.urls["SERVE_URL"], "not-the-key", PAGE)[0] == 401


@pytest.mark.parametrize("way", ["Bearer SERVE_KEY", '"docker"'])
def test_an_mcp_host_with_the_documented_json_fetches_a_page(stack, way):
    async def call(server):
        async with httpx2.AsyncClient(headers=server.get("headers"), timeout=60) as http:
            if "url" in server:
                transport = streamable_http_client(server["url"], http_client=http)
            else:
                transport = StdioServerParameters(**server, env=dict(os.environ))
            async with McpClient(transport) as session:
                return await session.call_tool("web_fetch", {"url": PAGE})

    for text in documented("json", way):
        servers = json.loads(text.replace("SERVE_KEY", stack.urls["SERVE_KEY"]))["mcpServers"]
        assert "# Night trains" in asyncio.run(call(servers["fetchward"])).content[0].text


def test_a_page_is_rendered_and_an_office_file_is_read(stack):
    assert_renders_and_reads_office(stack.urls["SERVE_URL"], stack.urls["SERVE_KEY"])


def test_a_stock_celery_producer_fetches_pages(stack):
    url = stack.urls["CELERY_BROKER_URL"]
    with Celery(broker=url, backend=url, set_as_current=False) as app:

        def fetch(page):
            return app.signature("fetchward.fetch", [page], queue="fetchward")

        found, missing = group([fetch(PAGE), fetch(f"{PAGE}missing")], app=app).delay().get(timeout=30)
        assert "# Night trains" in found["text"]
        assert missing["status"] == 404
        start = time.monotonic()
        assert "# Night trains" in fetch(PAGE).apply_async(countdown=2, priority=6).get(timeout=30)["text"]
        assert time.monotonic() - start > 2


def test_a_client_fetches_a_page_and_can_do_no_more(stack):
    assert "# Night trains" in stack.client.fetch(PAGE).content
    with failure("host_not_fetchable"):
        stack.client.fetch("https://inside.example.com/")
    connection = redis.Redis.from_url(stack.urls["FETCHWARD_REDIS_URL"], protocol=2)
    for line in ["CONFIG GET *", "FLUSHALL", "KEYS *", "ACL LIST", "PUBLISH /0.celery.pidbox {}", "RPOP fetchward"]:
        with pytest.raises(redis.exceptions.NoPermissionError):
            connection.execute_command(*line.split())


def test_secrets_are_private_and_ports_are_on_loopback(stack):
    assert stack.env_file.stat().st_mode & 0o777 == 0o600
    passwords = stack.passwords()
    assert len(set(passwords.values())) == 7
    for service, needed in {
        "worker": {"REDIS_WORKER_PASSWORD"},
        "serve": {"REDIS_SERVE_PASSWORD", "SERVE_KEY"},
        "flower": {"REDIS_FLOWER_PASSWORD", "FLOWER_PASSWORD"},
        "redis": {name for name in passwords if name.startswith("REDIS_")},
    }.items():
        state = json.dumps(stack.inspect(stack.containers(service)[0]))
        assert {name for name, password in passwords.items() if password in state} == needed
    log = stack.docker("compose", "logs")
    assert [name for name, password in passwords.items() if password in log] == []
    found = [stack.inspect(container)["NetworkSettings"]["Ports"] for container in stack.containers("--all")]
    assert [each["HostIp"] for ports in found for bound in ports.values() for each in bound] == ["127.0.0.1"] * 3


def test_flower_needs_the_login_and_lists_both_workers_and_the_job(stack):
    workers = stack.client.status().workers
    assert len(workers) == 2
    eventually(lambda: all(name in stack.flower("/workers?json=1")[1] for name in workers), 30)
    job = stack.client.submit(f"{PAGE}?hidden-query")
    job.result(timeout=20)
    eventually(lambda: "SUCCESS" in stack.flower(f"/task/{job.id}")[1])
    paths = ["/", "/api/tasks", "/api/workers?refresh=1", f"/worker/fetchward@{workers[0]}", "/broker", "/metrics"]
    assert {stack.flower(path, login=False)[0] for path in paths} == {401}
    pages = [stack.flower(path) for path in paths]
    assert {status for status, _ in pages} == {200}
    assert [word for word in ["hidden-query", "Night trains", *stack.passwords().values()] if word in str(pages)] == []


@pytest.mark.parametrize("service", ["worker", "serve", "redis", "flower"])
def test_no_process_keeps_a_privilege(stack, service):
    container = stack.containers(service)[0]
    assert stack.inspect(container)["HostConfig"]["PidsLimit"]
    stack.assert_unprivileged(container)


@pytest.mark.parametrize("service", ["worker", "serve"])
def test_the_root_is_not_writable_and_the_rules_cannot_be_flushed(stack, service):
    container = stack.containers(service)[0]

    def attempt(*words):
        return stack.run("docker", "exec", "--user", USER, container, *words, check=False).stderr

    for path in ["/tmp/x", "/opt/fetchward/x", "/etc/fetchward/x", "/run/redis/x"]:
        assert "Read-only file system" in attempt("sh", "-c", f": >{path}")
    assert "Operation not permitted" in attempt("nft", "flush", "ruleset")
    assert "policy drop" in stack.docker("exec", container, "nft", "list", "table", "inet", "fetchward")


def test_the_service_reaches_no_host_and_no_dns(stack):
    [serve] = stack.containers("serve")
    gateway = stack.inspect(serve)["NetworkSettings"]["Networks"]["fetchward_front"]["Gateway"]
    targets = [f"{SITE}:443", f"{PRIVATE}:{PORT}", f"{gateway}:{HOST_PORT}"]
    unwalled = ["run", "--rm", "--network", "fetchward_front", "--entrypoint", "python", IMAGE]
    with socket.create_server((PRIVATE, PORT)), socket.create_server((gateway, HOST_PORT)):
        assert stack.docker(*unwalled, "-c", DIAL, *targets).split() == targets
        assert stack.reached(serve, targets) == []
    stack.docker(*unwalled, "-c", LOOK_UP)
    assert "gaierror" in stack.run("docker", "exec", "--user", USER, serve, "python", "-c", LOOK_UP, check=False).stderr


def test_the_firewall_holds_without_the_policy_and_after_a_restart(stack):
    [flower] = stack.containers("flower")
    stack.docker("network", "connect", "fetchward_egress", flower)  # So that only the rules stand in the way.
    link = stack.inspect(flower)["NetworkSettings"]["Networks"]["fetchward_egress"]
    permitted = [f"{SITE}:{PORT}"]
    targets = [*permitted, f"{PRIVATE}:{PORT}", f"{link['Gateway']}:{HOST_PORT}", f"{link['IPAddress']}:{PORT}"]

    with socket.create_server((PRIVATE, PORT)), socket.create_server((link["Gateway"], HOST_PORT)):
        unwalled = ["run", "--rm", "--network", "fetchward_egress", "--entrypoint", "python", IMAGE]
        assert stack.docker(*unwalled, "-c", DIAL, *targets).split() == targets
        restarted, crashed = stack.containers("worker")
        assert stack.reached(restarted, targets) == stack.reached(crashed, targets) == permitted

        before = set(stack.client.status().workers)
        stack.docker("restart", restarted)
        os.kill(stack.inspect(crashed)["State"]["Pid"], 9)
        eventually(lambda: len(set(stack.client.status().workers) - before) == 2, 60)
        assert stack.reached(restarted, targets) == stack.reached(crashed, targets) == permitted
    stack.docker("network", "disconnect", "fetchward_egress", flower)


@pytest.mark.parametrize("command", ["worker", "serve"])
def test_a_container_that_cannot_load_the_rules_does_not_start(stack, command):
    done = stack.run("docker", "run", "--rm", "--network", "fetchward_egress", IMAGE, command, check=False)
    assert done.returncode == 2
    assert "cannot load the firewall" in done.stderr


def test_doctor_and_explain_work_in_the_image(stack):
    assert "seccomp" in stack.docker("compose", "run", "--rm", "--no-deps", "worker", "doctor")
    assert "is permitted" in stack.docker("compose", "exec", "worker", "entrypoint", "explain", PAGE)


def test_settings_in_env_reach_the_containers_and_teams_replace_the_first_key(stack):
    before, key = stack.env_file.read_text(), "a-key-of-the-research-team"
    teams = [{"name": "research", "key_sha256": hashlib.sha256(key.encode()).hexdigest(), "rate": 100}]
    try:
        stack.env_file.write_text(f"{before}FETCHWARD_DENY_HOST=denied.example.com\n")
        misspelt = stack.run("scripts/compose-up", check=False)
        assert (misspelt.returncode, misspelt.stderr) == (2, "Error: unknown setting FETCHWARD_DENY_HOST in .env.\n")

        settings = f"FETCHWARD_DENY_HOSTS=denied.example.com\r\nFETCHWARD_TEAMS='{json.dumps(teams)}'\r\n"
        stack.env_file.write_text(before + settings)
        assert "SERVE_KEY" not in stack.up()
        with failure("host_not_allowed"):
            stack.client.fetch("https://denied.example.com/")
        assert post_fetch(stack.urls["SERVE_URL"], key, PAGE)[0] == 200
        assert post_fetch(stack.urls["SERVE_URL"], stack.urls["SERVE_KEY"], PAGE)[0] == 401
    finally:
        stack.env_file.write_text(before)


def test_stopping_drains_and_a_queued_job_outlasts_redis_and_an_older_env(stack, origin):
    origin.serve("/slow", delay=12)  # Longer than Docker's usual grace period.
    running = stack.client.submit(f"{PAGE}slow")
    eventually(lambda: origin.busy)
    stack.docker("compose", "stop", "worker")
    assert running.result(timeout=0).status == 200

    queued = stack.client.submit(PAGE, deadline=time.time() + 600)
    assert stack.docker("compose", "exec", "redis", "id", "-u").strip() == REDIS_UID
    passwords = stack.passwords()
    stack.env_file.write_text("".join(f"{name}={passwords[name]}\n" for name in FIRST_PASSWORDS))
    stack.docker("compose", "kill", "redis")
    stack.docker("compose", "rm", "--force", "redis")
    urls = stack.up("--scale", "worker=3")
    assert [name for name in urls if urls[name] != stack.urls[name]] == ["CELERY_BROKER_URL", "SERVE_KEY"]
    assert queued.result(timeout=30).status == 200
    assert post_fetch(urls["SERVE_URL"], urls["SERVE_KEY"], PAGE)[0] == 200
    assert len(stack.client.status().workers) == 3
