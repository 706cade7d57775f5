"""What intervals are made of, worked out on the cases that the partitions found."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl.arrays import Floats
from dacl.dask.asks import Options
from dacl.dask.partitions import Cases, copied
from dacl.dask.pooled import by_partition
from dacl.learning.calibrating import SAMPLE, widened
from dacl.learning.partial import often_blank
from dacl.libraries.case_library import CaseLibrary
from dacl.results.intervals import Calibration
from dacl.results.prediction import estimate_of
from dacl.reuse.settings import Reuse
from dacl.tables.columns import Read, as_cases

MOST_COPIES = 64  # So many more cases are fetched from each partition once copies show.


def draw_solved(client: Any, libraries: list[Any], counts: list[int]) -> list[Cases]:
    """Draw as many solved cases as one library calibrates on, evenly from the whole table.

    Args:
        client: A `distributed.Client`.
        libraries: The future of each partition's library.
        counts: How many solved cases each has.
    """
    total = sum(counts)
    ranks = np.sort(np.random.default_rng(0).choice(total, min(SAMPLE, total), replace=False))
    drawn: list[Cases] = client.gather(
        [
            client.submit(partial(solved_at, own), library, pure=False)
            for library, own in zip(libraries, by_partition(ranks, counts), strict=True)
        ]
    )
    return drawn


def solved_at(ranks: NDArray[np.int64], library: CaseLibrary) -> Cases:
    solutions = library.to_columns(columns=[library.target])[library.target]
    return copied(library, library.ids[solutions.present()][ranks])


def estimates(
    nearby: CaseLibrary,
    queries: Read,
    k: int | None,
    options: Options,
    own_ids: Sequence[list[Any]] = (),
) -> Floats:
    """Give a row for each query with its value, spread and reach, or NaN if it has no voter.

    Args:
        nearby: The cases among which are the voters of every query.
        queries: The table.
        k: How many cases vote.
        options: The other keywords of the queries.
        own_ids: If the queries are stored cases, the ids that may not vote on each.
    """
    found = np.full((queries.size, 3), np.nan)
    # A batch passes over a blank row, which a single query would refuse.
    answered = ~np.isnan(nearby.predict_many(queries, k, **options).astype(np.float64))
    asked = {name: given for name, given in options.items() if name != "workers"}
    for row, query in enumerate(as_cases(queries.size, queries.columns)):
        if answered[row]:
            apart: Options = {"exclude": own_ids[row]} if own_ids else {}
            found[row] = estimate_of(nearby.reuse(query, k, **asked | apart))
    return found


def calibration_from(sample: CaseLibrary, found: Floats) -> Calibration:
    """That of some solved cases, given their `estimates`."""
    cases = sample.to_columns()
    rows = np.column_stack([cases[sample.target].values, found])
    blank = often_blank({name: cases[name].present() for name in sample.attributes})
    calibration = Calibration.of(*rows[~np.isnan(found[:, 0])].T)._replace(often_blank=blank)
    return widened(calibration, Reuse(adaptation=sample.adaptation).given_optimism)
