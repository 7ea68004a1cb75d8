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
