"""Python values as JSON and back, with their types. Decoding builds only what is listed here.

A JSON object is always one tag with its payload, such as {"tuple": [1, 2]}.
"""

import json
import math
import reprlib
import sys
from base64 import b64decode, b64encode
from collections import OrderedDict
from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from importlib import import_module
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np

from dacl.attributes.measure import FreeWeight
from dacl.storage.errors import NotSupplied

MAX_NESTING = 64
# A few bytes can describe a billion rows with no columns, and listing those would take all memory.
MOST_EMPTY_ROWS = 2**16
AS_THEY_ARE = frozenset({str, bool, type(None)})
TEXTS: dict[type, str] = {
    Decimal: "decimal",
    UUID: "uuid",
    date: "date",
    type(Path()): "path",
    PurePosixPath: "posix_path",
    PureWindowsPath: "windows_path",
}
COLLECTIONS: dict[type, str] = {tuple: "tuple", set: "set", frozenset: "frozenset"}
MAPPINGS: dict[type, str] = {dict: "dict", OrderedDict: "ordered_dict"}
JSON = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))


def as_bytes(tree: Any) -> bytes:
    return JSON.encode(tree).encode("utf-8", "surrogatepass")


def is_plain(value: Any) -> bool:
    kind = type(value)
    if kind is float:
        return math.isfinite(value)
    return -(2**63) <= value < 2**63 if kind is int else kind in AS_THEY_ARE


def empty_rows(array: Any) -> int:
    return 0 if array.size else math.prod(array.shape[: array.shape.index(0)])


class Encoder:
    """Turns users' values into trees that JSON can hold. Subclasses know of more in `other`."""

    most_empty_rows: float = MOST_EMPTY_ROWS

    def encode(self, value: Any, depth: int = 0) -> Any:
        if is_plain(value):
            return value
        if depth > MAX_NESTING:
            raise TypeError(f"a file cannot hold a value nested more than {MAX_NESTING} deep")
        kind = type(value)
        if kind is list:
            return self.each(value, depth)
        if kind in COLLECTIONS:
            return {COLLECTIONS[kind]: self.each(value, depth)}
        if kind in MAPPINGS:
            return {MAPPINGS[kind]: [self.pair(k, v, depth + 1) for k, v in value.items()]}
        if kind is np.ndarray and empty_rows(value) > self.most_empty_rows:
            raise TypeError(f"a file cannot hold an array of {empty_rows(value):,} empty rows")
        if kind is np.ndarray and value.dtype == object:
            return {"objects": [value.shape, self.each(value.ravel().tolist(), depth)]}
        if isinstance(value, Enum):
            return {"enum": [kind.__qualname__, self.encode(value.value, depth + 1)]}
        if kind.__name__ == "Interval" and is_from_pandas(value):
            return {"interval": self.each([value.left, value.right, value.closed], depth)}
        return (
            scalar(value) or numpy_value(value) or pandas_value(value) or self.other(value, depth)
        )

    def each(self, values: Iterable[Any], depth: int) -> list[Any]:
        if AS_THEY_ARE.issuperset(map(type, values)):
            return list(values)
        return [self.encode(value, depth + 1) for value in values]

    def pair(self, key: Any, value: Any, depth: int) -> list[Any]:
        return [self.encode(key, depth), self.encode(value, depth)]

    def other(self, value: Any, depth: int) -> Any:
        raise TypeError(
            f"a file cannot hold {reprlib.repr(value)}, a {type(value).__name__}; "
            "give it as text, numbers, or a tuple or dict of those"
        )


def scalar(value: Any) -> dict[str, Any] | None:
    kind = type(value)
    if kind in TEXTS:
        return {TEXTS[kind]: str(value)}
    if kind is int:
        return {"int": hex(value)}
    if kind is float or kind is FreeWeight:
        return {"float" if kind is float else "free_weight": repr(float(value))}
    if kind is complex:
        return {"complex": repr(value)}
    if kind is Fraction:
        return {"fraction": [hex(value.numerator), hex(value.denominator)]}
    if kind is bytes or kind is bytearray:
        return {kind.__name__: b64encode(value).decode()}
    if kind is timedelta:
        return {"timedelta": [value.days, value.seconds, value.microseconds]}
    if kind is datetime or kind is time:
        return {kind.__name__: [value.replace(tzinfo=None).isoformat(), *zone_of(value)]}
    return None


def zone_of(value: datetime | time) -> tuple[str | int | None, int]:
    """A zone's name, or else its offset in microseconds; and which of a repeated hour it is."""
    offset, name = value.utcoffset(), getattr(value.tzinfo, "key", None)
    if name is not None:
        return name, value.fold
    if offset is None:
        return None, value.fold
    name = getattr(value.tzinfo, "zone", None)  # pytz, which pandas 2 uses, has no folds
    for fold in (0, 1) if name else ():
        if value.replace(tzinfo=ZoneInfo(str(name)), fold=fold).utcoffset() == offset:
            return name, fold
    return offset // timedelta(microseconds=1), 0


