"""Learning how to reuse under given weights: k, the vote, and the effects that adapt it."""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from dacl._core.engine.effects import MOST_CLASSES
from dacl._core.engine.predictor import Predictor
from dacl.arrays import Floats, Rows
from dacl.learning.answers import LEAST_FAIR_CHANCE
from dacl.learning.cases import Solved
from dacl.learning.fitting import ClassFit, NumberFit
from dacl.reuse.effects import Effects
from dacl.reuse.settings import Adapting, Reuse
from dacl.reuse.voting import Voting

KS = (1, 2, 3, 5, 8, 12, 20, 30, 45, 60)
KERNELS = ((1, 1.0), (2, 0.5), (2, 0.1), (4, 1.0), (4, 0.3), (8, 1.0), (16, 1.0))
PRIORS = (1.0, 0.3, 0.1, 0.03, 0.01)
# More voters take longer, so k is the least whose loss is within this share of the best.
K_TOLERANCE = 0.003
LEAST_TRUST = 0.2
LARGEST_TO_ADAPT = 1e300  # Beyond this, a sum of effects could overflow.
MOST_NUMBER_ANCHORS, MOST_CLASS_ANCHORS = 16_000, 8000
MOST_TO_CHOOSE_BY = 4000  # anchors, on which the ways to vote are tried


class Choice(NamedTuple):
    """A way to predict."""

    k: int
    reuse: Reuse

    def predictor(self, cases: Solved) -> Predictor:
        return self.reuse.predictor(cases.engine, self.k)

    def adapting(self, effects: Adapting, learned_at: int | None) -> "Choice":
        return Choice(self.k, replace(self.reuse, adaptation=effects, learned_at=learned_at))


class Reuser:
    """Finds the voters on some anchors once, while any fold is hidden, and learns from them.

    Args:
        cases: The library's solved cases.
        rows: Those to learn from.
        weights: The weights under which to find voters, where they differ from the library's.
        given: What the user has fixed, and otherwise where to start.
        k_is_fixed: Whether to keep that k.
    """

    def __init__(
        self, cases: Solved, rows: Rows, weights: dict[Any, float], given: Choice, k_is_fixed: bool
    ) -> None:
        most_anchors = MOST_CLASS_ANCHORS if cases.voting else MOST_NUMBER_ANCHORS
        self.cases, self.anchors = cases, cases.draw(rows, most_anchors)
        self.given = given.adapting(None, None) if given.reuse.may_learn_effects else given
        self.ks = [given.k] if k_is_fixed else [k for k in KS if k < len(rows)] or [1]
        self.polls = cases.held_out.poll(self.anchors, min(self.ks[-1], len(rows)), weights=weights)
        self.overall: NumberFit | None = None
        self.sample = self.anchors[:MOST_TO_CHOOSE_BY]
        self.voters = self.polls.rows[:MOST_TO_CHOOSE_BY]
        classes = len(cases.class_codes(self.anchors)) if cases.voting else 2
        can_adapt = given.reuse.may_learn_effects and 2 <= classes <= MOST_CLASSES
        self.bases = cases.bases(rows) if can_adapt and cases.unit <= LARGEST_TO_ADAPT else []

    def best_vote(
        self, claims: Floats, truth: Floats, shrinks: bool
    ) -> tuple[Choice, float, float]:
        """The k and the vote by which voters' claims best predict the truth of the `sample`.

        For classes a claim is 1 if it is right, and `truth` is the frequency of the right class.
        Also returns the best factor on the mean claim if it `shrinks`, and that mean's usual size.
        """
        cases, reuse = self.cases, self.given.reuse
        importance = cases.importance[self.sample] * (self.voters[:, 0] >= 0)
        priors = (reuse.voting.prior,) if reuse.voting_is_fixed or not cases.voting else PRIORS
        kernels = [(reuse.voting.power, reuse.voting.offset)] if reuse.voting_is_fixed else KERNELS

        @cache
        def trial(k: int, kernel: tuple[int, float]) -> tuple[float, float, float, float]:
            plain = Reuse(Voting(*kernel)).predictor(cases.engine, k)
            votes, effective = self.polls.averages(plain, claims)
            if cases.voting:
                column = np.array(priors)[:, None]
                chances = (effective * votes + column * truth) / np.maximum(effective + column, 1)
                losses = -np.log(np.maximum(chances, LEAST_FAIR_CHANCE)) @ importance
                # A few easy cases prove little, so one more is imagined whose voters are wrong.
                losses -= np.log(np.maximum(column[:, 0] / (effective.mean() + 1), 1e-9))
                return float(losses.min()), priors[losses.argmin()], 1.0, 0.0
            size, trust = float(importance @ votes**2), 1.0
            if shrinks and size > 0:
                trust = float(np.clip(importance @ (votes * truth) / size, LEAST_TRUST, 1))
            usual = (size / max(importance.sum(), 1e-300)) ** 0.5
            return float(importance @ (truth - trust * votes) ** 2), priors[0], trust, usual

        k = self.ks[min(KS.index(20), len(self.ks) - 1)]
        for _ in range(2):
            kernel = min(kernels, key=lambda each: trial(k, each)[0])
            losses = np.array([trial(each, kernel)[0] for each in self.ks])
            k = self.ks[np.argmax(losses <= losses.min() * (1 + K_TOLERANCE))]
        _, prior, trust, usual = trial(k, kernel)
        return Choice(k, replace(reuse, voting=Voting(*kernel, prior))), trust, usual

    def unadapted(self) -> Choice:
        """The best k and vote with no learned effects, but with any adaptation of the user's."""
        cases, solutions = self.cases, self.cases.solutions
        if cases.voting:
            classes = cases.classes(self.sample)
            claims = solutions[self.voters] == solutions[self.sample, None]
            frequencies = (np.bincount(classes)[classes] - 1) / max(1, len(classes) - 1)
            return self.best_vote(claims.astype(np.float64), frequencies, shrinks=False)[0]
        adapted = self.polls.solutions(Choice(self.ks[-1], self.given.reuse).predictor(cases))
        adapted = adapted[: len(self.sample)]
        return self.best_vote(
            adapted / cases.unit, solutions[self.sample] / cases.unit, shrinks=False
        )[0]

    def fit(self, choice: Choice, trust: float) -> NumberFit | ClassFit:
        common = self.cases, self.anchors, self.polls, self.bases, choice.k, choice.reuse.voting
        if self.cases.voting:
            return ClassFit(*common)
        self.overall = self.overall or NumberFit(*common, 0)
        return NumberFit(*common, trust, self.overall)

    def premiums(self, effects: Effects) -> Floats:
        """By row, what some effects on a number leave unexplained, in the unit of the cases."""
        cases = self.cases
        bound = Reuse(adaptation=effects).predictor(cases.engine, 1).adaptation
        return cases.solutions / cases.unit - cases.held_out.expected(bound) / cases.unit

    def vote_on_premiums(self, effects: Effects) -> tuple[Choice, float, float]:
        premiums = self.premiums(effects)
        return self.best_vote(premiums[self.voters], premiums[self.sample], shrinks=True)


