"""The case base: problems in a CaseLibrary, and beside each its solution and preferences."""

from bisect import bisect_left
from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dacl._core.cells import is_missing
from dacl.inference import COLLECTIONS
from dacl.library import CaseLibrary
from dacl.preferences.space import Pairs, Point, Points, Space
from dacl.stored import State

# A column of the problems, by which retrieval passes over cases that have nothing to tell.
COUNT = "(preferences)"
INFORMATIVE = {COUNT: (1, None)}


class Outcome(NamedTuple):
    solution: Point
    preferences: Pairs


class CaseBase:
    """Callers hold the lock of `problems`."""

    def __init__(self, space: Space, problems: CaseLibrary) -> None:
        self.space, self.problems = space, problems
        self.outcomes: dict[int, Outcome] = {}
        self.ids: list[int] = []  # ascending, to draw from in constant time

    @property
    def names(self) -> list[Any]:
        """The problems' attributes. New ones only ever join at the end."""
        return [c.name for c in self.problems._schema.columns if c.role == "attribute"]

    def as_problem(self, given: Any) -> dict[Any, Any]:
        """A private copy as a dict. Values without names follow the order of the attributes."""
        if isinstance(given, list | np.ndarray) or type(given) is tuple:
            names = self.names or list(range(len(given)))
            if np.ndim(given) != 1 or len(given) != len(names):
                raise ValueError(f"expected a value for each of {len(names)} attributes: {given!r}")
            given = dict(zip(names, given, strict=True))
        elif hasattr(given, "_asdict") or (hasattr(given, "to_dict") and given.ndim == 1):
            given = given._asdict() if hasattr(given, "_asdict") else given.to_dict()
        if not isinstance(given, Mapping):
            raise TypeError(f"a problem is a dict, not a {type(given).__name__}")
        if COUNT in given:
            raise ValueError(f"the name {COUNT!r} is reserved")
        ignored = self.problems._plan.ignore
        if all(name in ignored or is_missing(value) for name, value in given.items()):
            raise ValueError("the problem says nothing: it gives a value for no attribute")
        return {n: deepcopy(v) if isinstance(v, COLLECTIONS) else v for n, v in given.items()}

    def trial(self, problem: Mapping[Any, Any]) -> CaseLibrary:
        """The problems' library as it would be with this case alone."""
        trial = empty_library(self.problems._settings())
        trial.retain(problem)
        return trial

    def add(self, problem: Mapping[Any, Any], outcome: Outcome) -> int:
        case_id: int = self.problems.retain({**problem, COUNT: len(outcome.preferences)})
        self.outcomes[case_id] = outcome
        self.ids.append(case_id)
        return case_id

    def remove(self, case_id: int) -> None:
        self.problems.forget(case_id)
        del self.outcomes[case_id], self.ids[bisect_left(self.ids, case_id)]

    def keep_preferences(self, case_id: int, kept: NDArray[Any]) -> None:
        solution, preferences = self.outcomes[case_id]
        self.problems.revise(case_id, {COUNT: len(preferences[kept])})
        self.outcomes[case_id] = Outcome(solution, preferences[kept])

    def problem(self, case_id: int) -> dict[Any, Any]:
        problem = self.problems[case_id]
        del problem[COUNT]
        return problem

    def solutions(self, ids: list[int]) -> Points:
        return np.array([self.outcomes[i].solution for i in ids]) if ids else self.space.no_points

    def counts(self, ids: list[int]) -> NDArray[np.int64]:
        return np.array([len(self.outcomes[i].preferences) for i in ids], np.int64)

    def pooled(self, ids: list[int]) -> Pairs:
        return np.concatenate([self.space.no_pairs, *(self.outcomes[i].preferences for i in ids)])

    def state(self, ids: NDArray[np.int64] | None = None) -> State:
        """All cases, or those with these ids, in the form that `load` takes."""
        listed = self.ids if ids is None else ids.tolist()
        return self.problems._cases(ids) | {
            "solutions": self.solutions(listed),
            "counts": self.counts(listed),
            "preferences": self.pooled(listed),
        }

    def load(
        self, solutions: Points, counts: NDArray[np.int64], preferences: Pairs, **rest: Any
    ) -> None:
        space, ids = self.space, rest["ids"].tolist()
        # The core reads these unchecked.
        for points, model in ((solutions, space.no_points), (preferences, space.no_pairs)):
            alike = points.dtype == model.dtype and points.shape[1:] == model.shape[1:]
            if not alike or not space.holds(points).all():
                raise ValueError("the saved solutions lie outside the saved space")
        if not len(ids) == len(solutions) == len(counts) or counts.sum() != len(preferences):
            raise ValueError("the saved preferences do not fit the saved cases")
        self.problems._load(**rest)
        each = np.split(preferences.copy(), counts.cumsum())[:-1]
        self.outcomes.update(zip(ids, map(Outcome, solutions.copy(), each), strict=True))
        self.ids += ids


def empty_library(settings: State) -> CaseLibrary:
    library = CaseLibrary.__new__(CaseLibrary)
    library._restore_settings(settings)
    return library
