"""The real compose file on real containers. scripts/test-containers runs this, where no packet can leave.

Every address below is this test's own, on the loopback device of the namespace that `sealed` made.
"""

import json
import os
import shutil
import socket
import ssl
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import redis
from dnslib.server import DNSLogger, DNSServer
from dnslib.zoneresolver import ZoneResolver

from fetchward import Client
from lab import Listener, eventually
from rig import failure
from visitor import flower_page

ROOT = Path(__file__).parents[2]
SITE, PRIVATE, DNS, PORT = "93.184.216.34", "10.77.0.1", "10.77.0.53", 5555  # Flower's port is an allowed one.
HOST_PORT = 8443
IMAGE, USER = "fetchward:local", "10001"
DIAL = """
import socket, sys
for target in sys.argv[1:]:
    address, port = target.split(":")
    with socket.socket() as connection:
        connection.settimeout(1)
        if connection.connect_ex((address, int(port))) == 0:
            print(target)
"""


class Stack:
    def __init__(self, folder):
        self.folder = folder

    def run(self, *words, check=True):
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0 or not check, done.stdout[-3000:] + done.stderr[-6000:]
        return done

    def docker(self, *words):
        return self.run("docker", *words).stdout

    def up(self, *words):
        return dict(line.split("=") for line in self.run("scripts/compose-up", *words).stdout.splitlines())

    def containers(self, service):
        return self.docker("compose", "ps", "--quiet", service).split()

    def inspect(self, container):
        return json.loads(self.docker("inspect", container))[0]

    def flower(self, path, login=True):
        url = urlsplit(self.urls["FLOWER_URL"])
        return flower_page(url.port, path, f"{url.username}:{url.password}" if login else None)


@pytest.fixture(scope="module")
def stack(shared_lab, tmp_path_factory):
    assert os.environ.get("SEALED"), "run scripts/test-containers"
    assert not subprocess.check_output(["ip", "route", "show", "default"]), "this namespace has a way out"
    for address in (SITE, PRIVATE, DNS):
        subprocess.run(["ip", "address", "replace", address, "dev", "lo"], check=True)
    zone = ZoneResolver(f"site.lab.test. 0 IN A {SITE}\ninside.lab.test. 0 IN A {PRIVATE}")
    DNSServer(zone, address=DNS, logger=DNSLogger(logf=lambda _: None)).start_thread()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    shared_lab.authority.issue_cert("*.lab.test").configure_cert(tls)
    Listener(shared_lab, SITE, PORT, tls)

    folder = tmp_path_factory.mktemp("checkout") / "fetchward"  # A copy, so that the checkout's own .env is left alone.
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".venv", ".git", ".env", ".*_cache", "training"))
    shutil.copy(shared_lab.ca_file, folder / "worker/config/ca.pem")
    (folder / "worker/config/fetchward.toml").write_text(f'ca_file = "ca.pem"\nallowed_ports = [{PORT}, {HOST_PORT}]')
    stack = Stack(folder)
    stack.site = shared_lab.site(host="site.lab.test")
    stack.site.serve()
    stack.page = f"https://site.lab.test:{PORT}/"
    try:
        stack.urls = stack.up()
        with Client(stack.urls["FETCHWARD_REDIS_URL"]) as stack.client:
            yield stack
    finally:
        stack.run("docker", "compose", "down", "--volumes", "--timeout", "5", check=False)


def test_a_client_fetches_a_page_and_can_do_no_more(stack):
    assert "# Night trains" in stack.client.fetch(stack.page).content
    with failure("host_not_fetchable"):
        stack.client.fetch(f"https://inside.lab.test:{PORT}/")
    connection = redis.Redis.from_url(stack.urls["FETCHWARD_REDIS_URL"], protocol=2)
    for line in ["CONFIG GET *", "FLUSHALL", "KEYS *", "ACL LIST", "PUBLISH /0.celery.pidbox {}", "RPOP fetchward"]:
        with pytest.raises(redis.exceptions.NoPermissionError):
            connection.execute_command(*line.split())


def test_secrets_are_private_and_ports_are_on_loopback(stack):
    secrets = stack.folder / ".env"
    assert secrets.stat().st_mode & 0o777 == 0o600
    passwords = dict(line.split("=") for line in secrets.read_text().split())
    assert len(set(passwords.values())) == 5
    worker = json.dumps(stack.inspect(stack.containers("worker")[0]))
    assert [name for name, password in passwords.items() if password in worker] == ["REDIS_WORKER_PASSWORD"]
    found = [stack.inspect(container)["NetworkSettings"]["Ports"] for container in stack.containers("--all")]
    assert [each["HostIp"] for ports in found for bound in ports.values() for each in bound] == ["127.0.0.1"] * 2


