from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.column import Column
from dacl._core.engine.adaptation import Adaptation
from dacl._core.engine.case_base import CaseBase
from dacl._core.learning.polls import Polls
from dacl.options import QueryOptions

_Rows: TypeAlias = NDArray[np.integer[Any]]
_Weights: TypeAlias = Mapping[Any, float] | None

def asked_cells(column: Column, values: list[Any]) -> NDArray[np.float64]: ...
def rounded_together(cases: CaseBase, column: Column) -> tuple[Any, Any] | None: ...

class HeldOut:
    def __new__(
        cls,
        cases: CaseBase,
        workers: int = 1,
        groups: Column | None = None,
        time: Column | None = None,
    ) -> HeldOut: ...
    def hide(self, rows: _Rows) -> None: ...
    def pair_copies(self, originals: _Rows) -> None: ...
    def digests(self, columns: list[Column]) -> NDArray[np.uint64]: ...
    def worth(self, effects: Adaptation | None, rows: _Rows) -> NDArray[np.float64]: ...
    def askable(self, weights: _Weights) -> NDArray[np.bool_]: ...
    def cells(self, column: Column, rows: _Rows | slice = ...) -> NDArray[np.float64]: ...
    def expected(self, effects: Adaptation | None) -> NDArray[np.float64]: ...
    def poll(
        self,
        rows: _Rows,
        k: int,
        before: float = ...,
        left_out: Iterable[Any] = (),
        **options: Unpack[QueryOptions],
    ) -> Polls: ...
    def local_distances(
        self, queries: _Rows | dict[Any, Any], others: _Rows
    ) -> NDArray[np.float32]: ...

class PollBatch: ...
