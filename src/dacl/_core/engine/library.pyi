from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dacl._core.engine.changes import Changes

class Library(Changes):
    def _retain_many(
        self, size: int, columns: dict[Hashable, Any], hints: Mapping[Hashable, Any]
    ) -> Any: ...
    def _load(
        self,
        columns: dict[Hashable, Any],
        ids: ArrayLike,
        groups: ArrayLike,
        notes: NDArray[np.float64],
        next_id: int,
    ) -> None: ...
