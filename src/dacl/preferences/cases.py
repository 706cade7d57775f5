"""The case base: a CaseLibrary of problems, with two more columns that are not compared."""

from bisect import bisect_left
from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.cells import is_missing
from dacl.arrays import Floats
from dacl.checks import suggestion
from dacl.libraries.case_library import CaseLibrary
from dacl.libraries.stored import State
from dacl.preferences.space import Pairs, Point, Points, Space
from dacl.tables.suggested import COLLECTIONS

# This column holds little-endian bytes: the solution, then each preference's winner and loser.
POINTS = "(points)"
# This column counts the preferences, so that retrieval can pass over cases that have none.
COUNT = "(preferences)"
RESERVED = (POINTS, COUNT)
INFORMATIVE = {COUNT: (1, None)}


class Outcome(NamedTuple):
    solution: Point
    preferences: Pairs


class PreferenceCases:
    """Callers hold the lock of `problems`."""

    def __init__(self, space: Space, problems: CaseLibrary) -> None:
        self.space, self.problems = space, problems
        self.dtype = space.no_points.dtype.newbyteorder("<")
        self.ids: list[int] = []  # These ascend. A list lets a random one be drawn at once.

    @property
    def names(self) -> list[Any]:
        """The problems' attributes. New ones only ever join at the end."""
        return [name for name, column in self.problems.schema.items() if column.role == "attribute"]

    def as_problem(self, given: Any) -> dict[Any, Any]:
        """A private copy as a dict. Values without names follow the order of the attributes."""
        if isinstance(given, list | np.ndarray) or type(given) is tuple:
            names = self.names or list(range(len(given)))
            if getattr(given, "ndim", 1) != 1 or len(given) != len(names):
                raise ValueError(f"expected a value for each of {len(names)} attributes: {given!r}")
            given = dict(zip(names, given, strict=True))
        elif hasattr(given, "_asdict") or (hasattr(given, "to_dict") and given.ndim == 1):
            given = given._asdict() if hasattr(given, "_asdict") else given.to_dict()
        if not isinstance(given, Mapping):
            raise TypeError(f"a problem is a dict, not a {type(given).__name__}")
        if reserved := given.keys() & RESERVED:
            raise ValueError(f"the name {reserved.pop()!r} is reserved")
        ignored = self.problems._plan.ignore
        if all(name in ignored or is_missing(value) for name, value in given.items()):
            raise ValueError("the problem says nothing: it gives a value for no attribute")
        return {n: deepcopy(v) if isinstance(v, COLLECTIONS) else v for n, v in given.items()}

    def check_names(self, problem: Mapping[Any, Any]) -> None:
        known = [name for name in self.problems.columns if name not in RESERVED]
        if unknown := problem.keys() - known:
            name = unknown.pop()
            raise ValueError(
                f"unknown attribute {name!r} in the problem; {suggestion(name, known)}"
            )

    def trial(self, problem: Mapping[Any, Any]) -> CaseLibrary:
        """The problems' library as it would be with this case alone."""
        trial = self.problems.empty_copy()
        trial.retain(problem)
        return trial

    def cells(self, outcome: Outcome) -> dict[str, Any]:
        points = np.append(outcome.solution, outcome.preferences).astype(self.dtype)
        return {POINTS: points.tobytes(), COUNT: len(outcome.preferences)}

    def points(self, data: bytes) -> Points:
        return np.frombuffer(data, self.dtype).reshape(-1, *self.space.no_points.shape[1:])

    def outcome(self, case_id: int) -> Outcome:
        points = self.points(self.problems[case_id][POINTS])
        return Outcome(points[0], points[1:].reshape(-1, *self.space.no_pairs.shape[1:]))

    def problem(self, case_id: int) -> dict[Any, Any]:
        return {n: value for n, value in self.problems[case_id].items() if n not in RESERVED}

    def add(self, problem: Mapping[Any, Any], outcome: Outcome) -> int:
        case_id: int = self.problems.retain({**problem, **self.cells(outcome)})
        self.ids.append(case_id)
        return case_id

    def remove(self, case_id: int) -> None:
        self.problems.forget(case_id)
        del self.ids[bisect_left(self.ids, case_id)]

    def keep_preferences(self, case_id: int, kept: NDArray[np.bool_]) -> None:
        solution, preferences = self.outcome(case_id)
        self.problems.revise(case_id, self.cells(Outcome(solution, preferences[kept])))

    def solutions(self, ids: list[int]) -> Points:
        return np.array([self.outcome(i).solution for i in ids])

    def counts(self, ids: list[int]) -> Floats:
        return self.problems.to_columns(np.array(ids, np.int64), [COUNT])[COUNT].values

    def pooled(self, ids: list[int]) -> Pairs:
        return np.concatenate([self.space.no_pairs, *(self.outcome(i).preferences for i in ids)])

    def load(self, cases: State, settings: State) -> None:
        self.problems._restore_cases(cases, settings)
        self.ids = self.problems.ids.tolist()
        stored = b"".join(self.problems.categories(POINTS))
        if not self.space.holds(self.points(stored)).all():
            raise ValueError("the saved solutions lie outside the saved space")
