"""Nearest neighbours on plain arrays."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dacl._core.engine.kdtree import Points
from dacl.libraries.stored import State, Stored
from dacl.options import Axis, PointMetric, Search, Split
from dacl.results.trees import Subtree, TreeStatistics, Visits


class KDTree(Points, Stored):
    """An exact index over plain coordinates, which takes additions and removals.

    From 64 coordinates on, it searches by compact sketches of the points where its tree would not
    prune. It holds the points as float64, so for embeddings it takes several times the memory of a
    `Vector` column.

    Args:
        points: A matrix with a point in each row. Their ids count from 0. A tree built from a data
            frame matches the columns of later frames by name. For an empty tree, give an array of
            shape (0, columns).
        metric: "euclidean", "manhattan", or "cosine" for 1 - cos, from 0 to 2.
        split: Where an axis is cut: "niar" at the point nearest to the mean, "mean" or "median".
        axis: Which axis is cut: "spread" for the widest, "cycle" for each in turn, or a list of
            column numbers, which take turns in that order.
        leaf_size: The most points in a leaf, up to 255. With `axis="cycle"`, 1 gives the textbook
            shape; the defaults are much faster.

    Example:
        >>> tree = dacl.KDTree([[0, 0], [3, 4]])
        >>> tree.query([3, 0])
        (array([3.]), array([0]))
    """

    def __init__(
        self,
        points: ArrayLike,
        metric: PointMetric = "euclidean",
        split: Split = "niar",
        *,
        axis: Axis = "spread",
        leaf_size: int = 192,
    ) -> None:
        self._engine.start(points, metric, {"split": split, "axis": axis, "leaf_size": leaf_size})

    @property
    def width(self) -> int:
        """The number of coordinates of each point."""
        return self._engine.reading(lambda: self._engine.width)

    @property
    def metric(self) -> PointMetric:
        """How the distance between two points is measured."""
        return self._engine.metric

    @property
    def ids(self) -> NDArray[np.int64]:
        """The ids of the stored points, in order of arrival."""
        return self._engine.reading(self._engine.arrival_ids)

    @property
    def points(self) -> NDArray[np.float64]:
        """A copy of the stored points, in the order of `ids`."""
        return self._engine.reading(self._engine.points)

    @property
    def nbytes(self) -> int:
        """The memory that the points and the tree hold."""
        return self._engine.reading(lambda: self._engine.nbytes)

    def pairs(
        self, radius: float, *, workers: int = 1
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """Find the pairs of stored points that lie within a distance of each other.

        More than 100,000,000 pairs are refused with a ValueError.

        Args:
            radius: The greatest distance, which counts as inside.
            workers: How many threads share the points, or -1 for one on each processor.

        Returns:
            The distances, nearest first, and the ids as an array of two columns, with the earlier
            point first. Pairs at one distance are in order of their ids.

        Example:
            >>> dacl.KDTree([[0, 0], [9, 9], [3, 4]]).pairs(5)
            (array([5.]), array([[0, 2]]))
        """
        return self._engine.studying(self._engine.pairs, radius, workers)

    def tree_statistics(self) -> TreeStatistics:
        """Measure the depth and the shape of the tree."""
        return TreeStatistics(**self._engine.reading(self._engine.tree_statistics))

    def splits(self) -> list[Subtree]:
        """Describe the tree as nested (axis, value, left, right), with a list of ids for a leaf.

        There is more than one root while a large tree is being rebuilt.
        """
        return self._engine.reading(self._engine.describe_tree)

    def visits(self, point: ArrayLike, k: int = 1, search: Search = "exact") -> Visits:
        """Count the work that one query does.

        Args:
            point: The query.
            k: How many points it asks for.
            search: As for `query`.
        """
        return Visits(*self._engine.reading(self._engine.work_of, point, k, search)[:3])

    def __repr__(self) -> str:
        return f"KDTree({len(self):,} points of {self.width} coordinates, {self.metric})"

    def _settings(self) -> State:
        names, index = self._engine.names, self._engine.index_settings()
        return {"width": self.width, "names": names, "metric": self.metric, "index": index}

    def _layout(self) -> State:
        return {"width": self.width}

    def _can_follow(self, settings: State) -> bool:
        return settings == self._settings()

    def _follow(self, news: State) -> bool:
        if news["cases"] is not None:
            self._engine.replay(**news["cases"])
        return True

    def _become(self, other: "KDTree") -> None:
        self._engine.take_over(other._engine)

    def _state(self) -> State:
        cases = {"points": self.points, "ids": self.ids, "next_id": self._engine.next_id}
        return {"settings": self._settings(), "cases": cases}

    def _restore(self, state: State) -> None:
        settings, cases = state["settings"], state["cases"]
        metric, index, names = settings["metric"], settings["index"], settings["names"]
        self._engine.start(cases["points"], metric, index, cases["ids"], cases["next_id"], names)
