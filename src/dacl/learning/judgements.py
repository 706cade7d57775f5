"""Learning weights from a user's judgements that a is more like b than like c.

The default method is "direct", and the perceptron takes at most 20,000 judgements. The report gives
the share of them that the distance agrees with, by 5-fold cross-validation.
"""

from collections.abc import Iterable, Mapping
from typing import Any, cast

import numpy as np

from dacl._core.engine.case_base import CaseBase
from dacl._core.learning.held_out import HeldOut
from dacl.arrays import Floats
from dacl.learning.outcome import Outcome, Scores
from dacl.learning.triplets import solve
from dacl.learning.weighting import Weighting
from dacl.options import Learner, TripletMethod
from dacl.tables.columns import read

FOLDS = 5
MOST_FOR_PERCEPTRON = 20_000  # Its work grows with the square of the number of judgements.


def from_judgements(
    engine: CaseBase,
    judgements: Iterable[Any],
    weighting: Weighting,
    method: Learner,
    k: int | None,
    random: np.random.Generator,
) -> Outcome:
    """The caller holds the lock."""
    tabular = isinstance(judgements, np.ndarray) or hasattr(judgements, "columns")
    listed = np.asarray(judgements).tolist() if tabular else list(judgements)
    if method == "perceptron" and len(listed) > MOST_FOR_PERCEPTRON:
        raise ValueError(
            f'the perceptron takes at most {MOST_FOR_PERCEPTRON:,} judgements; use method="direct"'
        )
    distances = distances_judged(engine, listed)
    parts = np.square(distances) if weighting.squared else distances
    gaps = parts[:, 1].astype(np.float64) - parts[:, 0]

    def learned(chosen: Any) -> dict[Any, float]:
        if not weighting.free:
            return {}
        features = weighting.features(distances[chosen])
        triplets = features[:, 1] - features[:, 0]
        # `solve` refuses "neighbours", which needs solutions to learn from.
        return weighting.named(solve(triplets, cast(TripletMethod, method), weighting.order))

    def violations(weights: Mapping[Any, float]) -> Floats:
        margins = gaps @ np.array(list((weighting.weights | dict(weights)).values()))
        return np.asarray(margins <= 0, np.float64)

    folds, after = random.permutation(len(listed)) % FOLDS, np.empty(len(listed))
    for fold in np.unique(folds):
        after[folds == fold] = violations(learned(folds != fold))[folds == fold]
    before = violations({})

    def scores(violated: Floats) -> Scores:
        return Scores({"agreement": 1 - float(violated.mean())}, violated)

    return Outcome(
        learned(slice(None)),
        k,
        method,
        forced=True,
        before=scores(before),
        after=scores(after),
        gains=before - after,
        baselines={"agreement": 0.5},  # A coin agrees with half of the judgements.
    )


def distances_judged(engine: CaseBase, judgements: list[Any]) -> Any:
    """By judgement, the local distances from a to b and from a to c."""
    if not judgements:
        raise ValueError("there are no judgements to learn from")
    queries, others = [], []
    for number, judgement in enumerate(judgements):
        if not isinstance(judgement, tuple | list) or len(judgement) != 3:
            raise TypeError(f"judgement {number} must be (a, b, c), not {judgement!r}")
        a, b, c = judgement
        if isinstance(b, Mapping) or isinstance(c, Mapping):
            raise TypeError(f"judgement {number}: b and c must be the ids of stored cases")
        if b == c:
            raise ValueError(f"judgement {number} compares the case {b!r} with itself")
        try:
            queries.append(dict(a) if isinstance(a, Mapping) else engine.case(a))
            others.append([engine.arrival_id(b), engine.arrival_id(c)])
        except KeyError as error:
            raise KeyError(f"judgement {number}: {error.args[0]}") from None
    table = read(queries, engine.schema.names_for).columns
    return HeldOut(engine).local_distances(table, engine.arrival_ids().searchsorted(others))
