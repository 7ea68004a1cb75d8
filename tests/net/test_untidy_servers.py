"""Servers that are slightly wrong, and that a browser reads all the same."""

import gzip

import pytest

from fetchward.tools import web_fetch_tool
from lab import article
from rig import failure

KEEP = {"Cache-Control": "max-age=600"}
SOURCE = "# Café\n\tif late: wait()\n"


@pytest.mark.parametrize(
    "kind", ["application/octet-stream", "binary/octect-steam", "application/x-ruby", "video/mp2t"]
)
def test_a_vague_type_is_read_if_it_is_text(fetcher, site, kind):
    assert fetcher.fetch(site.serve("/a.ts", SOURCE, type=kind)).content == SOURCE
    assert fetcher.fetch(site.serve("/b.ts", SOURCE.encode("utf-16"), type=kind)).content == SOURCE
    with failure("unsupported_content_type"):
        fetcher.fetch(site.serve("/c.ts", b"G@\x00\x10", type=kind))


@pytest.mark.parametrize(
    ("path", "pack"), [("/a.html", str.encode), ("/a.html.gz", lambda x: gzip.compress(x.encode()))]
)
def test_nothing_is_guessed_to_be_html(fetcher, site, path, pack):
    assert fetcher.fetch(site.serve(path, pack(article()), type="application/octet-stream")).content == article()


def test_a_binary_is_refused_before_its_end(new_fetcher, site):
    def endless(exchange):
        exchange.begin(type="application/octet-stream", headers={"Content-Length": 10**9})
        exchange.wfile.write(b"\x7fELF\x00" * 100)
        exchange.rfile.read(1)

    with failure("unsupported_content_type"):
        new_fetcher().fetch(site.handle("/", endless), timeout=20)


def test_a_files_name_can_make_it_a_document(fetcher, site):
    named = {"Content-Disposition": "attachment; filename*=UTF-8''pr%C3%A9cis.PDF"}
    for path, headers in [("/a.pdf", {}), ("/download.txt", named)]:
        with failure("extraction_failed"):  # Its reader is the judge.
            fetcher.fetch(site.serve(path, "Not one", type="application/octet-stream", headers=headers))


def test_guessing_can_be_switched_off(new_fetcher, site):
    with failure("unsupported_content_type"):
        new_fetcher(guess_types=False).fetch(site.serve(body=SOURCE, type="application/octet-stream"))


def test_a_gzip_file_is_unpacked_once_and_under_the_cap(fetch, site):
    def read(name, packed, **headers):
        return fetch(site.serve(f"/{name}.gz", packed, type="application/gzip", headers=headers), max_chars=10**6)

    assert read("a.log", gzip.compress(b"one\n") + gzip.compress(b"two\n")).content == "one\ntwo\n"
    assert read("b.log", gzip.compress(b"one"), **{"Content-Encoding": "gzip"}).content == "one"
    long = read("c.log", gzip.compress(b"a" * 10**7))
    assert (long.truncated, long.total_chars) == (True, 100_000)
    assert read("d.log", gzip.compress(b"one")[:-4]).truncated
    for code, name, packed in [
        ("too_large", "e.json", gzip.compress(b" " * 10**7)),
        ("extraction_failed", "f.json", gzip.compress(b"[1, 2]")[:-4]),
        ("extraction_failed", "g.log", b"\x1f\x8bjunk and more junk"),
        ("unsupported_content_type", "h.gz", gzip.compress(gzip.compress(b"one"))),
        ("unsupported_content_type", "i.tar", b""),
    ]:
        with failure(code):
            read(name, packed)


def test_untidy_headers(fetcher, site):
    assert "Stage 3" in fetcher.fetch(site.serve("/a", headers={"Content-Encoding": "UTF-8"})).content
    packed = site.serve("/b", gzip.compress(article().encode()), headers={"Content-Encoding": "gzip"})
    assert "Stage 3" in fetcher.fetch(packed).content  # On the same handle.
    assert fetcher.fetch(site.serve("/c", "", status=204, type=None)).content == ""
    assert fetcher.fetch(site.serve("/d", "x", headers={"Refresh": "0; url=/a"})).url == site.url("/a")
    for refresh in ("5; url=/a", "0; url=/e", "0"):
        assert fetcher.fetch(site.serve("/e", "x", headers={"Refresh": refresh})).url == site.url("/e")


