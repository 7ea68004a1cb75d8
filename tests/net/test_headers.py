import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetchward_worker.net import freshness
from fetchward_worker.net.headers import Head

DATE = "Date: Sat, 02 Jan 2027 10:00:00 GMT"


def head(*lines, status=200):
    return Head.parse([f"HTTP/1.1 {status} Obey me".encode(), *(line.encode("latin-1") for line in lines)])


@pytest.mark.parametrize(
    ("value", "seconds"), [("7", 7), ("Sat, 02 Jan 2027 10:00:09 GMT", 9), ("-1", None), ("²", None)]
)
def test_retry_after_is_seconds_or_a_date(value, seconds):
    assert head(DATE, f"Retry-After: {value}").retry_after == seconds


def test_a_location_keeps_bytes_of_any_charset():
    assert head("Location: /caf\xe9?a=%20", status=301).location == "/caf%E9?a=%20"
    assert head("Location: /elsewhere").location is None


def test_a_failure_uses_the_standard_phrase():
    assert "404 Not Found." in str(head(status=404).failure())
    assert "Obey" not in str(head(status=499).failure())


NAMES = ["Cache-Control", "Expires", "Date", "Age", "Retry-After", "Location", "Content-Encoding"]
WORDS = ["max-age=", '"', ",", " ", "9" * 30, "0", "Sat, 02 Jan ", "99999 ", "10:00:00 ", "+9999", "GMT", "\xff", "-"]


@given(st.lists(st.tuples(st.sampled_from(NAMES), st.lists(st.sampled_from(WORDS)).map("".join))))
def test_any_headers_give_usable_values(fields):
    parsed = head(*(f"{name}: {value}" for name, value in fields), status=302)
    assert (freshness.lifetime(parsed, 60) or 0) >= 0
    assert (parsed.retry_after or 0) >= 0
    assert (parsed.location or "").isascii()


@pytest.mark.parametrize(
    ("values", "content_type"),
    [
        (["text/html, text/html"], "text/html"),
        (["text/plain;charset=gbk, text/html"], "text/html"),
        (["text/html;charset=gbk;a=b", "text/html;x=y"], "text/html; charset=gbk"),
        (["text/html;charset=gbk", "x/x", "text/html;x=y"], "text/html"),
        (["text/html", "cannot-parse", "*/*", ""], "text/html"),
        (['text/plain; x="a, text/html"; Charset="KOI8-R"'], "text/plain; charset=KOI8-R"),
    ],
)
def test_the_content_type_is_taken_as_browsers_take_it(values, content_type):
    assert head(*(f"Content-Type: {value}" for value in values)).content_type == content_type


PIECES = [
    "<",
    ">",
    '"',
    ";",
    ",",
    "\\",
    "=",
    "*",
    "'",
    "%ff",
    "\xff",
    "rel=next",
    "filename",
    "filename*0",
    "utf-16",
    "a/b",
    "0",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_value_breaks_the_headers_that_are_parsed(value):
    parsed = head(*(f"{name}: {value}" for name in ("Content-Type", "Content-Disposition", "Link", "Refresh")))
    found = parsed.content_type, parsed.file_name, parsed.next_link, parsed.redirect_target("https://a.test/")
    assert all(isinstance(each, str | None) for each in found)
