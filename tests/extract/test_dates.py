import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fetchward_worker.conversion import Date
from fetchward_worker.extract.dates import iso_date


@pytest.mark.parametrize(
    ("written", "date"),
    [
        ("2026-03-02T10:00:00.1234567Z", "2026-03-02T10:00:00Z"),
        (" 2026-03-02 10:00 -0530", "2026-03-02T10:00:00-05:30"),
        ("Mon, 02 Mar 2026 10:00:00 GMT", "2026-03-02T10:00:00Z"),
        ("March 2nd, 2026 10:00 PM", "2026-03-02"),
        ("2026/3/2", "2026-03-02"),
        ("20260302", "2026-03-02"),
        ("13.03.2026", "2026-03-13"),
        ("03/13/2026", "2026-03-13"),
        ("03/02/2026", None),
        ("2026-02-30", None),
        ("1970-01-01T00:00:00Z", None),
        ("1772445600", None),
        ("٢٠٢٦-٠٣-٠٢", None),
        ("2026", None),
    ],
)
def test_a_date_is_given_only_if_it_is_certain(written, date):
    assert iso_date(written) == date


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.from_regex(
        r"[0-2][09]26-0[0-9]-[0-3][01]([T ][0-2]4?\d(:[0-6]0){1,2}(\.\d+)?(z|[+-][0-2]\d(:?\d0){0,2})?)?",
        fullmatch=True,
    )
)
def test_the_worker_accepts_every_date(written):
    msgspec.convert(iso_date(written), Date | None)
