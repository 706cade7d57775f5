from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dacl._core.engine.case_base import Retrieval

_Rows: TypeAlias = NDArray[np.integer[Any]]
_Weights: TypeAlias = Mapping[Any, float] | None

class Trials:
    def __new__(cls, library: Retrieval, workers: int = 1) -> Trials: ...
    def hide(self, rows: _Rows) -> None: ...
    def askable(self, weights: _Weights) -> NDArray[np.bool_]: ...
    def solutions(self) -> NDArray[np.float64]: ...
    def neighbours(self, rows: _Rows, k: int, weights: _Weights) -> NDArray[np.intc]: ...
    def predictions(
        self,
        rows: _Rows,
        ks: Iterable[int],
        weights: _Weights = None,
        search: str | None = None,
        probe: int | None = None,
    ) -> NDArray[np.float64]: ...
    def local_distances(self, queries: _Rows | list[Any], others: _Rows) -> NDArray[np.float32]: ...
