"""A table that was given row by row, as columns."""

from collections.abc import Mapping

import numpy as np

from dacl._core.tree.layout cimport MAX_COLUMNS


def transpose(list rows, names_for):
    """A list for each column of dicts or sequences, with `...` where a row has no such key."""
    cdef dict columns = {}
    cdef list column
    cdef Py_ssize_t number, size = len(rows)
    names = None
    for number, row in enumerate(rows):
        if type(row) is not dict:
            if isinstance(row, Mapping) or hasattr(row, "_asdict"):
                row = dict(row if isinstance(row, Mapping) else row._asdict())
            elif isinstance(row, (list, tuple, np.ndarray)):
                names = names or names_for(len(row))
                if len(row) != len(names):
                    raise ValueError(f"row {number} has {len(row)} values, not {len(names)}")
                row = dict(zip(names, row))
            else:
                raise TypeError(f"row {number} must be a dict, not {row!r}")
        for name, value in (<dict>row).items():
            column = <list>columns.get(name)
            if column is None:
                if len(columns) == MAX_COLUMNS:
                    raise ValueError(f"row {number}: a library holds at most {MAX_COLUMNS:,} columns")
                column = columns[name] = [...] * size
            column[number] = value
    return columns
