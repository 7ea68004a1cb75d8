"""Celery's own command line."""

import os
import subprocess
from pathlib import Path

import pytest
from celery.exceptions import TaskRevokedError

from fetchward import keys, wire
from lab import eventually
from rig import CELERY, producer

COMMAND = [CELERY, "-A", "fetchward_worker.celery_app"]


def celery(*words, url="unix:///nowhere"):
    environment = os.environ | {"FETCHWARD_REDIS_URL": url}
    return subprocess.run([*COMMAND, *words], env=environment, capture_output=True, text=True, timeout=60)


def seccomp_filters(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("Seccomp_filters:")[2].split()[0])


def test_its_worker_is_confined_and_keeps_an_earlier_workers_revoke(new_pool, lab, site):
    pool = new_pool(workers=0, result_ttl=1)
    first = pool.start_worker(concurrency=1)
    with producer(pool.url) as app:
        pool.client.submit(lab.site().handle("/", lambda _: None), timeout=3)
        revoked = app.send_task(wire.TASK, [site.serve()], queue=keys.QUEUE)
        revoked.revoke()
        eventually(lambda: pool.redis.exists(keys.REVOKED))
        first.terminate()
        first.wait(20)
        eventually(lambda: not pool.redis.exists(keys.CELERY_RESULT + revoked.id))  # Celery's own note of it.

        words = [*COMMAND, "worker", "-c", "3", "-n", "mine@here", "-P", "threads", "-l", "info"]
        worker = pool.start(words, pool.url, FETCHWARD_CONFIG=str(lab.config()), CELERY_BROKER_URL="amqp://nowhere")
        assert pool.client.submit(lab.site().serve()).result(timeout=40).status == 200
        with pytest.raises(TaskRevokedError):
            app.AsyncResult(revoked.id).get(timeout=20)
    assert (site.requests, pool.events("ready")[-1]["concurrency"]) == ([], 3)
    assert seccomp_filters(worker.pid) > seccomp_filters("self")
    assert "pong" in celery("inspect", "ping", "-d", "mine@here", "--timeout", "20", url=pool.url).stdout
    worker.terminate()
    assert worker.wait(20) == 0


@pytest.mark.parametrize(
    ("flags", "named"),
    [(["-P", "prefork"], "threads"), (["-P", "solo"], "threads"), (["-Q", "other"], "queue"), (["--beat"], "--beat")],
)
def test_what_a_worker_cannot_do_is_refused(flags, named):
    done = celery("worker", *flags)
    assert (done.returncode, named in done.stderr) == (2, True), done.stderr
