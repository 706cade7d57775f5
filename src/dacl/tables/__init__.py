"""Tables in and out: any table as columns, the kind of each, and columns as a frame again."""

from dacl._core.encoding.cells import DOMAINS, is_missing, number_of, value_of
from dacl._core.encoding.whole_column import Cells

__all__ = ["DOMAINS", "Cells", "is_missing", "number_of", "value_of"]
