import json
import os
import time
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fetchward_worker.browser import devtools
from fetchward_worker.browser.devtools import MessageReader, Pipe
from fetchward_worker.browser.process import BrowserError
from fetchward_worker.browser.tab import OutOfTimeError, Tab, ready
from fetchward_worker.deadline import Deadline

KEYS = "id result method params requestId request url headers frameId resourceType postDataEntries bytes type value"
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5),
    max_leaves=8,
)
EVENTS = ["Fetch.requestPaused", "Page.javascriptDialogOpening", "Page.domContentEventFired"]
REQUEST = {"url": st.text(max_size=9)}
REQUESTS = st.fixed_dictionaries(REQUEST, optional=dict.fromkeys(["method", "headers", "postDataEntries"], VALUES))
MESSAGES = st.one_of(
    VALUES,
    st.fixed_dictionaries({"id": st.integers(0, 6), "result": VALUES}),
    st.fixed_dictionaries({"method": st.sampled_from(EVENTS), "params": VALUES}),
    st.fixed_dictionaries(
        {
            "method": st.just(EVENTS[0]),
            "params": st.fixed_dictionaries({"requestId": st.text(max_size=3), "request": REQUESTS}),
        }
    ),
).map(lambda message: json.dumps(message).encode())


@given(st.lists(st.integers(0, 99), max_size=5), st.integers(1, 40))
def test_messages_are_the_same_however_their_bytes_arrive(ids, size):
    data, reader = b"".join(b'{"id":%d,"result":{}}\0' % each for each in ids), MessageReader()
    assert [each.id for at in range(0, len(data), size) for each in reader.feed(data[at : at + size])] == ids


@pytest.mark.parametrize(
    "data", [b"", b"[]", b'{"id":"1"}', b'{"method":"\xff"}', b'{"params":' + b"[" * 200_000, b'{"id":1} {}']
)
def test_a_malformed_message_ends_the_browser(data):
    with pytest.raises(BrowserError, match="malformed"):
        MessageReader().feed(data + b"\0")


@pytest.mark.parametrize(
    ("limit", "data"),
    [("MAX_MESSAGE", b" " * 60), ("MAX_MESSAGES", b"{}\0" * 60), ("MAX_BYTES", b"{}" + b" " * 57 + b"\0")],
)
def test_what_a_browser_sends_is_capped(monkeypatch, limit, data):
    monkeypatch.setattr(devtools, limit, 100)
    (reader := MessageReader()).feed(data)
    with pytest.raises(BrowserError, match="sent too"):
        reader.feed(data)


class Impostor:
    """Both ends of the pipe, with no browser behind them. It also stands for the process and the broker."""

    def __enter__(self):
        self.ends = (*os.pipe(), *os.pipe())
        self.pipe = Pipe(self.ends[1], self.ends[2])
        return self

    def __exit__(self, *_):
        self.pipe.__exit__()
        for end in self.ends:
            with suppress(OSError):
                os.close(end)

    def check_size(self):
        pass

    def answer(self, request, kind, is_navigation):
        assert all(isinstance(each, str) for each in (request.url, request.method, kind, *request.headers.values()))
        return ready(None)


@settings(max_examples=300)
@given(st.lists(MESSAGES | st.binary(max_size=20), max_size=4), st.booleans())
def test_whatever_a_browser_says_ends_in_one_of_our_two_errors(said, starts_well):
    start = [b'{"id":2,"result":{"targetId":"t"}}'] * starts_well
    with Impostor() as browser:
        os.write(browser.ends[3], b"".join(each + b"\0" for each in start + said))
        os.close(browser.ends[3])
        browser.ends = browser.ends[:3]
        with pytest.raises((BrowserError, OutOfTimeError)):
            Tab(browser, browser.pipe, browser, Deadline(9), time.monotonic() + 5).open("https://a.test/")


def test_a_browser_that_stops_reading_does_not_block_the_worker():
    with Impostor() as browser:
        browser.pipe.send("Fetch.fulfillRequest", body=bytes(2**21))
        with pytest.raises(OutOfTimeError):
            Tab(browser, browser.pipe, browser, Deadline(9), time.monotonic() + 0.1).open("https://a.test/")


@given(st.text(st.sampled_from('\\ud83\ud83d\ude00"')))
def test_half_of_a_surrogate_pair_spoils_only_itself(text):
    [message] = MessageReader().feed(json.dumps({"method": text}).encode() + b"\0")
    assert message.method == json.loads(json.dumps(text)).encode(errors="replace").decode()
