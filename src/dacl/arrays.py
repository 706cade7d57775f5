"""Short names for the types of the arrays that are passed around most."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Rows: TypeAlias = NDArray[np.integer[Any]]  # These are positions, or codes.
