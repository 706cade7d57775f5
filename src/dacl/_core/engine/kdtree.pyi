from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dacl._core.engine.engine import Engine
from dacl.options import PointMetric, Search

class PointEngine(Engine):
    @property
    def names(self) -> list[str] | None: ...
    def start(
        self,
        points: ArrayLike,
        metric: PointMetric,
        settings: dict[str, Any],
        ids: ArrayLike | None = None,
        next_id: int = 0,
        names: list[str] | None = None,
    ) -> None: ...
    def take_over(self, other: PointEngine) -> None: ...
    def replay(
        self, points: ArrayLike, ids: NDArray[np.int64], next_id: int, gone: list[int]
    ) -> None: ...
    def pairs(
        self, radius: float, workers: int
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...
    def work_of(
        self, point: ArrayLike, k: int, search: Search
    ) -> tuple[int, int, list[list[int]], int]: ...
    def points(self) -> NDArray[np.float64]: ...

class Points:
    """The verbs of a KDTree that must run no Python frame."""
    @property
    def _engine(self) -> PointEngine: ...
    def __len__(self) -> int: ...
    def query(
        self,
        points: ArrayLike,
        k: int = 1,
        search: Search | None = None,
        workers: int = 1,
        radius: float | None = None,
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """Find the k nearest stored points. Of points at one distance, the earlier comes first.

        Args:
            points: One point, or a matrix with a point in each row.
            k: How many to find for each. Fewer come back if the tree holds fewer.
            search: "exact", the default; "pme" or "descent", which may miss some; or "scan".
            workers: How many threads share a matrix of points, or -1 for one on each processor.
            radius: The greatest distance, which counts as inside. One point may then get fewer
                than k. The rows of a matrix are filled up with infinite distances and ids of -1.

        Returns:
            The distances and the ids, nearest first: vectors for one point, and otherwise matrices.

        Example:
            >>> tree = dacl.KDTree([[0, 0], [3, 4], [9, 9]])
            >>> tree.query([3, 3], k=2)[1]
            array([1, 0])
        """
    def query_radius(
        self, points: ArrayLike, radius: float, search: Search | None = None, workers: int = 1
    ) -> tuple[Any, Any]:
        """Find all stored points within a distance.

        Args:
            points: One point, or a matrix with a point in each row.
            radius: The greatest distance, which counts as inside.
            search: As for `query`.
            workers: As for `query`.

        Returns:
            The distances and the ids, nearest first: arrays for one point, or else lists of them.
        """
    def add(self, points: ArrayLike) -> Any:
        """Store more points, all or none.

        Args:
            points: One point, or a matrix with a point in each row.

        Returns:
            The new id, or an array of them.
        """
    def remove(self, ids: ArrayLike) -> None:
        """Remove points. If an id is unknown, none is removed.

        Args:
            ids: One id or many.
        """

class PointBatch: ...
class PointSearcher: ...
