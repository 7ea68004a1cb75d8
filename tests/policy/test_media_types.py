import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetchward_policy import Route, media_type, route_for


@pytest.mark.parametrize(
    ("content_type", "route"),
    [
        (" Text/HTML ; charset=x", Route.HTML),
        ("application/xhtml+xml", Route.HTML),
        ("text/xml", Route.STRUCTURED),
        ("application/vnd.api+json", Route.STRUCTURED),
        ("text/csv", Route.FLAT),
        ("application/x-ndjson", Route.FLAT),
        ("application/toml", Route.FLAT),
        ("application/pdf", Route.PDF),
        ("application/octet-stream", None),
        ("text/", None),
        ("text/html and more", None),
        (f"text/{'a' * 96}", None),
    ],
)
def test_the_declared_type_decides(content_type, route):
    assert route_for(content_type) is route


@given(st.text() | st.from_regex(r"\w+/.+", fullmatch=True))
def test_a_type_that_a_model_sees_is_one_short_word(text):
    assert re.fullmatch(r"[!-~]{0,100}", media_type(text) or "")
