import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetchward.options import Request
from fetchward_policy import Policy
from fetchward_worker.pipeline.document import Document, Provenance
from fetchward_worker.pool import cache


def document(text, cut=False):
    return Document(Provenance("https://a.test/", (), 200, "text/plain", "plain", None, len(text), cut), text, 0)


@given(st.text(), st.integers(1, 20))
def test_the_windows_join_to_the_whole(text, size):
    start, parts = 0, []
    while start is not None:
        page = document(text).window(start, size)
        parts.append(page.content)
        start = page.next_start
        assert len(page.content) <= size
        assert page.truncated == (start is not None)
    assert "".join(parts) == text


@given(st.integers(0, 70_000), st.integers(1, 40_000))
def test_a_cached_window_is_the_same_window(start, size):
    whole = document("aé𝄞\n." * 12_000)
    provenance, *chunks = cache.entry(whole)
    stored = {"provenance": provenance} | {str(index): chunk for index, chunk in enumerate(chunks)}
    fields = [stored.get(name) for name in cache.window_fields(start, size)]
    page = cache.window(fields, Request("", start=start), size, Policy())
    assert vars(page) == vars(whole.window(start, size)) | {"cached": True}


@pytest.mark.parametrize("cut", [False, True])
def test_past_the_end_is_empty(cut):
    page = document("abc", cut).window(9, 5)
    assert (page.content, page.next_start, page.truncated) == ("", None, cut)


def test_a_model_reads_the_header_and_how_to_go_on():
    assert str(document("abcde").window(0, 2)) == (
        "url: https://a.test/\ntruncated: true\nextraction: plain\n\n"
        "ab\n\n[3 more characters: fetch again with start=2]"
    )
