"""Leave-one-out and k-fold evaluation, in place: no library is copied or rebuilt.

A query passes over its own case or fold, so ranges, trees and meta-cases are those of the whole
library. Each fold has its share of every class. A DACL is scored without its rule for drift.

Under `groups`, a case with a blank is a group of its own. Under `time`, each period is predicted
from those before it, and cases with no time take no part.

Learned effects are fitted again without each fold, or each fifth of the cases, before those are
scored. So are effects that were given, if the library has about a quarter or more of the cases that
they came from.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from dacl.arrays import Rows
from dacl.checks import positive_integer
from dacl.learning.answers import Answers
from dacl.learning.cases import Solved
from dacl.learning.reports import Evaluation
from dacl.learning.reusing import Choice, seen_by, without

REFITS = 5  # For leave-one-out, learned effects are fitted again without each of this many parts.
MOST_VOTERS_AT_ONCE = 2_000_000


def answers_on(cases: Solved, rows: Rows, choice: Choice, **options: Any) -> Answers:
    k = max(1, min(choice.k, len(cases.solutions)))
    step = max(1, MOST_VOTERS_AT_ONCE // k)
    predictor, parts = choice.predictor(cases), np.split(rows, range(step, len(rows), step))
    return Answers.joined(
        [
            Answers.of(cases, part, cases.held_out.poll(part, k, **options), predictor)
            for part in parts
        ]
    )


def evaluate(
    cases: Solved,
    present: Choice,
    folds: int | None,
    sample: int | None,
    options: Mapping[str, Any],
) -> Evaluation:
    """The caller holds the lock."""
    cases.require(2, "evaluation")
    blocks = int(cases.blocks[-1]) + 1
    # Copies leave fewer blocks than cases. The caller cannot know that, and gets a fold for each.
    most = blocks if cases.originals is None else len(cases.rows)
    if folds is not None and not 2 <= positive_integer("folds", folds) <= most:
        units = "cases" if most == len(cases.rows) else "groups" if cases.time is None else "times"
        raise ValueError(f"folds must be from 2 to the {most:,} {units}, not {folds}")
    is_tested = np.zeros(len(cases.solutions), bool)
    is_tested[
        cases.rows if sample is None else cases.draw(cases.rows, positive_integer("sample", sample))
    ] = True
    if folds is None and seen_by(cases, present.reuse) is None:
        parts = [cases.rows]
    else:
        parts = cases.folds(min(int(folds or REFITS), blocks))
    answered = []
    for part in parts:
        if not is_tested[part].any():
            continue
        choice, before = without(cases, part, present), math.inf
        if folds is not None and cases.time is not None:
            before = cases.held_out.cells(cases.time, part[-1:])[0]
        elif folds is not None:
            cases.held_out.hide(part)
        answered.append(answers_on(cases, part[is_tested[part]], choice, before=before, **options))
    answers = Answers.joined(answered)
    # The earliest cases have none to be predicted from, which is no fault.
    if len(answers.rows) < (is_tested.sum() if cases.time is None else 1):
        raise ValueError("some cases find no solved case to predict from; search more widely")
    scores, baselines = answers.scores(cases), answers.baseline(cases).scores(cases)
    measure = next(iter(scores))
    return Evaluation(
        measure=measure,
        score=scores[measure],
        baseline=baselines[measure],
        scores=scores,
        baselines=baselines,
        k=present.k,
        folds=None if folds is None else int(folds),
        cases=len(answers.rows),
        solved=len(cases.rows),
        groups=None if cases.groups is None else cases.groups.name,
        time=None if cases.time is None else cases.time.name,
        predictions=answers.predictions(cases),
    )
