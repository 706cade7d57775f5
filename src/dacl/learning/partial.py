"""Which calibration gives a query its interval. One that lacks attributes has larger errors.

A column that is left out always counts. A blank counts unless the stored cases often have one
there, since the errors on them then include those on such queries.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from dacl.arrays import Floats
from dacl.results.intervals import Calibration
from dacl.tables import is_missing
from dacl.tables.columns import Values
from dacl.tables.filling import known_in, rows_by_blanks

# It gives the calibration of queries that leave these attributes out.
Calibrate: TypeAlias = Callable[[tuple[Hashable, ...]], Calibration]
OFTEN_BLANK = 0.05
# Each calibration takes as long as a thousand predictions, and a table may have many patterns.
MOST_PATTERNS = 8


def often_blank(known: Mapping[Hashable, Any]) -> tuple[Hashable, ...]:
    """The attributes that many stored cases lack, given whether each of a sample has them."""
    return tuple(n for n, has in known.items() if has.sum() < (1 - OFTEN_BLANK) * len(has))


def for_query(
    calibrate: Calibrate, attributes: Collection[Hashable], query: Mapping[Any, Any]
) -> Calibration:
    usual = calibrate(tuple([name for name in attributes if name not in query]))
    if not any(map(is_missing, query.values())):
        return usual
    blank = {n for n in attributes if n in query and is_missing(query[n])} - set(usual.often_blank)
    if not blank:
        return usual
    return calibrate(tuple(name for name in attributes if name not in query or name in blank))


def intervals_for_table(
    calibrate: Calibrate,
    attributes: Collection[Hashable],
    table: Mapping[Hashable, Values],
    preferred: Iterable[Hashable] | None,
    estimates: Floats,
    coverage: float,
) -> tuple[Floats, Floats]:
    """The low and the high ends, given a row with the value, spread and reach of each query."""
    preferred = set(preferred or ())
    absent = {name for name in attributes if name not in table} - preferred
    usual = calibrate(tuple(name for name in attributes if name in absent))
    values, spreads, reaches = estimates.T
    low, high = usual.interval(values, spreads, reaches, coverage)
    allowed_for = {*absent, *preferred, *usual.often_blank}
    names = [name for name in attributes if name not in allowed_for]
    if not names:
        return low, high
    known = np.column_stack([known_in(table[name]) for name in names])
    partial = np.flatnonzero(~known.all(axis=1) & ~np.isnan(values))
    patterns = sorted(rows_by_blanks(known[partial]), key=len, reverse=True) if len(partial) else []
    for pattern in patterns[:MOST_PATTERNS]:
        rows = partial[pattern]
        lacking = absent | {
            name for name, has in zip(names, known[rows[0]], strict=True) if not has
        }
        own = calibrate(tuple(name for name in attributes if name in lacking))
        low[rows], high[rows] = own.interval(values[rows], spreads[rows], reaches[rows], coverage)
    return low, high
