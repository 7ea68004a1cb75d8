"""For each reader of untrusted input: what must hold whatever the input is, and some inputs to start from."""

import asyncio
import base64
import io
import json
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

import msgspec

from fetchward.known_urls import shown_urls
from fetchward.options import Request
from fetchward.page import Page
from fetchward_policy import ErrorCode, FetchError, Policy, fragment_of
from fetchward_worker.browser import messages
from fetchward_worker.browser.devtools import MessageReader
from fetchward_worker.browser.process import BrowserError
from fetchward_worker.conversion import Extraction
from fetchward_worker.deadline import Deadline
from fetchward_worker.extract import extract, preload
from fetchward_worker.host_lists import HostLists
from fetchward_worker.net import freshness
from fetchward_worker.net.headers import Head
from fetchward_worker.net.redirects import Hop
from fetchward_worker.pipeline import formats, passages  # noqa: F401  # Imported here, it is instrumented.
from fetchward_worker.pipeline.document import Document
from fetchward_worker.pipeline.view import View
from fetchward_worker.pool.messages import read_job
from fetchward_worker.sandbox import protocol
from fetchward_worker.servers import keys
from fetchward_worker.servers.api import Api
from fetchward_worker.servers.gateway import Gateway
from fetchward_worker.servers.teams import Teams
from fetchward_worker.servers.telemetry import Telemetry
from fetchward_worker.settings import Settings, Team

Check = Callable[[bytes], None]
TARGETS: dict[str, tuple[Check, list[bytes]]] = {}
URL, SETTINGS = "https://a.test/b", Settings()
preload("html.page", "text")


def target(*seeds: str) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        TARGETS[check.__name__] = check, [seed.encode() for seed in seeds]
        return check

    return register


def page_of(found: Extraction, fragment: str = "", **options: object) -> Page:
    document = Document(found, (Hop(URL, False, 0),), 200, "text/html", "v", len(found.text))
    return View(Request.checked(URL + fragment, options), SETTINGS).page(document, False, Deadline(60))


@target("https://a.test/b?c#d", "http://u:p@Bücher.test.:80\\@b.test/", "a.test:443/%2e%2e", "//[::1]", "0x7f.1")
def admission(data: bytes) -> None:
    """What is admitted is https, and another parser finds the same host in it."""
    text = data.decode(errors="surrogateescape")
    assert (fragment_of(text) or "").isascii()
    for after in (None, URL):
        with suppress(FetchError):
            url = Policy().admit(text, after)
            other = urlsplit(url.href)
            assert (other.scheme, (other.hostname or "").removesuffix(".")) == ("https", url.host)
            assert (other.port or 443, other.username, url.literal) == (url.port, None, None)
            assert url.href.isascii()
            assert url.href.isprintable()
            assert Policy().admit(url.href).href == url.href


@target(
    'Content-Type: text/html; charset="utf-8", */*\nCache-Control: s-maxage=9, private\nAge: 1\nETag: W/"a"\nVary: *',
    "Content-Type: application/gzip\nContent-Disposition: attachment; filename*0*=utf-8''a%20; filename*1=b.pdf.gz",
    'Date: Sat, 02 Jan 2027 10:00:00 GMT\nExpires: 0\nRetry-After: 5\nLink: </a>; rel="next"\nRefresh: 0; url=/a',
    "Location: /a\nContent-Range: bytes 0-1/2\nContent-Encoding: gzip, br\nLast-Modified: 1 Jan 99 0:0 +0100",
)
def headers(data: bytes) -> None:
    """Every reading of a head gives a usable value or a `FetchError`, and nothing sent back can start a new header."""
    for status in (200, 206, 302):
        head = Head.parse([b"HTTP/1.1 %d" % status, *data.split(b"\n")])
        assert (freshness.lifetime(head, 60) or 0) >= 0
        assert (head.failure().retry_after or 0) >= 0
        assert f"{head.redirect_target(URL)}{head.next_link}{head.is_partial}".isascii()
        assert all(line.isprintable() for line in freshness.conditions(freshness.kept_fields(head)))
        with suppress(FetchError):
            assert (
                formats.reading(head, Policy().admit(URL), SETTINGS).media.name != "html" or "html" in head.content_type
            )


