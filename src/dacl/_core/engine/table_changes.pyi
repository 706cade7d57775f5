from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dacl._core.encoding.whole_column import Cells
from dacl._core.engine.changes import Changes

_R = TypeVar("_R")

def retain_table(
    changes: Changes,
    size: int,
    table: Mapping[Hashable, Any],
    hints: Mapping[Hashable, Any],
    ids: ArrayLike | None = None,
) -> NDArray[Any]: ...
def load_table(
    changes: Changes,
    columns: dict[Any, Cells],
    ids: ArrayLike,
    groups: ArrayLike,
    notes: NDArray[np.float64],
    next_id: int,
    ranges: dict[str, Any] | None,
) -> None: ...
def prune_cases(changes: Changes, choose: Callable[[], tuple[NDArray[np.int64], _R]]) -> _R: ...
