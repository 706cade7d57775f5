"""Any value in the types that JSON has."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from datetime import date, time, timedelta
from itertools import chain
from typing import Any

import numpy as np

from dacl._core.encoding.cells import domain_of, is_missing, number_of
from dacl.results.display import unused_name

# Python refuses to spell a longer integer in decimal.
MOST_BITS = 14_000
LARGE = 1e300  # A number that is smaller is neither such an integer, nor infinite, nor NaN.


def plain(value: Any, within: tuple[int, ...] = ()) -> Any:
    """A value as JSON holds it: null if missing, ISO 8601 for times, seconds for durations.

    What JSON has no type for, such as an infinity or a Decimal, becomes text. `within` has the
    ids of the containers around the value, since one of them may contain itself.
    """
    if value is None or type(value) in (str, bool):
        return value
    if type(value) in (int, float) and -LARGE < value < LARGE:
        return value
    if type(value) is dict and is_plain(value):
        return dict(value)
    if is_missing(value):
        return None
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "iub":
            return value.tolist()
        # `tolist` would turn fine times into integers.
        if value.ndim == 0 or value.dtype.kind not in "mM":
            value = value[()] if value.dtype.kind in "mM" else value.tolist()
            return plain(value, within)
    elif not isinstance(value, Mapping | set | frozenset | list | tuple):
        return plain_scalar(value)
    if id(value) in within:
        return "..."
    within = (*within, id(value))
    if isinstance(value, Mapping):
        return dict(zip(plain_keys(value), [plain(v, within) for v in value.values()], strict=True))
    items = [plain(each, within) for each in value]
    return sorted(items, key=str) if isinstance(value, set | frozenset) else items


def is_plain(record: dict[Any, Any]) -> bool:
    """Whether a dict has only text, ordinary numbers, booleans and None, which JSON has too."""
    for key, value in record.items():
        kind = type(value)
        if type(key) is not str or not (
            kind is str
            or (kind is float and -LARGE < value < LARGE)
            or (kind is int and value.bit_length() <= MOST_BITS)
            or value is None
            or kind is bool
        ):
            return False
    return True


def plain_scalar(value: Any) -> Any:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta | np.timedelta64):
        return number_of(value) if domain_of(value) else str(value)  # a month has no length
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value) if value.bit_length() <= MOST_BITS else hex(value)
    return float(value) if isinstance(value, float) and math.isfinite(value) else str(value)


def plain_keys(mapping: Collection[Any]) -> list[Hashable]:
    """The keys as text. Beside the key "1", the key 1 becomes "1_", so that neither is lost."""
    taken: set[Hashable] = {key for key in mapping if type(key) is str}
    keys = []
    for key in mapping:
        keys.append(key if type(key) is str else unused_name(str(plain(key)), taken))
        taken.add(keys[-1])
    return keys


def keys_for(names: Iterable[Hashable]) -> dict[Any, Any]:
    """The key of each column, by which all parts of an answer tell it from the others."""
    distinct = dict.fromkeys(names)
    return dict(zip(distinct, plain_keys(distinct), strict=True))


def plain_by_column(
    records: Sequence[dict[Any, Any]], columns: Iterable[Hashable]
) -> list[dict[Any, Any]]:
    """Records that may have only some of the `columns`, with the keys that all of those get."""
    if all(map(is_plain, records)):
        return list(map(dict, records))
    keys = keys_for(chain(columns, *records))
    return [{keys[name]: plain(value) for name, value in record.items()} for record in records]
