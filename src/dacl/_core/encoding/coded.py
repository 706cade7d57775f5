"""A whole column of cells, the form in which arrays enter a library and all cases leave it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.cells import Form, is_missing


class Cells(NamedTuple):
    values: NDArray[np.float64]
    forms: NDArray[np.uint8]
    categories: list[Any]  # what the values of CATEGORY and TAG_SET cells stand for
    originals: dict[int, Any]  # the values of ORIGINAL cells, by row

    def present(self) -> NDArray[np.bool_]:
        """Which cells have a value. Markers such as pandas.NA are kept as originals."""
        present: NDArray[np.bool_] = self.forms > Form.NOT_A_NUMBER
        present[[row for row, value in self.originals.items() if is_missing(value)]] = False
        return present
