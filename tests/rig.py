"""The product as users run it: the command, a real Redis and real workers."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import redis

from fetchward import Client, FetchError
from lab import eventually, need_program

FETCHWARD = Path(sys.executable).with_name("fetchward")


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
        with self.log.open("a") as log:
            environment = os.environ | {"FETCHWARD_REDIS_URL": self.url}
            worker = subprocess.Popen(list(map(str, words)), env=environment, stderr=log, start_new_session=True)
        self.workers.append(worker)
        eventually(lambda: len(self.events("ready")) > before or worker.poll() is not None, 40)
        assert may_die or worker.poll() is None, self.log.read_text()
        return worker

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
