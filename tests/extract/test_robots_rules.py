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
