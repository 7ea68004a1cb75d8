"""The stored forms below are version 1. Every later release must still read them."""

import base64
import json
import pickle
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fetchward
from fetchward import ErrorCode, FetchError, Page, wire
from fetchward.options import Request
from fetchward_policy import Policy, Reason
from fetchward_worker.pool.messages import read_job
from rig import failure

STORED_JOB = (
    b'{"headers":{"task":"fetchward.fetch","id":"0a1b","fetchward":1},'
    b'"body":"W1tdLCB7InVybCI6ICJodHRwczovL2EudGVzdC8iLCAic3RhcnQiOiA1fSwge31d","content-type":"application/json",'
    b'"content-encoding":"utf-8","properties":{"body_encoding":"base64","delivery_tag":"0a1b",'
    b'"delivery_info":{"exchange":"","routing_key":"fetchward"}}}'
)
STORED_PAGE = (
    b'{"v":1,"url":"https://a.test/b","truncated":false,"extraction":"plain","content":"hi","next_start":null,'
    b'"total_chars":2,"title":null,"status":200,"content_type":"text/plain","redirects":["https://a.test/"],'
    b'"cached":true}'
)
STORED_ERROR = b'{"v":1,"error":"http_status","message":"Busy.","retryable":true,"status":503}'


def test_stored_jobs_and_results_open_whole():
    job = read_job(STORED_JOB, Policy())
    assert (job.id, job.is_native, job.call[0]) == ("0a1b", True, Request.checked("https://a.test/", {"start": 5}))
    page = Page("https://a.test/b", False, "plain", "hi", None, 2, None, 200, "text/plain", ("https://a.test/",), True)
    assert wire.decode_outcome(STORED_PAGE) == page
    error = wire.decode_outcome(STORED_ERROR)
    assert (error.code, str(error), error.retryable, error.status) == (ErrorCode.HTTP_STATUS, "Busy.", True, 503)


def test_a_later_releases_additions_are_tolerated():
    assert wire.decode_outcome(STORED_PAGE.replace(b'"v":1', b'"v":1,"new":0')).content == "hi"
    assert wire.decode_outcome(STORED_ERROR.replace(b"http_status", b"brand_new")).code is ErrorCode.INTERNAL


def test_an_operators_detail_is_neither_stored_nor_shown():
    error = Reason.CONNECT.error({"cause": "10.9.8.7"}, host="a.test")
    assert "10.9.8.7" not in json.dumps(wire.result(error)) + repr(error)


def test_an_error_crosses_to_another_process():
    error = pickle.loads(pickle.dumps(wire.decode_outcome(STORED_ERROR)))
    assert (error.code, str(error), error.status) == ("http_status", "Busy.", 503)


def test_a_request_survives_the_queue():
    options = {
        "raw": True,
        "max_chars": 9,
        "format": "text",
        "timeout": 2.5,
        "deadline": 1e9,
        "allow_hosts": ["A.test"],
    }
    request = Request.checked("https://a.test/é", options)
    assert read_job(wire.encode_job("x", request).encode(), Policy()).call[0] == request


@pytest.mark.parametrize(
    "options",
    [
        {"colour": 1},
        {"raw": 1},
        {"max_chars": True},
        {"max_chars": 1.5},
        {"start": "3"},
        {"format": ["text"]},
        {"timeout": float("nan")},
        {"deadline": float("inf")},
        {"allow_hosts": "a.test"},
        {"allow_hosts": []},
        {"allow_hosts": ["https://a.test/"]},
    ],
)
def test_a_bad_option_is_named(options):
    with failure("invalid_request") as caught:
        Request.checked("https://a.test/", options)
    assert next(iter(options)) in str(caught.value)


any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("https://a.test/"),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["url", "start", "allow_hosts", "x"]), inner)
    ),
    max_leaves=6,
)


@given(any_json | st.tuples(st.just([]), any_json, any_json))
def test_any_body_with_an_id_gets_an_answer(body):
    message = {"headers": {"task": wire.TASK, "id": "x"}, "body": base64.b64encode(json.dumps(body).encode()).decode()}
    job = read_job(json.dumps(message).encode(), Policy())
    if isinstance(job.call, FetchError):
        assert job.call.code != ErrorCode.INTERNAL
    else:
        assert job.call[1].host == "a.test"


@pytest.mark.parametrize("message", [b"", b"\xff", b"[]", b'{"headers":{"id":"a b"}}', b'{"x":' + b"[" * 100_000])
def test_a_message_without_a_usable_id_is_no_job(message):
    assert read_job(message, Policy()) is None


def test_the_client_exports_little_and_imports_nothing_of_a_worker():
    assert set(fetchward.__all__) == {
        "AsyncClient",
        "AsyncJob",
        "Client",
        "ErrorCode",
        "FetchError",
        "Heading",
        "Job",
        "Page",
    }
    program = "import sys; from fetchward import *; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"celery", "kombu", "pycurl", "lxml", "fetchward_worker"} & set(modules)
