import asyncio
import inspect
import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetchward import ErrorCode, FetchError, Page, known_urls
from fetchward.known_urls import shown_urls
from fetchward.options import Request
from fetchward.tools import ARGUMENTS, web_fetch_tool
from fetchward_policy import parse_url
from fetchward_worker.extract import extract
from rig import failure

HOME = "https://a.test/docs/home"
NOT_SEEN = "error: url_not_seen\n"


def window(text, start=0, size=None, url=HOME):
    content = text[start : size and start + size]
    end = start + len(content)
    return Page(url, end < len(text), "plain", content, end if end < len(text) else None, len(text))


def shown(text, start=0, size=None):
    return set(shown_urls(window(text, start, size), start))


class Web:
    """Answers every URL with one text."""

    def __init__(self, text="Hello"):
        self.text, self.calls = text, []

    def fetch(self, url, **options):
        self.calls.append((url, options))
        return window(self.text, options.get("start", 0), options.get("max_chars"), url)


class AsyncWeb(Web):
    async def fetch(self, url, **options):
        await asyncio.sleep(0)
        return super().fetch(url, **options)


@pytest.fixture(params=[Web, AsyncWeb])
def web(request):
    return request.param()


def tool_for(web, **guards):
    tool = web_fetch_tool(web, **guards)
    assert inspect.iscoroutinefunction(tool) == isinstance(web, AsyncWeb)
    return (lambda *args, **more: asyncio.run(tool(*args, **more))) if isinstance(web, AsyncWeb) else tool


def test_both_kinds_look_the_same_to_a_framework():
    blocking, awaited = web_fetch_tool(Web()), web_fetch_tool(AsyncWeb())
    assert inspect.signature(blocking) == inspect.signature(awaited)
    assert list(inspect.signature(blocking).parameters) == ["url", *ARGUMENTS]
    assert (blocking.__name__, blocking.__doc__) == (awaited.__name__, awaited.__doc__)


def test_a_model_is_told_of_known_urls_only_where_they_apply():
    assert "earlier result" in web_fetch_tool(Web(), known_urls=[]).__doc__
    assert "earlier result" not in web_fetch_tool(Web()).__doc__


def test_arguments_and_the_host_list_reach_the_client(web):
    hosts = ["A.test"]
    tool = tool_for(web, allow_hosts=hosts)
    hosts.clear()
    assert tool(HOME, True, 3, "text", 1, 5) == str(window("Hello", 1, 3))
    options = {"raw": True, "max_chars": 3, "format": "text", "start": 1, "timeout": 5, "allow_hosts": ("a.test",)}
    assert web.calls == [(HOME, options | {"include_queue": True})]


@pytest.mark.parametrize(
    "bad",
    [{"url": None}, {"raw": "yes"}, {"max_chars": 0}, {"format": ["html"]}, {"start": -1}, {"timeout": float("nan")}],
)
def test_a_bad_argument_is_an_answer(web, bad):
    answer = tool_for(web, known_urls=[HOME])(**{"url": HOME} | bad)
    assert answer.startswith(f"error: invalid_request\n{next(iter(bad))} must be")
    assert not web.calls


JSON = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()), st.lists)


@given(st.just(HOME) | JSON, st.dictionaries(st.sampled_from(ARGUMENTS), JSON))
def test_no_argument_raises(url, options):
    assert web_fetch_tool(Web(), known_urls=[HOME])(url, **options).startswith(("url: ", "error: "))


@pytest.mark.parametrize(
    "guards",
    [
        {"allow_hosts": []},
        {"allow_hosts": "a.test"},
        {"known_urls": HOME},
        {"known_urls": ["/a"]},
        {"max_uses": -1},
        {"max_uses": 2.5},
    ],
)
def test_a_bad_guard_is_refused_at_once(guards):
    with failure("invalid_request") as caught:
        web_fetch_tool(Web(), **guards)
    assert next(iter(guards)) in str(caught.value)


def test_empty_guards_allow_nothing(web):
    assert tool_for(web, known_urls=[])(HOME).startswith(NOT_SEEN)
    assert tool_for(web, max_uses=0)(HOME).startswith("error: too_many_uses\n")
    assert not web.calls


@pytest.mark.parametrize(
    "spelling", ["HTTPS://A.test:443/docs/home", "https://a.test/secret/../docs/home", f"{HOME}#https://b.test/secret"]
)
def test_only_the_compared_spelling_travels(web, spelling):
    tool = tool_for(web, known_urls=[f"{HOME}#top"])
    assert "secret" not in tool(spelling)
    assert tool("https://b.test/secret").startswith(NOT_SEEN)
    assert [url for url, _ in web.calls] == [HOME]


@pytest.mark.parametrize(
    "url", [f"{HOME}?", f"{HOME}/", HOME[:-1], "https://x.a.test/docs/home", "https://a.test/docs/Home"]
)
def test_a_near_miss_is_not_known(url):
    assert web_fetch_tool(Web(), known_urls=[HOME])(url).startswith(NOT_SEEN)


