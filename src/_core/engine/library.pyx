"""The one compiled type behind CaseLibrary, MCL and DACL.

A library is a case base, a placement that decides which tree each case goes in, and a predictor that
decides which cases vote. The verbs for a single case or query are here, so they run no Python frame.
"""

from dacl._core.encoding.column cimport Column, has_value
from dacl._core.encoding.query cimport Query
from dacl._core.encoding.schema cimport Schema
from dacl._core.encoding.where cimport add_arrival_exclusion
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.engine.changes cimport Changes
from dacl._core.engine.matches cimport Found
from dacl._core.engine.placement cimport Placement
from dacl._core.engine.prediction cimport chances_of, evidence_of, solution_of
from dacl._core.engine.predictor cimport Predictor, require_classes, require_target
from dacl._core.engine.rwlock cimport NO_ACCESS
from dacl._core.engine.table_batch cimport limit
from dacl._core.tree.forest cimport NEW_TREES, Forest
from dacl._core.tree.layout cimport Store, row_at


cdef enum Wanted:
    SOLUTION
    CHANCES
    EVIDENCE


cdef class Library:
    cdef readonly CaseBase _engine
    cdef readonly Placement _placement
    cdef readonly Predictor _predictor
    cdef readonly Changes _changes
    cdef type matches_type
    cdef object __weakref__

    @classmethod
    def __class_getitem__(cls, matches_type):
        """To a type checker, `Library[Matches]` is a library that gives matches of that type."""
        return cls

    def __cinit__(self):
        # Until `_start` it is an empty library, so that no method need check for that.
        self._engine, self.matches_type = CaseBase(), Found
        self.compose(Placement(self._engine), Predictor(self._engine, 1), None)

    cdef int compose(self, Placement placement, Predictor predictor, infer_columns) except -1:
        if placement.cases is not self._engine:
            raise ValueError("the placement must be one of this library's cases")
        self._changes = Changes(placement, predictor, infer_columns)
        self._placement, self._predictor = placement, predictor
        return 0

    def _start(
        self, *, columns, int width, departed, infer_columns, bint growing, metric,
        dict index not None, Placement placement not None, Predictor predictor not None, matches_type,
    ):
        """Begin with no cases. If the library is `growing`, cases may bring new columns."""
        cdef Schema schema = Schema(columns, width)
        cdef Forest forest = Forest(schema.width, False, placement.notes)
        if not issubclass(matches_type, Found):
            raise TypeError("matches must derive from Found")
        schema.departed = dict.fromkeys(departed)
        placement.check_schema(schema)
        forest.configure(NEW_TREES, index)
        self._engine.begin_start(metric)
        try:
            self.compose(placement, predictor, infer_columns)
            self._engine.growing, self.matches_type = growing, matches_type
            self._changes.reshape(schema, forest)
        finally:
            self._engine.end_change()

    def _become(self, Library other not None):
        """Take all the state of a new library of this class. The caller has begun the only change."""
        self._changes.take_over(other._changes)
        self._placement, self._predictor = other._placement, other._predictor
        vars(self).update(vars(other))

    def __len__(self):
        return len(self._engine)

    def __getitem__(self, case_id):
        cdef const Store* store
        self._engine.lock.read()
        try:
            store = &self._engine.forest.index.store
            return self._engine.schema.decode(store, row_at(store, self._engine.slot_of(case_id)))
        finally:
            self._engine.lock.done_reading()

    cdef Found matches(self, Query query, dict asked):
        cdef type kind = self.matches_type
        cdef Found found = kind.__new__(kind)
        found.capture(query, asked)
        return found

    def retrieve(self, query, k=None, *, radius=None, **options):
        """Find the cases most like a query. Of cases at one distance, the earlier comes first.

        Args:
            query: A dict of values by attribute. Those that it leaves out are not compared.
            k: How many cases to find: by default 5, or all within `radius`.
            radius: The greatest distance, from 0 to 1.
            **options: Any of the `QueryOptions`.

        Returns:
            The matches, nearest first. `explain()` on them says why each one matches.

        Example:
            >>> cars = dacl.CaseLibrary({"year": [2011, 2015, 2012], "fuel": ["oil", "gas", "gas"]})
            >>> cars.retrieve({"year": 2011}, k=2).ids
            array([0, 2])
            >>> cars.retrieve({"year": 2011}, k=1, where={"fuel": "gas"}).cases
            [{'year': 2012, 'fuel': 'gas'}]
        """
        self._engine.lock.read()
        try:
            return self.search(self._engine.begin_query(options), query, k, radius)
        finally:
            self._engine.lock.done_reading()

    def similar(self, case_id, k=None, *, radius=None, **options):
        """Find the other cases most like a stored one.

        Args:
            case_id: The id of the case, whose attributes are the query.
            k: How many cases to find: by default 5, or all within `radius`.
            radius: The greatest distance, from 0 to 1.
            **options: Any of the `QueryOptions`.

        Example:
            >>> dacl.CaseLibrary({"year": [2011, 2015, 2012]}).similar(0, k=1).cases
            [{'year': 2012}]
        """
        cdef const Store* store
        cdef const double* row
        cdef Query query
        cdef Column column
        self._engine.lock.read()
        try:
            store = &self._engine.forest.index.store
            row = row_at(store, self._engine.slot_of(case_id))
            query, asked = self._engine.begin_query(options), {}
            add_arrival_exclusion(query, [row[store.width]])
            for column in self._engine.schema.columns:
                if column.compared and has_value(column, row):
                    asked[column.name] = column.value(store, row)
            return self.search(query, asked, k, radius)
        finally:
            self._engine.lock.done_reading()

    cdef inline Found search(self, Query query, object asked, object k, object radius):
        limit(query, k, radius)
        asked = query.ask(asked)
        query.run()
        cdef Found found = self.matches(query, asked)
        self._engine.finish(query)
        return found

    cdef object solve(self, Wanted wanted, asked, k, dict options):
        cdef Query query
        cdef Predictor rule
        self._engine.lock.read()
        try:
            if self._predictor.target.axis < 0:
                require_target(self._engine.schema)
            query = self._engine.begin_query(options)
            asked = query.ask(asked)
            rule = self._predictor.find_voters(query, k)
            if wanted == SOLUTION:
                answer = solution_of(rule, query, asked)
            elif wanted == CHANCES:
                require_classes(self._engine.schema)
                answer = chances_of(rule, query, asked)
            else:
                answer = evidence_of(rule, query, asked), self.matches(query, asked)
            self._engine.finish(query)
            return answer
        finally:
            self._engine.lock.done_reading()

    def predict(self, query, k=None, **options):
        """Reuse the nearest cases' solutions: the likeliest class, or their adapted mean.

        Args:
            query: A dict of values by attribute, as for `retrieve`.
            k: How many cases vote: by default the library's `k`.
            **options: Any of the `QueryOptions`.

        Returns:
            The solution, or None if no case that passes the filters has one.

        Example:
            >>> homes = {"area": [50, 70, 200], "rent": [600, 800, 2500]}
            >>> dacl.CaseLibrary(homes, target="rent").predict({"area": 60}, k=2)
            700.0
        """
        return self.solve(SOLUTION, query, k, options)

    def predict_proba(self, query, k=None, **options):
        """Give the probability of each class that has any, the likeliest first.

        Args:
            query: A dict of values by attribute, as for `retrieve`.
            k: How many cases vote: by default the library's `k`.
            **options: Any of the `QueryOptions`.
        """
        return self.solve(CHANCES, query, k, options)

    def _reuse(self, query, k, dict options):
        return self.solve(EVIDENCE, query, k, options)

    def retain(self, case):
        """Store a case. It can be retrieved at once.

        Args:
            case: A dict of values by column. Those that it leaves out are missing.

        Returns:
            Its id, or None if the retention policy of a DACL declines it.

        Example:
            >>> library = dacl.CaseLibrary(target="fault")
            >>> library.retain({"noise": "hum", "fault": "fan"})
            0
        """
        self._engine.begin_change(NO_ACCESS)
        try:
            return self._changes.retain(case)
        finally:
            self._engine.end_change()

    def revise(self, case_id, changes):
        """Change some values of a stored case. It keeps its id, and its place among ties.

        Args:
            case_id: The id of the case.
            changes: A dict of the new values by column. None makes a value missing.
        """
        self._engine.begin_change(NO_ACCESS)
        try:
            self._changes.revise(case_id, changes)
        finally:
            self._engine.end_change()

    def forget(self, ids):
        """Remove cases. If an id is unknown, none is removed.

        Args:
            ids: One id, or a collection of them.
        """
        if type(ids) is not int and hasattr(ids, "__next__"):
            ids = list(ids)  # before the change begins, since a generator may read this library
        self._engine.begin_change(NO_ACCESS)
        try:
            self._changes.forget(ids)
        finally:
            self._engine.end_change()
