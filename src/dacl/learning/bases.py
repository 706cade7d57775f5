"""The shapes that an attribute's effect can take, each of which the ridge penalty charges alike.

A number's effect is a straight line plus a ramp between each two quantiles, so it is smooth where
the cases are few and can bend where they are many. Each common category has a term of its own.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dacl._core.encoding.column import Column
from dacl._core.engine.effects import MOST_KNOTS, period_of, shape_of
from dacl._core.engine.ranges import fences_for
from dacl.arrays import Floats
from dacl.reuse.effects import Effect

CASES_PER_RAMP = 40
FEWEST_RAMPS = 3
MOST_LEVELS = 250
# Each is the most ramps for one number, and the most shapes in all.
NUMBER_LIMITS, CLASS_LIMITS = (20, 1000), (10, 400)
FEWEST_IN_LEVEL = 2
# The size of each shape, relative to the others: what the penalty takes for a typical effect.
SLOPE, RAMPS, LEVEL, BLANK, STRAY = 0.45, 1.4, 0.7, 0.7, 1.4
TREND = 0.5  # of the time that the cases span
STRAY_LEAP, FEWEST_FOR_STRAYS = 10, 20


class Basis(NamedTuple):
    """An effect with no amounts yet, a column of amounts for each shape, and any stray rows."""

    effect: Effect
    shapes: Floats
    strays: tuple[int, ...] = ()


def bases_for(
    columns: list[Column],
    cells_of: Callable[[Column], Floats],
    for_classes: bool,
    time: Column | None,
) -> list[Basis]:
    """A basis for each column that can have an effect, coarse enough for the fit to stay quick."""
    most_ramps, most_shapes = CLASS_LIMITS if for_classes else NUMBER_LIMITS
    weights = {each: each.attribute.weight for each in columns if shape_of(each) and each.attribute}
    # In a very wide table, the attributes with the highest weights must stand for the rest.
    heaviest = set(
        sorted(weights, key=lambda each: -weights[each])[: most_shapes // (FEWEST_RAMPS + 2)]
    )
    columns = [column for column in weights if column in heaviest and weights[column]]
    cells = [cells_of(column) for column in columns]
    count = len(cells[0]) if cells else 0
    ramps, levels = int(np.clip(count // CASES_PER_RAMP, FEWEST_RAMPS, most_ramps)), MOST_LEVELS
    while True:
        found = (basis_for(*each, ramps, levels) for each in zip(columns, cells, strict=True))
        bases = [basis for basis in found if basis is not None]
        excess = sum(basis.shapes.shape[1] for basis in bases) / most_shapes
        if excess <= 1 or (ramps, levels) == (FEWEST_RAMPS, FEWEST_RAMPS):
            return [
                with_trend(each) if time and each.effect.attribute == time.name else each
                for each in bases
            ]
        ramps = max(FEWEST_RAMPS, int(ramps / min(excess, 1.5)))
        levels = max(FEWEST_RAMPS, levels // 2)


def basis_for(column: Column, cells: Floats, ramps: int, levels: int) -> Basis | None:
    known, period = cells[~np.isnan(cells)], period_of(column)
    known = known % period if period else known
    if not len(known) or known.min() == known.max():
        return None
    knots, codes = np.empty(0), np.empty(0, np.intp)
    strays: tuple[int, ...] = ()
    if shape_of(column) == "number":
        if not 1e-290 < known.max() / 2 - known.min() / 2 < 1e150:
            return None
        knots, shapes, strays = number_shapes(known, ramps)
    elif shape_of(column) == "rank" and len(column.categories) <= MOST_KNOTS:
        codes = np.arange(len(column.categories))
        shapes = curves(codes.astype(np.float64), known)
        shapes = np.vstack([shapes, shapes.mean(axis=0)])  # `alter` may add a level
    else:
        found, firsts, counts = np.unique(known, return_index=True, return_counts=True)
        codes = found[np.lexsort((firsts, -counts))].astype(np.intp)
        codes = codes[: min(levels, np.count_nonzero(counts >= FEWEST_IN_LEVEL))]
        if not len(codes):
            return None
        shapes = LEVEL * np.eye(len(codes) + 1, len(codes))
    # A blank is taken for an average value, plus a term of its own if some cases have one.
    shapes = np.vstack([shapes, shapes.mean(axis=0) if len(knots) else shapes[-1]])
    if len(known) < len(cells):
        shapes = np.column_stack([shapes, BLANK * (np.arange(len(shapes)) == len(shapes) - 1)])
    categories = column.categories
    values = tuple(categories[code] for code in codes)
    effect = Effect(
        column.name, column.holds, tuple(knots.tolist()), values, (0.0,) * len(shapes), period
    )
    return Basis(effect, shapes, strays)


def with_trend(basis: Basis) -> Basis:
    """Queries come after the last case, so time's effect goes on at its mean slope for a while."""
    knots, shapes = basis.effect.knots, basis.shapes
    if not knots or basis.strays or basis.effect.period:
        return basis
    last = len(knots) - 1
    shapes = np.insert(
        shapes, len(knots), shapes[last] + TREND * (shapes[last] - shapes[0]), axis=0
    )
    knots += (knots[last] + TREND * (knots[last] - knots[0]),)
    return Basis(replace(basis.effect, knots=knots, amounts=(0.0,) * len(shapes)), shapes)


