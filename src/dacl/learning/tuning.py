"""Learning weights and k from a library's own cases, with a check on cases held out from it."""

from collections.abc import Iterable, Sequence
from typing import Any, get_args

import numpy as np

from dacl._core.engine.case_base import CaseBase
from dacl.checks import choice, positive_integer
from dacl.learning.cases import Rows, Solved
from dacl.learning.judgements import from_judgements
from dacl.learning.neighbourhood import Neighbourhoods
from dacl.learning.outcome import Outcome
from dacl.learning.triplets import Floats, solve
from dacl.learning.weighting import Weighting
from dacl.options import Learner, TripletMethod

METHODS: tuple[str, ...] = get_args(Learner)
KS = (1, 2, 3, 4, 5, 7, 9, 12, 15, 20, 25, 33, 41, 60)
NEIGHBOURS = 60
TRIPLETS = 1000
FEW_CASES = 500  # Up to this many, every case is held out once. Beyond it, one sample is.
FEWEST_CASES = 4
MANY_CASES = 2000
MOST_EXTRA_ROUNDS = 5


def learn(
    engine: CaseBase,
    present_k: int,
    method: Learner | None,
    k: int | None,
    judgements: Iterable[Any] | None,
    order: Iterable[Sequence[Any]],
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
        method = "direct" if method is None else method
        return from_judgements(engine, judgements, weighting, method, k, random)
    method = "neighbours" if method is None else method
    outcome = Tuner(Solved(engine, random, workers), weighting, method, k).run(present_k)
    return outcome._replace(forced=True) if order else outcome


class Tuner:
    def __init__(self, cases: Solved, weighting: Weighting, method: Learner, k: int | None) -> None:
        choice("method", method, METHODS)
        if len(cases.rows) < FEWEST_CASES:
            raise ValueError(f"tuning needs {FEWEST_CASES} solved cases, not {len(cases.rows)}")
        self.cases, self.weighting, self.method, self.k = cases, weighting, method, k
        self.sample = int(np.clip(len(cases.rows) // 5, 800, 4000))

    def run(self, present_k: int) -> Outcome:
        cases, held_out, count = self.cases, self.cases.held_out, len(self.cases.rows)
        folds = (
            cases.folds(3) if count <= FEW_CASES else [cases.rows[: min(count // 3, self.sample)]]
        )
        learned, before, after = [], [], []
        for fold in folds:
            seen = cases.rows[~np.isin(cases.rows, fold, kind="table")]
            held_out.hide(fold)
            prior = self.from_triplets(seen)
            learned.append((prior, self.converged(seen, prior)))
            weights = self.weighting.named(learned[-1][1])
            k = self.best_k(seen, weights)
            held_out.hide(fold[:0])  # Hiding no case shows the fold again.
            before.append(cases.losses(fold, held_out.predictions(fold, [present_k])))
            after.append(cases.losses(fold, held_out.predictions(fold, [k], weights=weights)))
        # The last round sees every case. Averaging it with the others steadies the result.
        prior, shares = np.mean(learned, axis=0)
        weights = self.weighting.named(shares + self.refined(cases.rows, prior, shares))
        measure = "accuracy" if cases.voting else "mean absolute error"
        losses = np.concatenate(before), np.concatenate(after)
        k, forced = self.best_k(cases.rows, weights), self.k is not None
        return Outcome(weights, k, self.method, forced, measure, *losses, cases.unit)

    def draw(self, rows: Rows, count: int) -> Rows:
        return self.cases.random.choice(rows, min(count, len(rows)), replace=False)

    def from_triplets(self, rows: Rows) -> Floats:
        """Weights that put a case nearer to one whose solution is more like its own."""
        weighting = self.weighting
        if len(weighting.free) < 2:
            return np.ones(len(weighting.free))
        anchors, others = self.triplets(rows, min(TRIPLETS, weighting.most_pairs() // 2))
        features = weighting.features(self.cases.held_out.local_distances(anchors, others))
        method: TripletMethod = "direct" if self.method == "neighbours" else self.method
        return solve(features[:, 1] - features[:, 0], method, weighting.order)

    def triplets(self, rows: Rows, count: int) -> tuple[Rows, Rows]:
        """Random anchors, and for each a case with a nearer solution and one with a further."""
        cases, random = self.cases, self.cases.random
        places = random.integers(len(rows), size=(3, count))
        if cases.voting:
            classes = cases.classes(rows)
            rows, sizes = rows[classes.argsort(kind="stable")], np.bincount(classes)
            ends = sizes.cumsum()
            own = ends.searchsorted(places[0], side="right")
            places[1] = ends[own] - 1 - random.integers(sizes[own])
            places[2] = ends[own] + random.integers(np.maximum(len(rows) - sizes[own], 1))
        anchors, others = rows[places[0]], rows[places[1:].T % len(rows)]
        gaps = cases.losses(anchors, cases.solutions[others])
        others = np.take_along_axis(others, gaps.argsort(axis=1), axis=1)
        informative = (gaps[:, 0] != gaps[:, 1]) & (others[:, 0] != anchors)
        return anchors[informative], others[informative]

    def converged(self, rows: Rows, prior: Floats) -> Floats:
        """Refine twice. With many cases, go on for as long as a round cuts the error by 5%."""
        first = self.refined(rows, prior)
        shares = self.refined(rows, prior, first)
        if len(rows) < MANY_CASES or self.method != "neighbours":
            return shares
        asked = self.draw(rows, self.sample)

        def error(shares: Floats) -> float:
            found = self.cases.held_out.predictions(
                asked, [3], weights=self.weighting.named(shares)
            )
            return float(self.cases.losses(asked, found).mean())

        last = error(first)
        for _ in range(MOST_EXTRA_ROUNDS):
            if (now := error(shares)) >= 0.95 * last:
                break
            last, shares = now, self.refined(rows, prior, shares)
        return shares

    def refined(self, rows: Rows, prior: Floats, start: Floats | None = None) -> Floats:
        """One round of the "neighbours" method: find each anchor's neighbours, then fit to them."""
        cases, weighting = self.cases, self.weighting
        if self.method != "neighbours" or len(prior) < 2:
            return prior
        # Triplets of random cases show only what matters over long distances, so a square root
        # moves their weights halfway toward equal ones.
        prior = np.sqrt(prior * len(prior) + 0.1)
        start = prior if start is None else np.maximum(start, 1e-9)
        count = min(NEIGHBOURS, len(rows) - 1)
        anchors = self.draw(rows, min(self.sample, weighting.most_pairs() // count))
        others = cases.held_out.neighbours(anchors, count, weighting.named(start))
        features = weighting.features(cases.held_out.local_distances(anchors, others))
        own, theirs = (
            cases.solutions[anchors, None] / cases.unit,
            cases.solutions[others] / cases.unit,
        )
        outcomes = theirs == own if cases.voting else (theirs - own) / (own.std() or 1)
        return Neighbourhoods(
            features, outcomes.astype(np.float32), cases.voting, np.log(prior), weighting.order
        ).best_weights(start)

    def best_k(self, rows: Rows, weights: dict[Any, float]) -> int:
        if self.k is not None:
            return self.k
        ks = [k for k in KS if k < len(rows)]
        asked = self.draw(rows, self.sample)
        losses = self.cases.losses(
            asked, self.cases.held_out.predictions(asked, ks, weights=weights)
        )
        errors = np.square(losses).mean(axis=0)
        # Adjacent values of k have similar true errors, so smoothing removes mostly noise.
        return ks[np.convolve(np.pad(errors, 1, "edge"), [1, 2, 1], "valid").argmin()]