def test_a_page_teaches_one_tool(web):
    web.text = "See [b](https://b.test/)."
    tool, other = tool_for(web, known_urls=[HOME]), tool_for(web, known_urls=[HOME])
    tool(HOME)
    assert tool("https://b.test").startswith("url: ")
    assert other("https://b.test").startswith(NOT_SEEN)


def test_the_final_url_is_learned(monkeypatch):
    monkeypatch.setattr(Web, "fetch", lambda *_, **__: window("Moved", url="https://b.test/new."))
    tool = web_fetch_tool(Web(), known_urls=[HOME])
    tool(HOME)
    assert tool("https://b.test/new.").startswith("url: ")


def test_an_error_teaches_nothing(monkeypatch):
    def fail(*_, **__):
        raise FetchError(ErrorCode.HTTP_STATUS, "Try https://b.test/ instead.")

    monkeypatch.setattr(Web, "fetch", fail)
    tool = web_fetch_tool(Web(), known_urls=[HOME])
    assert tool(HOME) == "error: http_status\nTry https://b.test/ instead."
    assert tool("https://b.test/").startswith(NOT_SEEN)


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("[a](https://b.test/wiki/Train_(film)).", "https://b.test/wiki/Train_(film)"),
        ("[![a](https://b.test/1.png)](https://b.test/2)[b](https://b.test/3)", "https://b.test/2"),
        ("[a](https://b.test/?x=1&amp;copy;)", "https://b.test/?x=1&copy;"),
        ("| [a](https://b.test/?x=1\\|2) |", "https://b.test/?x=1|2"),
        ('[a](../guide.md#top "Guide")', "https://a.test/guide.md"),
        ("<https://b.test/a>", "https://b.test/a"),
        ("`https://b.test/a`", "https://b.test/a"),
        ("(see **https://b.test/a**).", "https://b.test/a"),
        ("Read https://b.test/\\_\\_init\\_\\_.py.", "https://b.test/__init__.py"),
        ("Read https://b.test/a,b?c[]=1, then", "https://b.test/a,b?c[]=1"),
        ("请看https://b.test/ski。然后", "https://b.test/ski"),
        ("https://bücher.test/straße", "https://xn--bcher-kva.test/stra%C3%9Fe"),
        ("1,https://b.test/1,https://b.test/2\r\n", "https://b.test/2"),
        ("['https://b.test/1','https://b.test/2']", "https://b.test/1"),
        ('{"next":"https:\\/\\/b.test\\/?a=1\\u0026b=2"}', "https://b.test/?a=1&b=2"),
        (json.dumps({"body": "See https://b.test/a\nThanks"}), "https://b.test/a"),
        ("<loc>https://b.test/?a=1&amp;b=2</loc>", "https://b.test/?a=1&b=2"),
        ('<a HREF = "/a b?x=1&amp;y=2&copy=3">', "https://a.test/a%20b?x=1&y=2&copy=3"),
        ("<img src='//b.test/a.png'>", "https://b.test/a.png"),
        ("<a href=next>", "https://a.test/docs/next"),
    ],
)
def test_urls_are_read_as_each_format_writes_them(text, url):
    assert url in shown(text)


@given(st.text("ab/?&=;#%()[]<>|*_~`'\\., é", max_size=12), st.sampled_from(["<p>{}", "<table><tr><td>a<td>{}"]))
def test_every_link_that_extraction_writes_can_be_followed(tail, place):
    from markdown_it import MarkdownIt

    link = f'<a href="https://b.test/{tail.replace("&", "&amp;")}">a link</a>'
    text = extract(place.format(link).encode(), "text/html; charset=utf-8", HOME, raw=True).text
    reader = MarkdownIt().enable("table")
    reader.normalizeLink = str
    [href] = [child.attrs["href"] for token in reader.parse(text) for child in token.children or () if child.attrs]
    assert parse_url(href).href in shown(text)


def test_a_cut_link_teaches_neither_part(web):
    web.text = "Go to https://b.test/aaaaaaaa/https://c.test/ or https://d.test/ now"
    tool = tool_for(web, known_urls=[HOME])
    assert "https://b.test/aaa\n" in tool(HOME, max_chars=24)
    assert "\nhttps://c.test/ " in tool(HOME, start=30)
    assert tool("https://b.test/aaa").startswith(NOT_SEEN)
    assert tool("https://c.test/").startswith(NOT_SEEN)
    assert tool("https://d.test/").startswith("url: ")


PIECES = ["https://b.test/", "https://c.test", "](", " href=", " src", "&amp;", "\\u0026", *"ab()[]<>\"'`\\,.=/ \n"]


@given(st.lists(st.sampled_from(PIECES) | st.sampled_from(PIECES[:4]), max_size=10).map("".join))
def test_no_window_shows_a_url_that_the_whole_text_does_not(text):
    whole = shown(text)
    for start in range(len(text)):
        assert shown(text, start) <= whole
        assert shown(text, 0, start + 1) <= whole
        assert shown(text, start, 25) <= whole