def number_shapes(values: Floats, ramps: int) -> tuple[Floats, Floats, tuple[int, ...]]:
    """The knots and the shapes. A stray value such as 999999 gets a knot and a term of its own."""
    values = np.sort(values)
    middle = values[len(values) // 2]
    below = count_strays(middle - values[::-1])
    above = count_strays(values - middle)
    sane = values[below : len(values) - above]
    knots = knots_for(sane, ramps)
    shapes = curves(knots, sane)
    for count, stray, place in ((above, len(values) - above, len(knots)), (below, below - 1, 0)):
        if count:
            knots = np.insert(knots, place, values[stray])
            shapes = np.insert(shapes, place, 0, axis=0)
            shapes = np.column_stack([shapes, STRAY * (np.arange(len(knots)) == place)])
    return knots, shapes, (0,) * bool(below) + (len(knots) - 1,) * bool(above)


def count_strays(offsets: Floats) -> int:
    """How many of some rising offsets from the median lie beyond a leap in their last tenth."""
    tail = offsets[len(offsets) * 9 // 10 - 1 :]
    leaps = np.flatnonzero((tail[1:] > STRAY_LEAP * tail[:-1]) & (tail[:-1] > 0))
    return len(tail) - 1 - int(leaps[0]) if len(leaps) and len(offsets) >= FEWEST_FOR_STRAYS else 0


def knots_for(values: Floats, ramps: int) -> Floats:
    """Quantiles of some rising values, or all of them if they are few."""
    distinct: Floats = values[np.append(True, values[1:] != values[:-1])]
    if len(distinct) <= ramps + 2:
        return distinct
    # The tails get a ramp each, so that a few wild values cannot bend the rest.
    tail = min(0.01, 0.5 / ramps)
    shares = [*np.linspace(0, 1, ramps + 1), *([tail, 1 - tail] if len(values) * tail >= 3 else [])]
    return np.unique(values[np.rint(np.multiply(shares, len(values) - 1)).astype(np.intp)])


def curves(knots: Floats, values: Floats) -> Floats:
    """The ramps, a line through all the values, and one that stops short of the wild ones."""
    steps = np.tri(len(knots), len(knots) - 1, -1) * RAMPS / np.sqrt(len(knots) - 1)
    shapes, width = [steps - steps.mean(axis=0)], knots[-1] - knots[0]
    low, high = fences_for(values)
    has_wild = bool(low > knots[0] or high < knots[-1])
    for ends in [(knots[0], knots[-1]), *[(low, high)] * has_wild] if len(knots) > 2 else ():
        tame, line = values.clip(*ends) / width, knots.clip(*ends) / width
        size = SLOPE if has_wild else SLOPE * np.sqrt(2)
        shapes.append(size * (line[:, None] - tame.mean()) / (tame.std() or np.inf))
    return np.hstack(shapes)
