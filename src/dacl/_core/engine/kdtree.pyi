from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dacl._core.engine.engine import Engine

class Points(Engine):
    @property
    def width(self) -> int: ...
    @property
    def _names(self) -> list[str] | None: ...
    def query(
        self, points: ArrayLike, k: int = 1, search: str | None = None, workers: int = 1
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...
    def query_radius(
        self, points: ArrayLike, radius: float, search: str | None = None, workers: int = 1
    ) -> tuple[Any, Any]: ...
    def add(self, points: ArrayLike) -> Any: ...
    def remove(self, ids: ArrayLike) -> None: ...
    def _start(
        self,
        points: ArrayLike,
        metric: str,
        settings: dict[str, Any],
        ids: ArrayLike | None = None,
        next_id: int = 0,
        names: list[str] | None = None,
    ) -> None: ...
    def _visits(self, point: ArrayLike, k: int, search: str) -> dict[str, Any]: ...
    def _contents(self) -> tuple[NDArray[np.float64], NDArray[np.int64], int]: ...
