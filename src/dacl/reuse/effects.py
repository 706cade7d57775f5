"""The adaptation that `tune` learns, as data. src/_core/engine/effects.pyx applies it."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from dacl._core.encoding.cells import value_of
from dacl.results.display import Tabular, unused_name


@dataclass(frozen=True)
class Effect:
    """What the values of one attribute are worth.

    Attributes:
        attribute: Its name.
        holds: What its column holds, as `CaseLibrary.schema` says.
        knots: For numbers and times, the rising values between which the effect is a straight line.
            Times are in seconds. Beyond the first and the last, the effect stays level.
        levels: For categories, those that have an effect of their own.
        amounts: The effect at each knot, or of each level and then of any other; and last that of a
            blank. For classes each of these is a run of numbers, one for each class.
        period: That of a cyclic attribute, or 0.
        influence: Its share, from 0 to 1, of what all the attributes explain.
    """

    attribute: Hashable
    holds: str | None
    knots: tuple[float, ...]
    levels: tuple[Any, ...]
    amounts: tuple[float, ...]
    period: float = 0.0
    influence: float = 0.0


@dataclass(frozen=True, repr=False)
class Effects(Tabular):
    """An additive model of the solution, by which voters are adjusted. It prints as a table.

    Places, vectors, words and tags help to find the voters, and have no effect of their own.

    - After `tune(time=)`, the trend in that column goes on for half the time that the cases span,
      and then stays level. An unseen category counts as an average one.
    - An attribute that the query leaves out is not adjusted for. For classes, the voters' values
      stand in for it, and the plain vote has more say. The k that was learned suits whole queries,
      so if it is small, pass a greater one with a query that leaves out most attributes.
    - A premium that the voters clearly share is not taken back. For classes, the plain vote takes
      over where most voters came after tuning.
    - Each time about 3% of the cases have changed, the solutions are regressed on the effects. If
      they have clearly changed their unit or level, the effects are scaled and shifted to match,
      and effects that no longer explain them go to 0. New shapes need a new `tune`, and effects
      that you gave stay as they are.
    - Wild solutions are left out of the fit, and a wild value does not bend its attribute's effect.
    - The effects keep the quantiles and common categories that they were fitted to, even after
      those cases are forgotten.

    Attributes:
        effects: The `Effect` of each attribute, the most influential first.
        classes: The classes whose log-odds the effects are. It is empty for a numeric target.
        baseline: What the effects are added to: one number, or one for each class.
        trust: For numbers, how much carries over of what the effects leave unexplained in a voter's
            solution. For classes, the factor on the log-odds of the vote.
        usual_premium: For numbers, the usual size of the voters' mean of that unexplained part.
        keeps_sign: Whether no solution was negative, so that no estimate is.
        penalty: The ridge penalty under which the effects were fitted.
        optimism: For numbers, the part of the mean error that `tune` found on unseen cases and not
            by leave-one-out. A library that is given these effects widens its intervals by it.
        slope: That of the solutions on the effects when they were learned, by which a library
            tells that its solutions have changed. 0 if it is not known.
        marks: Hashes of a few of the cases that they were learned from, by which a library that is
            given them tells that it has those cases.
    """

    effects: tuple[Effect, ...]
    classes: tuple[Any, ...]
    baseline: tuple[float, ...]
    trust: float
    usual_premium: float = 0.0
    keeps_sign: bool = False
    penalty: float = 1.0
    optimism: float = 0.0
    slope: float = 0.0
    marks: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        numbers = [self.baseline, (self.trust, self.usual_premium, self.penalty, self.optimism)]
        numbers.append((self.slope,))
        for each in self.effects:
            numbers += [each.knots, each.amounts, (each.period, each.influence)]
        if not all(all(map(math.isfinite, some)) for some in numbers):
            raise ValueError("the effects must be finite")

    def to_columns(self) -> dict[Hashable, list[Any]]:
        """Give each attribute's values and what they are worth, as a dict of lists."""
        table: dict[Hashable, list[Any]] = {"attribute": [], "value": []}
        amounts: list[float] = []
        for each in self.effects:
            values = [value_of(knot, each.holds) for knot in each.knots] or list(each.levels)
            table["attribute"] += [each.attribute] * len(values)
            table["value"] += values
            amounts += each.amounts[: len(values) * len(self.baseline)]
        for place, name in enumerate(self.classes or ["effect"]):
            table[unused_name(str(name), table)] = amounts[place :: len(self.baseline)]
        return table
