"""Parquet, whose declared types are trusted."""

from functools import partial
from typing import Any

import numpy as np

from dacl.extras import require
from dacl.reading import columns, numbers
from dacl.reading.arrow import as_numpy
from dacl.reading.rules import Readers, Rules
from dacl.reading.values import are_iso_times, read_values

# Each of these types of Arrow's has the numpy type that it is stored as, and the one it becomes.
_DTYPES = {"bool": ("?", "?"), "float": ("f4", "f4"), "double": ("f8", "f8")}
_DTYPES |= {"halffloat": ("f2", "f2"), "date32[day]": ("i4", "M8[D]"), "int64": ("i8", "i8")}
_DTYPES |= {f"{u}int{bits}": (f"{u}int{bits}", "i8") for u in ("", "u") for bits in (8, 16, 32)}
_DTYPES |= {f"timestamp[{unit}]": ("i8", f"M8[{unit}]") for unit in ("s", "ms", "us", "ns")}
_DTYPES |= {f"duration[{unit}]": ("i8", f"m8[{unit}]") for unit in ("s", "ms", "us", "ns")}


def parquet_readers(data: bytes) -> Readers:
    pa = require("pyarrow", "cli")
    try:
        table = require("pyarrow.parquet", "cli").ParquetFile(pa.BufferReader(data)).read()
        table.validate(full=True)
    except (OSError, pa.ArrowException) as error:
        raise ValueError(f"this is a damaged Parquet file: {error}") from None
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return [
        (field.name, partial(_read, pa.types, cells.combine_chunks()))
        for field, cells in zip(table.schema, table.columns, strict=True)
        if (field.name, field.type) != ("__index_level_0__", pa.int64())  # pandas numbers its rows.
    ]


def _read(types: Any, cells: Any, rules: Rules) -> columns.Column:
    cells = cells.dictionary_decode() if types.is_dictionary(cells.type) else cells
    if str(kind := cells.type) in _DTYPES and rules.kind in (None, "nominal", "numeric"):
        stored, wanted = _DTYPES[str(kind)]
        values = as_numpy(cells, stored).astype(wanted)
        absent = as_numpy(cells.is_null(), "?")
        for code in rules.missing if values.dtype.kind == "M" else ():
            absent |= are_iso_times([code]) and values == np.datetime64(code)
        return numbers.without_codes(columns.masked(values, absent), rules.missing)
    # Arrow would cut the nanoseconds off a time of day, where this cast refuses to.
    listed = (cells.cast("time64[us]") if types.is_time64(kind) else cells).to_pylist()
    if str(kind).endswith(("string", "string_view")) and rules.kind in (None, "nominal", "text"):
        return [None if text in rules.missing else text for text in listed]
    if rules.kind != "text" and bytes in map(type, listed):
        raise ValueError(f"its type, {kind}, cannot be compared")
    return read_values(listed, rules)
