"""One value as a short line of text."""

from typing import Any

import numpy as np

from dacl.results.display import cell_text

SHORT_VECTOR = 4


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def brief(value: Any) -> str:
    """One short line for a cell. A long vector shows only its start and its length."""
    is_row = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
    if not is_row or not len(value) or not all(isinstance(v, float | np.floating) for v in value):
        return cell_text(value)
    if len(value) <= SHORT_VECTOR:
        return f"({', '.join(cell_text(float(number)) for number in value)})"
    return f"({value[0]:.3g}, {value[1]:.3g}, ... {len(value):,} numbers)"
