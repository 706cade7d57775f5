"""Dates that stand for more than a moment, and times that lack their column's zone."""

import re
from datetime import date, datetime, time, tzinfo
from typing import Any

import numpy as np

YEAR = re.compile(r"[1-9][0-9]{3}")
FIELD = re.compile(r"[0-9]+|[a-z]+", re.IGNORECASE)


def period_of(text: str, value: Any) -> np.datetime64 | None:
    """Give the month or year that a text names, all of which a filter takes in.

    Args:
        text: What was typed.
        value: What the reader made of it, which for a month is its first day.
    """
    if YEAR.fullmatch(text):
        return np.datetime64(text, "Y")
    if type(value) is date and len(FIELD.findall(text)) == 2:
        return np.datetime64(value, "M")
    return None


def lacks_zone(value: Any) -> bool:
    """Whether a value is a date or a date and time, with no zone."""
    return isinstance(value, date | np.datetime64) and getattr(value, "tzinfo", None) is None


def with_zone(value: date | np.datetime64, zone: tzinfo | None) -> str:
    """Say how to type a value so that a column with zones takes it.

    Args:
        value: A moment, day, month or year with no zone.
        zone: The zone to suggest.
    """
    period = np.datetime64(value)
    if np.datetime_data(period.dtype)[0] not in ("D", "M", "Y"):
        moment: datetime = period.astype("M8[us]").item()
        return moment.replace(tzinfo=zone).isoformat()
    days = period.astype("M8[D]"), (period + 1).astype("M8[D]") - 1
    start, end = (
        datetime.combine(day.item(), clock, zone).isoformat()
        for day, clock in zip(days, (time.min, time.max), strict=True)
    )
    return f"{start} for its start, or {end} for its end"
