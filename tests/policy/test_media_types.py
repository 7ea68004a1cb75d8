import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetchward_policy import format_of_type, media_type


@pytest.mark.parametrize(
    ("content_type", "name"),
    [
        (" Text/HTML ; charset=x", "html"),
        ("application/xhtml+xml", "html"),
        ("text/xml", "xml"),
        ("application/vnd.api+json", "json"),
        ("text/csv", "text"),
        ("application/x-ndjson", "text"),
        ("application/toml", "text"),
        ("application/pdf", "pdf"),
        ("application/octet-stream", None),
        ("text/", None),
        ("text/html and more", None),
        (f"text/{'a' * 96}", None),
    ],
)
def test_the_declared_type_decides(content_type, name):
    assert getattr(format_of_type(content_type), "name", None) == name


@given(st.text() | st.from_regex(r"\w+/.+", fullmatch=True))
def test_a_type_that_a_model_sees_is_one_short_word(text):
    assert re.fullmatch(r"[!-~]{0,100}", media_type(text) or "")
