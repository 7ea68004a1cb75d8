"""Decoding, metadata, limits, PDF and robots.txt."""

import codecs
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fetchward_policy import FetchError, Reason
from fetchward_worker.extract import extract
from fetchward_worker.extract.robots import robots_allow
from reader import URL, markdown, paragraphs, read, site


def refusal(body: bytes, content_type: str) -> Reason | None:
    with pytest.raises(FetchError) as caught:
        extract(body, content_type, URL)
    return caught.value.reason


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


def test_a_title_is_one_short_line():
    assert read("<svg><title>icon</title></svg><title> a\n\u202eb </title>").title == "a b"
    assert len(read(f"<title>{'a' * 999}</title>").title) == 300
    assert read("a").title is None


@pytest.mark.parametrize(
    ("content", "target"),
    [
        ("0; url=/a", "https://orchard.example/a"),
        (" 1.5 , URL = '/a'b", "https://orchard.example/a"),
        ("0 /a", "https://orchard.example/a"),
        ("0;url=file:///a", "file:///a"),
        ("2; url=/a", None),
        ("0", None),
        ("0; url=pruning.html#top", None),
        ("-1; url=/a", None),
        ("9" * 5000 + "; url=/a", None),
    ],
    ids=lambda value: str(value)[:30],
)
@pytest.mark.parametrize("format", ["markdown", "html"])
def test_a_prompt_refresh_is_reported(content, target, format):
    assert read(f'<meta http-equiv="REFRESH" content="{content}">', format=format).refresh == target


def test_a_refresh_honours_the_base():
    assert read('<base href="/v2/"><meta http-equiv=refresh content=0;a>').refresh == "https://orchard.example/v2/a"


@pytest.mark.parametrize("place", ["<noscript>{}</noscript>", "<template>{}</template>", "<!--{}-->"])
def test_a_refresh_that_a_browser_ignores_is_ignored(place):
    assert read(place.format('<meta http-equiv="refresh" content="0; url=/a">')).refresh is None


@pytest.mark.parametrize(
    "page", ["<div>" * 2000 + "end", "<p>a</body></html>end", "<head><x-a>a</x-a><p>end", "<p>a\0b<table>end<tr><td>"]
)
def test_broken_markup_keeps_its_text(page):
    assert "end" in read(page).text


def test_a_stray_end_of_page_does_not_end_a_hidden_element():
    assert markdown("a<div hidden></body></html>secret</div>") == "a"


@pytest.mark.parametrize(
    "page",
    [
        "<div>" * 2100 + "a",
        "<br>" * 1_300_000,
        "<table><tr><th>a<tr>" + "<td colspan=1000>a" * 3000,
        f'<base href="/{"a" * 8000}/">' + "<a href=b>c</a>" * 5000,
    ],
    ids=["depth", "tags", "spans", "links"],
)
def test_past_a_limit_a_page_is_refused_and_not_cut(page):
    assert refusal(page.encode(), "text/html") is Reason.TOO_COMPLEX


TAGS = "a b body br button code div h1 html img li math nav noscript ol p pre sup table td template tfoot th tr ul"
ATTRIBUTES = ["", " hidden", " href=/a", " alt=a", " rowspan=0", ' class="katex"', ' style="font-size:0"', " role=menu"]
pieces = st.one_of(
    st.builds("<{}{}>".format, st.sampled_from(TAGS.split()), st.sampled_from(ATTRIBUTES)),
    st.sampled_from([f"</{tag}>" for tag in TAGS.split()]),
    st.sampled_from(["a", " ", "\0", "&#0;", "&#xD800;", "&#11;", "\uffff", "pear " * 30]),
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(pieces, max_size=30), st.booleans(), st.sampled_from(["markdown", "text"]))
def test_any_tag_soup_gives_clean_text(parts, raw, format):
    assert b"\0" not in read("".join(parts), raw=raw, format=format).text.encode()


def pdf(*pages: str, trailer: str = "") -> bytes:
    """PDFium finds the objects without a cross-reference table."""
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for n, text in enumerate(pages):
        stream = f"BT /F 12 Tf 20 100 Td ({text}) Tj 9000 0 Td (off the page) Tj ET"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents {4 + 2 * n} 0 R{font}>>")
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF".encode()


def test_a_pdf_is_read_page_by_page():
    page = extract(pdf("Apples", "", "Plums"), "application/pdf", URL)
    assert page.mode == "plain"
    assert page.text == "[Page 1 of 3]\n\nApples\n\n[Page 2 of 3]\n\n[No text]\n\n[Page 3 of 3]\n\nPlums"


def test_an_unreadable_pdf_says_why():
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>"
    assert refusal(pdf("a", trailer=lock), "application/pdf") is Reason.PDF_LOCKED
    assert refusal(b"%PDF-1.4", "application/pdf") is Reason.PDF_BROKEN
    assert refusal(pdf(""), "application/pdf") is Reason.PDF_SCAN


@pytest.mark.parametrize(
    ("rules", "allowed"),
    [
        (b"", True),
        (b"\xef\xbb\xbfUser-agent: *\r\nDisallow: /guide", False),
        (b"User-agent: *\nDisallow: /\n\nUser-agent: FetchWard\nAllow: /", True),
        (b"User-agent: *\nDisallow: /guide\nAllow: /guide/*.html$", True),
        (b"User-agent: other\nDisallow: /\xff", True),
    ],
    ids=["empty", "bom", "own group", "longest match", "not utf-8"],
)
def test_robots_rules_are_followed(rules, allowed):
    assert robots_allow(rules, URL, "fetchward/1.0") is allowed


AFTER_PRELOAD = """
import sys
from fetchward_worker.extract import extract, preload
preload(pdf=True)
from fetchward_worker.extract.robots import robots_allow
document = sys.stdin.buffer.read()
sys.addaudithook(lambda event, details: event == "open" and print(event, details[0]))
for charset in "utf-16 utf-16be euc-kr shift_jis euc-jp iso-2022-jp gbk big5 koi8-r cp874 mac_roman ibm437 x".split():
    for kind in ("html", "plain"):
        extract(b"<a href=//\\xe9.example>\\xa4\\xa2</a><table><td>b", f"text/{kind}; charset={charset}", "")
extract(document, "application/pdf", "")
robots_allow(b"User-agent: *\\nDisallow: /\\xc3\\xa9*$", "https://\\xe9.example/\\xe9", "a")
"""


def test_nothing_is_opened_after_preload():
    done = subprocess.run([sys.executable, "-c", AFTER_PRELOAD], input=pdf("a"), capture_output=True, check=True)
    assert done.stdout == b""


@pytest.mark.parametrize(("ending", "text"), [("é".encode(), "é"), (b"\xf0\x9f.", "\ufffd."), (b"\xc3", "\ufffd")])
def test_utf8_is_checked_to_the_end_of_a_long_page(ending, text):
    body = b"\xef\xbb\xbf<p>" + b"a" * 16_377 + ending
    assert extract(body, "text/html; charset=utf-8", "https://example.com/", raw=True).text == "a" * 16_377 + text
