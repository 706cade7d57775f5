"""Telling the copies of a row, as after a double import or oversampling, from repeats by chance.

A new case has no copies among the stored ones, so a held-out case must not find its own. Where few
different rows are possible a new case does have stored twins, and those must stay. The rule is
ours: a row's near twins tell how many exact ones chance would give it, and rows with far more than
that are copies.

Copies are equal in every attribute and in the solution. If every row occurs a multiple of some
number of times, the whole table was repeated that often. There are no copies among at most 10
different rows, or at most the square root of the number of cases.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.schema import Schema
from dacl._core.learning.held_out import HeldOut
from dacl.arrays import Floats, Rows

# So few different rows, or the root of the number of cases, are taken for all that there can be.
FEW_ROWS = 10
MOST_BY_CHANCE = 0.5  # of the rows that are taken for copies
FEW_CLASHES = 0.05  # of the repeated rows, whose attributes also occur with another solution


def originals_of(held_out: HeldOut, schema: Schema, rows: Rows) -> Rows | None:
    """By row, the first of its copies among some solved rows; or None if there are no copies."""
    assert schema.target is not None
    attributes = [schema.column(name) for name in schema.attributes]
    digests = held_out.digests([*attributes, schema.target])
    ordered = np.sort(digests[rows])
    different = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
    if different >= len(rows) or different <= max(FEW_ROWS, math.sqrt(len(rows))):
        return None
    rows = np.sort(rows)
    places, kinds, counts = np.unique(
        digests[rows], return_index=True, return_inverse=True, return_counts=True
    )[1:]
    firsts = rows[places]
    # If every row occurs a multiple of some number of times, the whole table was repeated.
    imports = int(np.gcd.reduce(counts))
    counts //= imports
    originals = np.arange(len(digests))
    alike = rows[kinds.argsort(kind="stable")].reshape(-1, imports)
    originals[alike] = alike[:, :1]
    # A solution that follows from the attributes makes a twin no less likely.
    clashes = different - len(np.unique(held_out.digests(attributes)[firsts]))
    is_determined = clashes <= FEW_CLASHES * np.count_nonzero(counts > 1)
    columns = attributes if is_determined else [*attributes, schema.target]
    codes = [np.unique(held_out.digests([c])[firsts], return_inverse=True)[1] for c in columns]
    twins = twins_by_chance(codes, [each.holds == "category" for each in columns], counts)
    is_copied = beyond_chance(twins, counts)[kinds]
    if imports == 1 and not is_copied.any():
        return None
    originals[rows[is_copied]] = firsts[kinds[is_copied]]
    return originals


def twins_by_chance(codes: Sequence[Rows], are_categories: list[bool], counts: Rows) -> Floats:
    """How many twins each different row should have, given its code in each column.

    That is the number of other rows that share its first columns, times the odds of its values in
    the rest. Columns go together, so the greatest such estimate is taken. The columns with the
    fewest values come first.
    """
    total, shared = counts.sum(), np.zeros(len(counts), np.int64)
    twins = np.zeros(len(counts))
    others = total - counts
    for place in np.argsort([each.max() for each in codes], kind="stable"):
        own = codes[place]
        # A category is there to be used again, but a number that only copies share is no sign.
        alike = np.bincount(own, counts)[own] - (0 if are_categories[place] else counts)
        odds = np.minimum(alike / (total - alike + counts), 1)
        twins = np.maximum(twins * alike / total, others * odds)
        shared = np.unique(shared * (own.max() + 1) + own, return_inverse=True)[1]
        others = np.bincount(shared, counts)[shared] - counts
    return twins


def beyond_chance(twins: Floats, counts: Rows) -> NDArray[np.bool_]:
    """Which rows have too many twins, by Markov's inequality and Benjamini and Hochberg's test."""
    chances = np.where(counts > 1, twins / np.maximum(counts - 1, 1), 1)
    ordered = np.sort(chances)
    passes = ordered <= MOST_BY_CHANCE * np.arange(1, len(counts) + 1) / len(counts)
    found: NDArray[np.bool_] = chances <= ordered[passes].max(initial=-1)
    return found