def test_flower_needs_the_login_and_lists_both_workers_and_the_job(stack):
    workers = stack.client.status().workers
    assert len(workers) == 2
    eventually(lambda: all(name in stack.flower("/workers?json=1")[1] for name in workers), 30)
    job = stack.client.submit(f"{stack.page}?hidden-query")
    job.result(timeout=20)
    eventually(lambda: "SUCCESS" in stack.flower(f"/task/{job.id}")[1])
    paths = ["/", "/api/tasks", "/api/workers?refresh=1", f"/worker/fetchward@{workers[0]}", "/broker", "/metrics"]
    assert {stack.flower(path, login=False)[0] for path in paths} == {401}
    pages = [stack.flower(path) for path in paths]
    assert {status for status, _ in pages} == {200}
    passwords = [line.partition("=")[2] for line in (stack.folder / ".env").read_text().split()]
    assert [word for word in ["hidden-query", "Night trains", *passwords] if word in str(pages)] == []


@pytest.mark.parametrize("service", ["worker", "redis", "flower"])
def test_no_process_keeps_a_privilege(stack, service):
    container = stack.inspect(stack.containers(service)[0])
    assert container["HostConfig"]["Memory"]
    assert container["HostConfig"]["PidsLimit"]
    first = container["State"]["Pid"]
    children = Path(f"/proc/{first}/task/{first}/children").read_text().split()
    assert children
    for pid in [first, *children]:
        status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        assert "0" not in status["Uid"].split() + status["Gid"].split()
        assert {int(status[f"Cap{kind}"], 16) for kind in ("Inh", "Prm", "Eff", "Bnd", "Amb")} == {0}
        assert (int(status["NoNewPrivs"]), int(status["Seccomp"])) == (1, 2)


def test_the_root_is_not_writable_and_the_rules_cannot_be_flushed(stack):
    worker = stack.containers("worker")[0]

    def attempt(*words):
        return stack.run("docker", "exec", "--user", USER, worker, *words, check=False).stderr

    for path in ["/tmp/x", "/opt/fetchward/x", "/etc/fetchward/x", "/run/redis/x"]:
        assert "Read-only file system" in attempt("sh", "-c", f": >{path}")
    assert "Operation not permitted" in attempt("nft", "flush", "ruleset")
    assert "policy drop" in stack.docker("exec", worker, "nft", "list", "table", "inet", "fetchward")


def test_the_firewall_holds_without_the_policy_and_after_a_restart(stack):
    [flower] = stack.containers("flower")
    stack.docker("network", "connect", "fetchward_egress", flower)  # So that only the rules stand in the way.
    link = stack.inspect(flower)["NetworkSettings"]["Networks"]["fetchward_egress"]
    permitted = [f"{SITE}:{PORT}"]
    targets = [*permitted, f"{PRIVATE}:{PORT}", f"{link['Gateway']}:{HOST_PORT}", f"{link['IPAddress']}:{PORT}"]

    def reached(worker):
        return stack.docker("exec", "--user", USER, worker, "python", "-c", DIAL, *targets).split()

    with socket.create_server((PRIVATE, PORT)), socket.create_server((link["Gateway"], HOST_PORT)):
        unwalled = ["run", "--rm", "--network", "fetchward_egress", "--entrypoint", "python", IMAGE]
        assert stack.docker(*unwalled, "-c", DIAL, *targets).split() == targets
        restarted, crashed = stack.containers("worker")
        assert reached(restarted) == reached(crashed) == permitted

        before = set(stack.client.status().workers)
        stack.docker("restart", restarted)
        os.kill(stack.inspect(crashed)["State"]["Pid"], 9)
        eventually(lambda: len(set(stack.client.status().workers) - before) == 2, 60)
        assert reached(restarted) == reached(crashed) == permitted
    stack.docker("network", "disconnect", "fetchward_egress", flower)


def test_a_worker_that_cannot_load_the_rules_does_not_start(stack):
    done = stack.run("docker", "run", "--rm", "--network", "fetchward_egress", IMAGE, "worker", check=False)
    assert done.returncode == 2
    assert "cannot load the firewall" in done.stderr


def test_doctor_and_explain_work_in_the_image(stack):
    assert "seccomp" in stack.docker("compose", "run", "--rm", "--no-deps", "worker", "doctor")
    assert "is permitted" in stack.docker("compose", "exec", "worker", "entrypoint", "explain", stack.page)


def test_stopping_drains_and_a_queued_job_outlasts_redis(stack):
    stack.site.serve("/slow", delay=12)  # Longer than Docker's usual grace period.
    running = stack.client.submit(f"{stack.page}slow")
    eventually(lambda: stack.site.busy)
    stack.docker("compose", "stop", "worker")
    assert running.result(timeout=0).status == 200

    queued = stack.client.submit(stack.page, deadline=time.time() + 600)
    stack.docker("compose", "kill", "redis")
    stack.docker("compose", "rm", "--force", "redis")
    assert stack.up("--scale", "worker=3") == stack.urls
    assert queued.result(timeout=30).status == 200
    assert len(stack.client.status().workers) == 3
