"""The search of a catalogue: it keeps a sample of the tastes that fit the answers so far.

That is the resample-move particle filter of Gilks and Berzuini (2001). A question is chosen for
its expected value of information, as in Viappiani and Boutilier (2010), from a pool of the items.
So only a guess takes longer in a larger catalogue.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dacl.arrays import Floats
from dacl.preferences.catalogue import POOL, Catalogue
from dacl.preferences.positions import Items
from dacl.preferences.priors import TRUSTS, Habits, Prior, Tastes
from dacl.preferences.searches import Answer, Posterior, Use, is_good_enough
from dacl.preferences.space import Pairs, Point, Points, chances_from

Singles: TypeAlias = NDArray[np.float32]

PARTICLES = 768
JUDGES = 256  # So many of the tastes weigh up a question or a guess.
SCOUTS = 32  # So many each name their favourite of the pool as an option.
YARDSTICK = 128  # So many items show how the distances of each judge are spread.
PROBIT = 1.7  # With this slope, the logistic curve is close to the normal distribution function.
FINALISTS = 128  # So many favourites of the scouts go before the judges for a guess.
MOST_RECALLED = 80  # These are the answers of the nearest cases.
RECALL_STAGES = 2  # The recalled answers come in by degrees, so that enough tastes survive each.
RECALL_STEPS = 7
STEPS = 10  # So many Metropolis steps follow each answer.
# Of two questions that promise as good a guess, the one that shows better items is asked.
SHOWN_SHARE = 0.3
# Once the guess is sure, no question promises much. One on which the judges disagree still teaches
# the library what this person was after.
CURIOSITY = 0.12


def resampled(chances: Floats, count: int, random: Generator) -> NDArray[np.intp]:
    """Systematic resampling, which keeps the order and adds the least noise."""
    marks = (np.arange(count) + random.random()) / count
    return np.asarray(chances.cumsum()[:-1].searchsorted(marks, "right"))


def sigmoid(margins: Singles) -> Singles:
    return np.asarray(1 / (1 + np.exp(-margins.clip(-30, 30))))


class TastePosterior(Posterior):
    space: Catalogue

    def __init__(self, space: Catalogue, prior: Prior, recalled: Pairs, seed: int) -> None:
        super().__init__(space, prior.model, recalled[:MOST_RECALLED], seed)
        self.prior, self.lapse, self.positions = prior, prior.habits.lapse, space.positions
        self.ranking: Items | None = None
        random = self.random(Use.START)
        kinds = resampled(prior.habits.shares, PARTICLES, random)
        # Those that heed the similar cases lie together, so that the others cost nothing here.
        kinds = kinds[TRUSTS[kinds].argsort(kind="stable")]
        tastes = Tastes(*prior.sampler.draw(kinds, random.integers(2**63)))
        for stage in range(RECALL_STAGES if len(recalled) else 0):
            logs = TRUSTS[kinds] / RECALL_STAGES * self.log_likelihoods(tastes, self.recalled)
            # Other problems say nothing about which kind this one is, so each keeps its number.
            chances = chances_from(logs.astype(float))
            chances *= np.bincount(kinds)[kinds] / np.bincount(kinds, chances)[kinds] / PARTICLES
            tastes = tastes.at(resampled(chances, PARTICLES, random))
            trusts = TRUSTS * np.float32((stage + 1) / RECALL_STAGES)
            self.move(tastes, space.no_pairs, trusts, RECALL_STEPS, random)
        self.tastes = tastes

    def log_likelihoods(self, tastes: Tastes, pairs: Pairs) -> Singles:
        items = self.positions.filled(pairs)
        return self.positions.gauge.log_likelihoods(
            tastes.wanted, tastes.weights, items, self.lapse
        )

    def move(
        self, tastes: Tastes, own: Pairs, trusts: Singles, steps: int, random: Generator
    ) -> None:
        items, seed = self.positions.filled(np.append(own, self.recalled)), random.integers(2**63)
        self.prior.sampler.move(tastes, items, len(own), trusts, self.lapse, steps, seed)

    def absorb(self, answer: Answer, random: Generator) -> None:
        new = answer.evidence
        if len(new):
            chances = chances_from(self.log_likelihoods(self.tastes, new).astype(float))
            tastes = self.tastes.at(resampled(chances, PARTICLES, random))
            self.move(tastes, np.concatenate([self.evidence, new]), TRUSTS, STEPS, random)
            self.tastes, self.ranking = tastes, None

    def some(self, count: int) -> tuple[Singles, Singles]:
        """What an even sample of the tastes want, and their weights."""
        every = PARTICLES // count
        chosen = slice(len(self.evidence) % every, None, every)
        return self.tastes.wanted[:, chosen].copy(), self.tastes.weights[:, chosen].copy()

    def distances(self, items: Items, count: int) -> Singles:
        """By item, and by each of `count` tastes."""
        return self.positions.gauge.distances(*self.some(count), self.positions.filled(items))

    def norms(self, weights: Singles) -> Singles:
        """How much the distances of each taste vary among the items, roughly."""
        return np.asarray(np.sqrt(self.prior.spreads**2 @ weights**2) + 1e-6, np.float32)

    def options(self, random: Generator) -> Points:
        pool = self.space.pool
        distances = self.distances(pool, SCOUTS)
        overall = distances @ (1 / self.norms(self.some(SCOUTS)[1]))
        favourites = pool[np.append(distances.argmin(axis=0), least(overall, 4))]
        options, least_count = self.space.distinct(favourites), self.least_options()
        # A few others keep the questions fresh. If items repeat, it may take the whole pool.
        for others in (pool[random.integers(len(pool), size=least_count)], pool):
            options = self.space.distinct(np.append(options, others))[: SCOUTS + least_count]
            if len(options) >= least_count:
                break
        return options

    def losses(self, distances: Singles) -> Singles:
        """For each judge, the share of the pool that would beat each item, if that were normal."""
        others = self.distances(self.space.pool[:YARDSTICK], JUDGES)
        mean, deviation = others.mean(axis=0), others.std(axis=0)
        return sigmoid((distances - mean) * (PROBIT / (deviation + 1e-6)))

    def gains(self, options: Points, random: Generator) -> Floats:
        """The value of information: how good the best guess is expected to be after the answer."""
        distances = self.distances(options, JUDGES)
        losses = self.losses(distances)
        first, second = np.triu_indices(len(options), 1)
        chances = sigmoid(distances[second] - distances[first])
        totals = losses.sum(axis=1)
        if_first = self.lapse * totals + (1 - 2 * self.lapse) * (chances @ losses.T)
        if_second, pairs = totals - if_first, np.arange(len(first))
        guessed = if_first.min(axis=1) + if_second.min(axis=1)
        shown = if_first[pairs, first] + if_second[pairs, second]
        gains = np.zeros((len(options), len(options)))
        disagreement = JUDGES * chances.var(axis=1)
        gains[first, second] = CURIOSITY * disagreement - guessed - SHOWN_SHARE * shown
        return gains

    def best(self) -> Point:
        return self.shortlist(1)[0]

    def shortlist(self, count: int) -> Points:
        if self.ranking is None:
            self.ranking = self.ranked(FINALISTS)[: FINALISTS // 2]
        listed, finalists = self.ranking, count
        # A longer list begins as the shorter ones do. Items that repeat may take several rounds.
        while len(listed) < count:
            finalists = 4 * max(finalists, FINALISTS)
            listed = self.space.distinct(np.append(self.ranking, self.ranked(finalists)))
            if finalists >= len(self.space.eligible):
                break
        return listed[:count]

    def ranked(self, count: int) -> Items:
        """The most promising items, by the share of the others that is expected to beat each."""
        space, gauge = self.space, self.positions.gauge
        wanted, weights = self.some(SCOUTS)
        weights /= self.norms(weights)
        pool = self.positions.filled(space.pool)
        found = [pool[least(gauge.distances(wanted, weights, pool, True)[:, 0], count)]]
        if len(pool) < len(space.eligible):
            # Tables are filled only for a few items, so the other columns pick from all the rest.
            weights[self.positions.is_tabled] = 0
            totals = gauge.distances(wanted, weights, space.eligible, True)[:, 0]
            found.append(space.eligible[least(totals, count)])
        seen = np.append(self.evidence, self.recalled[:, 0])
        items = space.distinct(np.unique(np.concatenate([*found, seen[space.offers(seen)]])))
        parts = np.array_split(items, 1 + len(items) // POOL)
        losses = [self.losses(self.distances(part, JUDGES)).mean(axis=1) for part in parts]
        return items[np.concatenate(losses).argsort(kind="stable")]

    def confidence(self, point: Point) -> float:
        others = self.space.pool[: 2 * JUDGES]
        distances = self.distances(np.append(point, others), JUDGES)
        return is_good_enough(distances[0], distances[1:])

    def habits(self, prior: Prior) -> Habits:
        """What this episode makes of the habits that a library has now."""
        preferences, lapses = self.preferences, None
        if len(preferences):
            distances = self.distances(preferences, JUDGES)
            right = sigmoid(distances[1::2] - distances[::2])
            wrong = self.lapse * (1 - right)
            lapses = float((wrong / (wrong + (1 - self.lapse) * right)).mean())
        return prior.after(self.tastes, lapses)


def least(values: NDArray[Any], count: int) -> NDArray[np.intp]:
    """The places of the least values. Of equal ones the earlier are taken."""
    if count >= len(values):
        return np.arange(len(values))
    places = np.flatnonzero(values <= np.partition(values, count - 1)[count - 1])
    return places[values[places].argsort(kind="stable")[:count]]
