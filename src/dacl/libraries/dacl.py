"""The dynamic adaptive case library (DACL): sub-libraries that form as cases arrive."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.column import Column
from dacl._core.engine.placement import Placement
from dacl._core.engine.predictor import Predictor
from dacl._core.engine.table_changes import retain_table
from dacl._core.stream.dacl import ByStream
from dacl._core.stream.drift import DriftPredictor
from dacl._core.stream.finding import ByDensity
from dacl.libraries.altering import Alteration
from dacl.libraries.meta_cases import GroupedLibrary, check_groups
from dacl.libraries.stored import State
from dacl.options import Axis, Metric, QueryOptions, Search, Split, Task, with_query_options
from dacl.policies import Drift, Forgetting, Mistakes, Retention, Routing, Upkeep
from dacl.policies.choosing import (
    KINDS,
    ForgettingName,
    Governance,
    RetentionName,
    RoutingName,
    UpkeepName,
    as_drift,
    for_predictor,
)
from dacl.results.read_only import ReadOnly
from dacl.reuse.settings import Adapting, ClassWeight
from dacl.reuse.voting import Voting, VotingName
from dacl.stream.evaluation import StreamEvaluation, run_test_then_train
from dacl.stream.reports import Event, PredictionRule
from dacl.tables.columns import Read, as_cases
from dacl.tables.inference import Declared, Plan

# Copying this many stored cases takes about as long as offering one new case to the policies.
COPIES_PER_OFFER = 200


class DACL(GroupedLibrary):
    """A dynamic adaptive case library: it forms, merges and removes sub-libraries as cases come.

    Each policy is one from `dacl.policies`, its name, or an object of your own with its method.

    A library that started empty takes new columns at any time. Each rebuilds the index, unless
    another column has left room for it. Queries may go on naming the last 1,000 columns that left.

    Args:
        max_cases: Above this size, the case of least worth is forgotten. By default none is.
        max_age: A case is forgotten once this many have been offered after it.
        max_libraries: The most sub-libraries, up to 4,096. By default the library finds how many
            clusters its cases form. Under any routing but `Adaptive` the default is 256.
        routing: Which sub-library a case joins: by default `Adaptive()`.
        retention: Whether a case is kept at all: by default `All()`.
        forgetting: What each case is worth: by default `Oldest()`.
        upkeep: When a sub-library's tree is rebuilt: by default `Balance()`.
        drift: Whether `predict` learns as it goes how much to trust recent cases and each
            attribute. True stands for `Drift()`, and False predicts as a `CaseLibrary` does.
        k: How many cases a prediction uses. By default it is learned under drift, and otherwise 5.
        on_event: Called with an `Event` after each change to a sub-library, such as the
            start or the end of a regime, and when the solutions drift.
        table, target, task, ignore, attributes, id, metric, split, axis, leaf_size, search: As for
            `CaseLibrary`.
        voting, adaptation, class_weight, case_weight: The same.

    Example:
        >>> stream = dacl.DACL(target="state", max_cases=2)
        >>> for load, state in [(0.1, "calm"), (0.9, "busy"), (0.2, "calm")]:
        ...     _ = stream.retain({"load": load, "state": state})
        >>> stream.ids, stream.predict({"load": 0.8}, k=1)
        (array([1, 2]), 'busy')
    """

    _groups: ByStream
    _has_one_writer = True

    def __init__(
        self,
        table: Any = None,
        *,
        max_cases: int | None = None,
        max_age: int | None = None,
        max_libraries: int | None = None,
        routing: Routing | RoutingName | None = None,
        retention: Retention | RetentionName | None = None,
        forgetting: Forgetting | ForgettingName | None = None,
        upkeep: Upkeep | UpkeepName | None = None,
        drift: Drift | bool | None = True,
        k: int | None = None,
        on_event: Callable[[Event], object] | None = None,
        target: Hashable | None = None,
        task: Task | None = None,
        ignore: Iterable[Hashable] | None = None,
        attributes: Declared | None = None,
        id: Hashable | None = None,
        metric: Metric = "manhattan",
        voting: Voting | VotingName | None = None,
        adaptation: Adapting = None,
        class_weight: ClassWeight = None,
        case_weight: Hashable | None = None,
        split: Split = "niar",
        axis: Axis = "spread",
        leaf_size: int = 128,
        search: Search = "exact",
    ) -> None:
        self._check_new()
        self._governance = Governance(
            max_cases, max_age, max_libraries, routing, retention, forgetting, upkeep
        )
        if isinstance(self._governance.retention, Mistakes) and target is None:
            raise ValueError("keeping only mistakes needs a target to predict")
        self._drift, self._k_was_given, self._on_event = as_drift(drift), k is not None, on_event
        super().__init__(
            table,
            target=target,
            task=task,
            ignore=ignore,
            attributes=attributes,
            id=id,
            metric=metric,
            k=5 if k is None else k,
            voting=voting,
            adaptation=adaptation,
            class_weight=class_weight,
            case_weight=case_weight,
            split=split,
            axis=axis,
            leaf_size=leaf_size,
            search=search,
        )

    def _parts(self, k: int) -> tuple[Placement, Predictor]:
        if self._drift is None:
            predictor = Predictor(self._engine, k)
        else:
            predictor = DriftPredictor(self._engine, k, **for_predictor(self._drift))
        if self._k_was_given:
            predictor.set_k(k)
        placement = ByStream if self._governance.max_libraries else ByDensity
        self._groups = placement(self._engine, predictor, **self._governance.for_placement())
        self._groups.listener = listener_for(self._on_event)
        return self._groups, predictor

    def _set_up(
        self, plan: Plan, columns: list[Column], metric: Metric, k: int, index: dict[str, Any]
    ) -> None:
        balance = bool(getattr(self._governance.upkeep, "balance", True))
        super()._set_up(plan, columns, metric, k, index | {"balance": balance})

    @property
    def max_cases(self) -> int | None:
        """The size above which a case is forgotten."""
        return self._governance.max_cases

    @property
    def max_age(self) -> int | None:
        """The number of later arrivals after which a case is forgotten."""
        return self._governance.max_age

    @property
    def max_libraries(self) -> int | None:
        """The most sub-libraries that there can be, or None if the library finds their number."""
        limit: int | None = self._governance.max_libraries
        return limit

    @property
    def policies(self) -> dict[str, Any]:
        """The routing, retention, forgetting and upkeep in force."""
        return ReadOnly({kind: getattr(self._governance, kind) for kind in KINDS})

    @property
    def drift(self) -> Drift | None:
        """The policy for prediction under drift, if there is one."""
        return self._drift

    @property
    def learns_k(self) -> bool:
        """Whether predictions choose their own k, as they do under drift unless one was given."""

        def is_free() -> bool:
            return isinstance(self._predictor, DriftPredictor) and not self._predictor.k_is_fixed

        return self._engine.reading(is_free)

    @property
    def arrivals(self) -> int:
        """How many cases have been offered, including those declined or since forgotten."""
        return self._engine.reading(lambda: self._groups.arrivals)

    @property
    def on_event(self) -> Callable[[Event], object] | None:
        """Called with each `Event`, in the changing thread, with the lock held."""
        return self._on_event

    @on_event.setter
    def on_event(self, callback: Callable[[Event], object] | None) -> None:
        def adopt() -> None:
            self._groups.listener, self._on_event = listener_for(callback), callback
            self._engine.reconfigured()

        self._engine.changing(adopt)

    @property
    def prediction_rule(self) -> PredictionRule:
        """The k, recency and weights that have predicted best of late."""

        def rule() -> PredictionRule:
            predictor, weights = self._predictor, self.weights
            leader = predictor.leading_rule() if isinstance(predictor, DriftPredictor) else None
            if leader is None:
                return PredictionRule(self.k, 0.0, weights)
            factors = dict(zip(self.columns, leader[2], strict=True))
            return PredictionRule(*leader[:2], {n: w * factors[n] for n, w in weights.items()})

        return self._engine.reading(rule)

    def feedback(self, case_id: Any, helped: bool = True) -> None:
        """Report on a retrieved case. Of the built-in policies, `LeastUseful` acts on it.

        Args:
            case_id: The id of the case.
            helped: Whether it helped.
        """
        self._engine.changing(lambda: self._groups.report(case_id, bool(helped)))

    @with_query_options
    def test_then_train(
        self, cases: Any, *, every: int = 1_000, delay: int = 0, **options: Unpack[QueryOptions]
    ) -> StreamEvaluation:
        """Predict each case, and then retain it.

        Args:
            cases: A table, or an iterable of dicts, which may be longer than memory.
            every: How many cases lie between two checkpoints of the history.
            delay: How many cases later each solution becomes known.
            **options: Any of the `QueryOptions`.

        Returns:
            The score, beside those of the commonest and of the latest solution.
        """
        return run_test_then_train(self, self._rows(cases), every, delay, options)

    def _rows(self, cases: Any) -> Iterator[Any]:
        is_frame = hasattr(cases, "shape") or hasattr(cases, "collect")
        if not is_frame and not isinstance(cases, Mapping | str | bytes):
            yield from cases
            return
        size, columns, hints = self._read(cases)
        # An empty table tells the library of ordered categories and the like.
        retain_table(self._changes, 0, {name: [] for name in hints}, hints)
        yield from as_cases(size, columns)

    def _upsert(self, table: Read) -> NDArray[Any]:
        """What the policies have done cannot be undone, so a copy is kept if they may stop halfway.

        dacl's own policies do not fail, but Ctrl-C may come during a long table. The file is
        written only at the end, so it never has the part that is taken back.
        """
        upsert = super()._upsert

        def attempt() -> NDArray[Any]:
            is_long = table.size * COPIES_PER_OFFER >= len(self)
            if self._engine.change_depth > 1 or not (is_long or self._has_own_policy()):
                return upsert(table)
            state, arrivals = self._state(), self._groups.arrivals
            try:
                return upsert(table)
            except BaseException:
                if self._groups.arrivals != arrivals:
                    self._become(self._from_state(state))
                    self._engine.reconfigured()
                raise

        return upsert(table) if table.size < 2 else self._engine.changing(attempt)

    def _has_own_policy(self) -> bool:
        policies = *self.policies.values(), self._drift or Drift()
        return any(not type(policy).__module__.startswith("dacl.") for policy in policies)

    def _successor(self, state: State, wanted: Alteration) -> Self:
        # What drift has learned is listed by column, and holds only under the column's old measure.
        drift = state["settings"]["learned"].get("drift", {})
        names = [*(name for name in self.columns if name not in wanted.drop), *wanted.add]
        kept = [name not in wanted.attributes and name not in wanted.add for name in names]
        for key, unlearned in (("emphasis", np.ones_like), ("steps", np.zeros_like)):
            if learned := dict(zip(self.columns, drift.get(key, ()), strict=False)):
                blank = unlearned(drift[key][0], dtype=int).tolist()
                drift[key] = [learned[n] if k else blank for n, k in zip(names, kept, strict=True)]
        successor = super()._successor(state, wanted)
        successor._groups.remeasured()
        return successor

    def _learned(self) -> State:
        learned = super()._learned()
        learned["numbering"] = self._groups.numbering()
        if isinstance(self._groups, ByDensity):
            learned["watches"] = self._groups.watches()
        if isinstance(self._predictor, DriftPredictor):
            learned["drift"] = self._predictor.state()
        return learned

    def _settings(self) -> State:
        predictor = self._predictor
        return super()._settings() | {
            "options": dict(vars(self._governance)),
            "drift": self._drift,
            "fixed_k": isinstance(predictor, DriftPredictor) and predictor.k_is_fixed,
            "on_event": self._on_event,
            "progress": self._groups.state(),
        }

    def _restore_settings(self, settings: State) -> None:
        self._governance, self._on_event = Governance(**settings["options"]), settings["on_event"]
        self._drift, self._k_was_given = as_drift(settings["drift"]), settings["fixed_k"]
        super()._restore_settings(settings)
        learned: State = settings.get("learned") or settings["progress"]  # format 1 kept it there
        self._restore_groups(settings["progress"], learned)
        if isinstance(self._predictor, DriftPredictor):
            self._predictor.restore(learned["drift"])

    def _restore_groups(self, progress: State, learned: State) -> None:
        check_groups([group for group, _ in progress["groups"]])
        self._groups.restore(progress)
        if "numbering" in learned:
            check_groups(range(len(learned["numbering"]) - 2))
            self._groups.restore_numbering(learned["numbering"])
        if isinstance(self._groups, ByDensity):
            self._groups.restore_watches(learned["watches"])

    def _become(self, other: Any) -> None:
        on_event = self._on_event
        super()._become(other)
        self._groups.listener, self._on_event = listener_for(on_event), on_event

    def _follow(self, news: State) -> bool:
        """A sub-library may be empty for a moment on the way, and must not lose its id by that."""
        groups, settings = self._groups, news["settings"]
        progress = groups.state() if settings is None else settings["progress"]
        learned = news["learned"] or self._learned()
        if news["learned"] is not None and isinstance(self._predictor, DriftPredictor):
            self._predictor.restore(learned["drift"])
        if news["cases"] is not None:
            check_groups(news["cases"]["groups"])
        if not super()._follow(news):
            return False
        learned["numbering"][0] = max(learned["numbering"][0], groups.arrivals)
        self._restore_groups(progress, learned)
        groups.followed()
        return True

    def _restore_cases(self, cases: State, settings: State) -> None:
        super()._restore_cases(cases, settings)
        self._groups.loaded()


def listener_for(callback: Callable[[Event], object] | None) -> Callable[..., object] | None:
    if callback is None:
        return None
    if not callable(callback):
        raise TypeError(f"on_event must be a function, not {callback!r}")
    return lambda *fields: callback(Event(*fields))
