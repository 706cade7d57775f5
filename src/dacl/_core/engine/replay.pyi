from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.whole_column import Cells
from dacl._core.engine.changes import Changes

def replay_cases(
    changes: Changes,
    columns: dict[Any, Cells],
    ids: NDArray[np.int64],
    groups: NDArray[np.intc],
    notes: NDArray[np.float64],
    next_id: int,
    gone: list[int],
) -> bool: ...
