"""A whole column of cells, the form in which arrays enter a library and all cases leave it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Cells(NamedTuple):
    values: NDArray[np.float64]
    forms: NDArray[np.uint8]
    categories: list[Any]  # what the values of CATEGORY and TAG_SET cells stand for
    originals: dict[int, Any]  # the values of ORIGINAL cells, by row
