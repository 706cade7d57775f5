"""The verbs of `CaseLibrary` for blanks and outliers. What they need loads on first use."""

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dacl._core.engine.table_batch import retrieve_table

if TYPE_CHECKING:
    from dacl.libraries.reasoner import Reasoner


def impute(self: "Reasoner", table: Any, *, workers: int = 1) -> Any:
    """Fill the blanks of a table from the stored cases, which may have blanks of their own.

    Each column is predicted from the others as a tuned library would predict its target. The first
    blank in a column takes as long as that tuning, which is then kept for later calls.

    Args:
        table: Any table that a library is built from, such as the one that this was. A dict in a
            list also gains the attributes that it leaves out.
        workers: How many threads share the work, or -1 for one on each processor.

    Returns:
        A copy of the same kind, with its known cells as they were. Ids, case weights and columns
        in which no stored case has a value stay blank.

    Example:
        >>> pets = dacl.CaseLibrary({"kg": [4, 5, 30, 32], "kind": ["cat", "cat", "dog", "dog"]})
        >>> pets.impute({"kg": [31, 4], "kind": [None, "cat"]})
        {'kg': [31, 4], 'kind': ['dog', 'cat']}
    """
    from dacl.learning.imputing import Imputer
    from dacl.tables.filling import Fill, filled

    if hasattr(type(table), "collect"):  # A pandas frame has its columns as attributes.
        return impute(self, table.collect(), workers=workers).lazy()
    table = list(table) if isinstance(table, Iterator) else table
    (size, columns, _), engine = self._read(table), self._engine

    def work_out() -> dict[Hashable, Fill]:
        attributes = engine.schema.attributes
        if isinstance(table, list | tuple) and all(hasattr(row, "keys") for row in table):
            columns.update({name: [None] * size for name in attributes if name not in columns})
        # The search for an equal case is quick, and refuses a bad value by its row and column.
        blank = {name: [None] * size for name in attributes if name not in columns}
        if attributes:
            retrieve_table(engine, size, columns | blank, 1, 0, {}, workers)
        imputer: Imputer | None = self._imputer
        if imputer is None or not imputer.lease.holds(engine):
            imputer = self._imputer = Imputer(engine, self._plain)
        return imputer.fills(engine, columns, workers)

    return filled(table, columns, engine.reading(work_out))


def outlier_scores(self: "Reasoner", table: Any, *, workers: int = 1) -> NDArray[np.float64]:
    """Score each row of a table by the share of the stored cases that are less isolated.

    Isolation is the mean distance to the ten nearest cases. About 1% of ordinary cases score 0.99
    or more. A stored case does not count as its own neighbour, and a row with blanks is judged by
    the attributes that it has. The target is not compared.

    Args:
        table: The cases, as any table that a library is built from.
        workers: How many threads share the rows, or -1 for one on each processor.

    Returns:
        An array of scores from 0 to 1. A score is 0 where there is nothing to judge by: for a blank
        row, or with fewer than two stored cases.

    Example:
        >>> people = dacl.CaseLibrary({"cm": range(150, 200), "kg": range(50, 100)})
        >>> people.outlier_scores({"cm": [175, 155], "kg": [75, 98]}) > 0.99
        array([False,  True])
    """
    from dacl.learning.isolation import Isolation

    (size, columns, _), engine = self._read(table), self._engine

    def score() -> NDArray[np.float64]:
        ranges = self._changes.ranges.in_force()
        isolation: Isolation | None = self._isolation
        if isolation is None or not isolation.is_current(engine, ranges):
            isolation = self._isolation = Isolation(engine, ranges)
        return isolation.scores(engine, size, columns, workers)

    return engine.reading(score)


def outlier_score(self: "Reasoner", case: Any) -> float:
    """Score one case from 0 to 1, as `outlier_scores` does.

    Args:
        case: A dict of values by attribute, as for `retrieve`.

    Example:
        >>> people = dacl.CaseLibrary({"cm": range(150, 200), "kg": range(50, 100)})
        >>> people.outlier_score({"cm": 155, "kg": 98}) > 0.99
        True
    """
    return float(outlier_scores(self, [case])[0])
