from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dacl._core.column import Column
from dacl._core.retrieval import Retrieval

class Library(Retrieval):
    def retain(self, case: Any) -> Any: ...
    def revise(self, case_id: Any, changes: Mapping[Any, Any]) -> None: ...
    def forget(self, ids: Any) -> None: ...
    def _start(self, columns: list[Column], settings: dict[str, Any], notes: int = 0) -> None: ...
    def _reconfigured(self) -> None: ...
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
