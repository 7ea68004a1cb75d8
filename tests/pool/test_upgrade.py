"""What release 0.1.0 left in Redis, in the forms that it wrote. Every later release must end and read all of it."""

import base64
import json
import time

from fetchward import keys
from lab import eventually
from rig import producer

NATIVE = (
    '{"headers":{"task":"fetchward.fetch","id":"ID","fetchward":1},"body":"BODY","content-type":"application/json",'
    '"content-encoding":"utf-8","properties":{"body_encoding":"base64","delivery_tag":"ID",'
    '"delivery_info":{"exchange":"","routing_key":"fetchward"}}}'
)
FIELDS = (
    '"v":1,"url":"https://a.test/","truncated":false,"extraction":"plain","next_start":null,"total_chars":2,'
    '"title":null,"status":200,"content_type":"text/plain","redirects":[],"cached":false'
)
CELERY_RESULT = (
    f'{{"task_id":"done-stock","result":{{{FIELDS},"text":"hi"}},'
    '"status":"SUCCESS","traceback":null,"children":[],"date_done":"2027-01-02T15:46:18.848822Z"}'
)


def test_queued_parked_held_and_finished_jobs_all_end_and_are_read(new_pool, site):
    pool, now, gate, lock = new_pool(workers=0), time.time(), f"host:{site.host}", "lock:flight:ff7c"
    store = pool.redis
    site.serve("*")

    def job(name, **record):
        store.hset(f"fetchward:job:{name}", mapping={"v": 1, "deadline": ""} | record)
        options = {"url": site.url(f"/{name}"), "raw": False, "format": "markdown", "start": 0, "fresh": False}
        return NATIVE.replace("ID", name).replace(
            "BODY", base64.b64encode(json.dumps([[], options, {}]).encode()).decode()
        )

    with producer(pool.url) as app:
        stock = app.send_task("fetchward.fetch", kwargs={"url": site.url()}, queue="fetchward")
        store.hset(f"fetchward:job:{stock.id}", mapping={"v": 1, "taken": 1})
        parked = {
            "first": job("first", taken=1),
            "second": job("second", taken=1),
            stock.id: store.rpop("fetchward").decode(),
        }
        store.hset("fetchward:parked", mapping={name: f"{gate} {message}" for name, message in parked.items()})
        store.hset("fetchward:parked", "follower", f"{lock} {job('follower', taken=1, followed=1)}")
        store.zadd(f"fetchward:line:{gate}", {"first": -1, "second": 0, stock.id: 1})
        store.zadd(f"fetchward:line:{lock}", {"follower": 1})
        store.zadd("fetchward:due", {gate: now, lock: now})
        store.set(f"fetchward:{lock}", "old.42bf held", ex=100)
        store.hset("fetchward:held:old.42bf", "held", f"{now:.4f} {job('held', taken=1, starts=1, owner='old.42bf')}")
        store.zadd(f"fetchward:slots:{site.host}", {"old.42bf held": now + 135})
        store.zadd("fetchward:workers", {"old.42bf": now - 1})
        store.lpush("fetchward", job("queued"))
        store.lpush("fetchward:arriving", job("arriving"))
        store.hset("fetchward:limits", mapping={"max_queue": 100_000, "result_ttl": 600})
        job("done", finished=1, result=f'{{{FIELDS},"content":"hi"}}')
        store.set("celery-task-meta-done-stock", CELERY_RESULT)
        store.hset("fetchward:cache:ad49", mapping={"fresh": now, "provenance": "{}", "0": "hi"})
        store.hset("fetchward:cache-sizes", mapping={"ad49": 1593, "total": 1593})
        store.zadd("fetchward:cache-index", {"ad49": now})

        pool.start_worker()
        for name in ("first", "second", "follower", "held", "queued", "arriving"):
            assert pool.client.job(name).result(timeout=30).url == site.url(f"/{name}")
        assert stock.get(timeout=30)["url"] == site.url()
        assert pool.client.job("done").result(timeout=0).content == app.AsyncResult("done-stock").get(timeout=5)["text"]
    assert not store.exists("fetchward:cache:ad49", keys.PARKED, keys.DUE)


def test_a_new_result_has_every_field_that_the_released_client_reads(pool, site):
    page, error = pool.client.submit(site.serve()), pool.client.submit(site.url("/absent"))
    needed = {page.id: {*json.loads(f"{{{FIELDS}}}"), "content"}, error.id: {"error", "message", "retryable", "status"}}
    page.result(timeout=20)
    for name, fields in needed.items():
        assert (
            fields
            <= json.loads(eventually(lambda name=name: pool.redis.hget(f"fetchward:job:{name}", "result"))).keys()
        )
