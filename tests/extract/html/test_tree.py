import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fetchward_policy import Reason
from reader import markdown, read, refusal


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
        f"<table><tr><th>a<tr><td rowspan=0>{'🍎' * 200}"
        + "<tr>" * 999
        + f"<tr><td rowspan=0>{'🍎' * 200}"
        + "<tr>" * 999,
        "<ol start=99999999><li>" * 12 + "<pre>" + "a\n" * 20_000,
        f'<base href="/{"a" * 8000}/">' + "<a href=b>c</a>" * 200,
    ],
    ids=["depth", "tags", "columns", "rows", "indents", "links"],
)
def test_past_a_limit_a_page_is_refused_and_not_cut(page):
    assert refusal(page.encode(), "text/html") is Reason.TOO_COMPLEX


@pytest.mark.parametrize(
    "page",
    [
        f'<base href="/{"a" * 8000}/">' + "<a href=b>c</a>" * 3000,
        "<ol start=99999999><li>" * 12 + "<pre>" + "a\n" * 99_000,
    ],
    ids=["links", "indents"],
)
def test_text_that_would_outgrow_its_page_is_never_built(page):
    read("<p>This loads the reader.")
    tracemalloc.start()
    try:
        assert refusal(page.encode(), "text/html") is Reason.TOO_COMPLEX
        assert tracemalloc.get_traced_memory()[1] < 25_000_000  # A few copies of the 5 MB that are allowed.
    finally:
        tracemalloc.stop()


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
