"""A library's cases as competence and editing see them: by position, in order of arrival."""

import math
from typing import TYPE_CHECKING

import numpy as np

from dacl._core.learning.case_editing import Subset
from dacl.attributes.numbers import amount
from dacl.checks import positive_integer

if TYPE_CHECKING:
    from dacl.libraries.case_library import CaseLibrary

MOST_NEIGHBOURS = 1_000


class Cases:
    """Valid only while the library's lock is held.

    The cases that are `judged` have a solution and a value to be asked by. Others take no part.
    """

    def __init__(self, library: "CaseLibrary", tolerance: float | None, search: str) -> None:
        self.tolerance = checked_tolerance(library, tolerance)
        self.subset = Subset(library, self.tolerance, search)
        self.ids = library._arrival_ids()
        self.voting = library.task != "regression"
        rows, columns = self.subset.rows, library._schema.columns
        self.solutions = rows[:, library.columns.index(library.target)]
        asked = np.zeros(len(rows), bool)
        self.ranged = []
        for values, column in zip(rows.T, columns, strict=True):
            if column.role == "attribute" and column.attribute is not None:
                asked |= ~np.isnan(values) & (column.attribute.weight > 0)
                if column.holds not in ("category", "tags"):
                    self.ranged.append(values)
        self.is_judged = asked & ~np.isnan(self.solutions)
        self.judged = np.flatnonzero(self.is_judged)

    def neighbours(self, option: str, count: int) -> int:
        """A checked number of neighbours."""
        count = min(positive_integer(option, count), max(1, len(self.ids)))
        if count > MOST_NEIGHBOURS:
            raise ValueError(f"{option} can be at most {MOST_NEIGHBOURS:,} here")
        return count

    def extremes(self) -> list[int]:
        """The earliest case at each end of each numeric attribute's range."""
        return [
            int(end(values))
            for values in self.ranged
            for end in (np.nanargmin, np.nanargmax)
            if np.fmin.reduce(values, initial=math.inf) < math.inf
        ]


def checked_tolerance(library: "CaseLibrary", tolerance: float | None) -> float:
    if library.target is None:
        raise ValueError(
            "competence is about solutions, and this library has none; name them with target="
        )
    if tolerance is None:
        if library.task == "regression":
            raise ValueError(
                f"{library.target!r} is numeric: give tolerance=, the largest error that still "
                'counts as solved, or build the library with task="classification"'
            )
        return 0.0
    if library.task == "classification":
        raise ValueError(f"{library.target!r} holds classes, to which no tolerance applies")
    return amount("tolerance", tolerance, zero=True)
