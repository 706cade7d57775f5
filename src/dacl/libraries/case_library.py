"""The flat case library, on which the libraries of sub-libraries build."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dacl._core.encoding.coded import Cells
from dacl._core.encoding.column import Column
from dacl._core.encoding.schema import cell_values
from dacl._core.engine.library import Library
from dacl.attributes import Attribute
from dacl.attributes.measure import FreeWeight
from dacl.checks import checked_weight, positive_integer, suggestion
from dacl.learning.verbs import Learning
from dacl.libraries.stored import State, Stored
from dacl.maintenance.verbs import Maintenance
from dacl.results.display import unused_name
from dacl.results.matches import Matches, Prediction
from dacl.results.trees import TreeStatistics, Visits
from dacl.tables.columns import Read, Values, as_cases, read
from dacl.tables.frames import make_frame
from dacl.tables.inference import Plan, columns_for, make_column, make_plan

ByName: TypeAlias = Mapping[Any, Any] | None


class CaseLibrary(Library, Learning, Maintenance, Stored):
    """Cases in one tree, retrieved exactly by a weighted mean of local distances.

    `table` is a pandas, polars or Arrow table, a list of dicts, a dict of columns or a 2-D array.
    Without one the library starts empty, and takes its columns from the cases that it retains.
    Every column but the `target`, the `id` and those to `ignore` is compared, as `attributes`
    says or else as its values suggest. `k` is the number of cases that a prediction uses.
    """

    _NOTES = 0  # float64 that a subclass keeps with each case

    def __init__(
        self,
        table: Any = None,
        *,
        target: Hashable | None = None,
        task: str | None = None,
        ignore: Iterable[Hashable] | None = None,
        attributes: ByName = None,
        id: Hashable | None = None,
        metric: str = "manhattan",
        k: int = 5,
        split: str = "niar",
        axis: str = "spread",
        leaf_size: int = 128,
        search: str = "exact",
    ) -> None:
        size, values, hints = read(() if table is None else table, range)
        plan = make_plan(target, task, ignore, id, attributes, values)
        index = {"split": split, "axis": axis, "leaf_size": leaf_size, "search": search}
        self._set_up(plan, columns_for(plan, (), values, hints, first=True), metric, k, index)
        self._changing(self._retain_many, size, values, hints)

    def _set_up(
        self, plan: Plan, columns: list[Column], metric: str, k: int, index: dict[str, Any]
    ) -> None:
        self._plan, self._k = plan, positive_integer("k", k)
        self._use_matches_type(Matches)
        self._set_metric(metric)
        self._start(columns, index, self._NOTES)

    def _is_growing(self) -> bool:
        return self._plan.growing

    def _columns_for(
        self, values: Mapping[Hashable, Values], hints: Mapping[Hashable, Attribute]
    ) -> list[Column]:
        return columns_for(self._plan, self._schema.columns, values, hints)

    def _read(self, table: Any) -> Read:
        return read(table, self._names_for)

    def _names_for(self, count: int) -> Any:
        first = self._plan.growing and not self._reading(lambda: self._next_id)
        return range(count) if first else self._schema.names_for(count)

    @property
    def columns(self) -> list[Any]:
        """The names of all columns."""
        return [column.name for column in self._schema.columns]

    @property
    def attributes(self) -> Mapping[Any, Attribute]:
        """How each compared column is measured. One that has shown no value yet is left out."""
        compared = (column for column in self._schema.columns if column.role == "attribute")
        return {c.name: c.attribute for c in compared if c.attribute is not None}

    @property
    def target(self) -> Hashable | None:
        return self._plan.target

    @property
    def task(self) -> str | None:
        """Either "classification" or "regression", once the target has shown which."""
        target = self._schema.target
        if target is None or target.holds is None:
            return None
        return "regression" if target.holds == "number" else "classification"

    @property
    def classes(self) -> list[Any]:
        """The solutions that can be voted for, sorted if they can be."""
        target = self._schema.target
        categories = [] if target is None else self._reading(lambda: target.categories)
        classes = [category for category in categories if category is not None]
        with suppress(TypeError):
            return sorted(classes)
        return classes

    @property
    def k(self) -> int:
        """How many cases a prediction uses."""
        return self._k

    @k.setter
    def k(self, k: int) -> None:
        self._changing(self._adopt, {}, k)

    @property
    def weights(self) -> dict[Any, float]:
        return {name: float(attribute.weight) for name, attribute in self.attributes.items()}

    def set_weights(self, weights: Mapping[Any, float], *, fixed: bool = True) -> None:
        """Change the weights of some attributes for good. `tune` leaves `fixed` ones alone."""
        kind = float if fixed else FreeWeight
        checked = {name: kind(checked_weight(weight, name)) for name, weight in weights.items()}
        self._changing(self._adopt, checked, None)

    def _adopt(self, weights: Mapping[Any, float], k: int | None) -> None:
        attributes = self.attributes
        for name in weights.keys() - attributes.keys():
            raise ValueError(f"unknown attribute {name!r}; {suggestion(name, attributes)}")
        if weights and not any((self.weights | dict(weights)).values()):
            raise ValueError("the weights cannot all be zero")
        self._k = self._k if k is None else positive_integer("k", k)
        for column in self._schema.columns:
            if column.name in weights:
                column._adopt(replace(attributes[column.name], weight=weights[column.name]))
        self._reconfigured()

    def retrieve_many(
        self,
        table: Any,
        k: int | None = None,
        *,
        weights: ByName = None,
        where: ByName = None,
        radius: float | None = None,
        search: str | None = None,
        probe: int | None = None,
        workers: int = 1,
    ) -> tuple[Any, Any]:
        """Distances and ids for each row of a table: matrices, or with `radius` lists of arrays."""

        def answer() -> tuple[Any, Any]:
            found = self._retrieve_many(table, k, weights, where, radius, search, probe, workers)
            if radius is None:
                return found[0], self._user_ids(found[1])
            return found[0], [self._user_ids(ids) for ids in found[1]]

        return self._reading(answer)

    def reuse(self, query: Any, k: int | None = None, **options: Any) -> Prediction:
        """What `predict` answers, with the class probabilities and the cases behind it."""
        return Prediction(*self._reuse(query, k, **options))

    def predict_many(self, table: Any, k: int | None = None, **options: Any) -> NDArray[Any]:
        """A prediction for each row of a table. Takes the options of `predict`, and `workers`."""
        found = self._reading(self._predict_many, table, k, **options)
        if isinstance(found, np.ndarray):
            return found
        if set(map(type, found)) in ({int}, {float}, {bool}):
            return np.array(found)
        return np.fromiter(found, object, len(found))

    def predict_proba_many(
        self, table: Any, k: int | None = None, **options: Any
    ) -> NDArray[np.float64]:
        """The shares of the vote for each row of a table, with a column for each of `classes`."""
        return self._reading(lambda: self._predict_proba_many(table, self.classes, k, **options))

    def retain_many(self, table: Any) -> Any:
        """Store the rows of a table, all or none, and return their ids."""
        return self._changing(self._retain_many, *self._read(table))

    @property
    def ids(self) -> NDArray[Any]:
        """The ids of the stored cases, in order of arrival."""
        return self._reading(lambda: self._user_ids(self._arrival_ids()))

    def __contains__(self, case_id: object) -> bool:
        try:
            self._reading(self._arrival_id, case_id)
        except (KeyError, TypeError):
            return False
        return True

    def __iter__(self) -> Iterator[Any]:
        """The ids, as a dict gives its keys."""
        ids: list[Any] = self.ids.tolist()
        return iter(ids)

    def items(self) -> Iterator[tuple[Any, dict[Any, Any]]]:
        """Each id and case, as they are at this call."""
        ids, columns = self._reading(self._contents)
        yield from zip(ids.tolist(), as_cases(len(ids), columns), strict=True)

    def _values(self) -> tuple[NDArray[Any], dict[Hashable, list[Any]]]:
        ids, columns = self._contents()
        return ids, {name: cell_values(cells) for name, cells in columns.items()}

    def _contents(self) -> tuple[NDArray[Any], dict[Hashable, Cells]]:
        return self.ids, self._all_cells()

    def to_frame(self, backend: str = "pandas", *, ids: bool = False) -> Any:
        """All cases as a "pandas", "polars" or "pyarrow" table; with `ids`, those come first."""
        case_ids, columns = self._reading(self._contents)
        own = {unused_name("id", columns): case_ids} if ids and self._plan.key is None else {}
        return make_frame(own | columns, backend)

    def tree_statistics(self) -> TreeStatistics:
        return TreeStatistics(**self._tree_statistics(-1))

    def visits(self, query: Any, k: int = 5, **options: Any) -> Visits:
        """The work that one query does, under `search`, `probe` and `where`."""

        def survey() -> Visits:
            found = self._visits(query, k, **options)
            leaves = [self._user_ids(np.array(ids, np.int64)).tolist() for ids in found["leaves"]]
            return Visits(found["nodes"], found["cases"], leaves)

        return self._reading(survey)

    def __repr__(self) -> str:
        target = "" if self.target is None else f", target {self.target!r}"
        return (
            f"{type(self).__name__}({len(self):,} cases, {len(self.attributes)} attributes{target})"
        )

    def _settings(self) -> State:
        """The state apart from the cases. Subclasses add their own."""
        plan = self._plan
        return {
            "target": plan.target,
            "task": plan.task,
            "ignore": plan.ignore,
            "id": plan.key,
            "growing": plan.growing,
            "columns": [(c.name, c.holds, c.attribute) for c in self._schema.columns],
            "metric": self.metric,
            "k": self._k,
            "index": self._index_settings(-1),
        }

    def _cases(self, ids: NDArray[np.int64] | None = None) -> State:
        """All cases, or those with these arrival ids, in the form that `_load` takes."""
        groups, notes = self._placements(ids)
        return {
            "columns": self._all_cells(ids),
            "ids": self._arrival_ids() if ids is None else ids,
            "groups": groups,
            "notes": notes,
            "next_id": self._next_id,
        }

    def _state(self) -> State:
        return {"settings": self._settings(), "cases": self._cases()}

    def _restore_settings(self, settings: State) -> None:
        names = ("target", "task", "ignore", "id")
        target, task, ignore, key = (settings[name] for name in names)
        plan = Plan(target, task, tuple(ignore), key, {}, settings["growing"])
        columns = [make_column(n, plan.role(n), holds, a) for n, holds, a in settings["columns"]]
        self._set_up(plan, columns, settings["metric"], settings["k"], settings["index"])

    def _restore(self, state: State) -> None:
        self._restore_settings(state["settings"])
        self._changing(self._load, **state["cases"])
