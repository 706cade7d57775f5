"""The dynamic adaptive case library."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.column import Column
from dacl._core.stream.dacl import Stream
from dacl.libraries.meta_cases import GroupedLibrary, check_groups
from dacl.libraries.stored import State
from dacl.policies import Forgetting, Mistakes, Retention, Routing, Upkeep
from dacl.stream.evaluation import StreamEvaluation, run_test_then_train
from dacl.stream.options import Options
from dacl.stream.reports import Event, PredictionRule
from dacl.tables.inference import Plan


class DACL(GroupedLibrary, Stream):
    """A library that forms, merges and removes sub-libraries as cases arrive.

    It takes the arguments of `CaseLibrary`. Nothing is forgotten unless there are more than
    `max_cases`, or a case is `max_age` arrivals old. The four policies are those of
    `dacl.policies`, their names, or your own. With `drift`, `predict` learns as it goes how much
    to trust recent cases and each attribute, and how many cases to use unless `k` says.
    `on_event` is called with each `Event`.
    """

    _NOTES = 3

    def __init__(
        self,
        table: Any = None,
        *,
        max_cases: int | None = None,
        max_age: int | None = None,
        max_libraries: int | None = None,
        routing: Routing | str | None = None,
        retention: Retention | str | None = None,
        forgetting: Forgetting | str | None = None,
        upkeep: Upkeep | str | None = None,
        drift: bool = True,
        k: int | None = None,
        on_event: Callable[[Event], object] | None = None,
        **options: Any,
    ) -> None:
        self._check_new()
        self._options = Options(
            max_cases, max_age, max_libraries, routing, retention, forgetting, upkeep
        )
        if isinstance(self._options.retention, Mistakes) and options.get("target") is None:
            raise ValueError("keeping only mistakes needs a target to predict")
        self._forecaster.active, self._k_is_fixed = bool(drift), k is not None
        self._on_event = checked_callback(on_event)
        super().__init__(table, k=5 if k is None else k, **options)

    def _set_up(
        self, plan: Plan, columns: list[Column], metric: str, k: int, index: dict[str, Any]
    ) -> None:
        self._govern(*self._options.for_core())
        balance = bool(getattr(self._options.upkeep, "balance", True))
        super()._set_up(plan, columns, metric, k, index | {"balance": balance})
        if self._k_is_fixed:
            self._forecaster.fix_k(self._k)

    @property
    def max_cases(self) -> int | None:
        return self._options.max_cases

    @property
    def max_age(self) -> int | None:
        return self._options.max_age

    @property
    def max_libraries(self) -> int:
        return int(self._options.max_libraries)

    @property
    def policies(self) -> dict[str, Any]:
        """The routing, retention, forgetting and upkeep in force."""
        return {name: value for name, value in vars(self._options).items() if "max_" not in name}

    @property
    def arrivals(self) -> int:
        """How many cases have been offered, including those declined or since forgotten."""
        return self._reading(lambda: self._arrivals)

    @property
    def on_event(self) -> Callable[[Event], object] | None:
        """Called after each change to a sub-library, in the changing thread, with the lock held."""
        return checked_callback(self._on_event)

    @on_event.setter
    def on_event(self, callback: Callable[[Event], object] | None) -> None:
        def adopt() -> None:
            self._on_event = checked_callback(callback)
            self._reconfigured()

        self._changing(adopt)

    def _tell(self, *event: Any) -> None:
        if self._on_event is not None:
            self._on_event(Event(*event))

    @property
    def prediction_rule(self) -> PredictionRule:
        """The k, recency and weights that have predicted best of late."""

        def rule() -> PredictionRule:
            leader, weights = self._forecaster.leading_rule(), self.weights
            if leader is None:
                return PredictionRule(self.k, 0.0, weights)
            factors = dict(zip(self.columns, leader[2], strict=True))
            return PredictionRule(*leader[:2], {n: w * factors[n] for n, w in weights.items()})

        return self._reading(rule)

    def retain_many(self, table: Any) -> Any:
        """Check a whole table, then offer each row. A declined row's id is None."""
        return self._id_array(super().retain_many(table))

    def feedback(self, case_id: Any, helped: bool = True) -> None:
        """Report whether a retrieved case helped. Least-useful forgetting acts on it."""
        self._changing(self._feedback, case_id, bool(helped))

    def test_then_train(
        self, cases: Any, *, every: int = 1_000, delay: int = 0
    ) -> StreamEvaluation:
        """Predict each case of a table or an iterable of dicts, and then retain it.

        Its solution follows `delay` cases later. The history has a checkpoint `every` cases.
        """
        return run_test_then_train(self, cases, every, delay)

    def _adopt(self, weights: Mapping[Any, float], k: int | None) -> None:
        super()._adopt(weights, k)
        self._forecaster.follow(self._schema)
        if k is not None:
            self._k_is_fixed = True
            self._forecaster.fix_k(self._k)

    def _arrival_numbers(self, ids: NDArray[np.int64]) -> list[int]:
        return [int(number) for number in self._placements(ids)[1][:, 0]]

    def _settings(self) -> State:
        return super()._settings() | {
            "options": dict(vars(self._options)),
            "drift": self._forecaster.active,
            "fixed_k": self._k_is_fixed,
            "on_event": self._on_event,
            "progress": self._progress(),
        }

    def _restore_settings(self, settings: State) -> None:
        self._options, self._on_event = Options(**settings["options"]), settings["on_event"]
        self._forecaster.active, self._k_is_fixed = settings["drift"], settings["fixed_k"]
        super()._restore_settings(settings)
        check_groups([group for group, _ in settings["progress"]["groups"]])
        self._resume(settings["progress"])

    def _load(self, columns: Any, ids: Any, groups: Any, notes: Any, next_id: int) -> None:
        super()._load(columns, ids, groups, notes, next_id)
        self._resumed()


def checked_callback(callback: Any) -> Callable[[Event], object] | None:
    if callback is not None and not callable(callback):
        raise TypeError(f"on_event must be a function, not {callback!r}")
    return callback  # type: ignore[no-any-return]
