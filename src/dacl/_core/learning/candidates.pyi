from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl._core.engine.case_base import CaseBase

def within_reach(
    cases: CaseBase, answers: Any, mismatches: float, options: Mapping[str, Any]
) -> tuple[dict[Any, Any], NDArray[np.float64], NDArray[np.int64]]: ...
def differences_among(
    cases: CaseBase, ids: NDArray[np.int64], names: list[Any]
) -> NDArray[np.float32]: ...
