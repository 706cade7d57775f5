"""What a taste over a catalogue is likely to be before any answer, and how that is learned.

A taste takes one option for each attribute: a shape, and a level of weight. Its kind says which
table gives the chances of those options, and whether it heeds the answers of similar cases. The
model is ours. It is learned by stepwise EM (Cappé and Moulines 2009), one step to an episode.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dacl._core.learning.tastes import Sampler
from dacl.arrays import Floats
from dacl.attributes import Attribute
from dacl.checks import choice, suggestion
from dacl.options import Preference
from dacl.preferences.catalogue import Catalogue
from dacl.preferences.ensemble import Ensemble, admissible
from dacl.preferences.positions import is_ordered
from dacl.preferences.space import ChoiceModel, Space

# The shapes, as in src/_core/learning/tastes.pyx. A taste wants the value that its ideal item has,
# or a value of its own, or as little or as much as it can get. Most wild values are slips, so only
# the last two shapes want those.
ITEM, VALUE, LOW, HIGH, LOWEST, HIGHEST = range(6)
SIDES: dict[Preference, list[int]] = {"low": [LOW, LOWEST], "high": [HIGH, HIGHEST]}
FIRST_SHAPES = np.array([0.25, 0.25, 0.2, 0.2, 0.05, 0.05])
# A level is what a gap of one spread adds to the log-odds of a comparison. Level 0 is indifference.
LEVELS = np.array([0, *2 ** np.arange(-1, 3.5, 0.5)])
USUAL_LEVEL = 3
LEVEL_DEVIATION = 0.6  # This is the deviation of the level's logarithm.
ATTRIBUTES_HEEDED = 3.5  # A stranger is expected to care about so many.
IDEAL_NORM = 6  # This is the Euclidean norm of the levels of a taste that wants one whole item.
# Kinds go by table (the usual taste, a stranger's, or one for a whole item) and then by trust.
TRUSTS = np.tile(np.array([0, 0.25], np.float32), 3)
WHOLE_ITEM = 4  # This is the first kind that wants a whole item.
FIRST_SHARES = np.array([0.15, 0.25, 0.1, 0.1, 0.15, 0.25])
LEAST_SHARE = 0.02
FIRST_LAPSE = 0.08
LAPSE_LIMITS = (0.02, 0.3)
STEP = 0.4  # An episode moves the usual taste this share of the way to its own.
SLOW_STEP = 0.1  # The same for the shares of the kinds, and for the lapse.
MOST = 2 / 3  # A direction is reported if this share of the usual taste has it.
OPENNESS = 0.01  # This share of the usual taste is a stranger's, so that it can always change.


class Tastes(NamedTuple):
    """The first two go by taste, and the others by attribute and taste."""

    kinds: NDArray[np.int64]
    ideals: NDArray[np.int64]
    options: NDArray[np.uint8]
    wanted: NDArray[np.float32]
    weights: NDArray[np.float32]

    def at(self, places: NDArray[np.intp]) -> "Tastes":
        parts: list[Any] = [part.take(places, axis=-1) for part in self]
        return Tastes(*parts)


class Habits(NamedTuple):
    """What all episodes so far have shown.

    Attributes:
        usual: The chance of each option, by attribute, shape and level.
        shares: The chance of each kind of taste.
        lapse: The chance of a wrong answer, however clear the choice.
        estimate: The mean weights, which sum to beta.
    """

    usual: Floats
    shares: Floats
    lapse: float
    estimate: Floats

    @property
    def model(self) -> ChoiceModel:
        return ChoiceModel.of(self.estimate)

    def directions(self, names: list[Any]) -> dict[Any, Preference]:
        """The attributes of which most tastes want less, or more."""
        chances = self.usual[:, :, 1:].sum(axis=2)
        return {
            name: side
            for name, row in zip(names, chances, strict=True)
            for side, shapes in SIDES.items()
            if row[shapes].sum() > MOST
        }


def checked_sides(prefer: Mapping[Any, Preference] | None, space: Space) -> dict[Any, Preference]:
    if not isinstance(prefer, Mapping | None):
        raise TypeError(f'prefer must be a dict such as {{"price": "low"}}, not {prefer!r}')
    for name, side in (prefer or {}).items():
        choice("preference", side, list(SIDES))
        if name not in space.attributes:
            raise ValueError(
                f"prefer: {name!r} is not compared; {suggestion(name, space.attributes)}"
            )
        if not is_ordered(space.attributes[name]):
            raise ValueError(f"prefer: the values of {name!r} have no order from low to high")
    return dict(prefer or {})


def shapes_for(attribute: Attribute, side: Preference | None) -> Floats:
    """The chance of each shape, given what the user said of an attribute."""
    possible = SIDES[side] if side else slice(None) if is_ordered(attribute) else [ITEM, VALUE]
    chances = np.zeros(len(FIRST_SHAPES))
    chances[possible] = FIRST_SHAPES[possible]
    return np.asarray(chances / chances.sum())


def levels_around(level: Floats, deviation: float) -> Floats:
    """For each attribute, chances of the levels that are log-normal around one."""
    gaps = np.log(np.maximum(LEVELS, LEVELS[1] / 2)) - np.log(np.maximum(level, 1e-9))[:, None]
    chances: Floats = np.exp(((gaps**2).min(axis=1, keepdims=True) - gaps**2) / deviation**2 / 2)
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))


class Prior:
    """The tastes to expect, for one revision of a catalogue and one state of learning."""

    def __init__(
        self, catalogue: Catalogue, learned: Habits | Ensemble, prefer: Mapping[Any, Preference]
    ) -> None:
        self.catalogue, self.learned, self.positions = catalogue, learned, catalogue.positions
        self.model = model = learned.model
        positions, attributes = catalogue.positions, catalogue.attributes
        declared = np.array([attribute.weight for attribute in attributes.values()])
        self.spreads = spreads = positions.spreads * (declared > 0)
        self.levels = np.divide.outer(LEVELS, np.where(spreads > 0, spreads, np.inf)).T
        shapes = np.array([shapes_for(each, prefer.get(name)) for name, each in attributes.items()])
        is_given = np.array([name in prefer for name in attributes])
        ideal_shapes = np.where(is_given[:, None], shapes, np.arange(len(FIRST_SHAPES)) == ITEM)
        heeded = np.full(len(spreads), min(0.75, ATTRIBUTES_HEEDED / max(1, (spreads > 0).sum())))
        heeded[is_given] = 1
        levels = levels_around(np.full(len(spreads), USUAL_LEVEL), LEVEL_DEVIATION)
        levels[:, 0] = 0
        levels *= (heeded / levels.sum(axis=1))[:, None]
        levels[:, 0] = 1 - heeded
        self.stranger = shapes[:, :, None] * levels[:, None]
        ideal = model.weights * spreads
        ideal_levels = levels_around(IDEAL_NORM * ideal / (np.linalg.norm(ideal) or 1), 0.4)
        first = Habits(self.stranger, FIRST_SHARES, FIRST_LAPSE, model.beta * model.weights)
        self.habits = learned if isinstance(learned, Habits) else first
        tables = [
            self.habits.usual,
            self.stranger,
            ideal_shapes[:, :, None] * ideal_levels[:, None],
        ]
        totals = np.array([self.with_given_weights(table) for table in tables]).repeat(2, axis=0)
        self.sampler = Sampler(
            positions.gauge,
            totals.reshape(len(TRUSTS), len(spreads), -1).cumsum(axis=2).astype(np.float32),
            np.ascontiguousarray(self.levels, np.float32),
            positions.ends,
            catalogue.live,
        )

    def mean_weights(self, table: Floats) -> Floats:
        means = (table.sum(axis=1) * self.levels).sum(axis=1)
        return np.asarray(admissible(self.catalogue, means[None] + 1e-9)[0])

    def with_given_weights(self, table: Floats) -> Floats:
        """Hold each weight that the user chose at its share of the table's mean weights."""
        fixed = np.array([each.weight_is_fixed for each in self.catalogue.attributes.values()])
        if not fixed.any():
            return table
        levels = levels_around(self.mean_weights(table) * self.spreads, 0.2)
        given = table.sum(axis=2, keepdims=True) * levels[:, None]
        return np.where(fixed[:, None, None], given, table)

    def after(self, tastes: Tastes, lapses: float | None) -> Habits:
        """The habits after an episode that ended with these tastes, and this share of lapses."""
        usual, shares, lapse, _ = self.habits
        # A taste for a whole item had no choice of shapes, so it says nothing of the usual ones.
        own = tastes.kinds < WHOLE_ITEM
        cells = tastes.options[:, own] + usual[0].size * np.arange(len(usual))[:, None]
        found = np.bincount(cells.ravel(), minlength=usual.size).reshape(usual.shape)
        aim = (1 - OPENNESS) * found / max(1, own.sum()) + OPENNESS * self.stranger
        usual = (
            usual
            + STEP * min(1, 2 * own.mean()) * (aim - usual) * (self.spreads > 0)[:, None, None]
        )
        kinds = np.bincount(tastes.kinds, minlength=len(shares)) / len(tastes.kinds)
        shares = np.maximum(shares + SLOW_STEP * (kinds - shares), LEAST_SHARE)
        if lapses is not None:
            lapse = float(np.clip(lapse + SLOW_STEP * (lapses - lapse), *LAPSE_LIMITS))
        return Habits(usual, shares / shares.sum(), lapse, self.mean_weights(usual))