@target(
    '{"type":"Extraction","text":"","mode":"plain","title":"a","author":"b","published":"2026-01-02T03:04Z",'
    '"anchors":{"a":3,"L1":0,"L2":9},"outline":[[1,"a",0],[2,"b",40]],"rest":"tide","omitted":9,"cut":true}',
    '{"type":"Failed","reason":"TOO_COMPLEX","cause":"a"}',
)
def parser_pipe(data: bytes) -> None:
    """Whatever a parser says, the header is the worker's, and each note is one line."""
    with suppress(ValueError, RecursionError):
        stream = io.BytesIO(data.ljust(8))
        assert sum(map(len, protocol.read_frame(stream.read, 100))) <= len(data)
    try:
        reply = msgspec.json.decode(data, type=protocol.Reply)
    except (ValueError, RecursionError):
        return
    if isinstance(reply, Extraction):
        found = msgspec.structs.replace(reply, text="High tide at noon.\n\n" * 9)
        for fragment, query in [("", None), ("#a", None), ("#L1-L2", None), ("", "tide")]:
            page = page_of(found, fragment, query=query, max_chars=100)
            header = f"url: {URL}\ntruncated: {str(page.truncated).lower()}\nextraction: {reply.mode}\n\n"
            assert str(page).startswith(header + page.content)
            assert len(page.content) <= 100
            notes = str(page).removeprefix(header + page.content)
            assert all(line[0] + line[-1] == "[]" for line in notes.splitlines() if line)


@target(
    '{"id":1,"result":{"frameId":"a"}}\0{"method":"Fetch.requestPaused","params":{"requestId":"a","request":'
    '{"url":"https://a.test/\\ud83d","method":"POST","headers":{"a":"b"},"postDataEntries":[{"bytes":"YQ=="}]}}}\0'
)
def browser_pipe(data: bytes) -> None:
    """The only failure is a `BrowserError`, and it does not matter how the bytes are divided."""
    with suppress(BrowserError):
        whole, reader = MessageReader().feed(data), MessageReader()
        assert reader.feed(data[:17]) + reader.feed(data[17:]) == whole
        for message in whole:
            messages.decode(message.params, messages.RequestPaused)


@target(
    '{"task":"fetchward.fetch","id":"a","fetchward":1}\n[[],{"url":"https://a.test/","start":5,"deny_hosts":["b.test"]},{}]',
    '{"task":"fetchward.fetch","id":"a","eta":"2027-01-02T00:00:00+01:00","expires":null,"group":"g","group_index":1}\n'
    '[["https://a.test/"],{},{"callbacks":[{"task":"t","args":[],"kwargs":{},"options":{"queue":"q","task_id":"b"}}],'
    '"errbacks":null,"chain":[{"task":"t","options":{"queue":"q"},"subtask_type":"chord"}],"chord":null}]',
)
def queue_message(data: bytes) -> None:
    """A message with an id gets an answer that is not `internal`."""
    head, _, body = data.partition(b"\n")
    job = read_job(b'{"headers":%b,"body":"%b"}' % (head, base64.b64encode(body)), Policy())
    if job and isinstance(job.call, FetchError):
        assert job.call.code is not ErrorCode.INTERNAL, job.call.detail
    elif job:
        assert job.call[1].scheme == "https"


class _Backend:
    """Stands where the fetch would be, to see what a team's call may ask of it."""

    async def fetch(self, team: object, job_id: str, request: Request) -> Page:
        options = request.options
        assert all(f".{host}".endswith(".a.test") for host in options["allow_hosts"] or [""])
        assert (options["ceiling"], options["partition"], options["private_hosts"]) == (500, "team", ())
        return page_of(Extraction("High tide", "plain"))


