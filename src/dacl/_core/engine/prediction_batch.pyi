from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl._core.engine.predictor import Predictor
from dacl.options import QueryOptions

def predict_table(
    predictor: Predictor,
    size: int,
    table: dict[Hashable, Any],
    k: int | None,
    options: QueryOptions,
    workers: int,
) -> NDArray[np.float64] | list[Any]: ...
def estimate_table(
    predictor: Predictor,
    size: int,
    table: dict[Hashable, Any],
    k: int | None,
    options: QueryOptions,
    workers: int,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def chance_table(
    predictor: Predictor,
    size: int,
    table: dict[Hashable, Any],
    classes: list[Any],
    k: int | None,
    options: QueryOptions,
    workers: int,
) -> NDArray[np.float64]: ...

class PredictionBatch: ...
