"""The verbs of `CaseLibrary` that reuse solutions. `predict` and `predict_proba` are compiled."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from dacl._core.engine.prediction_batch import chance_table, estimate_table, predict_table
from dacl.arrays import Floats
from dacl.learning.partial import for_query, intervals_for_table
from dacl.options import QueryOptions, with_query_options
from dacl.results.intervals import Calibration, checked_coverage
from dacl.results.prediction import Evidence, Prediction

if TYPE_CHECKING:
    from dacl.libraries.reasoner import Reasoner


def calibration_of(
    library: "Reasoner", k: int | None, left_out: tuple[Hashable, ...]
) -> Calibration:
    """The caller holds the lock."""
    voters = library.k if k is None else int(k)
    return library._calibrations.get(library._engine, (voters, left_out), library._reusing)


def drifts_of(library: "Reasoner", table: Mapping[Any, Any]) -> Floats | None:
    """The caller holds the lock."""
    return library._calibrations.drifts(library._engine, library.k, library._reusing, table)


def calibration_for(library: "Reasoner", k: int | None, query: Mapping[Any, Any]) -> Calibration:
    def calibrate() -> Calibration:
        found = for_query(
            partial(calibration_of, library, k), library._engine.schema.attributes, query
        )
        drifts = drifts_of(library, {name: [value] for name, value in query.items()})
        return found if drifts is None else found._replace(drift=float(drifts[0]))

    return library._engine.reading(calibrate)


@with_query_options
def reuse(
    self: "Reasoner", query: Any, k: int | None = None, **options: Unpack[QueryOptions]
) -> Prediction:
    """Predict, and also give the cases behind the solution, their adjustments, and how sure it is.

    Args:
        query: A dict of values by attribute, as for `retrieve`.
        k: How many cases vote: by default the library's `k`.
        **options: Any of the `QueryOptions`.

    Example:
        >>> table = {"kg": [4, 5, 30], "kind": ["cat", "cat", "dog"]}
        >>> pets = dacl.CaseLibrary(table, target="kind")
        >>> value, probabilities, matches = pets.reuse({"kg": 6}, k=2)
        >>> value, matches.ids
        ('cat', array([1, 0]))
    """
    evidence, matches = self._reuse(query, k, options)
    return Prediction._of(
        Evidence(*evidence), matches, partial(calibration_for, self, k, matches.query)
    )


@with_query_options
def predict_many(
    self: "Reasoner",
    table: Any,
    k: int | None = None,
    *,
    workers: int = 1,
    **options: Unpack[QueryOptions],
) -> NDArray[Any]:
    """Predict for each row of a table.

    Args:
        table: The queries, as any table that a library is built from.
        k: How many cases vote: by default the library's `k`.
        workers: How many threads share the rows, or -1 for one on each processor.
        **options: Any of the `QueryOptions`.

    Returns:
        An array of solutions, with NaN or None for a blank row or where no case has one.
    """
    size, columns, _ = self._read(table)
    found = self._engine.reading(
        lambda: predict_table(self._predictor, size, columns, k, options, workers)
    )
    if isinstance(found, np.ndarray):
        return found
    if set(map(type, found)) in ({int}, {float}, {bool}):
        return np.array(found)
    return np.fromiter(found, object, len(found))


@with_query_options
def predict_proba_many(
    self: "Reasoner",
    table: Any,
    k: int | None = None,
    *,
    workers: int = 1,
    **options: Unpack[QueryOptions],
) -> NDArray[np.float64]:
    """Give the probabilities for each row of a table, with a column for each of `classes`.

    Args:
        table: The queries, as any table that a library is built from.
        k: How many cases vote: by default the library's `k`.
        workers: How many threads share the rows, or -1 for one on each processor.
        **options: Any of the `QueryOptions`.
    """
    size, columns, _ = self._read(table)
    return self._engine.reading(
        lambda: chance_table(self._predictor, size, columns, self.classes, k, options, workers)
    )


@with_query_options
def predict_interval_many(
    self: "Reasoner",
    table: Any,
    coverage: float = 0.9,
    k: int | None = None,
    *,
    workers: int = 1,
    **options: Unpack[QueryOptions],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Give for each row of a table the interval that `reuse(row).interval(coverage)` gives.

    Past eight patterns of blanks, rows with a rarer one are calibrated as if they had none.

    Args:
        table: The queries, as any table that a library is built from.
        coverage: The share of rows whose true number should lie in their interval.
        k: How many cases vote: by default the library's `k`.
        workers: How many threads share the rows, or -1 for one on each processor.
        **options: Any of the `QueryOptions`.

    Returns:
        An array of low ends and one of high ends, with NaN where `predict_many` has no solution.

    Example:
        >>> flats = dacl.CaseLibrary({"area": range(50), "rent": range(0, 500, 10)}, target="rent")
        >>> low, high = flats.predict_interval_many({"area": [20.5]})
        >>> bool(low[0] < 205 < high[0])
        True
    """
    coverage, (size, columns, _) = checked_coverage(coverage), self._read(table)

    def answer() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        values, doubts = estimate_table(self._predictor, size, columns, k, options, workers)
        if (drifts := drifts_of(self, columns)) is not None:
            doubts[:, 0] = np.hypot(doubts[:, 0], drifts)
        calibrate, estimates = partial(calibration_of, self, k), np.column_stack([values, doubts])
        return intervals_for_table(
            calibrate, self.attributes, columns, options.get("prefer"), estimates, coverage
        )

    return self._engine.reading(answer)
