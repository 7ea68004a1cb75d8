import pytest

from fetchward_worker.extract.robots import robots_allow
from reader import URL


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


@pytest.mark.parametrize(
    ("group", "is_ours"),
    [
        ("Fetch", False),
        ("*Fetch", False),
        ("fetchward-beta", False),
        ("compatible", False),
        ("FETCHWARD/2.0 # us", True),
        ("*", True),
    ],
)
def test_a_group_must_name_the_whole_token(group, is_ours):
    assert robots_allow(f"User-agent: {group}\rDisallow: /".encode(), URL, "fetchward/1 (compatible)") is not is_ours
