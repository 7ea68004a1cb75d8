"""The pool's Redis: its configuration, and the little that each of its three users may do."""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from typing import NoReturn

from fetchward import wire
from fetchward_worker.errors import StartupError

_CONFIGURATION = """\
bind 127.0.0.1
appendonly yes
appendfsync always
save ""
maxmemory 1gb
maxmemory-policy noeviction
# Nobody can log in as this user. Redis 8.0 replays its log with these rights, and drops what they forbid.
user default off resetpass ~* +@all
"""

# In brackets is a selector: those commands, on those keys or channels alone. Whatever is not named is refused.
# No user may list keys, so a job's id is what lets a client read its result.
_CELERY = [  # Remote inspection and events, as kombu does them.
    "+ping +multi +exec +script|load +script|exists +time",
    "(~_kombu.binding* +evalsha +sadd +srem +smembers +exists +del +zadd +zrem +zrangebyscore)",
    "(~*.celery.pidbox* ~celeryev.* +exists +llen +del +pexpire)",
]
RIGHTS = {
    "client": [
        "+multi +exec +time",
        f"(~{wire.QUEUE} +lpush +lrem +llen)",
        f"(~{wire.JOB}* +hset +hsetnx +hdel +hmget +hkeys +exists +expire +unlink)",
        f"(~{wire.INBOX}* +blmpop +rpush +expire)",
        f"(~{wire.WITHDRAWN} +rpush +ltrim +expire)",
        f"(~{wire.PULSE} +get)",
        f"(~{wire.LIMITS} +hget)",
        f"(~{wire.WORKERS} +zrange)",
        f"(~{wire.ARRIVING} ~{wire.PARKED} ~{wire.HELD}* +llen +hlen)",
    ],
    "worker": [
        *_CELERY,
        "+evalsha +info",
        f"(~{wire.QUEUE}* +@string +@hash +@list +@sortedset -@dangerous +exists +del +unlink +expire +pttl)",
        "(~celery-task-meta-* &celery-task-meta-* +set +publish)",
        "(~*.reply.celery.pidbox* +lpush)",
        "(&/0.celery.pidbox +psubscribe +punsubscribe)",
        "(&/0.celeryev/* +publish)",
    ],
    "flower": [
        *_CELERY,
        f"(~{wire.QUEUE} ~{wire.QUEUE}??[369] +llen)",  # It adds up kombu's lists for each priority.
        "(~*.reply.celery.pidbox* +brpop +rpop)",
        "(&/0.celery.pidbox +publish)",
        "(&/0.celeryev/* +psubscribe +punsubscribe)",
    ],
}
_NO_REDIS = "this needs redis-server or valkey-server, 7.0 or newer, on PATH. Install either, or use scripts/run up."


def configuration(passwords: Mapping[str, str]) -> str:
    """The text of a redis.conf. It holds only hashes of the users' passwords."""
    hashes = {user: hashlib.sha256(os.fsencode(password)).hexdigest() for user, password in passwords.items()}
    return _CONFIGURATION + "\n".join(f"user {user} on #{hashes[user]} {' '.join(RIGHTS[user])}" for user in RIGHTS)


def find_server() -> str:
    for path in filter(None, map(shutil.which, ["redis-server", "valkey-server"])):
        version = re.search(rb" v=(\d+)", subprocess.run([path, "--version"], capture_output=True).stdout)
        if version and int(version[1]) >= 7:
            return path
    raise StartupError(_NO_REDIS)


def become_server(passwords: Mapping[str, str], options: Sequence[str]) -> NoReturn:
    """Replaces this process with Redis, which reads the configuration from a pipe and lays `options` over it."""
    server, (source, sink) = find_server(), os.pipe()
    os.write(sink, configuration(passwords).encode() + b"\n")
    os.dup2(source, 0)
    os.execve(server, [server, "-", *options], {})  # noqa: S606  # With no environment, it never has a password.
