"""One column of numpy, pandas, polars or Arrow as a list of values or as Cells.

Each library is asked directly: a layer between costs more than answering dozens of queries.
"""

from collections.abc import Callable
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.cells import Form
from dacl._core.encoding.survey import forms_for
from dacl._core.encoding.whole_column import Cells
from dacl.attributes import Attribute, Nominal, Ordinal

Values: TypeAlias = list[Any] | Cells
Hinted: TypeAlias = tuple[Values, Attribute | None]  # with the attribute that its type asks for
NUMBER_FORMS = {"f": Form.FLOAT, "i": Form.INTEGER, "u": Form.INTEGER, "b": Form.BOOLEAN}
NARROW_FORMS = {"f": Form.FLOAT32, "e": Form.FLOAT16}  # by the character of the dtype
PLAIN_NUMBERS = "?d" + np.typecodes["AllInteger"]  # `tolist` loses nothing of these
# Up to these sizes, a list is quicker to make and to read than Cells.
FEW_NUMBERS = 128
FEW_WORDS = 1024
SAMPLE = 400  # rows, among which up to some 50,000 categories mostly show a repeat


def from_series(given: Any) -> Hinted:
    if hasattr(given, "factorize") and not hasattr(given, "nlevels"):  # pandas, but no Index
        if isinstance(given.dtype, np.dtype):
            return from_array(given.to_numpy()), None
        return from_pandas(getattr(given, "array", given))
    if hasattr(given, "to_physical"):
        return from_polars(given)
    return from_arrow(given) if hasattr(given, "to_pylist") else (list(given), None)


def from_pandas(array: Any) -> Hinted:
    """One of pandas' extension arrays."""
    dtype, kind = array.dtype, array.dtype.kind
    if hasattr(dtype, "ordered"):
        hint = ordinal(dtype.categories.tolist()) if dtype.ordered else Nominal()
        if dtype.categories.dtype.kind in "mM":
            return array.tolist(), hint  # no form stands for NaT
        if len(dtype.categories) > len(array) + FEW_WORDS:
            array = array.remove_unused_categories()
        return from_codes(array.codes, array.categories.tolist(), Form.NOT_A_NUMBER), hint
    if kind in NUMBER_FORMS and hasattr(dtype, "numpy_dtype"):
        filled = array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return from_array(filled, array.isna()), None
    if hasattr(dtype, "pyarrow_dtype"):
        if kind == "m" or (kind == "M" and getattr(dtype.pyarrow_dtype, "tz", "date") is None):
            return from_arrow(array.__arrow_array__())
        if hasattr(dtype.pyarrow_dtype, "ordered"):
            return array.tolist(), Nominal()
        if dtype.type is list:
            return from_arrow(array.__arrow_array__())
    if dtype.type is str and worth_coding(array, type(array).tolist):
        codes, words = array.factorize()
        # No form stands for pandas.NA.
        if isinstance(dtype.na_value, float) or codes.min() >= 0:
            return from_codes(codes, words.tolist(), Form.NOT_A_NUMBER), None
    # Arrow lists a short column three times as fast, but would turn pandas' blanks into None.
    is_arrow_text = dtype.type is str and getattr(dtype, "storage", None) == "pyarrow"
    if is_arrow_text and not (text := array.__arrow_array__()).null_count:
        return text.to_pylist(), None
    return array.tolist(), None


