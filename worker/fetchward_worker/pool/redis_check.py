"""Whether a Redis can hold a pool. A worker asks at its start, and so does `fetchward doctor --redis`."""

import json
import time
from typing import Any

import redis

from fetchward import keys
from fetchward._redis.errors import cause, is_passing
from fetchward_worker.errors import StartupError
from fetchward_worker.pool.app import SOCKET_TIMEOUTS

_KEY, _GROUP, _RESULT = keys.JOB + "x", keys.CELERY_GROUP + "x", keys.CELERY_RESULT + "x"
_ON_OUR_KEYS = """
    DEL; UNLINK; EXISTS; EXPIRE 1; PTTL; GET; SET v; INCR; HGET f; HMGET f; HGETALL; HKEYS; HLEN; HEXISTS f; HSET f v;
    HSETNX f v; HINCRBY f 1; HDEL f; LLEN; LPOP; LPUSH v; RPUSH v; LREM 1 v; ZADD 1 m; ZREM m; ZSCORE m; ZCARD;
    ZCOUNT 0 1; ZRANGE 0 1; ZREMRANGEBYSCORE 0 1; ZREMRANGEBYRANK 0 1
"""
_ON_CHORDS = "GET; SET v; DEL; EXISTS; EXPIRE 1; SADD m; SISMEMBER m; ZADD 1 m; ZCOUNT 0 1; ZRANGE 0 1"

# The script in this check runs no command. It asks whether each would be let through.
_SCRIPT = """#!lua flags=no-writes,allow-stale
local missing = {}
for _, words in ipairs(cjson.decode(ARGV[1])) do
  local is_known, is_allowed = pcall(redis.acl_check_cmd, unpack(words))
  if not (is_known and is_allowed) then missing[#missing + 1] = words[1] end
end
return missing
"""


def needed_commands(database: int) -> list[list[str]]:
    """An example of each command that a worker sends."""

    def on(key: str, commands: str) -> list[list[str]]:
        return [[name, key, *rest] for name, *rest in map(str.split, commands.split(";"))]

    return [
        *on(_KEY, _ON_OUR_KEYS),
        *on(_GROUP, _ON_CHORDS),
        *on(_RESULT, "GET; MGET; GETRANGE 0 1; SET v; PUBLISH v"),
        *(["BLMOVE", queue, keys.ARRIVING, "RIGHT", "LEFT", "1"] for queue in keys.QUEUES),
        ["LMOVE", keys.QUEUE, keys.ARRIVING, "RIGHT", "LEFT"],
        ["SMEMBERS", "_kombu.binding.reply.celery.pidbox"],
        ["PSUBSCRIBE", f"/{database}.celery.pidbox"],
        ["PUBLISH", f"/{database}.celeryev/task.multi", "v"],
        *([name] for name in ("TIME", "MULTI", "EXEC")),
    ]


def findings(client: redis.Redis) -> dict[str, str | None]:
    """Each claim, with what is wrong if it does not hold. Raises an error that waiting may mend."""
    client_: Any = client
    try:
        client_.ping()
        info = client_.info()
    except redis.RedisError as error:
        return {"Redis takes this login, PING and INFO": _lasting(error)}
    version = str(info.get("redis_version", "7"))
    return {
        "Redis is version 7.0 or newer": None if int(version.partition(".")[0]) >= 7 else f"it is {version}",
        "Redis is not a cluster": "cluster mode is on" if info.get("cluster_enabled") else None,
        "Redis never evicts a job": eviction_fault(info.get("maxmemory_policy", "noeviction")),
        "Redis runs every command that a worker needs": _missing_commands(client),
    }


def examine(url: str) -> tuple[dict[str, str | None], list[str]]:
    """The findings, and notes on what a pool may lose with this server though it can run on it."""
    with redis.Redis.from_url(url, protocol=2, **SOCKET_TIMEOUTS) as client:
        try:
            found = findings(client)
            info: Any = {} if any(found.values()) else client.info()
        except redis.RedisError as error:
            return {"Redis can be reached": cause(error)}, []
    if info.get("role") == "slave":
        found["Redis is a primary"] = "it is a replica"
    risks = {
        "Redis keeps no append-only file, so a restart loses jobs": info.get("aof_enabled") == 0,
        "Redis has replicas, and a failover loses the jobs that they had not yet copied": info.get("connected_slaves"),
        "Redis has no maxmemory, so a long queue can use up its machine's memory": info.get("maxmemory") == 0,
    }
    return found, [risk for risk, applies in risks.items() if applies]


def eviction_fault(policy: str) -> str | None:
    return None if policy == "noeviction" else f"maxmemory-policy is {policy}, and must be noeviction"


def wait_until_fit(client: redis.Redis) -> None:
    """A Redis that is down may come back, but a wrong password or policy will not mend itself."""
    while True:
        try:
            faults = [fault for fault in findings(client).items() if fault[1]]
            break
        except redis.RedisError:
            time.sleep(1)
    if faults:
        listed = "".join(f"\n  not so: {claim} ({fault})" for claim, fault in faults)
        raise StartupError(f"Redis refuses this worker, or cannot hold a pool:{listed}")


def _missing_commands(client: redis.Redis) -> str | None:
    commands = needed_commands(int(client.connection_pool.connection_kwargs.get("db", 0)))
    try:
        missing = client.register_script(_SCRIPT)(args=[json.dumps(commands)])
    except redis.RedisError as error:
        return f"it runs no Lua script: {_lasting(error)}"
    names = ", ".join(dict.fromkeys(name.decode() for name in missing))
    return f"it lacks or forbids {names}; `fetchward redis --print` shows a worker's rights" if names else None


def _lasting(error: redis.RedisError) -> str:
    if is_passing(error):
        raise error
    return cause(error)
