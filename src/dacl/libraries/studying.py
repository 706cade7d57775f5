"""The verbs of `CaseLibrary` that study its cases. What they need loads on first use."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from dacl._core.engine.table_changes import prune_cases
from dacl.checks import positive_integer
from dacl.options import Editor, Learner, QueryOptions, Search, with_query_options

if TYPE_CHECKING:
    from dacl.learning.reports import Evaluation, Tuning
    from dacl.libraries.reasoner import Reasoner
    from dacl.maintenance.competence import Competence
    from dacl.maintenance.pruning import Pruned


def tune(
    self: "Reasoner",
    method: Learner | None = None,
    *,
    k: int | None = None,
    judgements: Iterable[Any] | None = None,
    order: Iterable[Sequence[Any]] = (),
    groups: Hashable | None = None,
    time: Hashable | None = None,
    seed: int | None = 0,
    workers: int = 1,
) -> "Tuning":
    """Learn the weights, k, the vote and the adaptation, but for those that you have given.

    They are kept unless they do harm.

    Args:
        method: "neighbours", the default, or a learner of triplets: "direct" or "perceptron".
        k: A number of cases to keep, in place of learning one.
        judgements: Each (a, b, c) says that a is more like b than like c. Weights are then
            learned from these and not from the target. They are ids, and a may be a query.
        order: Chains of attributes whose weights may not rise, such as ("price", "colour").
        groups: A column, such as a person or a site, whose cases may not predict each other.
        time: A column of dates or numbers. A case is then predicted only from earlier ones.
        seed: For the random samples, or None for other ones each time.
        workers: How many threads share the queries, or -1 for one on each processor.

    Returns:
        A report of what was learned, and of the gain on held-out cases.

    Example:
        >>> table = {"x": range(40), "noise": [i * 7 % 10 for i in range(40)], "y": range(40)}
        >>> weights = dacl.CaseLibrary(table, target="y").tune().weights
        >>> weights["x"] > weights["noise"]
        True
    """
    from dacl.learning.reusing import Choice
    from dacl.learning.tuning import learn

    outcome = self._engine.studying(
        lambda: learn(
            self._engine,
            Choice(self.k, self._reusing),
            method=method,
            k=k,
            judgements=judgements,
            order=order,
            groups=groups,
            time=time,
            seed=seed,
            workers=workers,
        )
    )

    def adopt() -> "Tuning":
        report = outcome.adopt(self)
        if report.weights != report.previous_weights:
            # Splits that were chosen under other weights can make every query much slower.
            self._engine.split_afresh()
        return report

    return self._engine.changing(adopt)


@with_query_options
def evaluate(
    self: "Reasoner",
    folds: int | None = None,
    *,
    k: int | None = None,
    groups: Hashable | None = None,
    time: Hashable | None = None,
    sample: int | None = 100_000,
    seed: int | None = 0,
    workers: int = 1,
    **options: Unpack[QueryOptions],
) -> "Evaluation":
    """Predict each solved case from the others, and score that beside a baseline.

    Args:
        folds: Predict each of this many parts from the rest. By default only the case itself
            is left out.
        k: How many cases vote: by default the library's `k`.
        groups: A column, such as a person or a site, whose cases may not predict each other.
        time: A column of dates or numbers. A case is then predicted only from earlier ones.
        sample: Past this many cases, that many are drawn to be predicted. None takes them all.
        seed: For the folds and the sample, or None for other ones each time.
        workers: How many threads share the queries, or -1 for one on each processor.
        **options: Any of the `QueryOptions`.

    Example:
        >>> library = dacl.CaseLibrary({"x": [0, 1, 8, 9], "y": list("aabb")}, target="y")
        >>> library.evaluate(k=1).score
        1.0
    """
    from dacl.learning.cases import Solved
    from dacl.learning.evaluation import evaluate
    from dacl.learning.reusing import Choice

    def measure() -> "Evaluation":
        voters = self.k if k is None else positive_integer("k", k)
        random = np.random.default_rng(seed)
        cases = Solved(self._engine, random, workers, options.get("weights"), groups, time)
        return evaluate(cases, Choice(voters, self._reusing), folds, sample, options)

    return self._engine.studying(measure)


def held_out_with(library: "Reasoner", ids: list[Any]) -> list[list[Any]]:
    """For each of some cases, its own id and those of its copies. Partitions need this."""
    from dacl.learning.cases import Solved

    engine = library._engine
    originals = engine.reading(Solved, engine, np.random.default_rng(0), 1).originals
    stored = engine.reading(lambda: engine.user_ids(engine.arrival_ids()))
    if originals is None:
        return [[each] for each in ids]
    labels = dict(zip(stored.tolist(), originals.tolist(), strict=True))
    copies: dict[int, list[Any]] = {}
    for each, label in labels.items():
        copies.setdefault(label, []).append(each)
    return [copies[labels[each]] if each in labels else [each] for each in ids]


def competence(
    self: "Reasoner",
    *,
    tolerance: float | None = None,
    neighbours: int | None = None,
    search: Search = "exact",
) -> "Competence":
    """Work out which cases solve which: coverage, reachability, groups and the footprint.

    A case solves another if it is retrieved for it before any case with a wrong solution.

    Args:
        tolerance: How far off a numeric solution may be and still be right.
        neighbours: How many of the nearest cases are considered: by default 32.
        search: "pme" is much quicker on a large library of many attributes, but misses some.
    """
    from dacl.maintenance.competence import assess

    return self._engine.studying(
        lambda: assess(self._engine, self._predictor, tolerance, neighbours, search)
    )


def prune(
    self: "Reasoner",
    method: Editor = "footprint",
    *,
    preview: bool = False,
    k: int | None = None,
    tolerance: float | None = None,
    margin: float | None = None,
    keep_classes: bool = True,
    search: Search = "exact",
) -> "Pruned":
    """Remove redundant or noisy cases.

    Other threads can query while the cases are chosen, which takes most of the time. Queries then
    wait only briefly, since the cases go 1,024 at a time, so one may see a library that is partly
    pruned. Changes wait until the end.

    Args:
        method: "footprint" or "cnn" for redundant cases, and "renn" or "bbnr" for noisy ones.
        preview: Whether to leave the library as it is, and only say what would go.
        k: How many cases vote: by default the library's `k`.
        tolerance: How far off a numeric solution may be and still be right.
        margin: A larger one keeps more redundant cases near the borders between solutions. By
            default it is 0.1.
        keep_classes: Whether a class that would lose every case is left whole.
        search: "pme" is much quicker on a large library of many attributes, but misses some.

    Returns:
        The cases that were removed.
    """
    from dacl.maintenance.pruning import choose_cases

    def choose() -> tuple[NDArray[np.int64], "Pruned"]:
        voters = self.k if k is None else k
        return choose_cases(
            self._engine, self._predictor, method, voters, tolerance, margin, keep_classes, search
        )

    return self._engine.studying(choose)[1] if preview else prune_cases(self._changes, choose)


@with_query_options
def next_question(self: "Reasoner", query: Any, **options: Unpack[QueryOptions]) -> Hashable | None:
    """Choose the attribute to ask about next, in a conversation that builds up a query.

    It is the one that best tells apart the solutions of the cases that match so far, or
    without a target the cases themselves.

    Args:
        query: The answers so far, which may be none. An attribute given as None was not
            known, and is not asked about again.
        **options: Any of the `QueryOptions`.

    Returns:
        Its name, or None if no further answer would tell the candidates apart.

    Example:
        >>> faults = {"light": list("rrgg"), "noise": list("abab"), "fix": list("xxyy")}
        >>> dacl.CaseLibrary(faults, target="fix").next_question({})
        'light'
    """
    from dacl.learning.questions import next_question

    return self._engine.reading(next_question, self._engine, query, options)
