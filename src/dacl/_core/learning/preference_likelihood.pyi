from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dacl._core.engine.case_base import CaseBase
from dacl.options import Where

_Floats: TypeAlias = NDArray[np.float64]

def rows_of(library: CaseBase, ids: ArrayLike) -> _Floats: ...
def local_distances(
    library: CaseBase, columns: ArrayLike, ideals: _Floats, rows: _Floats
) -> _Floats: ...
def distances(library: CaseBase, weights: _Floats, ideals: _Floats, rows: _Floats) -> _Floats: ...
def log_likelihoods(
    library: CaseBase,
    weights: _Floats,
    ideals: _Floats,
    rows: _Floats,
    beta: float,
    doublings: int,
) -> _Floats: ...
def passing(
    library: CaseBase, where: Where | None, ids: NDArray[np.int64] | None = None
) -> NDArray[np.int64]: ...
