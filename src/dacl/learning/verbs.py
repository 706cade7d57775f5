"""The verbs `tune` and `evaluate` of every library. The learners load on first use."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from dacl.checks import positive_integer

if TYPE_CHECKING:
    from dacl.learning.outcome import Outcome
    from dacl.learning.reports import Evaluation, Tuning
    from dacl.libraries.case_library import CaseLibrary


class Learning:
    def tune(
        self,
        method: str | None = None,
        *,
        k: int | None = None,
        judgements: Iterable[Any] | None = None,
        order: Iterable[Sequence[Any]] = (),
        seed: int | None = 0,
        workers: int = 1,
    ) -> "Tuning":
        """Learn the weights that the user has not fixed, and k unless it is given.

        `method` is "neighbours" (the default), or a learner of triplets: "direct" or "perceptron".
        With `judgements`, each (a, b, c) for "a is more like b than like c", weights are learned
        from those and not from the target. They are ids of cases, and a may also be a query.
        `order=[("price", "colour")]` keeps the weight of price at least that of colour.
        """
        from dacl.learning.cases import Solved
        from dacl.learning.judgements import from_judgements
        from dacl.learning.tuning import Tuner
        from dacl.learning.weighting import Weighting

        library, random = cast("CaseLibrary", self), np.random.default_rng(seed)
        k = None if k is None else positive_integer("k", k)
        order, judged = list(order), judgements is not None
        method = ("direct" if judged else "neighbours") if method is None else method

        def learn() -> "Outcome":
            weighting = Weighting(library, order)
            if judgements is None:
                return Tuner(Solved(library, random, workers), weighting, method, k).run(library.k)
            return from_judgements(library, judgements, weighting, method, k, random)

        # What the user demands is adopted even if it predicts worse.
        demanded = judged or bool(order) or k is not None
        return library._changing(library._reading(learn).adopt, library, method, demanded)

    def evaluate(
        self,
        folds: int | None = None,
        *,
        k: int | None = None,
        weights: Mapping[Any, float] | None = None,
        search: str | None = None,
        probe: int | None = None,
        sample: int | None = 100_000,
        seed: int | None = 0,
        workers: int = 1,
    ) -> "Evaluation":
        """Predict each solved case from all the others, or with `folds` from the other folds.

        Past `sample` cases, that many are drawn to be predicted; None takes them all.
        """
        from dacl.learning.evaluation import evaluate

        library = cast("CaseLibrary", self)
        options = {"weights": weights, "search": search, "probe": probe}
        return library._reading(evaluate, library, folds, k, seed, sample, workers, **options)
