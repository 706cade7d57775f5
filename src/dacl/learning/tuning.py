"""`tune`: learn from some of the cases, check on the rest, and then learn from them all.

It needs four solved cases, and minimises the log loss or the squared error. A third of the cases
are hidden in turn, up to 500 cases or 2,000 groups, and beyond that one sample of about a fifth, at
most 4,000. Under `time` those are the latest. They also choose how strongly to adapt, which
flatters very little. For classes, from 4,000 cases on, the last step of learning from them all is
left out. A second `tune` understates its gain, since the first has seen the hidden cases.

The learned weights average 1, so that a fixed one keeps its share. None is below 0.0001, so that a
query may still ask for any attribute alone. Every method then takes the vote and the least k, from
1 to 60, that do best in leave-one-out. On a DACL, that k replaces the one that follows the stream.

The same cases and seed give the same result, but it may differ a little on another processor.
`Text` and `Custom` attributes are called for many pairs of cases, which makes tuning slow.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, get_args

import numpy as np

from dacl._core.engine.case_base import CaseBase
from dacl.arrays import Floats, Rows
from dacl.checks import choice, positive_integer
from dacl.learning.answers import Answers
from dacl.learning.calibrating import Calibrations, optimism_of, widened
from dacl.learning.cases import Solved
from dacl.learning.evaluation import answers_on
from dacl.learning.judgements import from_judgements
from dacl.learning.outcome import Outcome, Scores, is_clear_gain
from dacl.learning.reusing import Adapter, Choice, Reuser, without
from dacl.learning.weighting import Weighting
from dacl.learning.weights import WeightLearner
from dacl.options import Learner
from dacl.reuse.effects import Effects
from dacl.reuse.settings import Reuse

METHODS: tuple[str, ...] = get_args(Learner)
# Up to this many cases or groups, each is held out once. Beyond it, one sample is.
FEW_CASES, FEW_GROUPS = 500, 2000
FEWEST_CASES = 4
FEWEST_TO_ADAPT = 20
FEWEST_TO_REWEIGH = 300
PENALTIES = (256, 64, 16, 4, 1, 1 / 4, 1 / 16, 1 / 64)
SAME_LOSS = 0.001  # Losses that differ by less than this share of them are as good as equal.


def learn(
    engine: CaseBase,
    present: Choice,
    *,
    method: Learner | None,
    k: int | None,
    judgements: Iterable[Any] | None,
    order: Iterable[Sequence[Any]],
    groups: Hashable | None,
    time: Hashable | None,
    seed: int | None,
    workers: int,
) -> Outcome:
    """The work of `tune`, which changes nothing. The caller holds the lock."""
    k = None if k is None else positive_integer("k", k)
    order, random = list(order), np.random.default_rng(seed)
    weighting = Weighting(engine, order)
    if judgements is not None:
        if method == "neighbours":
            raise ValueError('judgements need the method "direct" or "perceptron"')
        if groups is not None or time is not None:
            raise ValueError("groups= and time= hold out cases, so they do not apply to judgements")
        method = "direct" if method is None else method
        return from_judgements(engine, judgements, weighting, method, k, random)
    method = "neighbours" if method is None else method
    choice("method", method, METHODS)
    cases = Solved(engine, random, workers, groups=groups, time=time)
    cases.require(FEWEST_CASES, "tuning")
    outcome = Tuner(WeightLearner(cases, weighting, method), present, k).run()
    return outcome._replace(forced=True) if order else outcome


class Trial:
    """What is learned under some weights while one fold is hidden, to be checked on that fold."""

    def __init__(
        self, tuner: "Tuner", fold: Rows, tested: Rows, prior: Floats, shares: Floats
    ) -> None:
        self.cases, self.fold, self.tested = tuner.cases, fold, tested
        self.prior, self.shares = prior, shares
        reuse = tuner.present.reuse
        if not reuse.may_learn_effects:
            reuse = without(self.cases, fold, tuner.present).reuse
        self.reuser = tuner.reuser(self.cases.hide(fold), shares, reuse)
        self.unadapted = self.reuser.unadapted()
        self.cases.show()
        weights = tuner.learner.weighting.named(shares)
        self.polls = self.cases.held_out.poll(
            tested, min(self.reuser.ks[-1], len(self.cases.solutions)), weights=weights
        )

    @cached_property
    def adapter(self) -> Adapter:
        return Adapter(self.reuser, self.unadapted)


class Checked(NamedTuple):
    """How some trials did on their folds under one penalty, or with None for no learned effects."""

    trials: list[Trial]
    penalty: float | None
    choices: list[Choice]
    answers: Answers
    losses: Floats


class Tuner:
    def __init__(self, learner: WeightLearner, present: Choice, k: int | None) -> None:
        self.learner, self.cases, self.present, self.k = learner, learner.cases, present, k
        self.balanced = present.reuse.class_weight is not None

    def reuser(self, rows: Rows, shares: Floats, reuse: Reuse) -> Reuser:
        given = Choice(self.k or self.present.k, reuse)
        return Reuser(
            self.cases, rows, self.learner.weighting.named(shares), given, self.k is not None
        )

    def folds(self) -> list[Rows]:
        cases, count = self.cases, len(self.cases.rows)
        few = FEW_CASES if cases.groups is None else FEW_GROUPS
        if cases.time is None and cases.blocks[-1] < few:
            return cases.folds(3)
        return [cases.first(min(count // 3, self.learner.sample), spared=2)]

    def first_trial(self, fold: Rows) -> Trial:
        seen = self.cases.hide(fold)
        prior = self.learner.from_triplets(seen)
        tested = self.cases.draw(fold, 2 * self.learner.sample)
        return Trial(self, fold, tested, prior, self.learner.converged(seen, prior))

    def check(self, trials: list[Trial], penalty: float | None) -> Checked:
        cases = self.cases
        choices = [
            each.unadapted if penalty is None else each.adapter.at(penalty) for each in trials
        ]
        answers = Answers.joined(
            [
                Answers.of(cases, trial.tested, trial.polls, learned.predictor(cases))
                for trial, learned in zip(trials, choices, strict=True)
            ]
        )
        return Checked(trials, penalty, choices, answers, answers.losses(cases, self.balanced))

    def best_penalty(self, trials: list[Trial]) -> Checked:
        """Loosen the penalty until that clearly does harm."""
        best = self.check(trials, PENALTIES[0])
        for penalty in PENALTIES[1:]:
            checked = self.check(trials, penalty)
            if checked.losses.sum() > best.losses.sum() * (1 + SAME_LOSS):
                break
            best = min(best, checked, key=lambda each: each.losses.sum())
        return best

    def reweighed(self, trial: Trial, adapted: Choice) -> Trial:
        """Weights for the premiums, since an attribute that is adjusted for need not match well."""
        assert isinstance(adapted.reuse.adaptation, Effects)
        premiums = trial.reuser.premiums(adapted.reuse.adaptation)
        seen = self.cases.hide(trial.fold)
        shares = self.learner.converged(seen, trial.shares, premiums)
        return Trial(self, trial.fold, trial.tested, trial.shares, shares)

    def best(self, trials: list[Trial]) -> tuple[Checked, bool]:
        """What does best on the held-out cases, and whether its weights are those for premiums."""
        cases, unadapted = self.cases, self.check(trials, None)
        if len(cases.rows) < FEWEST_TO_ADAPT or not all(each.reuser.bases for each in trials):
            return unadapted, False
        adapted = self.best_penalty(trials)
        can_reweigh = self.learner.method == "neighbours" and len(trials[0].shares) > 1
        if can_reweigh and not cases.voting and len(cases.rows) >= FEWEST_TO_REWEIGH:
            others = [self.reweighed(*each) for each in zip(trials, adapted.choices, strict=True)]
            if all(each.reuser.bases for each in others):
                rival = self.best_penalty(others)
                if all(is_clear_gain(each.losses, rival.losses) for each in (adapted, unadapted)):
                    return rival, True
        gains = adapted.losses.sum() < unadapted.losses.sum() * (1 - SAME_LOSS)
        return adapted if gains else unadapted, False

    def run(self) -> Outcome:
        cases, learner = self.cases, self.learner
        trials = [self.first_trial(fold) for fold in self.folds()]
        before = Answers.joined(
            [
                answers_on(
                    cases, each.tested, without(cases, each.fold, self.present), search="exact"
                )
                for each in trials
            ]
        )
        if len(before.rows) < 2:
            raise ValueError("too few held-out cases find a solved case to predict from")
        best, reweighed = self.best(trials)
        shares, final = self.learn_from_all(best, reweighed)
        weights = learner.weighting.named(shares)
        if not self.present.reuse.may_learn_effects:
            final = final.adapting(self.present.reuse.adaptation, None)
        elif isinstance(final.reuse.adaptation, Effects):
            noted = final.reuse.fit_to(cases.engine).noted()
            final = final.adapting(noted, final.reuse.learned_at)
        final, calibrations = self.calibrated(best.answers, final, weights)
        return Outcome(
            weights,
            final.k,
            learner.method,
            forced=self.k is not None,
            before=Scores(before.scores(cases), before.losses(cases, self.balanced)),
            after=Scores(best.answers.scores(cases), best.losses),
            gains=(before.misses(cases) - best.answers.misses(cases))
            * cases.importance[before.rows],
            unit=cases.unit,
            baselines=before.baseline(cases).scores(cases),
            predictions=best.answers.predictions(cases),
            reuse=final.reuse,
            calibrations=calibrations,
        )

    def learn_from_all(self, best: Checked, reweighed: bool) -> tuple[Floats, Choice]:
        """The last round sees every case. Averaging its weights with the others steadies them."""
        start, trial = best.choices[0], best.trials[0]
        # Classes take longest to fit, and a fifth more of many cases would hardly change them.
        if (
            self.cases.voting
            and self.cases.time is None
            and len(self.cases.rows) >= 5 * len(trial.fold)
        ):
            return trial.shares, start
        effects = start.reuse.adaptation
        prior, shares = np.mean([(each.prior, each.shares) for each in best.trials], axis=0)
        premiums = (
            trial.reuser.premiums(effects) if reweighed and isinstance(effects, Effects) else None
        )
        rows = self.cases.hide(self.cases.rows[:0])
        shares = shares + self.learner.refined(rows, prior, shares, premiums)
        reuser = self.reuser(rows, shares, self.present.reuse)
        self.cases.show()
        if best.penalty is None or not reuser.bases or not isinstance(effects, Effects):
            return shares, reuser.unadapted()
        if self.cases.voting:
            return shares, Adapter(reuser, reuser.unadapted()).at(best.penalty)
        return shares, Adapter(reuser, start, effects.trust, best.penalty).at(best.penalty)

    def calibrated(
        self, answers: Answers, final: Choice, weights: dict[Any, float]
    ) -> tuple[Choice, Calibrations]:
        """For numbers, the errors on the stored cases, and how far held-out ones exceed them."""
        cases, engine, kind = self.cases, self.cases.engine, (final.k, ())
        groups, time = (None if each is None else each.name for each in (cases.groups, cases.time))
        calibrations = Calibrations(groups=groups, time=time, tuned_at=engine.next_id)
        if cases.voting:
            return final, calibrations
        voting = replace(final.reuse.voting, groups=groups, time=time)
        final = Choice(final.k, replace(final.reuse, voting=voting))
        seen = calibrations.leave_one_out(engine, kind, final.reuse, weights)
        error = answers.calibration(cases).error
        optimism = optimism_of(error, seen.error)
        calibrations.optimism = optimism / cases.spread()
        # What given effects say of their optimism has been allowed for already.
        allowed = float(np.hypot(seen.error, final.reuse.given_optimism))
        more = optimism_of(error, allowed) * (seen.error / allowed if allowed else 1)
        calibrations.keep(engine, kind, widened(seen, more))
        effects, learned_at = final.reuse.adaptation, final.reuse.learned_at
        if learned_at is None or not isinstance(effects, Effects):
            return final, calibrations
        # A library that is given the effects calibrates without the groups or the time.
        if groups is not None or time is not None:
            seen = Calibrations(tuned_at=engine.next_id).leave_one_out(
                engine, kind, final.reuse, weights
            )
        effects = replace(effects, optimism=optimism_of(error, seen.error))
        return final.adapting(effects, learned_at), calibrations