def from_polars(series: Any) -> Hinted:
    import polars as pl

    dtype = series.dtype
    kind = type(dtype)
    if kind is pl.Boolean or dtype.is_float() or dtype.is_integer():
        narrow, too_wide = dtype.is_float() and kind is not pl.Float64, "128" in kind.__name__
        if too_wide or (len(series) <= FEW_NUMBERS and not narrow):
            return series.to_list(), None
        if not series.null_count():
            return from_array(series.to_numpy()), None
        filled = series.fill_null(False if kind is pl.Boolean else 0)
        return from_array(filled.to_numpy(), series.is_null().to_numpy()), None
    if kind in (pl.Date, pl.Duration) or (kind is pl.Datetime and dtype.time_zone is None):
        return from_array(series.to_numpy()), None
    if kind is pl.Datetime and dtype.time_unit == "ns":
        return zoned_nanoseconds(series.name, series.to_list(), series.to_numpy()), None
    if kind is pl.Time:
        refuse_finer_times(series.to_physical().fill_null(0).to_numpy(), series.name)
    if kind in (pl.List, pl.Array) and dtype.inner.is_float():
        lists = series.cast(pl.List(dtype.inner))
        full = lists.filter(lists.list.len() > 0)
        if len(full) and not (numbers := full.explode()).null_count():
            return from_runs(numbers.to_numpy(), lists.list.len().to_list()), None
    hint: Attribute | None = Nominal() if kind is pl.Categorical else None
    if kind is pl.Enum:
        hint = ordinal(dtype.categories.to_list())
    if kind not in (pl.String, pl.Categorical, pl.Enum) or not worth_coding(
        series, pl.Series.to_list
    ):
        return series.to_list(), hint
    if kind is not pl.Enum:
        text = series.cast(pl.String)
        series = text.cast(pl.Enum(text.unique().drop_nulls()))
    return from_codes(series.to_physical().to_numpy(), series.dtype.categories.to_list()), hint


def from_arrow(array: Any) -> Hinted:
    import pyarrow as pa

    kind, types = array.type, pa.types
    if types.is_floating(kind) or types.is_integer(kind) or types.is_boolean(kind):
        narrow = types.is_float32(kind) or types.is_float16(kind)
        if len(array) <= FEW_NUMBERS and not narrow:
            return array.to_pylist(), None
        if not array.null_count:
            return from_array(np.asarray(array)), None
        filled = array if narrow else array.fill_null(False if types.is_boolean(kind) else 0)
        return from_array(np.asarray(filled), np.asarray(array.is_null())), None
    naive = types.is_timestamp(kind) and kind.tz is None
    if naive or types.is_duration(kind) or types.is_date32(kind):
        return from_array(np.asarray(array)), None
    is_list = types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)
    if is_list and types.is_floating(kind.value_type):
        import pyarrow.compute as pc

        if not (numbers := pc.list_flatten(array)).null_count:
            return from_runs(np.asarray(numbers), pc.list_value_length(array).to_pylist()), None
    text = types.is_string(kind) or types.is_large_string(kind)
    if not types.is_dictionary(kind) and not (text and worth_coding(array, type(array).to_pylist)):
        return array.to_pylist(), None
    coded = array.dictionary_encode() if text else array
    if isinstance(coded, pa.ChunkedArray):
        coded = coded.combine_chunks()
    hint: Attribute | None = None
    if not text:
        hint = ordinal(coded.dictionary.to_pylist()) if kind.ordered else Nominal()
        if len(coded.dictionary) > len(coded) or coded.dictionary.null_count:
            return coded.to_pylist(), hint
    return from_codes(np.asarray(coded.indices), coded.dictionary.to_pylist()), hint


def from_runs(numbers: NDArray[Any], lengths: list[int | None]) -> list[Any]:
    """Lists of floats that lie end to end, as an array for each. A length of None is no list."""
    ends = accumulate(length or 0 for length in lengths)
    return [
        None if length is None else numbers[end - length : end]
        for length, end in zip(lengths, ends, strict=True)
    ]


def zoned_nanoseconds(name: str, rounded: list[Any], instants: NDArray[Any]) -> list[Any]:
    """Python's datetime ends at microseconds, so only pandas can hold a finer time with a zone."""
    finer = np.flatnonzero((instants.view(np.int64) % 1000 != 0) & ~np.isnat(instants))
    if not len(finer):
        return rounded
    try:
        from pandas import Timestamp
    except ImportError:
        raise ValueError(
            f"row {finer[0]}, column {name!r}: a time with both a zone and nanoseconds needs "
            "pandas; install it, or cast the column to microseconds"
        ) from None
    for row in finer.tolist():
        rounded[row] = Timestamp(instants[row], tz="UTC").tz_convert(rounded[row].tzinfo)
    return rounded


