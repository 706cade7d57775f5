"""One value as a short line of text, or as JSON holds it."""

from collections.abc import Mapping
from datetime import date, time, timedelta
from typing import Any

import numpy as np

from dacl.results.display import cell_text
from dacl.tables import is_missing

SHORT_VECTOR = 4


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def brief(value: Any) -> str:
    """One short line for a cell. A long vector shows only its start and its length."""
    is_row = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
    if not is_row or not len(value) or not all(isinstance(v, float | np.floating) for v in value):
        return cell_text(value)
    if len(value) <= SHORT_VECTOR:
        return f"({', '.join(cell_text(float(number)) for number in value)})"
    return f"({value[0]:.3g}, {value[1]:.3g}, ... {len(value):,} numbers)"


def plain(value: Any) -> Any:
    """A value as JSON holds it: null if missing, ISO 8601 for times, seconds for durations."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(each) for key, each in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(plain, value))
    if is_missing(value):
        return None
    if isinstance(value, np.number | np.bool_) and not isinstance(value, np.timedelta64):
        value = value.item()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    return value if isinstance(value, int | float) and abs(value) != np.inf else str(value)
