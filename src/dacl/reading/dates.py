"""Dates, times of day and durations as people write them."""

import importlib.util
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np

from dacl.reading.rules import Rules

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: n for n, name in enumerate(_NAMES.split(), 1) for end in (3, 4, None)}
_FLAGS = re.ASCII | re.IGNORECASE
_TIME = re.compile(
    r"(\d\d?):(\d\d)(:\d\d(?:[.,]\d{1,6}(\d{0,3}))?)? ?(?:([ap])\.?m\.?)?"
    r" ?(?:(z|utc|gmt)|(?:utc|gmt)?([-+]\d\d(?::?\d\d){0,2}))?",
    _FLAGS,
)
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(-?\d+(?:\.\d+)?)S)?")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_NAME = r"(?P<month>[a-z]{3,9})\.?"
_SPELLINGS = [
    re.compile(rf"{spelling}(?:(?:T|,? +| at )(?P<clock>\d\d?:.*))?", _FLAGS)
    for spelling in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<day>\d\d?)(?P<either>[-/])(?P<month>\d\d?)\2(?P<year>\d{4})",
        r"(?P<day>\d\d?)(?P<either>/)(?P<month>\d\d?)/(?P<year>\d\d)",
        # Places that write dates with points put the day first; 1.2.10 is a version.
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        rf"{_WEEKDAY}{_DAY}\.?[- /]?{_NAME},?[- /]?(?P<year>\d{{4}})",
        rf"{_DAY}[- /]{_NAME}[- /](?P<year>\d\d)",
        rf"{_WEEKDAY}{_NAME} {_DAY},? (?P<year>\d{{4}})",
        r"(?P<year>(?:18|19|20)\d\d)[-/](?P<month>\d\d)(?P<day>)",
        r"(?P<month>\d\d|[a-z]{3,9})[- /](?P<year>(?:18|19|20)\d\d)(?P<day>)",
    )
]
_SEASON = re.compile(r"\d\d(\d\d)[-/](\d\d)")

# These are the day read day first and month first, its year as written, its time and nanoseconds.
Parts = tuple[date | None, date | None, str, time | None, int]


@lru_cache(maxsize=2**17)  # A day has 86,400 seconds.
def _clock(cell: str) -> tuple[time | None, int]:
    """A time of day, or None if the cell is not one, and the nanoseconds that it cannot hold."""
    if match := _TIME.fullmatch(cell):
        hours, minutes, seconds, beyond, half, utc, offset = match.groups("")
        hour = int(hours) % 12 + 12 * (half in "pP") if half and int(hours) <= 12 else int(hours)
        with suppress(ValueError):
            clock = time.fromisoformat(f"{hour:02}:{minutes}{seconds}{'Z' if utc else offset}")
            return clock, int(beyond.ljust(3, "0"))
    return None, 0


def read_time(cell: str) -> time | None:
    clock, nanoseconds = _clock(cell)
    return None if nanoseconds else clock


def read_duration(cell: str) -> timedelta | np.timedelta64 | None:
    """A duration in ISO 8601, such as PT1H30M, or None if the cell is not one."""
    if (match := _DURATION.fullmatch(cell)) is None:
        return None
    sign, *amounts = match.groups("0")
    seconds = sum(Decimal(n) * unit for n, unit in zip(amounts, (86400, 3600, 60, 1), strict=True))
    ticks = int(seconds * (-(10**9) if sign else 10**9))
    return np.timedelta64(ticks, "ns") if ticks % 1000 else timedelta(microseconds=ticks // 1000)


@lru_cache(maxsize=2**12)
def _day(year: str, month: str, day: str) -> date | None:
    with suppress(ValueError):
        number = _MONTHS.get(month.lower()) or int(month)
        return date(int(year) + 2000 * (len(year) == 2), number, int(day or 1))
    return None


def split(cell: str) -> Parts | None:
    """Both readings of a date, or None if the cell has neither."""
    match = next(filter(None, (spelling.fullmatch(cell) for spelling in _SPELLINGS)), None)
    if match is None:
        return None
    clock, nanoseconds = _clock(match["clock"] or "")
    year, month, day = match.group("year", "month", "day")
    one = _day(year, month, day)
    other = _day(year, day, month) if "either" in match.re.groupindex else one
    is_valid = (one or other) and (clock or not match["clock"])
    return (one, other, year, clock, nanoseconds) if is_valid else None


def are_seasons(cells: Sequence[str]) -> bool:
    """Whether cells that look like months each name two years, as 2010-11 and 2011-12 do."""
    return all(m and (int(m[1]) + 1) % 100 == int(m[2]) for m in map(_SEASON.fullmatch, cells))


def read(parts: Sequence[Parts], rules: Rules) -> list[Any]:
    """The values of one column, with None for a cell that contradicts its order."""
    shown = next((not other for one, other, *_ in parts if not (one and other)), None)
    advice = "pass dayfirst=True for the first reading or dayfirst=False for the second"
    doubt = next((f"a date may be {a} or {b}: {advice}" for a, b, *_ in parts if a != b), None)
    dayfirst = rules.settle("dayfirst", shown, doubt)
    if len({bool(clock and clock.tzinfo) for *_, clock, _ in parts}) > 1:
        raise ValueError("some of its times have a zone and some have none: give all a zone")
    has_times, has_nanoseconds = any(part[3] for part in parts), any(part[4] for part in parts)
    values = []
    for one, other, year, clock, nanoseconds in parts:
        value: Any = one if dayfirst else other
        if value and len(year) == 2:
            if (first := rules.conventions.first_year) is None:
                advice = "pass first_year= with the earliest that is possible, such as 1950"
                raise ValueError(f"the year {year} may be 19{year} or 20{year}: {advice}")
            value = value.replace(year=first + (int(year) - first) % 100)
        if value and has_times:
            value = datetime.combine(value, clock or time())
        # A year such as 9999 is beyond what 64 bits of nanoseconds can count.
        is_fine = value and has_nanoseconds and 1677 < value.year < 2262
        values.append(_with_nanoseconds(value, nanoseconds) if is_fine else value)
    return values


def _with_nanoseconds(moment: datetime, nanoseconds: int) -> Any:
    if moment.tzinfo and importlib.util.find_spec("pandas") is None:
        raise ValueError("only pandas can hold times with both nanoseconds and a zone: install it")
    make = importlib.import_module("pandas").Timestamp if moment.tzinfo else np.datetime64
    return make(moment) + np.timedelta64(nanoseconds, "ns")
