from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl._core.engine.case_base import CaseBase
from dacl.options import QueryOptions

def retrieve_table(
    cases: CaseBase,
    size: int,
    table: dict[Hashable, Any],
    k: int | None,
    radius: float | None,
    options: QueryOptions,
    workers: int,
) -> tuple[Any, Any]: ...
def retrieve_others(
    cases: CaseBase, ids: NDArray[np.int64], k: int, options: QueryOptions, workers: int
) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...

class TableBatch: ...
