"""The verbs of a library of cases. Each hands its work to the core or to another package."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dacl._core.encoding.column import Column
from dacl._core.encoding.schema import Schema
from dacl._core.encoding.words_column import WordsColumn
from dacl._core.engine.library import Library
from dacl._core.engine.lookup import identical
from dacl._core.engine.placement import Placement
from dacl._core.engine.predictor import Predictor
from dacl._core.engine.replay import replay_cases
from dacl._core.engine.table_batch import retrieve_others, retrieve_table
from dacl._core.engine.table_changes import load_table, retain_table
from dacl._core.engine.upsert import upsert_table
from dacl.attributes import Attribute
from dacl.attributes.measure import FreeWeight, WordCounts
from dacl.checks import checked_weight, plain_json, positive_integer, suggestion
from dacl.learning.calibrating import Calibrations
from dacl.libraries import cleaning, following, reusing, studying
from dacl.libraries.altering import Alteration, alter_state, naming_the_case
from dacl.libraries.ordering import checked_axis, fitted_axis
from dacl.libraries.stored import State, Stored
from dacl.options import (
    Axis,
    Backend,
    Metric,
    QueryOptions,
    Search,
    Split,
    Task,
    with_query_options,
)
from dacl.results.display import unused_name
from dacl.results.matches import Matches
from dacl.results.read_only import ReadOnly
from dacl.results.trees import TreeStatistics, Visits
from dacl.reuse.settings import Adapting, ClassWeight, Reuse
from dacl.reuse.voting import Voting, VotingName
from dacl.tables import Cells, value_of
from dacl.tables.columns import Read, as_cases, read
from dacl.tables.frames import make_frame
from dacl.tables.inference import (
    ColumnType,
    Declared,
    Measures,
    Plan,
    columns_for,
    make_column,
    make_plan,
)

if TYPE_CHECKING:
    from dacl.results.description import Description

for _verb in (Library.retrieve, Library.similar, Library.predict, Library.predict_proba):
    with_query_options(_verb)


class CaseLibrary(Library[Matches], Stored):
    """Cases in one tree, retrieved exactly by a weighted mean of local distances.

    Threads may share a library. Queries wait while a table is being added, and Ctrl-C during a wait
    for another thread's call takes effect when that call ends. A change from inside a similarity
    function raises `RuntimeError`, as does any use of a library from inside one of its policies.

    Args:
        table: A pandas, polars or Arrow table, a list of dicts, a dict of columns or a 2-D array.
            Without one the library starts empty, and takes its columns from the cases it retains.
        target: The column of solutions, which `predict` reuses.
        task: "classification" to vote on the solutions, or "regression" to average them. By
            default numbers are averaged, and anything else is voted on.
        ignore: Columns that are stored and can be filtered on, but are not compared.
        attributes: How to compare some columns, by name: a measure such as `dacl.Ordinal(levels)`,
            or a similarity function. Every other column is compared as its values suggest.
        id: The column of your own ids. By default cases are numbered from 0. An id cannot be
            revised, and one of your own is free again once its case is forgotten.
        metric: "manhattan" for a mean of local distances, or "euclidean" for a root mean square.
        k: How many cases a prediction uses.
        voting: How much each of them counts: "kernel", "distance" for one over the distance,
            "uniform", or a `dacl.Voting`. By default it is "kernel", and `tune` may change it.
        adaptation: How to adjust their numbers to the query, as rules by attribute: an amount for
            each unit, `dacl.PerUnit`, `dacl.Proportion`, a dict of what each category is worth, or
            a function of the query's value, the case's value and its solution. By default `tune`
            learns that, and with False it does not. It may also be another library's `adaptation`.
        class_weight: "balanced" gives the probabilities as if all classes were equally common.
        case_weight: A column of numbers above 0, by which each case counts in votes and scores.
        split: Where an axis is cut: "niar" at the case nearest to the mean, "mean" or "median".
        axis: Which axis is cut: "spread" for the widest, "cycle" for each in turn, or a list of
            attributes, which take turns in that order. That gives a discriminant tree, in which
            a category keeps its turn until each of its values has a branch.
        leaf_size: The most cases in a leaf, up to 255.
        search: The search that a query uses unless it names another: "exact"; "pme" or "descent",
            which may miss near cases; or "scan".

    Example:
        >>> cars = dacl.CaseLibrary({"year": [2011, 2019], "price": [7000, 19000]}, target="price")
        >>> cars.retrieve({"year": 2018}, k=1).cases
        [{'year': 2019, 'price': 19000}]
    """

    _described: tuple[Schema | None, Mapping[Any, ColumnType]] = (None, {})
    _reusing, _calibrations = Reuse(), Calibrations()
    _metadata = "{}"  # As JSON, it shares nothing that a caller could change unseen.

    def __init__(
        self,
        table: Any = None,
        *,
        target: Hashable | None = None,
        task: Task | None = None,
        ignore: Iterable[Hashable] | None = None,
        attributes: Declared | None = None,
        id: Hashable | None = None,
        metric: Metric = "manhattan",
        k: int = 5,
        voting: Voting | VotingName | None = None,
        adaptation: Adapting = None,
        class_weight: ClassWeight = None,
        case_weight: Hashable | None = None,
        split: Split = "niar",
        axis: Axis = "spread",
        leaf_size: int = 128,
        search: Search = "exact",
    ) -> None:
        size, values, hints = read(() if table is None else table, range)
        plan = make_plan(target, task, ignore, id, attributes, values, case_weight)
        reuse = Reuse.of(voting, adaptation, class_weight)
        columns = columns_for(plan, (), values, hints, first=True)
        axis = checked_axis(axis, plan, columns, more_may_come=plan.growing)
        index = {"split": split, "axis": axis, "leaf_size": leaf_size, "search": search}
        self._set_up(plan, columns, metric, k, index)
        self._set_reuse(reuse)
        retain_table(self._changes, size, values, hints)

    def _parts(self, k: int) -> tuple[Placement, Predictor]:
        """What places the cases in trees, and what chooses those that vote."""
        return Placement(self._engine), Predictor(self._engine, k)

    def _set_up(
        self, plan: Plan, columns: list[Column], metric: Metric, k: int, index: dict[str, Any]
    ) -> None:
        placement, predictor = self._parts(k)
        for column in columns:
            # A table shows the types of a column's categories, but a stream may yet bring others.
            column.takes_any_type = plan.growing and not column.inferred
        self._start(
            columns=columns,
            width=plan.width,
            departed=plan.departed,
            infer_columns=partial(columns_for, plan),
            growing=plan.growing,
            metric=metric,
            index=index,
            placement=placement,
            predictor=predictor,
            matches_type=Matches,
        )
        self._plan = plan

    # What the library is.

    @property
    def _schema(self) -> Schema:
        return self._engine.schema

    @property
    def columns(self) -> list[Any]:
        """The names of all columns."""
        return [column.name for column in self._schema.columns]

    @property
    def schema(self) -> Mapping[Any, ColumnType]:
        """What each column is for, and what it holds. It is the same object until one changes."""
        schema, (described, types) = self._schema, self._described
        if described is not schema:
            types = MappingProxyType({c.name: ColumnType(c.role, c.holds) for c in schema.columns})
            self._described = schema, types
        return types

    @property
    def attributes(self) -> Mapping[Any, Attribute]:
        """How each compared column is measured. One that has shown no value yet is left out."""
        return ReadOnly(self._schema.attributes, "use alter")

    @property
    def ranges(self) -> Mapping[Any, tuple[Any, Any]]:
        """The (low, high) in force for each column that is scaled by its range.

        It leaves out wild values, and a query that lies outside widens it for itself. For
        places it is from 0 to the kilometres across them.
        """

        def in_own_units() -> dict[Any, tuple[Any, Any]]:
            holds = {name: column.holds for name, column in self.schema.items()}
            return {
                name: (value_of(low, holds[name]), value_of(high, holds[name]))
                for name, (low, high) in self._changes.ranges.in_force().items()
            }

        return ReadOnly(self._engine.reading(in_own_units), "give Numeric a span or bounds")

    @property
    def target(self) -> Hashable | None:
        """The name of the column of solutions."""
        return self._plan.target

    @property
    def task(self) -> Task | None:
        """Either "classification" or "regression", once the target has shown which."""
        return self._schema.task

    @property
    def metric(self) -> Metric:
        """How the local distances add up to a distance."""
        return self._engine.metric

    @property
    def options(self) -> dict[str, Any]:
        """The keywords with which a `CaseLibrary` would treat a table as this library does."""
        plan, index = self._plan, self._engine.reading(self._engine.index_settings)
        del index["balance"]
        index["axis"] = fitted_axis(index["axis"], plan, self._schema.columns)
        roles = {"target": plan.target, "task": plan.task, "ignore": plan.ignore, "id": plan.key}
        measures = {"attributes": self.attributes, "metric": self.metric, "k": self.k}
        reuse = self._reusing
        is_default = reuse.voting == Voting() and not reuse.voting_is_fixed
        reusing = {
            "voting": None if is_default else reuse.voting,
            "adaptation": self.adaptation,
            "class_weight": reuse.class_weight,
            "case_weight": plan.case_weight,
        }
        return ReadOnly(roles | measures | reusing | index)

    def categories(self, column: Hashable) -> list[Any]:
        """List the different values in a column of categories, and any declared levels.

        Args:
            column: Its name. A column of numbers or times has no categories.
        """
        known = self._engine.reading(lambda: self._schema.column(column).categories)
        return [category for category in known if category is not None]

    def word_counts(self, column: Hashable) -> WordCounts:
        """Count the words of the stored cases, on which the similarity of `Words` depends.

        Args:
            column: The name of a column that is compared by `Words`.
        """

        def count() -> WordCounts:
            found = self._schema.column(column)
            if not isinstance(found, WordsColumn):
                raise ValueError(f"column {column!r} is not compared by its words")
            return WordCounts(*found.word_counts())

        return self._engine.reading(count)

    @property
    def classes(self) -> list[Any]:
        """The solutions that can be voted for, sorted if they can be."""
        classes = [] if self.target is None else self.categories(self.target)
        with suppress(TypeError):
            return sorted(classes)
        return classes

    @property
    def k(self) -> int:
        """How many cases a prediction uses. It can be set."""
        return self._predictor.k

    @k.setter
    def k(self, k: int) -> None:
        def adopt() -> None:
            self._predictor.set_k(k)
            self._engine.reconfigured()

        self._engine.changing(adopt)

    @property
    def voting(self) -> Voting:
        """How much each voter counts. It can be set as in the constructor, and None frees it."""
        return self._reusing.voting

    @voting.setter
    def voting(self, voting: Voting | VotingName | None) -> None:
        self._engine.changing(lambda: self._set_reuse(self._reusing.with_voting(voting)))

    @property
    def adaptation(self) -> Adapting:
        """Your rules, or the `Effects` that `tune` learned. It can be set as in the constructor."""
        adaptation = self._reusing.adaptation
        if isinstance(adaptation, Mapping):
            return ReadOnly(adaptation, "assign a whole dict")
        return adaptation

    @adaptation.setter
    def adaptation(self, adaptation: Adapting) -> None:
        self._engine.changing(lambda: self._set_reuse(self._reusing.with_adaptation(adaptation)))

    @property
    def class_weight(self) -> ClassWeight:
        """Either "balanced" or None. It can be set."""
        return self._reusing.class_weight

    @class_weight.setter
    def class_weight(self, weight: ClassWeight) -> None:
        self._engine.changing(lambda: self._set_reuse(self._reusing.with_class_weight(weight)))

    def _set_reuse(self, reuse: Reuse, calibrations: Calibrations | None = None) -> None:
        """The caller has begun a change, or is making the library."""
        if self._engine.journal is not None:
            self._engine.journal.check(reuse.categories(), "adaptation")
        reuse.install(self._predictor, self._engine)
        self._reusing, self._calibrations = reuse, calibrations or self._calibrations.outdated()
        self._engine.reconfigured()

    @property
    def metadata(self) -> Mapping[str, Any]:
        """Your own notes, which are saved with the library. Assign a whole mapping to change them.

        They are plain values: text, numbers, booleans, None, lists, and dicts with text keys.
        """
        import json

        return MappingProxyType(json.loads(self._metadata))

    @metadata.setter
    def metadata(self, metadata: Mapping[str, Any]) -> None:
        text = plain_json("metadata", metadata)

        def adopt() -> None:
            self._metadata = text
            self._engine.reconfigured()

        self._engine.changing(adopt)

    @property
    def weights(self) -> dict[Any, float]:
        """The weight of each attribute. `set_weights` changes them."""
        weights = {name: float(each.weight) for name, each in self._schema.attributes.items()}
        return ReadOnly(weights, "use set_weights")

    def set_weights(self, weights: Mapping[Any, float], *, fixed: bool = True) -> None:
        """Change the weights of some attributes for good.

        Args:
            weights: The new weights by attribute. Others keep theirs.
            fixed: Whether `tune` must leave these weights alone.
        """
        kind = float if fixed else FreeWeight
        checked = {name: kind(checked_weight(weight, name)) for name, weight in weights.items()}

        def adopt() -> None:
            attributes = self.attributes
            if unknown := [name for name in checked if name not in attributes]:
                advice = suggestion(unknown[0], attributes)
                raise ValueError(f"unknown attribute {unknown[0]!r}; {advice}")
            if checked and not any((self.weights | checked).values()):
                raise ValueError("the weights cannot all be zero")
            for name, weight in checked.items():
                self._schema.column(name).reweigh(replace(attributes[name], weight=weight))
            self._predictor.reshaped()
            self._calibrations = self._calibrations.outdated()
            self._engine.reconfigured()

        self._engine.changing(adopt)

    def alter(
        self,
        *,
        attributes: Measures | None = None,
        ignore: Iterable[Hashable] | None = None,
        add: Measures | None = None,
        drop: Iterable[Hashable] | None = None,
        metric: Metric | None = None,
    ) -> None:
        """Change the columns or how they are compared, all or none, and keep everything else.

        It takes about as long as loading the library, and other threads can query meanwhile.

        Ranges are set afresh, and cases stay in their sub-libraries.

        The columns of `id`, `target`, `case_weight` and `group_by` cannot be dropped. The first
        three also keep their measures, except that an ordered target can take a longer `Ordinal`.

        Args:
            attributes: New measures by column, which every stored value must fit. One without a
                weight keeps the column's. An ignored column that is named here is compared again.
                None stands for the measure that it had before, or the one that its values suggest.
            ignore: Columns to stop comparing, besides those that are ignored already.
            add: New columns with their measures, or with None to let the first value decide. The
                stored cases have no value in them.
            drop: Columns to remove, with their values.
            metric: "manhattan" or "euclidean".

        Example:
            >>> shirts = dacl.CaseLibrary({"size": ["S", "M"], "note": ["new", "old"]})
            >>> shirts.alter(attributes={"size": dacl.Ordinal(["S", "M", "L"])}, drop=["note"])
            >>> shirts.retrieve({"size": "L"}).similarities
            array([0.5, 0. ])
        """
        engine, wanted = self._engine, Alteration.of(attributes, ignore, add, drop, metric)

        def prepare() -> "CaseLibrary":
            try:
                successor = self._successor(self._state(), wanted)
            except ValueError as error:
                raise naming_the_case(error, engine) from None
            if engine.journal is not None:
                engine.journal.supersede(successor)
            return successor

        def adopt() -> None:
            if engine.change_depth > 1:
                raise RuntimeError("a library cannot be altered in the middle of another change")
            self._become(engine.beside_readers(prepare))
            if engine.journal is not None:
                engine.journal.superseded()

        engine.changing(adopt)

    def _successor(self, state: State, wanted: Alteration) -> Self:
        alter_state(state, self._plan, self._schema.columns, wanted)
        return self._from_state(state)

    def describe(self) -> "Description":
        """Summarise each column, and point out what may spoil retrieval, such as wild values.

        Returns:
            A table that prints as text or as HTML, and has `as_dict()`.

        Example:
            >>> cars = dacl.CaseLibrary({"year": [2011, None, 2019]})
            >>> cars.describe().columns["year"].range
            (2011, 2019)
        """
        from dacl.libraries.describing import describe_columns, hints_on
        from dacl.results.description import Description

        def summarise() -> Description:
            columns, size = describe_columns(self._engine, self._changes.ranges), len(self)
            hints = [h for each in columns.values() for h in hints_on(each, size, self._plan.task)]
            settings = self.target, self.task, self.metric, self.k
            sizes = getattr(self, "sizes", None)
            return Description(type(self).__name__, size, *settings, columns, sizes, hints)

        return self._engine.reading(summarise)

    def empty_copy(self, attributes: Mapping[Any, Attribute] | None = None) -> "CaseLibrary":
        """Make a `CaseLibrary` with the same columns and settings, and no cases.

        Args:
            attributes: Other measures for some columns, which must take the same values.
        """
        settings = self._engine.reading(CaseLibrary._settings, self)
        for name in attributes or ():
            self._schema.column(name)
        settings["columns"] = [
            (name, holds, (attributes or {}).get(name, attribute))
            for name, holds, attribute in settings["columns"]
        ]
        settings["inferred"] = [n for n in settings["inferred"] if n not in (attributes or ())]
        settings["calibrations"], settings["reuse"]["learned_at"] = None, None
        return CaseLibrary._from_settings(settings)

    def __repr__(self) -> str:
        target = "" if self.target is None else f", target {self.target!r}"
        return (
            f"{type(self).__name__}({len(self):,} cases, {len(self.attributes)} attributes{target})"
        )

    # Retrieving and reusing. `retrieve`, `predict` and `predict_proba` are compiled, in Library.

    def _read(self, table: Any) -> Read:
        def names_for(count: int) -> Sequence[Hashable]:
            awaits_first = self._engine.growing and self.next_id == 0
            return range(count) if awaits_first else self._schema.names_for(count)

        return read(table, names_for)

    @with_query_options
    def retrieve_many(
        self,
        table: Any,
        k: int | None = None,
        *,
        radius: float | None = None,
        workers: int = 1,
        **options: Unpack[QueryOptions],
    ) -> tuple[Any, Any]:
        """Find the cases most like each row of a table.

        Args:
            table: The queries, as any table that a library is built from.
            k: How many cases to find for each: by default 5, or all within `radius`.
            radius: The greatest distance, from 0 to 1.
            workers: How many threads share the rows, or -1 for one on each processor.
            **options: Any of the `QueryOptions`.

        Returns:
            The distances and the ids, nearest first: matrices, or with `radius` lists of arrays.
            A blank row has no matches: in a matrix its distances are infinite, and its ids are -1,
            or None if they are your own.

        Example:
            >>> dacl.CaseLibrary({"x": [0, 5, 10]}).retrieve_many({"x": [1, 9]}, k=1)[1].tolist()
            [[0], [2]]
        """
        size, columns, _ = self._read(table)
        engine = self._engine

        def answer() -> tuple[Any, Any]:
            distances, ids = retrieve_table(engine, size, columns, k, radius, options, workers)
            if radius is None:
                return distances, engine.user_ids(ids)
            return distances, [engine.user_ids(each) for each in ids]

        return engine.reading(answer)

    @with_query_options
    def similar_many(
        self, ids: Iterable[Any], k: int = 5, *, workers: int = 1, **options: Unpack[QueryOptions]
    ) -> tuple[NDArray[np.float64], NDArray[Any]]:
        """Find the other cases most like each of some stored ones.

        Args:
            ids: The ids of the stored cases.
            k: How many to find for each.
            workers: How many threads share the cases, or -1 for one on each processor.
            **options: Any of the `QueryOptions`.

        Returns:
            A matrix of distances and one of ids, with a row for each case, nearest first. A case
            with fewer matches than the others, or with no values, is padded as in `retrieve_many`.
        """
        engine, k = self._engine, positive_integer("k", k)

        def answer() -> tuple[NDArray[np.float64], NDArray[Any]]:
            distances, found = retrieve_others(engine, self._arrival_ids(ids), k, options, workers)
            return distances, engine.user_ids(found)

        return engine.reading(answer)

    def pairs(
        self,
        radius: float,
        *,
        weights: Mapping[Any, float] | None = None,
        where: Any = None,
        workers: int = 1,
    ) -> tuple[NDArray[np.float64], NDArray[Any]]:
        """Find the pairs of stored cases that are each within a radius of the other.

        It is exact whatever the library's `search` is. It is quickest where every measure is
        `Nominal`, `Ordinal` or a plain `Numeric`, and otherwise takes a query for each case.

        Args:
            radius: The greatest distance, from 0 to 1.
            weights: Weights by attribute for this call alone. Others keep the library's.
            where: Conditions that both cases must meet, as for `retrieve`.
            workers: How many threads share the cases, or -1 for one on each processor.

        Returns:
            The distances, nearest first, and the ids as an array of two columns, with the earlier
            case first. Where the two directions differ, a pair has the greater distance.

        Example:
            >>> dacl.CaseLibrary({"x": [0, 50, 1, 100]}).pairs(0.02)
            (array([0.01]), array([[0, 2]]))
        """
        from dacl._core.engine.pairs import case_pairs

        engine, options = self._engine, {"weights": weights, "where": where}

        def answer() -> tuple[NDArray[np.float64], NDArray[Any]]:
            distances, ids = case_pairs(engine, radius, options, workers)
            return distances, engine.user_ids(ids)

        return engine.studying(answer)

    def find(self, case: Any) -> NDArray[Any]:
        """Look up the cases with just these attribute values, and give their ids in order.

        Args:
            case: A dict of values. An attribute that it leaves out must be missing in them too.
        """
        return self._engine.reading(identical, self._engine, case)

    reuse = reusing.reuse
    predict_many = reusing.predict_many
    predict_proba_many = reusing.predict_proba_many
    predict_interval_many = reusing.predict_interval_many

    # Blanks and outliers. What these verbs learn is kept for the next call, and is never saved.

    impute = cleaning.impute
    outlier_score = cleaning.outlier_score
    outlier_scores = cleaning.outlier_scores
    _imputer: Any = None
    _isolation: Any = None

    @staticmethod
    def _plain(table: Any, **options: Any) -> "CaseLibrary":
        return CaseLibrary(table, **options)

    # The cases. `retain`, `revise`, `forget` and `library[id]` are compiled, in Library.

    def retain_many(self, table: Any, *, ids: ArrayLike | None = None) -> NDArray[Any]:
        """Store the rows of a table, all or none.

        A DACL checks them all, and then offers each to its policies in turn.

        Args:
            table: Any table that a library is built from.
            ids: The numbers to give the cases, such as their rows in a larger table. They must
                rise from `next_id` or above. A DACL, or a library with its own ids, takes none.

        Returns:
            Their ids, with None for a case that a DACL declined.
        """
        size, columns, hints = self._read(table)
        if ids is not None:
            if self._plan.key is not None:
                raise ValueError(f"the ids of this library are in its column {self._plan.key!r}")
            ids = np.asarray(ids).astype(np.int64, casting="safe" if size else "unsafe")
        return retain_table(self._changes, size, columns, hints, ids)

    def upsert(self, table: Any) -> NDArray[Any]:
        """Revise the cases whose ids are in a table, and retain its other rows, all or none.

        A revised case keeps its place among ties, and its value in any column that its row leaves
        out. None or NaN makes a value missing. A row that equals its case writes nothing.

        In a DACL, if Ctrl-C or an error in `on_event` stops a table that is short beside the
        library, the rows so far may stay. Run it again to finish.

        Args:
            table: Any table that a library is built from. It has the library's `id` column, with
                no id twice.

        Returns:
            The id of each row, with None for a new case that a DACL declined.

        Example:
            >>> shop = dacl.CaseLibrary([{"sku": "A1", "price": 9, "kg": 2}], id="sku")
            >>> shop.upsert([{"sku": "A1", "price": 7}, {"sku": "B2", "price": 30}]).tolist()
            ['A1', 'B2']
            >>> shop["A1"]
            {'sku': 'A1', 'price': 7, 'kg': 2}
        """
        return self._upsert(self._read(table))

    def _upsert(self, table: Read) -> NDArray[Any]:
        return upsert_table(self._changes, *table)

    @property
    def ids(self) -> NDArray[Any]:
        """The ids of the stored cases, in order of arrival."""
        engine = self._engine
        return engine.reading(lambda: engine.user_ids(engine.arrival_ids()))

    @property
    def next_id(self) -> int:
        """The number of the next case to be retained, which is its id unless it brings its own."""
        return self._engine.reading(lambda: self._engine.next_id)

    def in_order(self, ids: Iterable[Any]) -> NDArray[Any]:
        """Put ids in order of arrival, which is the order that settles ties, each once.

        Args:
            ids: The ids of stored cases.
        """
        engine = self._engine
        return engine.reading(lambda: engine.user_ids(np.unique(self._arrival_ids(ids))))

    def _arrival_ids(self, ids: Iterable[Any]) -> NDArray[np.int64]:
        if isinstance(ids, np.ndarray) and ids.dtype.kind == "i" and self._plan.key is None:
            return ids.astype(np.int64).ravel()
        return np.array([self._engine.arrival_id(case_id) for case_id in ids], np.int64)

    def __contains__(self, case_id: object) -> bool:
        try:
            self._engine.reading(self._engine.arrival_id, case_id)
        except (KeyError, TypeError):
            return False
        return True

    def __iter__(self) -> Iterator[Any]:
        """The ids, as a dict gives its keys."""
        ids: list[Any] = self.ids.tolist()
        return iter(ids)

    def items(self) -> Iterator[tuple[Any, dict[Any, Any]]]:
        """Give each id and case, as they are when the first is asked for."""
        ids, columns = self._engine.reading(lambda: (self.ids, self.to_columns()))
        yield from zip(ids.tolist(), as_cases(len(ids), columns), strict=True)

    def to_columns(
        self, ids: Iterable[Any] | None = None, columns: Iterable[Hashable] | None = None
    ) -> dict[Any, Cells]:
        """Copy cases as a dict of compact, read-only sequences. Any library takes that as a table.

        Args:
            ids: The cases to copy. By default all are, in order of arrival.
            columns: The columns to copy. By default all are.
        """

        def copy() -> dict[Any, Cells]:
            return self._engine.cells(None if ids is None else self._arrival_ids(ids), columns)

        return self._engine.reading(copy)

    def to_frame(self, backend: Backend = "pandas", *, ids: bool = False) -> Any:
        """Copy all cases as a data frame.

        Args:
            backend: "pandas", "polars" or "pyarrow".
            ids: Whether to put the cases' numbers in a first column. Your own ids are always there.
        """
        case_ids, columns = self._engine.reading(lambda: (self.ids, self.to_columns()))
        own = {unused_name("id", columns): case_ids} if ids and self._plan.key is None else {}
        return make_frame(own | columns, backend)

    # Learning and maintenance.

    tune = studying.tune
    evaluate = studying.evaluate
    competence = studying.competence
    prune = studying.prune
    next_question = studying.next_question

    # The index.

    @property
    def nbytes(self) -> int:
        """The memory that the cases and the trees hold."""
        return self._engine.reading(lambda: self._engine.nbytes)

    def tree_statistics(self) -> TreeStatistics:
        """Measure the depth and the shape of the tree."""
        return TreeStatistics(**self._engine.reading(self._engine.tree_statistics))

    @with_query_options
    def visits(self, query: Any, k: int = 5, **options: Unpack[QueryOptions]) -> Visits:
        """Count the work that one query does.

        Args:
            query: A dict of values by attribute, as for `retrieve`.
            k: How many cases it asks for.
            **options: Any of the `QueryOptions`.
        """
        engine = self._engine

        def survey() -> Visits:
            nodes, cases, leaves, _ = engine.work_of(query, k, options)
            return Visits(
                nodes, cases, [engine.user_ids(np.array(ids, np.int64)).tolist() for ids in leaves]
            )

        return engine.reading(survey)

    # Saving.

    def _settings(self) -> State:
        plan = self._plan
        return {
            "target": plan.target,
            "task": plan.task,
            "ignore": plan.ignore,
            "shelved": list(plan.shelved),
            "id": plan.key,
            "growing": plan.growing,
            **self._layout(),
            "departed": list(self._schema.departed),
            "inferred": [column.name for column in self._schema.columns if column.inferred],
            "metric": self.metric,
            "k": self.k,
            "case_weight": plan.case_weight,
            "reuse": self._reusing.state(),
            "calibrations": self._calibrations.state(self._engine),
            "index": self._engine.index_settings(),
            "learned": self._learned(),
            "metadata": self._metadata,
        }

    def _layout(self) -> State:
        return {
            "columns": [(c.name, c.holds, c.attribute) for c in self._schema.columns],
            "axes": [column.axis for column in self._schema.columns],
            "width": self._schema.width,
        }

    def _can_follow(self, settings: State) -> bool:
        return following.have_one_shape(self._settings(), settings)

    def _follow(self, news: State) -> bool:
        if news["cases"] is not None and not replay_cases(self._changes, **news["cases"]):
            return False
        if (settings := news["settings"]) is not None:
            was_tuned = following.reweigh(self._schema, settings)
            self._predictor.reshaped()
            if settings["k"] != self.k or settings.get("fixed_k"):
                self._predictor.set_k(settings["k"])
            self._restore_reuse(settings)
            if was_tuned:
                self._engine.split_afresh()
        if news["learned"] is not None:
            self._changes.ranges.restore(news["learned"]["ranges"])
        return True

    def _learned(self) -> State:
        return {"ranges": self._changes.ranges.state()}

    def _state(self) -> State:
        groups, notes = self._engine.placements()
        cases = {
            "columns": self._engine.cells(),
            "ids": self._engine.arrival_ids(),
            "groups": groups,
            "notes": notes,
            "next_id": self._engine.next_id,
        }
        return {"settings": self._settings(), "cases": cases}

    @classmethod
    def _from_settings(cls, settings: State) -> "CaseLibrary":
        library = cls.__new__(cls)
        library._restore_settings(settings)
        return library

    def _restore_settings(self, settings: State) -> None:
        names = ("target", "task", "ignore", "id")
        target, task, ignore, key = (settings[name] for name in names)
        # Format 1 has none of the keys that are asked for with `get`.
        layout = settings.get("width", 0), tuple(settings.get("departed", ()))
        shelved = tuple(settings.get("shelved", ()))
        plan = Plan(target, task, tuple(ignore), key, {}, settings["growing"], *layout, shelved)
        plan = replace(plan, case_weight=settings.get("case_weight"))
        columns = [make_column(n, plan.role(n), holds, a) for n, holds, a in settings["columns"]]
        inferred = set(settings.get("inferred", ()))
        for column, axis in zip(columns, settings.get("axes", range(len(columns))), strict=True):
            column.axis, column.inferred = axis, column.name in inferred
        self._set_up(plan, columns, settings["metric"], settings["k"], settings["index"])
        self._restore_reuse(settings)

    def _restore_reuse(self, settings: State) -> None:
        self._set_reuse(Reuse.from_state(settings.get("reuse")))
        self._calibrations = Calibrations.from_state(settings.get("calibrations"))
        self._metadata = settings.get("metadata", "{}")  # Format 1 has none.

    def _restore_cases(self, cases: State, settings: State) -> None:
        # Format 1 has no fences, so they are set as for a new table.
        load_table(self._changes, **cases, ranges=settings.get("learned", {}).get("ranges"))

    def _restore(self, state: State) -> None:
        self._restore_settings(state["settings"])
        self._restore_cases(state["cases"], state["settings"])
