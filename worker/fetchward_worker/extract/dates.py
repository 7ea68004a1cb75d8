"""Dates as pages and documents declare them, in ISO 8601."""

import re
from datetime import datetime

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_TIME = r"(?:[T ](?P<time>\d\d:\d\d(?::\d\d)?)(?:[.,]\d+)? ?(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$)?"
# A time in any other form is left out.
_FORMS = [
    re.compile(rf"{date}(?!\d){_TIME}", re.A | re.I)
    for date in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        rf"{_WEEKDAY}{_MONTH} {_DAY},? (?P<year>\d{{4}})",
        rf"{_WEEKDAY}{_DAY}[ -]{_MONTH},?[ -](?P<year>\d{{4}})",
        # `03/04/2026` could be either of two days, but no month is above 12.
        rf"{_WEEKDAY}(?P<day>1[3-9]|[23]\d)[-/.](?P<month>\d\d?)[-/.](?P<year>\d{{4}})",
        rf"{_WEEKDAY}(?P<month>\d\d?)[-/](?P<day>1[3-9]|[23]\d)[-/](?P<year>\d{{4}})",
    )
]
_MAX_LENGTH = 80
_UNSET = ("0001-01-01", "1601-01-01", "1900-01-01", "1969-12-31", "1970-01-01")  # What programs write for no date.


def iso_date(written: str) -> str | None:
    """A day, with its time and zone if they are given, or None if it is no date or could be more than one."""
    written = " ".join(written[:_MAX_LENGTH].split())
    if not (found := next(filter(None, (form.match(written) for form in _FORMS)), None)):
        return None
    month = int(found["month"]) if found["month"].isdigit() else _MONTHS.index(found["month"].lower()) + 1
    day = f"{found['year']}-{month:02}-{int(found['day']):02}"
    zone = (found["zone"] or "").upper()
    try:
        moment = datetime.fromisoformat(f"{day}T{found['time'] or '00:00'}{'' if zone.isalpha() else zone}")
    except ValueError:
        return None
    if day in _UNSET:
        return None
    return moment.isoformat() + ("Z" if zone.isalpha() else "") if found["time"] else day
