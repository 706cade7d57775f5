"""Learning which attributes of a problem matter, from triplets of solved problems."""

from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.random import Generator

from dacl._core.learning.logistic import log_sigmoid_sums
from dacl._core.learning.preference_likelihood import local_distances, rows_of
from dacl.arrays import Floats
from dacl.learning import triplets
from dacl.libraries.case_library import CaseLibrary
from dacl.libraries.stored import State
from dacl.options import TripletMethod
from dacl.preferences.cases import PreferenceCases
from dacl.preferences.space import ChoiceModel

Labels: TypeAlias = Literal["solution", "likelihood"]

PAIRS = 20
FIRST_USE = 10  # The learned weights are used from this episode on.
SOLVE_EVERY = {"direct": 5, "perceptron": 1}
# This is above 0, so that a problem can be ranked even if none of its attributes matters.
LEAST_WEIGHT = 1e-12


def by_solution(cases: PreferenceCases, new: int, others: list[int], model: ChoiceModel) -> Floats:
    """Our label: the nearer its solution is to the new one, the better a case."""
    return -cases.space.distances(cases.solutions([new]), cases.solutions(others), model).ravel()


def by_likelihood(
    cases: PreferenceCases, new: int, others: list[int], model: ChoiceModel
) -> Floats:
    """The label of Abdel-Aziz (2016), per preference so that pruned cases gain nothing."""
    space, ideal, counts = cases.space, cases.solutions([new]), cases.counts(others)
    _, beta = space.likeliest(ideal, cases.pooled([new]), model)
    fits = log_sigmoid_sums(beta * space.margins(ideal, cases.pooled(others), model))
    totals = np.bincount(np.repeat(np.arange(len(others)), counts.astype(int)), fits, len(others))
    return totals / np.maximum(counts, 1)


LABELS = {"solution": by_solution, "likelihood": by_likelihood}


class Similarity:
    """The weights of the attributes that the user left free. They average 1, as at the start."""

    def __init__(self, method: TripletMethod | None, labels: Labels, order: Iterable[Any]) -> None:
        self.method, self.labels, self.order = method, labels, list(order)
        chains = [chain for chain in self.order if isinstance(chain, tuple | list)]
        triplets.order_positions(self.order, {name for chain in chains for name in chain})
        self.order = [tuple(chain) for chain in chains]
        self.names: list[Any] = []
        self.learner: triplets.TripletLearner | None = None
        self.weights: dict[Any, float] = {}
        self.episodes = 0

    def check(self, problems: CaseLibrary) -> list[list[int]]:
        """The order as positions among the free attributes, which must include all it names."""
        for name, attribute in problems.attributes.items():
            if attribute.weight_is_fixed and any(name in chain for chain in self.order):
                raise ValueError(f"order: {name!r} has a given weight, which is never learned")
        return triplets.order_positions(self.order, free_columns(problems))

    def learn(
        self, cases: PreferenceCases, new: int, model: ChoiceModel, random: Generator
    ) -> None:
        """From the newest case and random pairs of earlier ones."""
        columns = free_columns(cases.problems)
        if self.method is None or not columns:
            return
        if self.learner is None or len(columns) != len(self.names):
            learner = triplets.learner(self.method, len(columns), self.check(cases.problems))
            if self.learner is not None:
                added = len(columns) - len(self.names)
                learner.add(np.pad(self.learner.triplets, ((0, 0), (0, added))))
            self.learner, self.names = learner, list(columns)
        if len(cases.ids) > 2:
            others = [cases.ids[i] for i in random.integers(len(cases.ids) - 1, size=2 * PAIRS)]
            merits = LABELS[self.labels](cases, new, others, model).reshape(2, PAIRS)
            signs = np.sign(merits[0] - merits[1]) * cases.counts(others).reshape(2, -1).all(axis=0)
            rows = rows_of(cases.problems._engine, [new, *others])
            local = local_distances(
                cases.problems._engine, [*columns.values()], rows[:1], rows[1:]
            )[0]
            self.learner.add(signs[:, None] * (local[PAIRS:] - local[:PAIRS]))
        self.episodes += 1
        if self.episodes >= FIRST_USE and self.episodes % SOLVE_EVERY[self.method] == 0:
            weights = np.maximum(self.learner.weights() * len(columns), LEAST_WEIGHT)
            self.weights = dict(zip(columns, weights.tolist(), strict=True))

    def state(self) -> State:
        return {
            "method": self.method,
            "labels": self.labels,
            "order": self.order,
            "names": self.names,
            "learner": None if self.learner is None else self.learner.state(),
            "weights": list(self.weights.values()),
            "episodes": self.episodes,
        }

    @classmethod
    def from_state(cls, state: State) -> "Similarity":
        restored = cls(state["method"], state["labels"], state["order"])
        restored.names, restored.episodes = list(state["names"]), state["episodes"]
        restored.weights = dict(zip(restored.names, state["weights"], strict=False))
        if state["learner"] is not None:
            restored.learner = triplets.restore(state["learner"])
        return restored


def free_columns(problems: CaseLibrary) -> dict[Any, int]:
    """The position of each attribute whose weight may be learned."""
    return {
        column.name: position
        for position, column in enumerate(problems._schema.columns)
        if column.role == "attribute"
        and not (column.attribute and column.attribute.weight_is_fixed)
    }
