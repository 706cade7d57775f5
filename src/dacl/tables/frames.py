"""Columns as a pandas, polars or Arrow table."""

from collections.abc import Callable, Hashable, Mapping
from importlib import import_module
from numbers import Real
from typing import Any

import numpy as np

from dacl._core.encoding.cells import Form, is_missing
from dacl._core.encoding.whole_column import Cells
from dacl.checks import choice
from dacl.options import BACKENDS
from dacl.tables.series import FEW_NUMBERS

TIMES = {Form.DATETIME: "M8[us]", Form.TIMEDELTA: "m8[us]"}
WHOLE = {Form.INTEGER: np.int64, Form.BOOLEAN: np.bool_}


def make_frame(columns: Mapping[Hashable, Any], backend: str) -> Any:
    """Each column is a list, Cells, or an array that the frame may keep."""
    choice("backend", backend, BACKENDS)
    module = import_module(backend)
    made = {name: make_column(values, module) for name, values in columns.items()}
    if backend == "pandas":
        return module.DataFrame(made, copy=False)
    named = {str(name): values for name, values in made.items()}
    return module.DataFrame(named) if backend == "polars" else module.table(named)


def make_column(values: Any, module: Any) -> Any:
    if isinstance(values, Cells):
        return from_cells(values, module)
    if module.__name__ == "pandas":
        # pandas is slow to find the type of a list.
        plain = type(values) is list and set(map(type, values)) in ({float}, {bool})
        return np.array(values) if plain else values
    if isinstance(values, list) or values.dtype == object:
        return one_type(list(values))
    if module.__name__ == "polars":
        return module.Series(values, nan_to_null=True)
    return module.array(values, from_pandas=True)


def from_cells(cells: Cells, module: Any) -> Any:
    """The column that a list of the same values would give, where possible without the list."""
    values, forms = cells.values, cells.forms
    form, blank = Form(forms.max(initial=0)), forms <= Form.NOT_A_NUMBER
    if ((forms == form) | blank).all():
        if form == Form.FLOAT:
            return make_column(np.where(blank, np.nan, values), module)
        if form in TIMES:
            microseconds = np.where(blank, np.nan, np.rint(values * 1e6))
            return make_column(microseconds.astype(TIMES[form]), module)
        if form in WHOLE and not blank.any():
            return make_column(values.astype(WHOLE[form]), module)
        if form == Form.CATEGORY and len(forms) > FEW_NUMBERS:
            # Each kind of missing value counts as one more category.
            keys = np.where(blank, forms, values + Form.FLOAT).astype(np.intp)
            examples = np.full(keys.max() + 1, -1)
            examples[keys] = np.arange(len(keys))
            rows, codes = examples[examples >= 0], (np.cumsum(examples >= 0) - 1)[keys]
            distinct = cells[rows].tolist()
            if module.__name__ == "pandas":
                return module.Series(distinct).take(codes).reset_index(drop=True)
            column = make_column(distinct, module)
            if module.__name__ == "polars":
                return module.Series(column).gather(codes)
            return module.array(column).take(codes)
    return make_column(cells.tolist(), module)


def one_type(values: list[Any]) -> list[Any]:
    """A column of a typed frame: one kind of null, lists for sets, and text for a mixture."""
    values = [None if is_missing(value) else value for value in values]
    kinds = set(map(type, values)) - {type(None)}
    convert: Callable[[Any], Any]
    if kinds & {set, frozenset} and kinds <= {set, frozenset, list, tuple}:
        convert = list
    elif len(kinds) > 1:
        convert = float if all(issubclass(kind, Real) for kind in kinds) else str
    else:
        return values
    return [None if value is None else convert(value) for value in values]
