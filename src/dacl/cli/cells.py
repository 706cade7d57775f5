"""Stored values as the cells of a table, spelled so that reading gives the same values again."""

import json
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from dacl.reading.cells import FORMULA_STARTS, is_value, read_cells, tidy, unmarked
from dacl.reading.rules import Conventions, Rules
from dacl.tables import is_missing

IN_ASCII, IN_UNICODE = json.JSONEncoder(), json.JSONEncoder(ensure_ascii=False)
PLAIN = frozenset({type(None), str, bool, int, date, datetime, time, timedelta})
SORTS = {
    str: "text",
    bool: "boolean",
    list: "tags",
    np.ndarray: "vector",
    time: "time",
    date: "date",
}
SORTS |= dict.fromkeys([int, float, np.float32, Decimal], "number")
SORTS |= dict.fromkeys([timedelta, np.timedelta64], "duration") | {np.datetime64: "date"}


def simple(value: Any) -> Any:
    """A value in Python's own types, unless those would lose its nanoseconds or its float32."""
    if type(value) in PLAIN or (type(value) is float and value == value):
        return value
    if type(value) is np.ndarray and value.ndim == 1 and value.dtype.kind == "f":
        return value
    if is_missing(value):
        return None
    if isinstance(value, set | frozenset):
        return sorted(map(simple, value), key=str)
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(simple, value))
    if isinstance(value, datetime) and value.tzinfo is not None:
        is_fine = getattr(value, "nanosecond", 0)
        return value if is_fine else datetime.combine(value.date(), value.timetz())
    value = getattr(value, "asm8", value)  # This is how pandas gives its times to numpy.
    if isinstance(value, np.datetime64 | np.timedelta64):
        coarse = value.astype(f"{value.dtype.kind}8[us]")
        if value.dtype.str.endswith("[D]"):
            return value.item()
        return coarse.item() if coarse == value else value
    return (
        value.item() if isinstance(value, np.generic) and type(value) is not np.float32 else value
    )


def sort_of(value: Any) -> str:
    """What a simple value is. A column can be read back only if all its values are of one sort."""
    if isinstance(value, datetime):
        return "zoned date" if value.tzinfo else "date"
    return SORTS.get(type(value), "object")


def sorts_of(values: Sequence[Any]) -> set[str]:
    types = set(map(type, values)) - {type(None)}
    if any(issubclass(each, datetime) for each in types):
        return {sort_of(value) for value in values if value is not None}
    return {SORTS.get(each, "object") for each in types}


def spelled(value: Any) -> str:
    """A simple value with all its digits: times and durations in ISO 8601, and lists in JSON."""
    if type(value) in (int, float):
        return str(value)
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"PT{Decimal(value // timedelta(microseconds=1)).scaleb(-6).normalize():f}S"
    if isinstance(value, np.timedelta64):
        return f"PT{Decimal(int(value.astype('m8[ns]').astype(int))).scaleb(-9):f}S"
    if isinstance(value, np.ndarray):
        return IN_ASCII.encode(value.tolist())
    if isinstance(value, list):
        readable = as_json(value, ascii_only=False)
        return readable if readable == tidy(readable) else as_json(value)
    return str(float(value) if isinstance(value, np.float32) else value)


def as_json(value: Any, ascii_only: bool = True) -> str:
    encode = IN_ASCII.encode if ascii_only else IN_UNICODE.encode
    if value is None or type(value) in (str, bool):
        return encode(value)
    if isinstance(value, list):
        return f"[{', '.join(as_json(tag, ascii_only) for tag in value)}]"
    text = spelled(value)
    is_number = sort_of(value) == "number" and text[-1].isdigit()
    return text if is_number or isinstance(value, np.ndarray) else encode(text)


def is_misread(texts: list[str | None]) -> bool:
    """Whether some texts, written as they are, would be taken for numbers, dates or the like."""
    rules = Rules(Conventions(None, None, None))
    try:
        column = read_cells(texts, rules)
    except (ValueError, OverflowError):
        return True
    return bool(rules.doubts) or not all(isinstance(value, str | None) for value in column)


def marked(text: str, hide_values: bool) -> str:
    """Text that no spreadsheet takes for a formula, and that `unmarked` gives back exactly."""
    if not text or text != tidy(text):
        return f"'{text}'"
    if (
        text.startswith(FORMULA_STARTS)
        or unmarked(text) != text
        or (hide_values and is_value(text))
    ):
        return f"'{text}'" if text.endswith("'") else f"'{text}"
    return text
