"""Choosing the next question of a conversation, as in Aha, Breslow and Muñoz-Avila (2001).

They choose among discrete answers. Our rule takes any measure. Each candidate in turn is supposed
to give the answer, which makes the others less likely by their local distance from it. The best
question leaves the likely candidates with solutions most like its own.

The candidates are the solved cases that are at most half a mismatch behind the best, or a sample of
200 of them and of their rarer solutions. Attributes of weight 0 are never asked about.
"""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl._core.engine.case_base import CaseBase
from dacl._core.learning.candidates import differences_among, within_reach

# A whole mismatch in one answer makes a case less likely by this power of e.
SHARPNESS = 8.0
# Candidates are at most this many mismatches behind the best case.
REACH = 0.5
MOST_CANDIDATES = 200
MOST_DIFFERENCES = 4_000_000  # that are held at once


def next_question(cases: CaseBase, query: Any, options: Mapping[str, Any]) -> Hashable | None:
    """The work of `CaseLibrary.next_question`. The caller holds the lock."""
    if options.get("distinct") is not None or options.get("diversity"):
        raise ValueError(
            "next_question considers every candidate, so it takes no distinct or diversity"
        )
    answers, behind, ids = within_reach(cases, query, REACH, options)
    weights = {name: each.weight for name, each in cases.schema.attributes.items()}
    weights |= options.get("weights") or {}
    names = [name for name, weight in weights.items() if weight and name not in answers]
    ids, chances = sample(cases, ids, np.exp(-SHARPNESS * behind))
    losses = losses_among(cases, ids)
    if not names or not losses.any():
        return None
    step = max(1, MOST_DIFFERENCES // losses.size)
    doubts = np.concatenate(
        [
            doubt_after(differences_among(cases, ids, names[start : start + step]), chances, losses)
            for start in range(0, len(names), step)
        ]
    )
    return None if np.isinf(doubts.min()) else names[int(doubts.round(9).argmin())]


def sample(
    cases: CaseBase, ids: NDArray[np.int64], chances: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Some of the candidates, with chances that stand for those of all."""
    if len(ids) <= MOST_CANDIDATES:
        return ids, chances
    chances = chances / chances.sum()
    drawn = np.random.default_rng(0).choice(len(ids), MOST_CANDIDATES, p=chances)
    shares = np.bincount(drawn, minlength=len(ids)) / MOST_CANDIDATES
    if (target := cases.schema.target) is not None:
        # A rare solution that the draw has missed would otherwise end the conversation too soon.
        solutions = cases.cells(ids, [target.name])[target.name].values
        values = np.unique(solutions)
        values = np.delete(values, values.searchsorted(solutions[drawn]))
        values = values[:: 1 + 4 * len(values) // MOST_CANDIDATES]
        missed = [np.argmax(solutions == value) for value in values]
        shares[missed] = chances[missed]
    return ids[shares > 0], shares[shares > 0]


def losses_among(cases: CaseBase, ids: NDArray[np.int64]) -> NDArray[np.float64]:
    """How wrong it would be to take each case for each other."""
    target = cases.schema.target
    if target is None:
        return 1 - np.eye(len(ids))
    solutions = cases.cells(ids, [target.name])[target.name].values
    if cases.schema.task == "classification":
        return np.asarray(solutions[:, None] != solutions, float)
    return np.abs(solutions[:, None] / 2 - solutions / 2) / (np.abs(solutions).max(initial=0) or 1)


def doubt_after(
    differences: NDArray[np.float32], chances: NDArray[np.float64], losses: NDArray[np.float64]
) -> NDArray[np.float64]:
    """For each attribute, the expected loss of a likely case once its answer is known.

    It is infinite for an attribute in which cases with different solutions never differ.
    """
    likelihoods = np.exp(-SHARPNESS * differences) * chances[:, None]
    # The case that answers is unlikely to be stored itself. If it counted in full among many, any
    # attribute with a value of its own for each case would seem to settle everything.
    own = np.arange(len(chances))
    likelihoods[own, own] *= 1 if losses.sum() == losses.size - len(own) else 1 / len(own) ** 2
    doubts = np.einsum("ija,ij->ia", likelihoods, losses) / likelihoods.sum(axis=1)
    separates = np.einsum("ija,ij->a", differences, losses) > 0
    return np.where(separates, chances @ doubts / chances.sum(), np.inf)
