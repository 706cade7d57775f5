"""Which columns a blank is worked out from, and how they are compared for that.

A column is filled from the attributes, and from the target if the table gives it. Ignored columns
and attributes of weight 0 are filled, but say nothing about others. Past 32 attributes, those most
associated with the column are used. The library's measures apply, but not its weights, k or
adaptation. A stored blank counts as far away as a random case is.
"""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.column import Column
from dacl._core.engine.ranges import fences_for
from dacl.attributes import Attribute, Nominal, Numeric
from dacl.attributes.measure import UNSET_WEIGHT
from dacl.tables import DOMAINS, Cells

MOST_CLUES = 32
BINS = 6


def measure_for(column: Column, sample: Cells) -> Attribute:
    """The column's measure with a free weight, and a blank as far away as a random case is.

    In retrieval a blank is as far as can be, so the fullest cases would vote, not the most alike.
    """
    default = Nominal() if column.holds == "category" else Numeric()
    measure: Attribute = column.attribute or default
    values, unknown = sample.values[sample.present()], measure.unknown
    # The search is quickest with the usual distance, so a column without blanks keeps it.
    has_both = 1 < len(values) < len(sample)
    if has_both and column.holds == "category":
        unknown = float(np.mean(values != np.roll(values, 1)))
    elif has_both and column.holds in DOMAINS:
        values = np.clip(values, *fences_for(values)) / 2
        unknown = float(np.mean(np.abs(values - np.roll(values, 1)) / (np.ptp(values) or 1)))
    return replace(measure, weight=UNSET_WEIGHT, unknown=unknown)


def binned(column: Column, sample: Cells) -> NDArray[np.intp] | None:
    """Quantiles or the commonest categories as codes, with -1 for a blank, if there are such."""
    if column.holds != "category" and column.holds not in DOMAINS:
        return None
    known, codes = sample.present(), np.full(len(sample), -1)
    _, places, counts = np.unique(sample.values[known], return_inverse=True, return_counts=True)
    if column.holds == "category":
        bins = np.minimum((-counts).argsort(kind="stable").argsort(), BINS - 1)
    else:
        bins = (2 * counts.cumsum() - counts) * BINS // (2 * max(1, counts.sum()))
    codes[known] = bins[places]
    return codes


def dependence(first: NDArray[np.intp] | None, second: NDArray[np.intp] | None) -> float:
    """Pearson's chi-squared less what chance would give. What has no bins is taken on trust."""
    if first is None or second is None:
        return np.inf
    both = (first >= 0) & (second >= 0)
    counts = np.bincount(first[both] * BINS + second[both], minlength=BINS**2).reshape(BINS, BINS)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(1, counts.sum())
    return float(((counts - expected) ** 2 / expected).sum() - np.prod(np.array(counts.shape) - 1))


def most_telling(
    name: Hashable, others: list[Hashable], bins: Mapping[Hashable, NDArray[np.intp] | None]
) -> list[Hashable]:
    """A limit on the clues keeps the cost of a wide table in proportion to its width."""
    if len(others) <= MOST_CLUES:
        return others
    return sorted(others, key=lambda other: -dependence(bins[name], bins[other]))[:MOST_CLUES]
