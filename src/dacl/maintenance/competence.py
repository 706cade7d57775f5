"""Which cases solve which, after Smyth and Keane (1995) and Smyth and McKenna (2001)."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl._core.engine.case_base import CaseBase
from dacl._core.engine.predictor import Predictor
from dacl._core.learning.competence import components, cover, invert, relative_coverage, subsumed
from dacl.maintenance.cases import Cases
from dacl.results.display import Tabular

NEIGHBOURS = 32


class Solving:
    """The "solves" relation between positions. Each judged case solves itself."""

    def __init__(self, cases: Cases, neighbours: int) -> None:
        count = cases.neighbours("neighbours", neighbours)
        cases.subset.hold(cases.judged)
        self.judged = cases.judged
        self.solvers = cases.subset.reachability(cases.judged, count)
        self.starts, self.covered = invert(self.solvers)
        self.solver_counts = np.count_nonzero(self.solvers >= 0, axis=1)
        self.relative_coverage = relative_coverage(self.solvers)

    def ranked(self) -> NDArray[np.intc]:
        """The judged cases by falling relative coverage. Sums equal but for rounding tie."""
        order = np.argsort(-self.relative_coverage[self.judged].round(9), kind="stable")
        return self.judged[order].astype(np.intc)

    def footprint(self) -> NDArray[np.bool_]:
        return cover(self.solvers, self.ranked())


class Competence(Tabular):
    """What each case adds to a library, as it was when `competence()` was called.

    A case solves another if it has the right solution, and is retrieved for it before any case with
    a wrong one. Cases with no solution, or no attribute value, are left out. Sets of cases are
    arrays of ids. It prints as a table.

    Example:
        >>> table = {"size": [0, 1, 2, 10], "kind": list("aaab")}
        >>> competence = dacl.CaseLibrary(table, target="kind").competence()
        >>> competence.coverage(0), competence.pivotal
        (array([0, 1, 2]), array([3]))
    """

    def __init__(self, solving: Solving, ids: NDArray[Any]) -> None:
        self._solving, self._ids = solving, ids

    def __len__(self) -> int:
        return len(self._solving.judged)

    @property
    def ids(self) -> NDArray[Any]:
        """The cases that take part, in order of arrival."""
        return self._ids[self._solving.judged]

    @property
    def relative_coverage(self) -> NDArray[np.float64]:
        """For each of `ids`: the sum, over the cases it solves, of 1 / how many solve them."""
        return self._solving.relative_coverage[self._solving.judged]

    def coverage(self, case_id: Any) -> NDArray[Any]:
        """List the cases that one solves, itself included, in order of arrival.

        Args:
            case_id: One of `ids`.
        """
        return self._ids[self._covered(self._position(case_id))]

    def reachability(self, case_id: Any) -> NDArray[Any]:
        """List the cases that solve one: itself, and then the others, nearest first.

        Args:
            case_id: One of `ids`.
        """
        return self._ids[self._solvers(self._position(case_id))]

    def related(self, case_id: Any) -> NDArray[Any]:
        """List the union of one case's coverage and reachability, in order of arrival.

        Args:
            case_id: One of `ids`.
        """
        position = self._position(case_id)
        return self._ids[np.union1d(self._covered(position), self._solvers(position))]

    @property
    def groups(self) -> list[NDArray[Any]]:
        """Cases linked by overlapping related sets. The largest group comes first."""
        order = np.argsort(self._group_numbers, kind="stable")
        return np.split(self.ids[order], np.cumsum(np.bincount(self._group_numbers)))[:-1]

    @property
    def footprint(self) -> NDArray[Any]:
        """A small set of cases that solves all of them.

        Cases join it by falling relative coverage, unless it solves them already.
        """
        return self._ids[self._solving.footprint()]

    @property
    def pivotal(self) -> NDArray[Any]:
        """The cases that no other solves."""
        return self._ids[np.flatnonzero(self._solving.solver_counts == 1)]

    @property
    def auxiliary(self) -> NDArray[Any]:
        """The cases solved by another that covers all that they cover."""
        return self._ids[self._is_auxiliary]

    @cached_property
    def _is_auxiliary(self) -> NDArray[np.bool_]:
        return subsumed(self._solving.solvers, self._solving.starts, self._solving.covered)

    @cached_property
    def _group_numbers(self) -> NDArray[np.intp]:
        firsts = components(self._solving.solvers)[self._solving.judged]
        _, groups, sizes = np.unique(firsts, return_inverse=True, return_counts=True)
        return np.argsort(np.argsort(-sizes, kind="stable"))[groups]

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return dict(zip(self.ids.tolist(), self._solving.judged.tolist(), strict=True))

    def _position(self, case_id: Any) -> int:
        if case_id not in self._positions:
            raise KeyError(f"no case with a solution and an attribute value has the id {case_id!r}")
        return self._positions[case_id]

    def _covered(self, position: int) -> NDArray[np.intc]:
        start, end = self._solving.starts[position : position + 2]
        return self._solving.covered[start:end]

    def _solvers(self, position: int) -> NDArray[np.intc]:
        return self._solving.solvers[position, : self._solving.solver_counts[position]]

    def to_columns(self) -> dict[Any, list[Any]]:
        """Give each case's figures as a dict of lists. Coverage and reachability are counts."""
        solving, judged = self._solving, self._solving.judged
        columns: dict[str, NDArray[Any]] = {
            "id": self.ids,
            "coverage": np.diff(solving.starts)[judged],
            "reachability": solving.solver_counts[judged],
            "relative_coverage": self.relative_coverage,
            "group": self._group_numbers,
            "footprint": solving.footprint()[judged],
            "pivotal": solving.solver_counts[judged] == 1,
            "auxiliary": self._is_auxiliary[judged],
        }
        return {name: values.tolist() for name, values in columns.items()}


def assess(
    engine: CaseBase,
    predictor: Predictor,
    tolerance: float | None,
    neighbours: int | None,
    search: str,
) -> Competence:
    """The caller holds the lock."""
    cases = Cases(engine, predictor, tolerance, search)
    solving = Solving(cases, NEIGHBOURS if neighbours is None else neighbours)
    return Competence(solving, engine.user_ids(cases.ids))
