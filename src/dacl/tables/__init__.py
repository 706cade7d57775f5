"""Tables in and out: any table as columns, the kind of each, and columns as a frame again."""

from dacl._core.encoding.cells import DOMAINS, is_missing, number_of, value_of
from dacl._core.encoding.place_column import directions
from dacl._core.encoding.whole_column import Cells
from dacl._core.engine.ranges import fences_for, rows_for_fences

__all__ = [
    "DOMAINS",
    "Cells",
    "directions",
    "fences_for",
    "is_missing",
    "number_of",
    "rows_for_fences",
    "value_of",
]
