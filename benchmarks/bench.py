"""The parts that measures start and watch: origins, Redis, and the workers of both kinds."""

import json
import os
import statistics
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import redis
import trustme
from celery import Celery

from fetchward import Client

HERE = Path(__file__).parent
REDIS_URL = "redis://127.0.0.1:6379/0"
HOSTS = 16


def until(condition, seconds=60):
    end = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > end:
            raise TimeoutError
        time.sleep(0.05)


def median_ms(*actions, rounds):
    """Each action's median time. They take turns, so that the machine's moods fall on all alike."""
    times = [[] for _ in actions]
    for _ in range(rounds + 1):
        for action, taken in zip(actions, times, strict=True):
            start = time.perf_counter()
            action()
            taken.append((time.perf_counter() - start) * 1000)
    return [statistics.median(taken[1:]) for taken in times]


def url(path, number=0, delay=0):
    return f"https://h{number % HOSTS}.bench.test/{path}?n={number}&delay={delay}"


def family(process):
    return [process, *process.children(recursive=True)]


def pss_mb(process):
    total = 0
    for member in family(process):
        with suppress(psutil.Error):
            total += member.memory_full_info().pss
    return total / 1e6


def cpu_seconds(*processes):
    """Their own time, and that of the children that they have reaped."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


@contextmanager
def sampling(read, every):
    """Gives a list that fills with `read()` meanwhile."""
    samples, done = [], threading.Event()

    def sample():
        while not done.wait(every):
            samples.append(read())

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


class Bench(ExitStack):
    def __init__(self, folder, pages):
        super().__init__()
        self.folder, authority = folder, trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        authority.issue_cert("*.bench.test").private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
        os.environ |= {"BASELINE_CA": str(folder / "ca.pem"), "BASELINE_REDIS": REDIS_URL, "C_FORCE_ROOT": "1"}
        self.log = self.enter_context((folder / "log").open("a"))
        words = [sys.executable, HERE / "origins.py", folder / "site.pem", *([pages] if pages else [])]
        self.origins = self.enter_context(self.process(*words, stdout=subprocess.PIPE))
        self.page_count = int(self.origins.stdout.readline())
        self.redis = redis.Redis.from_url(REDIS_URL)
        self.start_redis()
        self.client = self.enter_context(Client(REDIS_URL))

    @contextmanager
    def process(self, *words, **more):
        process = psutil.Popen(list(map(str, words)), **{"stdout": self.log, "stderr": self.log} | more)
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
            process.wait(60)

    def start_redis(self):
        """As `compose.yaml` runs it, with every write on disk before its reply. The baseline gets the same."""
        words = ["redis-server", "--bind", "127.0.0.1", "--appendonly", "yes", "--appendfsync", "always", "--save", ""]
        self.server = self.enter_context(self.process(*words, cwd=self.folder))

        def answers():
            with suppress(redis.RedisError):
                return self.redis.ping()

        until(answers)

    def config(self, **changes):
        """Every guard on, the cache off, and host limits out of the way."""
        settings = {"ca_file": "ca.pem", "cache_ttl": 0, "host_concurrency": 10_000, "host_rate": 1e6} | changes
        path = self.folder / "fetchward.toml"
        path.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
        return path

    def worker(self, config, *flags):
        return self.process("fetchward", "worker", "--config", config, "--redis", REDIS_URL, *flags)

    @contextmanager
    def pool(self, *flags, workers=1, **changes):
        """Gives the workers' processes."""
        self.redis.flushall()
        with ExitStack() as stack:
            config = self.config(**changes)
            processes = [stack.enter_context(self.worker(config, *flags)) for _ in range(workers)]
            until(lambda: len(self.client.status().workers) == workers)
            yield processes

    def fetch_all(self, urls):
        """Jobs a second. A page that fails stops the measure, unless it is a saved bot wall."""
        start = time.perf_counter()
        for _, outcome in self.client.fetch_many(urls):
            if isinstance(outcome, Exception) and outcome.status != 200:
                raise outcome
        return len(urls) / (time.perf_counter() - start)

    @contextmanager
    def baseline(self, processes):
        """Gives its process, and a function like `fetch_all`."""
        words = ["-m", "celery", "-A", "baseline", "worker", "-c", processes, "--without-mingle", "--without-gossip"]
        with self.process(sys.executable, *words) as worker, Celery(broker=REDIS_URL, backend=REDIS_URL) as app:

            def fetch_all(urls):
                start = time.perf_counter()
                for result in [app.send_task("fetch", [each]) for each in urls]:
                    result.get(timeout=120)
                return len(urls) / (time.perf_counter() - start)

            yield worker, fetch_all
