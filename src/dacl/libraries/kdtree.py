"""Nearest neighbours on plain arrays."""

from numpy.typing import ArrayLike

from dacl._core.engine.kdtree import Points
from dacl.libraries.stored import State, Stored
from dacl.results.trees import TreeStatistics, Visits


class KDTree(Points, Stored):
    """An exact index over raw coordinates, which takes additions and removals.

    `metric` is "euclidean" or "manhattan". `split` is "niar", "mean" (the AvKd-tree) or "median".
    `axis="cycle", leaf_size=1` gives the textbook shape; the defaults are much faster.
    A tree built from a data frame matches the columns of later frames by name.
    """

    def __init__(
        self,
        points: ArrayLike,
        metric: str = "euclidean",
        split: str = "niar",
        *,
        axis: str = "spread",
        leaf_size: int = 192,
    ) -> None:
        self._start(points, metric, {"split": split, "axis": axis, "leaf_size": leaf_size})

    def tree_statistics(self) -> TreeStatistics:
        return TreeStatistics(**self._tree_statistics(-1))

    def visits(self, point: ArrayLike, k: int = 1, search: str = "exact") -> Visits:
        """The work that one query does."""
        return Visits(**self._reading(self._visits, point, k, search))

    def __repr__(self) -> str:
        return f"KDTree({len(self):,} points of {self.width} coordinates, {self.metric})"

    def _settings(self) -> State:
        index = self._index_settings(-1)
        return {"width": self.width, "names": self._names, "metric": self.metric, "index": index}

    def _state(self) -> State:
        points, ids, next_id = self._contents()
        cases = {"points": points, "ids": ids, "next_id": next_id}
        return {"settings": self._settings(), "cases": cases}

    def _restore(self, state: State) -> None:
        settings, cases = state["settings"], state["cases"]
        metric, index, names = settings["metric"], settings["index"], settings["names"]
        self._start(cases["points"], metric, index, cases["ids"], cases["next_id"], names)
