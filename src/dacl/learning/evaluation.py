"""Leave-one-out and k-fold evaluation, in place: no library is copied or rebuilt."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dacl._core.engine.case_base import CaseBase
from dacl.checks import positive_integer
from dacl.learning.cases import Rows, Solved
from dacl.learning.reports import Evaluation
from dacl.learning.triplets import Floats


def evaluate(
    engine: CaseBase,
    folds: int | None,
    k: int,
    seed: int | None,
    sample: int | None,
    workers: int,
    options: Mapping[str, Any],
) -> Evaluation:
    """The caller holds the lock."""
    cases = Solved(engine, np.random.default_rng(seed), workers, options.get("weights"))
    tested = cases.rows if sample is None else cases.rows[: positive_integer("sample", sample)]
    if folds is None:
        predictions = cases.held_out.predictions(tested, [k], **options)
    else:
        folds = positive_integer("folds", folds)
        if not 2 <= folds <= len(cases.rows):
            raise ValueError(f"folds must be from 2 to the {len(cases.rows):,} cases, not {folds}")
        predictions = cross_predict(cases, tested, folds, k, options)
    if np.isnan(predictions).any():
        raise ValueError("some cases find no solved case to predict from; search more widely")
    if cases.voting:
        classes = cases.classes(tested)
        scores = hit_rates(classes, cases.losses(tested, predictions)[:, 0] == 0)
        baselines = hit_rates(classes, classes == np.bincount(classes).argmax())
    else:
        mean = np.mean(cases.solutions[tested] / cases.unit) * cases.unit
        scores = errors(cases.losses(tested, predictions), cases.unit)
        baselines = errors(cases.losses(tested, np.array([[mean]])), cases.unit)
    main = next(iter(scores))
    sizes = len(tested), len(cases.rows)
    return Evaluation(main, scores[main], baselines[main], scores, baselines, k, folds, *sizes)


def cross_predict(
    cases: Solved, tested: Rows, folds: int, k: int, options: Mapping[str, Any]
) -> Floats:
    wanted = np.zeros(len(cases.solutions), np.bool_)
    wanted[tested] = True
    predictions = np.empty((len(wanted), 1))
    for fold in cases.folds(folds):
        if len(asked := fold[wanted[fold]]):
            cases.held_out.hide(fold)
            predictions[asked] = cases.held_out.predictions(asked, [k], **options)
    return predictions[tested]


def hit_rates(classes: Rows, right: Any) -> dict[str, float]:
    recalls = np.bincount(classes, right) / np.bincount(classes)
    return {"accuracy": float(right.mean()), "balanced accuracy": float(recalls.mean())}


def errors(losses: Floats, unit: float) -> dict[str, float]:
    return {
        "mean absolute error": float(losses.mean()) * unit,
        "root mean squared error": float(np.square(losses).mean()) ** 0.5 * unit,
    }