def refuse_finer_times(nanoseconds: NDArray[Any], name: str) -> None:
    if len(finer := np.flatnonzero(nanoseconds % 1000)):
        raise ValueError(
            f"row {finer[0]}, column {name!r}: a time of day holds no nanoseconds; "
            "round the column to microseconds, or cast it to a duration"
        )


def ordinal(levels: list[Any]) -> Ordinal | None:
    return Ordinal(levels) if levels else None


def worth_coding(words: Any, listed: Callable[[Any], list[Any]]) -> bool:
    """Codes do not pay for a short column, or for one of ids or names, where no word repeats."""
    return len(words) > FEW_WORDS and len(set(listed(words[:SAMPLE]))) < SAMPLE


def from_codes(codes: NDArray[Any], categories: list[Any], blank: Form = Form.NONE) -> Cells:
    """A code that is negative or NaN marks a missing value."""
    forms = np.full(len(codes), Form.CATEGORY, np.uint8)
    forms[~(codes >= 0)] = blank
    return Cells(codes.astype(np.float64), forms, categories, {})


def from_array(array: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> Values:
    if missing is None and array.dtype.char in PLAIN_NUMBERS and len(array) <= FEW_NUMBERS:
        few: list[Any] = array.tolist()
        return few
    if hasattr(array, "mask"):
        array, missing = np.asarray(array), np.ma.getmaskarray(array)
    kind = array.dtype.kind
    if array.ndim == 1 and kind in "mM":
        missing = np.isnat(array) if missing is None else missing | np.isnat(array)
        cells = time_cells(array, missing)
    elif array.ndim == 1 and kind in NUMBER_FORMS:
        cells = number_cells(array)
    else:
        cells = None
    if cells is not None:
        if missing is not None:
            return Cells(cells.values, np.where(missing, np.uint8(Form.NONE), cells.forms), [], {})
        return cells
    # The rows of a matrix of floats stay arrays, so that float32 stays float32.
    is_matrix = array.ndim == 2 and kind == "f"
    listed: list[Any] = list(np.ascontiguousarray(array)) if is_matrix else array.tolist()
    if kind in "mM" and any(type(value) is int for value in listed):
        listed = list(array)  # `tolist` makes plain integers of what Python's times cannot hold
    if missing is not None:
        for row in np.flatnonzero(missing.reshape(len(array), -1).any(1)):
            listed[row] = None
    return listed


def number_cells(array: NDArray[Any]) -> Cells | None:
    if array.itemsize > 8:
        return None
    values = np.require(array, np.float64, "A")
    form = NARROW_FORMS.get(array.dtype.char, NUMBER_FORMS[array.dtype.kind])
    is_wide_integer = array.dtype.kind != "f" and array.itemsize == 8
    if is_wide_integer and np.abs(values).max(initial=0) >= 2**53:
        return None
    return Cells(values, forms_for(values, form), [], {})


def time_cells(array: NDArray[Any], missing: NDArray[np.bool_]) -> Cells | None:
    """Times as seconds, unless float64 would lose some of their digits."""
    microseconds = array.astype(f"{array.dtype.kind}8[us]")
    values = np.where(missing, 0, microseconds.astype(np.int64)) / 1e6
    if np.abs(values).max(initial=0) >= 2**32 or not ((microseconds == array) | missing).all():
        return None
    form = Form.DATE if array.dtype.str.endswith("[D]") else Form.DATETIME
    forms = np.full(len(array), Form.TIMEDELTA if array.dtype.kind == "m" else form, np.uint8)
    return Cells(values, forms, [], {})
