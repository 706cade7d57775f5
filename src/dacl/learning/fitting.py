"""Fitting the effects to what the voters get wrong, on anchors that do not vote on themselves.

Numbers take a ridge regression on the differences between each anchor and its voters, which is the
case difference heuristic of Hanney and Keane (1996) in a linear form. Classes take a logistic
regression on the anchor's values beside the logarithm of its vote.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl._core.engine.effects import LEAST_CHANCE
from dacl._core.learning.polls import Polls
from dacl.arrays import Floats, Rows
from dacl.learning.bases import Basis
from dacl.learning.cases import Solved
from dacl.learning.minimise import minimise
from dacl.reuse.effects import Effects
from dacl.reuse.settings import Reuse
from dacl.reuse.voting import Voting

OVERALL_PENALTY = 16
STRAY_SCALE = 0.2
MOST_STEPS = 30
TOLERANCE = 5e-4  # of the loss at the start, which counts as SMALL_LOSS at the least
SMALL_LOSS = 0.05


def design_for(
    cases: Solved, polls: Polls, bases: list[Basis], k: int, voting: Voting, trust: float
) -> list[NDArray[Any]]:
    """For each attribute, by how much each row of its amounts moves each anchor's estimate."""
    classes = (
        (cases.target.categories[int(cases.solutions[cases.rows[0]])],) if cases.voting else ()
    )
    layout = Effects(tuple(basis.effect for basis in bases), classes, (0.0,), trust)
    ends = np.cumsum([len(basis.shapes) for basis in bases])
    design = np.zeros((len(polls), ends[-1] + 1), np.float32 if cases.voting else np.float64)
    polls.fill_design(Reuse(voting, adaptation=layout).predictor(cases.engine, k), trust, design)
    return np.split(design, ends, axis=1)[:-1]


def as_effects(bases: list[Basis], coefficients: Floats, sizes: Floats, **fields: Any) -> Effects:
    """`sizes` says how much each attribute's effect varies among the cases."""
    ends = np.cumsum([basis.shapes.shape[1] for basis in bases])
    shares = sizes / sizes.sum() if sizes.sum() > 0 else np.full(len(sizes), 1 / len(sizes))
    effects = [
        replace(effect, amounts=tuple((shapes @ own).ravel().tolist()), influence=share)
        for (effect, shapes, _), own, share in zip(
            bases, np.split(coefficients, ends[:-1]), shares.tolist(), strict=True
        )
    ]
    return Effects(tuple(sorted(effects, key=lambda each: -each.influence)), **fields)


def sizes_of(bases: list[Basis], coefficients: Floats, gram: Floats) -> Floats:
    ends = np.cumsum([0, *(basis.shapes.shape[1] for basis in bases)]).tolist()
    parts = map(slice, ends[:-1], ends[1:])
    return np.array([np.abs(coefficients[p] * (gram[p, p] @ coefficients[p])).sum() for p in parts])


class NumberFit:
    """The penalty pulls the effects toward those of an `overall` fit, which trusts no voter.

    Differences tell nothing of a category that an anchor and its voters always share. Yet a filter
    can bring voters of another category, and they must be adjusted.
    """

    def __init__(
        self,
        cases: Solved,
        anchors: Rows,
        polls: Polls,
        bases: list[Basis],
        k: int,
        voting: Voting,
        trust: float,
        overall: "NumberFit | None" = None,
    ) -> None:
        self.overall, self.prior = overall, 0 if overall is None else overall.solve(OVERALL_PENALTY)
        self.bases, self.trust, self.unit = bases, trust, cases.unit
        self.keeps_sign = bool(np.nanmin(cases.solutions[~cases.is_wild]) >= 0)
        solutions = cases.solutions / cases.unit
        self.mean = float(solutions[anchors].mean())
        plain = Reuse(voting).predictor(cases.engine, k)
        votes, effective = polls.averages(plain, solutions[polls.rows] - self.mean)
        scale = np.sqrt(cases.importance[anchors]) * (effective > 0)
        blocks = design_for(cases, polls, bases, k, voting, trust)
        for block, basis in zip(blocks, bases, strict=True):
            # An anchor with a stray value is mostly noise. It need only teach that value's term.
            scale[(block[:, basis.strays] > 1 - trust + 1e-9).any(axis=1)] *= STRAY_SCALE
        # The baseline is the last term. It is large, so that the penalty hardly holds it.
        ends = np.cumsum([basis.shapes.shape[1] for basis in bases])
        design = np.empty((len(anchors), ends[-1] + 1))
        *terms, baseline = np.split(design, ends, axis=1)
        for block, basis, own in zip(blocks, bases, terms, strict=True):
            np.matmul(block, basis.shapes, out=own)
        baseline[:] = 10 * (1 - trust)
        design *= scale[:, None]
        self.gram = design.T @ design
        self.moments = (scale * (solutions[anchors] - self.mean - trust * votes)) @ design

    def solve(self, penalty: float) -> Floats:
        pull = penalty * self.prior
        return np.linalg.solve(self.gram + penalty * np.eye(len(self.gram)), self.moments + pull)

    def at(self, penalty: float) -> Effects:
        found = self.solve(penalty)
        return as_effects(
            self.bases,
            found[:-1] * self.unit,
            sizes_of(self.bases, found, (self.overall or self).gram),
            classes=(),
            baseline=(float(self.mean + 10 * found[-1]) * self.unit,),
            trust=self.trust,
            keeps_sign=self.keeps_sign,
            penalty=penalty,
        )


