from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl._core.engine.case_base import CaseBase
from dacl._core.engine.engine import Engine

def case_pairs(
    cases: CaseBase, radius: float, options: dict[str, Any], workers: int
) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...
def point_pairs(
    points: Engine, searcher: Any, cosine_radius: float, workers: int
) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...

class Pairing: ...
class CasePairing: ...