class Adapter:
    """The effects for some voters, under any penalty.

    Args:
        reuser: The voters.
        start: The vote to begin with. For numbers it is chosen again after a first fit.
        trust, penalty: Those of the first fit to numbers.
    """

    def __init__(
        self, reuser: Reuser, start: Choice, trust: float = 0.7, penalty: float = 4
    ) -> None:
        self.choice, self.usual_premium, self.cases = start, 0.0, reuser.cases
        self.fit = reuser.fit(start, trust)
        if not reuser.cases.voting:
            self.choice, trust, usual = reuser.vote_on_premiums(self.fit.at(penalty))
            self.fit, self.usual_premium = reuser.fit(self.choice, trust), usual * self.cases.unit

    def at(self, penalty: float) -> Choice:
        effects = replace(self.fit.at(penalty), usual_premium=self.usual_premium)
        return self.choice.adapting(effects, self.cases.engine.next_id)


def seen_by(cases: Solved, reuse: Reuse) -> int | None:
    """The arrival id before which cases shaped the effects, or None if none of these did."""
    if reuse.learned_at is not None or not isinstance(reuse.adaptation, Effects):
        return reuse.learned_at
    if reuse.adaptation not in cases.have_shaped:
        cases.have_shaped[reuse.adaptation] = reuse.fit_to(cases.engine).is_to_these_cases()
    return cases.engine.next_id if cases.have_shaped[reuse.adaptation] else None


def without(cases: Solved, fold: Rows, present: Choice) -> Choice:
    """The present way to predict, but with effects that saw a fold fitted again without it."""
    effects, learned_at = present.reuse.adaptation, seen_by(cases, present.reuse)
    if learned_at is None or not isinstance(effects, Effects):
        return present
    seen = cases.engine.arrival_ids() < learned_at
    if not seen[fold].any():
        return present
    rows = cases.hide(fold)
    rows, refitted = rows[seen[rows]], None
    free = present.adapting(None, None)
    if len(rows) > 1 and (reuser := Reuser(cases, rows, {}, free, k_is_fixed=True)).bases:
        refitted = reuser.fit(present, effects.trust).at(effects.penalty)
        refitted = replace(refitted, usual_premium=effects.usual_premium)
    cases.show()
    # Effects that were given stay fixed, even where none could be fitted.
    return present.adapting(refitted or False, present.reuse.learned_at)