def numpy_value(value: Any) -> dict[str, Any] | None:
    if value is np.ma.masked:
        return {"masked": None}
    if not (type(value) is np.ndarray or isinstance(value, np.generic)):
        return None
    array = np.asarray(value)
    if array.dtype.kind not in "biufcmMSU":
        return None
    tag = "array" if type(value) is np.ndarray else "numpy"
    return {tag: [array.dtype.str, array.shape, b64encode(array.tobytes()).decode()]}


def is_from_pandas(value: Any) -> bool:
    return type(value).__module__.partition(".")[0] == "pandas"


def pandas_value(value: Any) -> dict[str, Any] | None:
    if not is_from_pandas(value):
        return None
    pandas, kind = sys.modules["pandas"], type(value)
    if value is pandas.NA or value is pandas.NaT:
        return {"pandas_missing": "NA" if value is pandas.NA else "NaT"}
    if kind is pandas.Timestamp:
        zone, _ = zone_of(value.to_pydatetime(warn=False))
        return {"timestamp": [numpy_value(value.asm8), zone]}
    if kind is pandas.Timedelta:
        return {"pandas_timedelta": numpy_value(value.asm8)}
    return {"period": [value.ordinal, value.freqstr]} if kind is pandas.Period else None


def zone_from(zone: str | int | None) -> Any:
    if zone is None or isinstance(zone, str):
        return zone and ZoneInfo(zone)
    return timezone(timedelta(microseconds=zone))


def array_from(dtype: str, shape: list[int], data: str) -> Any:
    kind = np.dtype(str(dtype))
    if kind.kind not in "biufcmMSU":
        raise ValueError(f"an array cannot be of type {dtype!r}")
    array = np.frombuffer(b64decode(data), kind).reshape(shape).copy()
    if kind.kind == "U" and array.ravel().view(f"{kind.str[0]}u4").max(initial=0) > sys.maxunicode:
        raise ValueError("an array holds text that is not Unicode")
    return array


def timestamp_from(moment: np.datetime64, zone: str | int | None) -> Any:
    stamp = import_module("pandas").Timestamp(moment)
    return stamp if zone is None else stamp.tz_localize("UTC").tz_convert(zone_from(zone))


def clock_reader(kind: type[datetime] | type[time]) -> Callable[[Any], Any]:
    return lambda p: kind.fromisoformat(p[0]).replace(tzinfo=zone_from(p[1]), fold=p[2])


READERS: dict[str, Callable[[Any], Any]] = {
    **{tag: kind for kind, tag in (TEXTS | COLLECTIONS | MAPPINGS).items()},
    "date": date.fromisoformat,
    "int": lambda text: int(text, 16),
    "float": float,
    "free_weight": FreeWeight,
    "complex": complex,
    "fraction": lambda parts: Fraction(int(parts[0], 16), int(parts[1], 16)),
    "bytes": b64decode,
    "bytearray": lambda text: bytearray(b64decode(text)),
    "timedelta": lambda parts: timedelta(*parts),
    "datetime": clock_reader(datetime),
    "time": clock_reader(time),
    "masked": lambda _: np.ma.masked,
    "array": lambda parts: array_from(*parts),
    "numpy": lambda parts: array_from(*parts)[()],
    "objects": lambda parts: np.fromiter(parts[1], object, len(parts[1])).reshape(parts[0]),
    "pandas_missing": lambda name: getattr(
        import_module("pandas"), "NA" if name == "NA" else "NaT"
    ),
    "timestamp": lambda parts: timestamp_from(*parts),
    "pandas_timedelta": lambda span: import_module("pandas").Timedelta(span),
    "period": lambda parts: import_module("pandas").Period(ordinal=parts[0], freq=parts[1]),
    "interval": lambda parts: import_module("pandas").Interval(*parts),
}


class Decoder:
    """`enums` are the user's own classes, whose members a file names by class and value."""

    def __init__(self, enums: Iterable[type[Enum]] = ()) -> None:
        self.enums = {kind.__qualname__: kind for kind in enums}
        self.readers = READERS | {"enum": self.member}
        self.json = json.JSONDecoder(object_hook=self.tagged)
        self.most_empty_rows = MOST_EMPTY_ROWS

    def decode(self, data: bytes) -> Any:
        # A catalogue's notes have an empty row for each item, whose other parts take some bytes.
        self.most_empty_rows = max(MOST_EMPTY_ROWS, len(data))
        return self.json.decode(data.decode("utf-8", "surrogatepass"))

    def tagged(self, entry: dict[str, Any]) -> Any:
        ((tag, payload),) = entry.items()
        if tag not in self.readers:
            raise ValueError(f"a value has the unknown tag {tag!r}")
        value = self.readers[tag](payload)
        if type(value) is np.ndarray and empty_rows(value) > self.most_empty_rows:
            raise ValueError(f"an array has {empty_rows(value):,} empty rows")
        return value

    def member(self, parts: list[Any]) -> Enum:
        name, value = parts
        if name not in self.enums:
            raise NotSupplied(
                f"the file holds members of your enum {name!r}; pass it again in enums=[...]"
            )
        return self.enums[name](value)
