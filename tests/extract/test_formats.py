"""Decoding, and the choice of a reader."""

import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetchward_policy import HTML, Reason
from fetchward_worker.conversion import Source
from fetchward_worker.extract import extract
from fetchward_worker.extract.decoding import decode, transcode
from reader import URL, paragraphs, read, refusal, site


@pytest.mark.parametrize(
    ("content_type", "body", "text"),
    [
        ("text/html", '<meta charset="koi8-r">яблоко'.encode("koi8-r"), "яблоко"),
        ("text/html; charset=latin1", b"\x93a\x94", "“a”"),
        ("text/html; charset=latin1", "é".encode("utf-16"), "é"),
        ("application/xhtml+xml", '<?xml version="1.0" encoding="latin1"?><p>é</p>'.encode("latin1"), "é"),
        ("application/json", '"<meta charset=koi8-r>é"'.encode(), '"<meta charset=koi8-r>é"'),
        ("text/xml", b'<?xml version="1.0" encoding="latin1"?>\xe9', '<?xml version="1.0" encoding="latin1"?>é'),
        ("text/xml", '<a><meta charset="koi8-r"/>é</a>'.encode(), '<a><meta charset="koi8-r"/>é</a>'),
        ("text/plain; charset=nonsense", "é\r\n\u200b".encode(), "é\r\n\u200b"),
        ("text/plain", codecs.BOM_UTF8 + b"a", "a"),
        ("text/plain; charset=utf-16le", b"\x00\xd8a\x00", "\ufffda"),
    ],
)
def test_bytes_are_decoded_as_a_browser_would(content_type, body, text):
    assert extract(body, content_type, URL).text == text


@pytest.mark.parametrize("charset", ["utf-8", "utf-16le", "gb18030"])
@pytest.mark.parametrize("lost", [1, 2, 3])
def test_a_cut_leaves_no_part_of_a_character(charset, lost):
    assert extract("a🍎".encode(charset)[:-lost], f"text/plain; charset={charset}", URL, cut=True).text == "a"


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_a_page_saved_on_windows_reads_the_same(codec):
    page = site(paragraphs(3) + "<pre>a\n  é</pre>")
    assert extract(page.replace("\n", "\r\n").encode(codec), "text/html", URL) == read(page)


def test_a_type_without_a_route_is_refused():
    assert refusal(b"", "image/png") is Reason.TYPE


def test_html_format_is_the_source():
    page = read("<title>a</title><p hidden>b", format="html")
    assert (page.text, page.mode, page.title) == ("<title>a</title><p hidden>b", "raw-html", "a")


@pytest.mark.parametrize(("ending", "text"), [("é".encode(), "é"), (b"\xf0\x9f.", "\ufffd."), (b"\xc3", "\ufffd")])
def test_utf8_is_checked_to_the_end_of_a_long_page(ending, text):
    body = b"\xef\xbb\xbf<p>" + b"a" * 16_377 + ending
    assert extract(body, "text/html; charset=utf-8", "https://example.com/", raw=True).text == "a" * 16_377 + text


@given(
    st.lists(st.sampled_from([codecs.BOM_UTF8, codecs.BOM_UTF16_LE, b"<p>a", "é".encode(), b"\xe9", b"\xc3"])),
    st.sampled_from(["", "; charset=utf-8", "; charset=windows-1252", "; charset=shift_jis"]),
    st.booleans(),
)
def test_the_parser_gets_exactly_the_decoded_text(parts, charset, cut):
    body, source = b"".join(parts), Source(HTML, f"text/html{charset}", URL, cut=cut)
    text = decode(body, source)
    assert transcode(body, source) == (text, text.encode())
