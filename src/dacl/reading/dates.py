"""Dates and times of day as people write them."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time
from functools import lru_cache

from dacl.reading.conventions import Conventions

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_CLOCK = (
    r"(\d\d?):(\d\d)(:\d\d(?:[.,]\d+)?)? ?(?:([ap])\.?m\.?)?"
    r" ?(?:(z|utc|gmt)|(?:utc|gmt)?([-+]\d\d(?::?\d\d)?))?"
)
_FLAGS = re.ASCII | re.IGNORECASE
_TIME = re.compile(_CLOCK, _FLAGS)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_NAME = r"(?P<month>[a-z]{3,9})\.?"
_SPELLINGS = [
    re.compile(rf"{spelling}(?:(?:T|,? +| at )(?P<clock>\d\d?:.*))?", _FLAGS)
    for spelling in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<first>\d\d?)([-/])(?P<second>\d\d?)\2(?P<year>\d{4})",
        r"(?P<first>\d\d?)/(?P<second>\d\d?)/(?P<year>\d\d)",
        # Places that write dates with points put the day first; 1.2.10 is a version.
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        rf"{_WEEKDAY}{_DAY}\.?[- /]?{_NAME},?[- /]?(?P<year>\d{{4}})",
        rf"{_DAY}[- /]{_NAME}[- /](?P<year>\d\d)",
        rf"{_WEEKDAY}{_NAME} {_DAY},? (?P<year>\d{{4}})",
    )
]

Parts = tuple[datetime | None, datetime | None]  # read day first, read month first


@lru_cache(maxsize=2**17)  # a day has 86,400 seconds
def read_time(cell: str) -> time | None:
    """A time of day, or None if the cell is not one."""
    match = _TIME.fullmatch(cell)
    if match is None:
        return None
    hours, minutes, seconds, half, utc, offset = match.groups("")
    hour = int(hours)
    if half and hour <= 12:
        hour = hour % 12 + (12 if half in "pP" else 0)
    try:
        return time.fromisoformat(f"{hour:02}:{minutes}{seconds}{'Z' if utc else offset}")
    except ValueError:
        return None


@lru_cache(maxsize=2**12)
def _day(year: str, month: str, day: str) -> date | None:
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as in POSIX
    try:
        number = _MONTHS.get(month.lower()) or int(month)
        return date(century + int(year), number, int(day))
    except ValueError:
        return None


def split(cell: str) -> Parts | None:
    """Both readings of a date, or None if the cell has neither."""
    for spelling in _SPELLINGS:
        if match := spelling.fullmatch(cell):
            break
    else:
        return None
    clock = read_time(match["clock"]) if match["clock"] else time()
    if clock is None:
        return None
    if "first" in spelling.groupindex:
        year, first, second = match.group("year", "first", "second")
        one, other = _day(year, second, first), _day(year, first, second)
    else:
        one = other = _day(*match.group("year", "month", "day"))
    if not (one or other):
        return None
    return (
        datetime.combine(one, clock) if one else None,
        datetime.combine(other, clock) if other else None,
    )


def read(parts: Sequence[Parts], conventions: Conventions) -> list[datetime | None]:
    """The values of one column, with None for a cell that contradicts its order."""
    shown = doubt = None
    for day_first, month_first in parts:
        if day_first is None or month_first is None:
            shown = month_first is None
            break
        if doubt is None and day_first != month_first:
            doubt = (
                f"a date may be {day_first.date()} or {month_first.date()}: "
                "pass dayfirst=True for the first reading or dayfirst=False for the second"
            )
    reading = 0 if conventions.dayfirst.settle(shown, doubt) else 1
    return [part[reading] for part in parts]