@pytest.mark.parametrize("piece", ["https://", "https://a(", "](", "](a()", " href='", " href=", " ", "a", "\\", "&a"])
def test_the_largest_window_of_any_shape_is_read(piece):
    """A pattern that went back over these would take hours."""
    text = f" {piece * (1_000_000 // len(piece))} https://b.test/ end"
    assert "https://b.test/" in shown(text, 0, len(text) - 1)


def test_old_urls_are_forgotten_but_not_the_given_ones(monkeypatch):
    monkeypatch.setattr(known_urls, "MAX_LEARNED", 10)
    tool = web_fetch_tool(Web(" ".join(f"https://b.test/{n}" for n in range(30))), known_urls=[HOME])
    tool(HOME)
    assert tool("https://b.test/0").startswith(NOT_SEEN)
    assert tool("https://b.test/29").startswith("url: ")
    assert tool(HOME).startswith("url: ")


def test_long_urls_are_not_kept():
    urls = known_urls.KnownUrls([])
    page = window("".join(f"[a](?{n})" for n in range(1000)), url=f"{HOME}/{'a' * 8000}")
    tracemalloc.start()
    try:
        urls.learn(page, 0)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000  # The URLs themselves are 8 MB.
    finally:
        tracemalloc.stop()
    assert urls.admit(Request.checked(f"{page.url}?999", {}))


def test_failed_calls_count_as_uses(web):
    tool = tool_for(web, known_urls=[HOME], max_uses=2)
    assert tool("https://b.test/").startswith(NOT_SEEN)
    assert tool(HOME).startswith("url: ")
    assert tool(HOME).startswith("error: too_many_uses\nAll 2 ")


def test_guards_hold_while_calls_overlap():
    class Slow(Web):
        together = Barrier(5, timeout=20)

        def fetch(self, url, **options):
            self.together.wait()
            return super().fetch(url, **options)

    web = Slow()
    with ThreadPoolExecutor(20) as threads:
        answers = list(threads.map(web_fetch_tool(web, known_urls=[HOME], max_uses=5), [HOME] * 20))
    assert len(web.calls) == 5
    assert sum(answer.startswith("error: too_many_uses") for answer in answers) == 15


def test_guards_hold_while_tasks_overlap():
    async def run():
        return await asyncio.gather(tool(HOME), tool("https://b.test/"), *(tool(HOME) for _ in range(8)))

    web = AsyncWeb("https://b.test/")
    tool = web_fetch_tool(web, known_urls=[HOME], max_uses=5)
    assert asyncio.run(run())[1].startswith(NOT_SEEN)  # No result had shown it yet.
    assert len(web.calls) == 4


def test_urls_can_be_allowed_later():
    function = web_fetch_tool(Web(), known_urls=[])
    function.allow([HOME])
    assert function(HOME).startswith("url: ")


def test_only_a_fragment_that_was_seen_stays_in_the_url():
    web = Web("See [the guide](/app#/guide) for more.")
    tool = web_fetch_tool(web, known_urls=[HOME])
    for url in (HOME, "https://a.test/app#/guide", "https://a.test/app#secret"):
        tool(url)
    assert [(url, options.get("anchor")) for url, options in web.calls[1:]] == [
        ("https://a.test/app#/guide", None),
        ("https://a.test/app", "secret"),
    ]


def test_a_makers_choices_reach_the_client_and_a_whole_float_is_an_integer():
    web_fetch_tool(web := Web(), links=False, max_chars=500)(HOME, start=0.0, query=" ")
    assert web.calls == [(HOME, {"start": 0, "links": False, "ceiling": 500, "include_queue": True})]


def test_a_window_that_starts_where_the_last_ended_teaches_its_first_word():
    class Lines(Web):
        def fetch(self, url, **options):
            return replace(super().fetch(url, **options), version="v1")

    tool = web_fetch_tool(Lines("a b\nhttps://b.test/x?to=https://c.test/ "), known_urls=[HOME])
    tool(HOME, start=24)
    assert tool("https://c.test/").startswith(NOT_SEEN)
    tool(HOME, max_chars=4)
    tool(HOME, start=4)
    assert tool("https://b.test/x?to=https://c.test/").startswith("url: ")


@pytest.mark.parametrize("text", [' href="https://b.test/?a\n[start=5]\nb" ', " href=\n[start=5]\nb "])
def test_no_url_spans_two_passages(text):
    assert not [url for url in shown(text) if "start" in url]


def test_an_http_link_makes_its_https_twin_known_and_not_the_reverse():
    tool = web_fetch_tool(Web(), known_urls=["http://a.test/x", "https://a.test/y"])
    assert (tool("https://a.test/x")[:4], tool("http://a.test/y")[:5]) == ("url:", "error")
