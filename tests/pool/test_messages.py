"""What a worker takes from a Celery producer's message."""

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kombu.utils.json import dumps

from fetchward import FetchError, keys, wire
from fetchward_policy import Policy
from fetchward_worker.pool.callbacks import is_queue_name
from fetchward_worker.pool.messages import read_job

URL = "https://a.test/"


def job_of(embed=None, args=(URL,), kwargs=None, properties=None, **headers):
    body = base64.b64encode(json.dumps([args, kwargs or {}, embed]).encode()).decode()
    message = {"headers": {"task": wire.TASK, "id": "x", **headers}, "body": body, "properties": properties}
    return read_job(json.dumps(message).encode(), Policy())


def signature(**options):
    return {"task": "mine.a", "options": options}


def chord_passing_on(kwargs):
    members = {"header": [signature()], "body": signature(), "kwargs": kwargs}
    return signature() | {"subtask_type": "chord", "kwargs": members}


def nested(depth):
    return signature(link=nested(depth - 1)) if depth else signature()


@pytest.mark.parametrize(
    "callback",
    [
        5,
        {},
        signature(queue=keys.DUE),
        signature(queue=keys.QUEUES[1]),
        signature(queue=keys.CELERY_RESULT + "a"),
        signature(queue="a\n"),
        signature(queue="a.reply.celery.pidbox"),
        chord_passing_on({"header": [signature(exchange="celeryev")]}),
        chord_passing_on({"kwargs": {"tasks": [signature(exchange="celeryev")]}}),
        signature(queue={"name": "a"}),
        signature(routing_key=keys.DUE),
        signature(serializer="pickle"),
        signature(countdown="soon"),
        signature(task_id="a b"),
        signature(link=signature(queue=keys.DUE)),
        signature(chord=signature(queue=keys.DUE)),
        signature() | {"subtask_type": "xstarmap"},
        signature() | {"subtask_type": "group", "kwargs": {"tasks": [signature(queue=keys.DUE)]}},
        signature() | {"subtask_type": "chord", "kwargs": {"header": [signature()], "body": signature(queue="a:")}},
        signature() | {"subtask_type": "group", "kwargs": {"tasks": [signature()] * 1000}},
        signature() | {"args": [{"__type__": "decimal", "__value__": "x"}]},
        nested(35),
    ],
)
def test_a_callback_beyond_the_allow_list_is_an_invalid_request(callback):
    job = job_of({"callbacks": [callback]})
    assert (job.call.code, job.callbacks.embed) == ("invalid_request", {})


def test_a_callback_keeps_what_celery_needs_and_nothing_else():
    eta = {"__type__": "datetime", "__value__": "2030-01-01T00:00:00+00:00"}
    callback = signature(queue="a.b", eta=eta, task_id="t") | {"args": [1], "kwargs": {"k": 2}, "app": "other"}
    job = job_of({"chain": [callback], "id": "other", "hostname": "other"})
    [rebuilt] = json.loads(dumps(job.callbacks.embed)).pop("chain")
    assert rebuilt == {name: callback[name] for name in callback.keys() - {"app"}} | {
        "subtask_type": None,
        "immutable": False,
    }
    assert (list(job.callbacks.embed), job.callbacks.queues, job.stranded) == (["chain"], {"a.b"}, [])


@pytest.mark.parametrize("fault", [{"task": "fetchward.fetc"}, {"kwargs": {"query": "x" * 2**20}}])
def test_the_callbacks_of_a_refused_message_are_failed(fault):
    job = job_of({"chain": [signature(task_id="awaited")]}, **fault)
    assert (job.call.code, job.callbacks.embed, job.stranded) == ("invalid_request", {}, ["awaited"])


def test_a_refused_url_still_goes_on_to_its_callbacks():
    job = job_of({"callbacks": [signature()]}, args=["file:///etc/passwd"])
    assert (job.call.code, job.callbacks.queues) == ("scheme_not_allowed", {"celery"})


@pytest.mark.parametrize("name", ["eta", "expires", "group"])
@pytest.mark.parametrize("junk", [[5], "so on", "0001-01-01T00:00:00+23:00"])
def test_a_malformed_header_is_an_invalid_request(name, junk):
    assert job_of(**{name: junk}).call.code == "invalid_request"


def test_the_url_is_given_once():
    assert job_of(kwargs={"url": URL}).call.code == job_of(args=[URL, True]).call.code == "invalid_request"


@pytest.mark.parametrize(("given", "option", "priority"), [(7, None, 7), (255, None, 9), ("x", None, 0), (0, 6, 6)])
def test_the_priority_is_celerys_or_the_option(given, option, priority):
    job = job_of(kwargs={"priority": option}, properties={"priority": given})
    assert (job.priority, job.call[0].is_bulk) == (priority, priority >= 6)


NAMES = ["task", "options", "kwargs", "queue", "link", "chord", "tasks", "header", "body", "subtask_type", "task_id"]
WORDS = st.sampled_from(["a", "a:b", "group", "chord", "chain", keys.DUE, "\ud800"])
JUNK = st.recursive(
    st.none() | st.integers() | WORDS,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(NAMES), inner, max_size=4)
        | st.builds(lambda name, value: signature(**{name: value}), st.sampled_from(NAMES), inner)
    ),
    max_leaves=8,
)


@given(st.sampled_from(["callbacks", "errbacks", "chain", "chord"]), JUNK)
def test_any_workflow_is_refused_or_names_only_plain_queues(name, junk):
    job = job_of({name: junk if name == "chord" else [junk]})
    assert not isinstance(job.call, FetchError) or (job.call.code, job.callbacks.embed) == ("invalid_request", {})
    assert all(map(is_queue_name, job.callbacks.queues))
    dumps(job.callbacks.embed)


def test_a_url_that_is_no_unicode_gets_an_answer():
    assert job_of(args=["https://a.test/\ud800"], argsrepr="('https://a.test/\ud800',)").call.code == "invalid_url"