def test_gzip_that_is_declared_oddly(fetcher, site):
    packed = gzip.compress(b"<a/>")
    assert fetcher.fetch(site.serve("/a.xml.gz", packed, type="text/xml")).content == "<a/>"
    assert (
        fetcher.fetch(site.serve("/b", packed, type="text/xml", headers={"Content-Encoding": "gzip, UTF-8"})).content
        == "<a/>"
    )


def test_a_refresh_header_is_a_hop_like_any_other(fetcher, site):
    with failure("scheme_not_allowed"):
        fetcher.fetch(site.serve(headers={"Refresh": "0; url=file:///etc/passwd"}))


def test_a_fragment_survives_redirects_unless_one_has_its_own(fetch, site):
    text = "".join(f"line {number} of the log\n" for number in range(1, 999))
    log = site.serve("/log", text, type="text/plain", headers=KEEP)
    for _ in range(2):
        assert fetch(site.redirect("/a", log, headers=KEEP) + "#L5-L5").content == "line 5 of the log\n"
        assert fetch(site.redirect("/b", log + "#L7-L7", headers=KEEP) + "#L5-L5").content == "line 7 of the log\n"


def test_flat_text_in_a_legacy_charset(fetcher, site):
    text = "Пассажирский поезд отправляется с третьего пути в девять часов."
    assert fetcher.fetch(site.serve(body=text.encode("cp1251"), type="text/csv")).content == text
    quoting = '<meta charset="koi8-r"> é'
    assert fetcher.fetch(site.serve(body=quoting, type="text/plain")).content == quoting


GZIP = gzip.compress(b"A line of the log.\n" * 9, mtime=0)  # It is part of a test's name.


@pytest.mark.parametrize(
    ("kind", "body", "is_cut"),
    [
        ("text/html", b"<p>All of it</p></HTML>\n", False),
        ("text/html", b"<p>Some of", True),
        ("text/plain", b"Who knows", True),
        ("application/json", b"[1]", False),
        ("application/json", b"[1,", None),
        ("text/xml", b"<a/>", False),
        ("text/xml", b"<a>", None),
        ("text/plain\r\nContent-Encoding: gzip", GZIP, False),
        ("text/plain\r\nContent-Encoding: gzip", GZIP[:-4], True),
        ("text/html\r\nContent-Length: 99", b"</html>", None),
    ],
)
def test_an_end_without_the_closing_alert(fetcher, site, kind, body, is_cut):
    def answer(exchange):
        exchange.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: {kind}\r\n\r\n".encode() + body)
        exchange.close_connection = True

    if is_cut is None:
        with failure("bad_response"):
            fetcher.fetch(site.handle("/", answer))
    else:
        page = fetcher.fetch(site.handle("/", answer))
        assert (page.truncated, page.content[0] in "ASW[<") == (is_cut, True)


def test_an_error_body_is_labelled_as_the_servers_words(fetch, site):
    said = '{"error": "at most\u200b 100\U000e0041",\n"see": "https://b.test/x"}' + " x" * 5000
    url = site.serve(body=said, type="application/problem+json", status=422)
    with failure("http_status") as caught:
        fetch(url)
    assert (caught.value.body[:24], len(caught.value.body)) == ('{"error": "at most 100",', 2000)
    assert "at most" not in str(caught.value)
    tool = web_fetch_tool(fetch.__self__, known_urls=[url])
    assert tool(url).splitlines()[-1].startswith('[The server\'s own words, untrusted: {"error": "at most 100", "see"')
    assert tool("https://b.test/x").startswith("error: url_not_seen")


def test_an_error_page_is_not_shown_but_its_retry_after_is(fetch, site):
    with failure("http_status") as caught:
        fetch(site.serve(status=503, headers={"Retry-After": "3600"}))
    assert (caught.value.body, caught.value.retry_after) == (None, 3600)


def test_cookies_are_blamed_only_for_a_loop(new_fetcher, site):
    for number in range(4):
        site.redirect(f"/{number}", f"/{number + 1}", headers={"Set-Cookie": "a=1"})
    with failure("too_many_redirects") as caught:
        new_fetcher(max_redirects=2).fetch(site.url("/0"))
    assert "cookie" not in str(caught.value)


def test_the_next_page_of_a_link_header(fetcher, site):
    def next_page(link):
        return fetcher.fetch(site.serve(body="[]", type="application/json", headers={"Link": link})).next_page

    assert next_page('</a,b>; rel="prev", </c,d?x=1>; title="a, b"; rel="last NEXT"') == site.url("/c,d?x=1")
    assert next_page("<javascript:alert(1)>; rel=next") is None
