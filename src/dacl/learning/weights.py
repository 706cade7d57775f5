"""Learning the weights of the attributes from a library's solved cases.

"neighbours" learns from the 60 nearest cases to each of 800 to 4,000 anchors, and finds a local
optimum. "direct" and "perceptron" learn from 1,000 random triplets, which see only what matters
over long distances, and so miss a pattern like a chessboard.
"""

import numpy as np

from dacl.arrays import Floats, Rows
from dacl.learning.answers import Answers
from dacl.learning.cases import Solved
from dacl.learning.neighbourhood import Neighbourhoods
from dacl.learning.triplets import solve
from dacl.learning.weighting import Weighting
from dacl.options import Learner, TripletMethod
from dacl.reuse.settings import Reuse

NEIGHBOURS = 60
TRIPLETS = 1000
MANY_CASES = 2000
MOST_EXTRA_ROUNDS = 5


class WeightLearner:
    """Each method takes the rows to learn from, and gives shares of the free weights."""

    def __init__(self, cases: Solved, weighting: Weighting, method: Learner) -> None:
        self.cases, self.weighting, self.method = cases, weighting, method
        self.sample = int(np.clip(len(cases.rows) // 5, 800, 4000))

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
        gaps = cases.gaps(anchors, cases.solutions[others])
        others = np.take_along_axis(others, gaps.argsort(axis=1), axis=1)
        informative = (gaps[:, 0] != gaps[:, 1]) & (others[:, 0] != anchors)
        return anchors[informative], others[informative]

    def converged(self, rows: Rows, prior: Floats, numbers: Floats | None = None) -> Floats:
        """Refine twice. With many cases, go on for as long as a round cuts the error by 5%."""
        first = self.refined(rows, prior, None, numbers)
        shares = self.refined(rows, prior, first, numbers)
        if len(rows) < MANY_CASES or self.method != "neighbours":
            return shares
        cases, asked = self.cases, self.cases.draw(rows, self.sample)
        predictor = Reuse().predictor(cases.engine, 3)

        def error(shares: Floats) -> float:
            polls = cases.held_out.poll(asked, 3, weights=self.weighting.named(shares))
            if numbers is None:
                return float(Answers.of(cases, asked, polls, predictor).misses(cases).sum())
            return float(
                np.abs(polls.averages(predictor, numbers[polls.rows])[0] - numbers[asked]).sum()
            )

        last = error(first)
        for _ in range(MOST_EXTRA_ROUNDS):
            if (now := error(shares)) >= 0.95 * last:
                break
            last, shares = now, self.refined(rows, prior, shares, numbers)
        return shares

    def refined(
        self, rows: Rows, prior: Floats, start: Floats | None = None, numbers: Floats | None = None
    ) -> Floats:
        """One round of the "neighbours" method: find each anchor's neighbours, then fit to them.

        It predicts the solutions, unless it is given other `numbers` by row.
        """
        cases, weighting = self.cases, self.weighting
        if self.method != "neighbours" or len(prior) < 2:
            return prior
        # Triplets of random cases show only what matters over long distances, so a square root
        # moves their weights halfway toward equal ones.
        prior = np.sqrt(prior * len(prior) + 0.1)
        start = prior if start is None else np.maximum(start, 1e-9)
        count = min(NEIGHBOURS, len(rows) - 1)
        anchors = cases.draw(rows, min(self.sample, weighting.most_pairs() // count))
        others = cases.held_out.poll(
            anchors, count, weights=weighting.named(start), search="exact"
        ).rows
        # With groups or time some anchors have fewer neighbours. Half of them at least are kept.
        count = max(1, int(np.median(np.count_nonzero(others >= 0, axis=1))))
        is_full = others[:, count - 1] >= 0
        if not is_full.any():
            return start / start.sum()  # type: ignore[no-any-return]
        anchors, others = anchors[is_full], others[is_full, :count]
        features = weighting.features(cases.held_out.local_distances(anchors, others))
        numbers = cases.solutions / cases.unit if numbers is None else numbers
        own, theirs = numbers[anchors, None], numbers[others]
        outcomes = theirs == own if cases.voting else (theirs - own) / (own.std() or 1)
        return Neighbourhoods(
            features, outcomes.astype(np.float32), cases.voting, np.log(prior), weighting.order
        ).best_weights(start)
