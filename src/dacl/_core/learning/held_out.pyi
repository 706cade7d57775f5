from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

from dacl._core.engine.case_base import CaseBase
from dacl.options import QueryOptions

_Rows: TypeAlias = NDArray[np.integer[Any]]
_Weights: TypeAlias = Mapping[Any, float] | None

class HeldOut:
    def __new__(cls, cases: CaseBase, workers: int = 1) -> HeldOut: ...
    def hide(self, rows: _Rows) -> None: ...
    def askable(self, weights: _Weights) -> NDArray[np.bool_]: ...
    def solutions(self) -> NDArray[np.float64]: ...
    def neighbours(self, rows: _Rows, k: int, weights: _Weights) -> NDArray[np.intc]: ...
    def predictions(
        self,
        rows: _Rows,
        ks: Iterable[int],
        **options: Unpack[QueryOptions],
    ) -> NDArray[np.float64]: ...
    def local_distances(
        self, queries: _Rows | dict[Any, Any], others: _Rows
    ) -> NDArray[np.float32]: ...

class HeldOutBatch: ...