_TELEMETRY = Telemetry(["team"])
_TEAM = Team("team", keys.digest("key"), allow_hosts=("a.test",), max_chars=500)
_SERVICE = Gateway(Api(_Backend(), _TELEMETRY).app, Teams([_TEAM], HostLists(), None), _TELEMETRY)
_LOOP = asyncio.new_event_loop()


@target(
    '{"url":"https://a.test/","query":"a","max_chars":9.0,"allow_hosts":["test"],"private_hosts":["w.test"]}',
    '{"url":"a","start":0,"version":"a","deadline":1e9,"format":"text","ceiling":null,"partition":"other"}',
)
def http_api(data: bytes) -> None:
    """A body gets JSON back, with 200 or 4xx, and cannot widen its team's limits."""
    incoming, sent = asyncio.Queue(), []
    incoming.put_nowait({"type": "http.request", "body": data})

    async def send(message: dict) -> None:
        sent.append(message)

    scope = {"type": "http", "method": "POST", "path": "/v1/fetch", "raw_path": b"/v1/fetch", "query_string": b""}
    _LOOP.run_until_complete(_SERVICE(scope | {"headers": [(b"authorization", b"Bearer key")]}, incoming.get, send))
    assert ("text" if sent[0]["status"] == 200 else "error") in json.loads(sent[1]["body"])
    assert sent[0]["status"] < 500


@target(
    "<title>A</title><style>.a>b,#c{display:none;color:#fff}</style><meta name=author content=A><base href=/b/>"
    '<script type="application/ld+json">{"@type":"Article","datePublished":"2026-01-02","author":{"name":"A"}}</script>'
    "<nav><a href=/ rel=next>Next</a></nav><main><h1 id=a>Tides</h1><p class=a>High <b>water</b> is at noon, and low"
    " water at six, <a href=b>as the table says</a><sup>1</sup>.<img alt=a src=a><time datetime=2026-01-02></time>",
    "<ol type=a start=3 reversed><li><pre class='language-diff'><code><span class='line add'>a\n</span></pre></ol>"
    "<table><tr><th colspan=2>a<tr><td rowspan=2 id=L1>b<td><dl><dt id=b>c<dd style='display:flex'><i>d</i></table>"
    "<math><mfrac linethickness=0><mi>a<mn>2</mfrac></math><blockquote><details><iframe src=a></iframe><noscript>",
)
def extraction(data: bytes) -> None:
    """A page converts or is refused by name, and the worker would accept what the parser says of it."""
    for options in ({}, {"raw": True, "format": "text"}):
        with suppress(FetchError):
            found = extract(data, "text/html; charset=utf-8", URL, **options)
            assert msgspec.json.decode(msgspec.json.encode(found), type=Extraction) == found
            assert all(at <= len(found.text) for at in [*found.anchors.values(), *(each[2] for each in found.outline)])


@target(
    "tide noon\n# Tides\n\nHigh tide is at [noon](https://b.test/a_(b)), see https://c.test/?a=https://d.test/x.\n\n"
    + "| Day | Tide |\n|---|---|\n| Monday | noon |\n\n```py\ntide = 1\n```\n\n潮は正午です。\n"
    + 'Low water follows at six, and the sands are then dry. <a href="/a b">{"u":"https://e.test/"},\n' * 3
)
def passages_of_a_query(data: bytes) -> None:
    """An answer keeps to its size, and teaches no URL that the whole text and its headings do not."""
    query, _, body = data.partition(b"\n")
    found = extract(body, "text/markdown; charset=utf-8", URL)
    with_titles = Extraction("\n".join([found.text, *(title for _, title, _ in found.outline)]), "plain")
    known = set(shown_urls(page_of(with_titles, max_chars=10**6), 0))
    for size in (90, 300):
        page = page_of(found, query=query.decode(errors="replace")[:1000], max_chars=size)
        assert len(page.content) <= size
        assert set(shown_urls(page, 0)) <= known