class ClassFit:
    """Each fit starts from the last, and works along the design's principal axes to be quick."""

    def __init__(
        self, cases: Solved, anchors: Rows, polls: Polls, bases: list[Basis], k: int, voting: Voting
    ) -> None:
        codes = cases.class_codes(anchors)
        categories = cases.target.categories
        self.classes, self.truth = tuple(categories[code] for code in codes), cases.classes(anchors)
        _, own, chances = polls.chances(Reuse(voting).predictor(cases.engine, k), codes)
        # The vote cannot know the class of an anchor that is the only one of it.
        is_fair = ~np.isnan(own) & (np.bincount(self.truth)[self.truth] > 1)
        self.weights = (cases.importance[anchors] * is_fair / len(anchors)).astype(np.float32)
        self.logs = np.log(np.maximum(chances.T, LEAST_CHANCE)).astype(np.float32, "C")
        self.bases, terms = [], []
        for block, (effect, shapes, _) in zip(
            design_for(cases, polls, bases, k, voting, 0), bases, strict=True
        ):
            # Effects average 0, which is then what a query gets for a value that it leaves out.
            counts = block.sum(axis=0, dtype=np.float64)
            self.bases.append(Basis(effect, shapes - counts @ shapes / max(1, counts.sum())))
            terms.append(block @ self.bases[-1].shapes.astype(np.float32))
        design = np.hstack(terms)
        self.gram = (design.T @ design).astype(np.float64)
        spreads, axes = np.linalg.eigh(self.gram)
        kept = spreads > 1e-5 * max(spreads[-1], 1)
        self.axes, self.spreads = axes[:, kept], np.append(spreads[kept] / len(anchors), 1)
        ones = np.ones((1, len(anchors)), np.float32)
        self.design = np.vstack([self.axes.T.astype(np.float32) @ design.T, ones])
        self.coefficients, self.trust = np.zeros((len(codes), len(self.spreads))), 1.0
        self.places = self.truth * len(anchors) + np.arange(len(anchors))

    def chances(self, trust: float, coefficients: Floats) -> tuple[float, NDArray[np.float32]]:
        """The mean log loss, and the chances by class and anchor."""
        scores = coefficients.astype(np.float32) @ self.design
        scores += np.float32(trust) * self.logs
        scores -= scores.max(axis=0)
        own = scores.ravel()[self.places]
        np.exp(np.maximum(scores, -30, out=scores), out=scores)
        totals = scores.sum(axis=0)
        scores /= totals
        return float(np.dot(self.weights.astype(np.float64), np.log(totals) - own)), scores

    def at(self, penalty: float) -> Effects:
        count = len(self.truth)
        # The classes' baselines and the trust are held only as one more case would hold them.
        ridge = np.append(np.full(len(self.spreads) - 1, penalty), 0.3) / count
        start, chances = self.chances(self.trust, self.coefficients)
        centred = self.logs - (chances * self.logs).sum(axis=0)
        curvatures = (chances * (1 - chances)) @ self.weights
        scales = 1 / np.sqrt(curvatures[:, None] * self.spreads + ridge)
        trust_scale = 1 / np.sqrt((chances * centred**2).sum(axis=0) @ self.weights + 1 / count)

        def loss(point: Floats) -> tuple[float, Floats]:
            trust, coefficients = point[-1] * trust_scale, point[:-1].reshape(scales.shape) * scales
            value, slopes = self.chances(trust, coefficients)
            slopes.ravel()[self.places] -= 1
            slopes *= self.weights
            value += float((ridge * coefficients**2).sum() + (trust - 1) ** 2 / count) / 2
            trust_slope = np.vdot(slopes, self.logs) + (trust - 1) / count
            gradient = (slopes @ self.design.T + ridge * coefficients) * scales
            return value, np.append(gradient, trust_slope * trust_scale)

        point = np.append(self.coefficients / scales, self.trust / trust_scale)
        point = minimise(loss, point, MOST_STEPS, TOLERANCE * max(start, SMALL_LOSS))
        self.coefficients = point[:-1].reshape(scales.shape) * scales
        self.trust = max(0.0, float(point[-1] * trust_scale))
        found = self.axes @ self.coefficients[:, :-1].T
        return as_effects(
            self.bases,
            found,
            sizes_of(self.bases, found, self.gram),
            classes=self.classes,
            baseline=tuple(self.coefficients[:, -1].tolist()),
            trust=self.trust,
            penalty=penalty,
        )
