"""The product as users run it: the command, a real Redis and real workers."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import redis
import trustme

from fetchward import Client, FetchError
from lab import eventually, free_port, need_program
from visitor import flower_page

FETCHWARD = Path(sys.executable).with_name("fetchward")
CELERY = FETCHWARD.with_name("celery")
USERS = ["client", "producer", "serve", "worker", "flower"]
PASSWORDS = {f"REDIS_{user.upper()}_PASSWORD": f"{user}-0123456789abcdef" for user in USERS}
FLOWER_LOGIN = "fetchward:flower-login-0123456789"


def command(*words, env=None, **more):
    words = [FETCHWARD, *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, timeout=90, env=os.environ | (env or {}), **more)


@contextmanager
def failure(code):
    with pytest.raises(FetchError) as caught:
        yield caught
    assert caught.value.code == code, caught.value


class Pool:
    """Redis is on a Unix socket, which it can take again after a crash whatever else runs on the machine."""

    def __init__(self, folder, config):
        need_program("redis-server")
        self.folder, self.config, self.workers = folder, config, []
        self.log = folder / "workers.log"
        self.log.touch()
        self.url = f"unix://:swordfish@{folder}/r.sock"
        self.redis = redis.Redis.from_url(self.url)
        self.start_redis()
        self.client = Client(self.url)

    def start_redis(self):
        options = "--port 0 --unixsocket r.sock --requirepass swordfish --appendonly yes --appendfsync always"
        self.server = subprocess.Popen(["redis-server", *options.split()], cwd=self.folder, stdout=subprocess.DEVNULL)
        self.await_redis()

    def await_redis(self):
        def answers():
            with suppress(redis.RedisError):
                return self.redis.ping()

        eventually(answers)

    def crash_redis(self):
        self.server.kill()
        self.server.wait()

    def start_worker(self, *flags, concurrency=16, config=None, may_die=False):
        words = [FETCHWARD, "worker", "--config", config or self.config, "--concurrency", concurrency, *flags]
        before = len(self.events("ready"))
        worker = self.start(words, self.url)
        eventually(lambda: len(self.events("ready")) > before or worker.poll() is not None, 40)
        assert may_die or worker.poll() is None, self.log.read_text()
        return worker

    def start(self, words, url, **environment):
        """A process that ends with the pool, and writes to its log."""
        environment = os.environ | {"FETCHWARD_REDIS_URL": url} | environment
        with self.log.open("a") as log:
            process = subprocess.Popen(list(map(str, words)), env=environment, stderr=log, start_new_session=True)
        self.workers.append(process)
        return process

    def events(self, kind="fetch"):
        lines = self.log.read_text().split("\n")[:-1]
        return [record for line in lines if line.startswith("{") and (record := json.loads(line))["event"] == kind]

    def close(self):
        self.client.close()
        for worker in self.workers:
            with suppress(ProcessLookupError):
                worker.send_signal(signal.SIGKILL)
            worker.wait()
        self.crash_redis()
        print(self.log.read_text()[-3000:])


class GuardedPool(Pool):
    """On `fetchward redis` with its users, and one more that may do anything. `way` is tcp, tls or socket."""

    def __init__(self, config, way="tcp"):
        need_program("redis-server")
        self._temporary = tempfile.TemporaryDirectory()  # Short, for a Unix socket's sake.
        self.folder = folder = Path(self._temporary.name)
        self.config, self.way, self.workers, self.port = config, way, [], free_port()
        self.log = folder / "workers.log"
        self.log.touch()
        options = {
            "tcp": f"--port {self.port}",
            "socket": "--port 0 --unixsocket r.sock",
            "tls": f"--port 0 --tls-port {self.port} --tls-auth-clients no --tls-cert-file r.pem --tls-key-file r.pem",
        }[way]
        if way == "tls":
            authority = trustme.CA()
            authority.cert_pem.write_to_path(folder / "ca.pem")
            authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "r.pem")
        words = [FETCHWARD, "redis", *f"{options} --user admin on >admin-0123456789abcdef ~* &* +@all".split()]
        self.server = subprocess.Popen(words, cwd=folder, env=os.environ | PASSWORDS, stdout=subprocess.DEVNULL)
        self.url, self.redis, self.client = self.url_of("worker"), self.login("admin"), Client(self.url_of("client"))
        self.await_redis()

    def url_of(self, user):
        login = f"{user}:{user}-0123456789abcdef"
        return {
            "tcp": f"redis://{login}@127.0.0.1:{self.port}/0",
            "socket": f"unix://{login}@{self.folder}/r.sock",
            "tls": f"rediss://{login}@127.0.0.1:{self.port}/0?ssl_ca_certs={self.folder}/ca.pem",
        }[self.way]

    def login(self, user):
        return redis.Redis.from_url(self.url_of(user), protocol=2)

    def start_flower(self, url=None):
        port = free_port()
        password = FLOWER_LOGIN.partition(":")[2]
        self.start([FETCHWARD, "flower", "--port", port], url or self.url_of("flower"), FLOWER_PASSWORD=password)
        eventually(lambda: flower_page(port, "/healthcheck", FLOWER_LOGIN)[0] == 200, 40)
        return lambda path, login=FLOWER_LOGIN, **more: flower_page(port, path, login, **more)

    def refusals(self):
        """Less the greetings that redis-py sends on each connection, and can do without."""
        entries = [(entry["username"], entry["reason"], entry["object"]) for entry in self.redis.acl_log(128)]
        return [entry for entry in entries if not entry[2].startswith("client|")]

    def close(self):
        super().close()
        self._temporary.cleanup()


@contextmanager
def producer(url):
    """A stock Celery app, as docs/celery.md has it."""
    from celery import Celery

    url = url.replace("unix://", "redis+socket://")
    with Celery(broker=url, backend=url, set_as_current=False) as app:
        try:
            yield app
        finally:  # Or an unread result, when it is collected, spends a later test's time on a Redis that has gone.
            app.backend.result_consumer.subscribed_to.clear()
