import time
from email.utils import formatdate

import pytest

from fetchward_worker.net import freshness
from fetchward_worker.net.headers import Head


def head(*lines, status=200):
    """`{n}` stands for the date n seconds from now."""
    now = time.time()
    dates = {
        name: formatdate(now + offset, usegmt=True) for name, offset in {"now": 0, "soon": 120, "ago": -50}.items()
    }
    return Head.parse([b"HTTP/1.1 %d" % status, *(line.format(**dates).encode("latin-1") for line in lines)])


@pytest.mark.parametrize(
    ("lines", "lifetime"),
    [
        ([], 60),
        (["Cache-Control: public"], 60),
        (["Cache-Control: max-age=90, no-store"], None),
        (['Cache-Control: public, Max-Age="90"', "Age: 30"], 60),
        (["Cache-Control: max-age=90", "Cache-Control: s-maxage=10"], 10),
        (["Cache-Control: max-age=0, s-maxage=500"], 500),
        (["Cache-Control: max-age=90", "Date: {ago}"], 40),
        (["Cache-Control: max-age=90", "Expires: {ago}"], 90),
        (["Cache-Control: max-age=soon"], 0),
        (["Cache-Control: max-age=90, private"], 0),
        (["Cache-Control: max-age=90", "Vary: *", "Vary: Accept"], 0),
        (["Pragma: no-cache"], 0),
        (["Date: {now}", "Expires: {soon}"], 120),
        (["Date: {now}", "Expires: {soon}", "Age: 100"], 20),
        (["Expires: -1"], 0),
    ],
)
def test_the_origin_sets_the_lifetime(lines, lifetime):
    assert freshness.lifetime(head(*lines), 60) == (lifetime and pytest.approx(lifetime, abs=4))


def test_only_a_permanent_redirect_needs_no_lifetime_of_its_own():
    reused = [code for code in (301, 302, 303, 307, 308) if freshness.redirect_lifetime(head(status=code), False)]
    assert reused == [301, 308]
    assert freshness.redirect_lifetime(head("Cache-Control: max-age=9", status=302), False) == 9
    assert freshness.redirect_lifetime(head(status=301), private=True) == 0


@pytest.mark.parametrize(
    ("lines", "asked"),
    [
        (['ETag: W/"a"'], ["If-None-Match"]),
        (["Date: {now}", "Last-Modified: {ago}"], ["If-Modified-Since"]),
        (["Date: {now}", "Last-Modified: {now}"], []),
        (['ETag: "a"', "Cache-Control: private"], []),
        (['ETag: "a\rCookie: b"'], []),
    ],
)
def test_only_a_sound_validator_is_sent_back(lines, asked):
    assert [line.partition(":")[0] for line in freshness.conditions(freshness.kept_fields(head(*lines)))] == asked
