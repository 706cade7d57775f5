"""The arrays and lists that a table is made of."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Column: TypeAlias = NDArray[Any] | list[Any]

_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_DTYPES = {bool: "bool", float: "float64", date: "datetime64[D]", np.datetime64: "datetime64[ns]"}


def masked(values: NDArray[Any], absent: NDArray[np.bool_]) -> NDArray[Any]:
    """`values` with a mask only if something is absent or NaN."""
    if values.dtype.kind in "fM":
        absent = absent | np.isnan(values)
    if not absent.any():
        return values
    return np.ma.MaskedArray(np.where(absent, np.zeros((), values.dtype), values), absent)


def listed(column: Column) -> list[Any]:
    """The values, with None for the missing. `tolist` would turn nanoseconds into integers."""
    if isinstance(column, np.ndarray) and column.dtype.str.endswith("[ns]"):
        return [None if value is np.ma.masked else value for value in column]
    return column if isinstance(column, list) else column.tolist()


def has_numbers(column: Column) -> bool:
    if isinstance(column, np.ndarray):
        return column.dtype.kind in "if" and bool(np.ma.count(column))
    return isinstance(next((value for value in column if value is not None), None), int | Decimal)


def narrowed(column: Column) -> Column:
    """Whole numbers as int64, since a re-saved file may write 12 as 12.0."""
    if isinstance(column, list) or column.dtype.kind != "f":
        return column
    values = np.ma.getdata(column)
    whole = (np.abs(values) < 2**53) & (np.floor(values) == values)
    return column.astype(np.int64) if whole.all() else column


def take(column: Column, rows: NDArray[np.integer]) -> Column:
    if isinstance(column, list):
        return list(np.fromiter(column, object, len(column))[rows].tolist())
    return masked(np.ma.getdata(column)[rows], np.ma.getmaskarray(column)[rows])


def pack(values: Sequence[Any]) -> Column:
    """Values as an array, if one holds them all exactly, or else as a list."""
    types = set(map(type, values)) - {type(None)}
    if types == {datetime} and not any(value and value.tzinfo for value in values):
        # This is five times as fast as numpy's own conversion.
        ticks = [((value or _EPOCH) - _EPOCH) // _MICROSECOND for value in values]
        array = np.array(ticks, dtype="datetime64[us]")
    elif len(types) == 1 and types <= _DTYPES.keys():
        array = np.array(values, dtype=_DTYPES[types.pop()])
    elif types in ({int}, {int, float}):
        dtype, limit = (np.float64, 2**53) if float in types else (np.int64, 2**63)
        if not all(-limit <= value < limit for value in values if type(value) is int):
            return list(values)
        array = np.array([value or 0 for value in values], dtype=dtype)
    else:
        return list(values)
    return masked(array, np.array([value is None for value in values]))
