"""The pool's Redis: its configuration, and the little that each of its users may do."""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from typing import NoReturn

from fetchward import keys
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
_PRIORITIES = "[^!-~]*"  # kombu puts control characters between a queue's name and a priority.
_QUEUES = f"~{keys.QUEUE} ~{keys.QUEUE}{_PRIORITIES}"
_CALLBACK_QUEUES = "~callbacks.*"
_RESULTS = f"~{keys.CELERY_RESULT}* &{keys.CELERY_RESULT}*"
_GROUPS = f"~{keys.CELERY_GROUP}* &{keys.CELERY_GROUP}*"
_SCRIPTS = "+ping +multi +exec +time +script|load +script|exists"
_REMOTE_CONTROL = [  # Sending Celery's remote commands, such as `revoke`, and reading events, as kombu does them.
    _SCRIPTS,
    "(~_kombu.binding* +evalsha +sadd +srem +smembers +exists +del +zadd +zrem +zrangebyscore)",
    "(~*.celery.pidbox* ~celeryev.* +exists +llen +del +pexpire)",
    "(~*.reply.celery.pidbox* +brpop +rpop)",
    "(&/0.celery.pidbox +publish)",
    "(&/0.celeryev/* +psubscribe +punsubscribe)",
]
_CHORDS = f"({_GROUPS} +evalsha +get +set +setex +del +exists +expire +incrby +publish"
_CHORDS += " +sadd +sismember +zadd +zcount +zrange)"
RIGHTS = {
    "client": [
        "+multi +exec +time",
        f"({_QUEUES} +lpush +lrem +llen)",
        f"(~{keys.JOB}* +hset +hsetnx +hdel +hmget +hkeys +exists +expire +unlink)",
        f"(~{keys.INBOX}* +blmpop +rpush +expire)",
        f"(~{keys.WITHDRAWN} +rpush +ltrim +expire)",
        f"(~{keys.PULSE} ~{keys.RESTRICTIONS}* +get)",
        f"(~{keys.LIMITS} +hget)",
        f"(~{keys.WORKERS} +zrange)",
        f"(~{keys.ARRIVING} ~{keys.PARKED} ~{keys.HELD}* +llen +hlen)",
    ],
    "producer": [
        *_REMOTE_CONTROL,
        _CHORDS,
        f"({_QUEUES} +lpush +llen)",
        f"({_RESULTS} +get +mget +setex +del +publish +subscribe +unsubscribe)",
        # The Celery workers that run the callbacks log in as this user too.
        f"({_CALLBACK_QUEUES} +lpush +rpush +llen +brpop +rpop +exists +del)",
        "(~unacked ~unacked_index ~unacked_mutex +evalsha +watch +get +set +del +hget +hset +hdel +zadd +zrem +zrange)",
        # It starts with a UUID. A bare `*` would also match the pool's keys for a job or a host with such a name.
        "(~????????-*.reply.celery.pidbox* +lpush) +unwatch",
        "(&/0.celery.pidbox +psubscribe +punsubscribe)",
        "(&/0.celeryev/* &/0.celeryev/worker.* +publish +psubscribe +punsubscribe)",
    ],
    "worker": [
        _SCRIPTS,
        _CHORDS,
        "+evalsha +info",
        f"({_QUEUES} ~{keys.QUEUE}:* +@string +@hash +@list +@sortedset -@dangerous"
        " +exists +del +unlink +expire +pttl)",
        f"({_RESULTS} +get +getrange +mget +set +publish)",
        f"({_CALLBACK_QUEUES} ~*.reply.celery.pidbox +lpush)",
        "(~_kombu.binding.reply.celery.pidbox +smembers)",
        "(&/0.celery.pidbox +psubscribe +punsubscribe)",
        "(&/0.celeryev/* +publish)",
    ],
    "flower": [*_REMOTE_CONTROL, f"({_QUEUES} +llen)"],
}
RIGHTS["serve"] = [
    *RIGHTS["client"],
    "+script|load",
    f"(~{keys.TEAM}* +evalsha +get +set +zadd +zrem +zcard +zrange +expire)",
    f"(~{keys.JOB}* +hexists)",
]
_NO_REDIS = "this needs redis-server or valkey-server, 7.0 or newer, on PATH. Install either, or use scripts/run up."


def configuration(passwords: Mapping[str, str]) -> str:
    """The text of a redis.conf. It holds only hashes of the users' passwords."""
    hashes = {user: hashlib.sha256(os.fsencode(password)).hexdigest() for user, password in passwords.items()}
    users = (f"user {user} on #{hashes[user]} {' '.join(rights)}" for user, rights in RIGHTS.items() if user in hashes)
    return _CONFIGURATION + "\n".join(users)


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
