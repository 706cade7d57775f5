"""Parquet, whose declared types are trusted."""

import json
from functools import partial
from typing import Any

import numpy as np

from dacl.extras import require
from dacl.reading import columns, numbers, vectors
from dacl.reading.arrow import as_numpy, as_source
from dacl.reading.rules import Readers, Rules
from dacl.reading.values import are_iso_times, read_values
from dacl.tables.series import from_runs

# Each of these types of Arrow's has the numpy type that it is stored as, and the one it becomes.
_DTYPES = {"bool": ("?", "?"), "float": ("f4", "f4"), "double": ("f8", "f8")}
_DTYPES |= {"halffloat": ("f2", "f2"), "date32[day]": ("i4", "M8[D]"), "int64": ("i8", "i8")}
_DTYPES |= {f"{u}int{bits}": (f"{u}int{bits}", "i8") for u in ("", "u") for bits in (8, 16, 32)}
_DTYPES |= {f"timestamp[{unit}]": ("i8", f"M8[{unit}]") for unit in ("s", "ms", "us", "ns")}
_DTYPES |= {f"duration[{unit}]": ("i8", f"m8[{unit}]") for unit in ("s", "ms", "us", "ns")}


def parquet_readers(data: bytes) -> Readers:
    pa = require("pyarrow", "cli")
    try:
        table = require("pyarrow.parquet", "cli").ParquetFile(as_source(data)).read()
        table.validate(full=True)
    except (OSError, pa.ArrowException) as error:
        raise ValueError(f"this is a damaged Parquet file: {error}") from None
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return [
        (field.name, partial(_read, pa.types, field, cells.combine_chunks()))
        for field, cells in zip(table.schema, table.columns, strict=True)
        if (field.name, field.type) != ("__index_level_0__", pa.int64())  # pandas numbers its rows.
    ]


def _read(types: Any, field: Any, cells: Any, rules: Rules) -> Any:
    if frequency := _frequency(field):
        cells = _starts(getattr(cells, "storage", cells), frequency)
    if types.is_dictionary(cells.type) and cells.type.ordered and rules.kind is None:
        return _ordered(cells, rules)
    cells = cells.dictionary_decode() if types.is_dictionary(cells.type) else cells
    if getattr(cells.type, "extension_name", None) == "arrow.fixed_shape_tensor":
        cells = cells.storage if len(cells.type.shape) == 1 else cells
    if (lists := _lists_of_floats(types, cells)) and rules.kind in (None, *vectors.KINDS):
        return vectors.read(lists, rules)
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
        if rules.kind is None and vectors.split(next(filter(None, listed), "")):
            rules.doubts.append("its vectors are typed as text: kinds= converts them")
        return [None if text in rules.missing else text for text in listed]
    if rules.kind != "text" and bytes in map(type, listed):
        raise ValueError(f"its type, {kind}, cannot be compared")
    return read_values(listed, rules)


def _lists_of_floats(types: Any, cells: Any) -> list[Any] | None:
    """Each list as a view of the file's numbers, with NaN for a null among them."""
    is_list = types.is_list, types.is_large_list, types.is_fixed_size_list
    if not any(test(cells.type) for test in is_list) or not types.is_floating(
        cells.type.value_type
    ):
        return None
    items = cells.flatten()
    floats = as_numpy(items, _DTYPES[str(items.type)][0])
    floats = (
        np.where(as_numpy(items.is_null(), "?"), np.nan, floats) if items.null_count else floats
    )
    return from_runs(floats, require("pyarrow.compute", "cli").list_value_length(cells).to_pylist())


def _frequency(field: Any) -> str | None:
    """That of a column of pandas' periods. Arrow knows their type only once pandas has told it."""
    if getattr(field.type, "extension_name", None) == "pandas.period":
        return str(field.type.freq)
    notes = field.metadata or {}
    is_period = notes.get(b"ARROW:extension:name") == b"pandas.period"
    return json.loads(notes[b"ARROW:extension:metadata"])["freq"] if is_period else None


def _starts(counts: Any, frequency: str) -> Any:
    """When each period starts. The file has only its number, in a calendar of pandas' own."""
    try:
        from pandas import PeriodIndex
    except ImportError:
        raise ValueError("it holds periods, which only pandas can read: install that") from None
    ordinals = counts.fill_null(np.iinfo(np.int64).min).to_numpy()  # This is how NaT is stored.
    starts = PeriodIndex.from_ordinals(ordinals, freq=frequency).start_time.to_numpy()
    coarse = (starts.astype(f"M8[{unit}]") for unit in ("D", "us"))
    starts = next((each for each in coarse if np.array_equal(each, starts, equal_nan=True)), starts)
    return require("pyarrow", "cli").array(starts, from_pandas=True)


def _ordered(cells: Any, rules: Rules) -> Any:
    """Ordered categories stay Arrow's array, which is how a library learns of their order."""
    if not rules.missing:
        return cells
    pa, pc = require("pyarrow", "cli"), require("pyarrow.compute", "cli")
    kept = [level for level in cells.dictionary.to_pylist() if str(level) not in rules.missing]
    levels = pa.array(kept, cells.type.value_type)
    codes = pc.index_in(cells.dictionary_decode(), levels)
    return pa.DictionaryArray.from_arrays(codes, levels, ordered=True)
