"""Arrow's arrays as columns. Arrow's own `to_numpy` would import pandas, which takes long."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl.extras import require
from dacl.reading import columns, numbers
from dacl.reading.cells import BLANK_WORDS, read_cells, read_distinct, tidy
from dacl.reading.rules import Rules

SAMPLE_ROWS = 1_000
_DECIMAL = r"-?(0|[1-9][0-9]{0,14})([.][0-9]+([eE][-+]?[0-9]{1,2})?|[eE][-+][0-9]{1,2})?"
_MOMENT = r"[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,6})?)?"
# Arrow and `cells` agree on these spellings: each has its decimal mark and its type.
_PLAIN = {
    r"0|-?[1-9][0-9]{0,17}": ("", "int64"),
    _DECIMAL: (".", "float64"),
    _DECIMAL.replace(".", ","): (",", "float64"),
    _MOMENT: ("", "M8[us]"),
}


def as_source(data: bytes) -> Any:
    """A copy of the bytes, in Arrow's own memory, for its readers to read.

    Arrow's threads may let go of a source after the read has returned. For Python's bytes they
    would take the GIL, which can crash Python while tracemalloc stops (CPython issue 128679).
    """
    pa = require("pyarrow", "cli")
    buffer = pa.allocate_buffer(len(data))
    pa.FixedSizeBufferWriter(buffer).write(data)
    return pa.BufferReader(buffer)


def as_numpy(array: Any, dtype: Any) -> NDArray[Any]:
    """A view of a flat array, whatever its nulls happen to hold."""
    if dtype == "?":
        return as_numpy(array.cast("uint8"), np.uint8).astype(bool)
    return np.frombuffer(array.buffers()[1] or b"", dtype, array.offset + len(array))[
        array.offset :
    ]


def read_written(cells: Any, rules: Rules) -> columns.Column:
    """Read a column of written cells. Arrow converts a long one that is spelled plainly."""
    cells = cells.combine_chunks()
    if len(cells) <= SAMPLE_ROWS:
        return read_cells(cells.to_pylist(), rules)  # This spares the import of Arrow's functions.
    if rules.kind in (None, "numeric"):
        sample = set(map(tidy, cells[:SAMPLE_ROWS].to_pylist())) - rules.missing
        sample = {cell for cell in sample if cell.lower() not in BLANK_WORDS}
        for pattern in _PLAIN:
            if sample and all(re.fullmatch(pattern, cell) for cell in sample):
                # Whatever is wrong with the column, the full rules will say it better.
                with suppress(ValueError):
                    return _read_plain(cells, pattern, sample, rules)
    coded = cells.dictionary_encode()
    return read_distinct(coded.dictionary.to_pylist(), as_numpy(coded.indices, np.int32), rules)


def _read_plain(cells: Any, pattern: str, sample: set[str], rules: Rules) -> columns.Column:
    import pyarrow.compute as pc

    mark, dtype = _PLAIN[pattern]
    cells = pc.ascii_trim_whitespace(cells)
    plain = pc.match_substring_regex(cells, f"^({pattern})$")
    for code in rules.missing:
        plain = pc.and_not(plain, pc.match_substring_regex(cells, f"^{re.escape(code)}$"))
    others = set(map(tidy, cells.filter(pc.invert(plain)).unique().to_pylist())) - rules.missing
    if any(cell.lower() not in BLANK_WORDS for cell in others):
        raise ValueError("a cell is not spelled plainly")
    parts = filter(None, map(numbers.split, sample))
    if mark and numbers.decimal_mark(parts, rules) != mark:
        raise ValueError("the sample does not settle the decimal mark")
    cells = pc.replace_substring(cells, ",", ".") if mark == "," else cells
    present, values = as_numpy(plain, "?"), np.zeros(len(cells), dtype)
    values[present] = as_numpy(cells.filter(plain).cast(dtype.replace("M8", "timestamp")), dtype)
    return columns.narrowed(numbers.without_codes(columns.masked(values, ~present), rules.missing))
