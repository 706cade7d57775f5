"""Case-base editors. Each says which cases to keep, as a mask."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dacl._core.learning.competence import invert
from dacl.maintenance.cases import Cases
from dacl.maintenance.competence import NEIGHBOURS, Solving

Mask: TypeAlias = NDArray[np.bool_]


def condense(cases: Cases, seeds: NDArray[Any], order: NDArray[Any], k: int, margin: float) -> Mask:
    """Add to the seeds each case that those kept get wrong, until a whole pass adds none."""
    kept = ~cases.is_judged
    kept[seeds] = True
    # Without the ends of its ranges, the library would measure other distances than these.
    kept[cases.extremes()] = True
    asked = order[~kept[order]]
    while True:
        # The subset is rebuilt in order of arrival, so that it breaks ties as the pruned library
        # will.
        cases.subset.hold(np.flatnonzero(kept))
        taken = cases.subset.absorb(asked, k, margin)
        kept[taken] = True
        rest = order[~kept[order]]
        if len(taken):
            cases.subset.hold(np.sort(taken))
            asked = cases.subset.disturbed(rest)
        elif cases.voting and len(asked) < len(rest):
            asked = rest  # The classes' frequencies have moved, which may tip any close vote.
        else:
            return kept


def cnn(cases: Cases, k: int, margin: float) -> Mask:
    """The condensed nearest neighbour rule (Hart 1968)."""
    # Tables often come sorted, and CNN keeps far more cases in such an order.
    order = np.random.default_rng(0).permutation(cases.judged)
    return condense(cases, order[:0], order, k, margin)


def footprint(cases: Cases, k: int, margin: float) -> Mask:
    """The footprint (Smyth and McKenna 2001), and what a vote of k needs beside it."""
    solving = Solving(cases, NEIGHBOURS)
    seeds = np.flatnonzero(solving.footprint())
    seeds = seeds[~cases.subset.contradicted(seeds, k)]
    return condense(cases, seeds, solving.ranked(), k, margin)


def renn(cases: Cases, k: int) -> Mask:
    """Repeated edited nearest neighbour (Wilson 1972, Tomek 1976)."""
    kept = np.ones(len(cases.ids), bool)
    nearest = np.full((len(kept), k), -1, np.intc)
    asked = cases.judged
    cases.subset.hold(asked)
    while len(asked):
        nearest[asked], outvoted = cases.subset.leave_one_out(asked, k)
        cases.subset.drop(asked[outvoted])
        kept[asked[outvoted]] = False
        # Only a case that has lost a neighbour can get another vote. The appended False is what
        # -1, which stands for no neighbour, looks up.
        asked = np.flatnonzero(kept & np.append(~kept, False)[nearest].any(axis=1))
    return kept


def bbnr(cases: Cases, k: int) -> Mask:
    """Blame-based noise reduction (Delany and Cunningham 2004)."""
    kept = np.ones(len(cases.ids), bool)
    nearest, outvoted = np.full((len(kept), k), -1, np.intc), np.zeros((len(kept), 1), bool)
    cases.subset.hold(cases.judged)
    nearest[cases.judged], outvoted[cases.judged, 0] = cases.subset.leave_one_out(cases.judged, k)
    agrees = np.abs(cases.solutions[nearest] - cases.solutions[:, None]) <= cases.tolerance
    coverage = invert(np.where(agrees & ~outvoted, nearest, -1))
    liability = invert(np.where(~agrees & outvoted, nearest, -1))
    blame = np.diff(liability[0])
    suspects = np.argsort(-blame, kind="stable")[: np.count_nonzero(blame)]
    kept[cases.subset.drop_blamed(suspects, coverage, liability, k)] = False
    return kept
