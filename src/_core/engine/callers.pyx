"""What stands behind a `dacl_searcher` of dacl.h: a search that is prepared once, and runs with no GIL."""

cimport cython
from cpython.object cimport PyObject
from libc.math cimport INFINITY, NAN, isfinite
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport calloc, free

import numpy as np

from dacl._core.encoding.column cimport Column, Measure
from dacl._core.encoding.operands cimport Operand
from dacl._core.encoding.points cimport scale_to_length_one
from dacl._core.encoding.query cimport Query, compose
from dacl._core.encoding.schema cimport Schema
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.engine.engine cimport Engine
from dacl._core.engine.pair_join cimport as_cosine
from dacl._core.engine.rwlock cimport Lock, Seat, leave_seat, take_seat
from dacl._core.entries.pool cimport resized
from dacl._core.search.distances cimport TABLE
from dacl._core.search.question cimport take_values
from dacl._core.search.result cimport check_memory, reserve_hits
from dacl._core.search.searcher cimport Run, Search, Searcher, ask_for, chosen_search
from dacl._core.tree.layout cimport MAX_LEAF, Index, id_at


cdef extern from "dacl.h" nogil:
    enum:
        DACL_VERSION
        DACL_BAD_QUERY
        DACL_BUSY
        DACL_NO_MEMORY
        DACL_FAILED

    ctypedef struct dacl_searcher:
        int32_t version
        int32_t width
        int32_t k
        int32_t (*query)(dacl_searcher*, const double*, double*, int64_t*) noexcept nogil

cdef extern from "Python.h" nogil:
    # Only a writer changes the lists that these read, and the lock keeps writers out.
    PyObject* PyList_GET_ITEM(PyObject* items, Py_ssize_t place)
    Py_ssize_t PyList_GET_SIZE(PyObject* items)

cdef struct Handle:
    dacl_searcher head
    void* caller

cdef struct Category:
    double cell
    PyObject* stored  # the value that the column kept under that code, or NULL if it had none
    const void* operand
    unsigned found_at  # the lock's count of changes when that was so
    bint is_known

cdef struct Asked:
    int column
    const Measure* measure
    double own_weight  # the library's, when the query was prepared
    PyObject* coded  # what each code of the column stands for
    Category* categories  # or NULL for a number
    int category_count

cdef Run run_search = chosen_search()


cdef int32_t answer(
    dacl_searcher* searcher, const double* values, double* distances, int64_t* ids
) noexcept nogil:
    return (<Caller>(<Handle*>searcher).caller).answer(values, distances, ids)


QUERY_ADDRESS = <size_t>&answer


@cython.no_gc_clear
cdef class Caller:
    cdef Handle handle
    cdef Engine engine
    cdef Lock lock  # in a cycle of garbage, the engine may let go of it before this object ends
    cdef Seat* seat
    cdef Searcher searcher
    cdef Search* search
    cdef readonly object error

    def __cinit__(self, Engine engine not None, int k, int width, *arguments):
        if k < 1 or width < 1:
            raise ValueError("a query needs a value and a match")
        self.engine, self.lock, self.seat = engine, engine.lock, engine.lock.new_seat()
        self.handle = Handle(dacl_searcher(DACL_VERSION, width, k, answer), <void*>self)

    def __dealloc__(self):
        if self.seat != NULL:
            self.lock.free_seat(self.seat)

    @property
    def address(self):
        return <size_t>&self.handle

    @property
    def k(self):
        return self.handle.head.k

    def check(self, int code):
        """Raise what an error of dacl.h stands for."""
        if code == DACL_BAD_QUERY:
            raise ValueError("the query has a value that is not allowed, or asks nothing")
        if code == DACL_BUSY:
            raise RuntimeError("another thread is using this searcher")
        if code < 0:
            raise MemoryError() if code == DACL_NO_MEMORY else self.error

    cdef int adopt(self, Searcher searcher) except -1:
        """Take a searcher, with all the memory that its queries will need."""
        reserve_hits(&searcher.search.result, max(self.handle.head.k, <int>MAX_LEAF))
        check_memory(&searcher.search.result)
        self.searcher, self.search = searcher, &searcher.search
        return 0

    cdef int pose(self, const double* values) noexcept nogil:
        """Set the question, and return 0 or an error."""
        return DACL_FAILED

    cdef int32_t answer(self, const double* values, double* distances, int64_t* ids) noexcept nogil:
        cdef int32_t count = DACL_FAILED
        if not take_seat(self.seat):
            return DACL_BUSY
        if self.lock.read_from(self.seat):
            count = self.pose(values) or self.find(distances, ids)
            self.lock.done_reading_from(self.seat)
        else:
            with gil:
                self.error = RuntimeError("a library cannot be used in the middle of a change to it")
        leave_seat(self.seat)
        return count

    cdef int32_t find(self, double* distances, int64_t* ids) noexcept nogil:
        cdef Search* search = self.search
        cdef const Index* index = search.question.index
        cdef int i
        ask_for(search, self.handle.head.k)
        run_search(&search, 1)
        if search.result.out_of_memory:
            return DACL_NO_MEMORY
        for i in range(search.result.count):
            distances[i] = search.result.hits[i].distance
            ids[i] = id_at(&index.store, search.result.hits[i].slot)
        for i in range(search.result.count if index.coordinates and index.store.notes else 0):
            distances[i] = as_cosine(distances[i], INFINITY)
        return search.result.count


@cython.final
@cython.no_gc_clear
cdef class PointCaller(Caller):
    cdef double[::1] point

    def __cinit__(self, Engine engine not None, int k, int width, search):
        cdef double[::1] distances = np.empty(k)
        cdef int64_t[::1] ids = np.empty(k, np.int64)
        self.adopt(Searcher(width))
        self.searcher.clear(&engine.forest.index, engine.squared)
        if search is not None:
            self.searcher.set_strategy(search)
        self.point = np.ones(width)
        # Wide points are searched by their sketches, in memory that a first query takes.
        if engine.forest.index.sketches != NULL:
            self.search.scratch.list_room = 8 * (<size_t>engine.forest.index.store.live + 512)
            self.search.scratch.shortlist = <uint64_t*>resized(NULL, self.search.scratch.list_room)
        self.check(self.answer(&self.point[0], &distances[0], &ids[0]))

    cdef int pose(self, const double* values) noexcept nogil:
        cdef const Index* index = &self.engine.forest.index
        cdef int axis, width = self.handle.head.width
        cdef double excess = 0
        if index.width != width:
            with gil:
                self.error = ValueError(f"the points now have {index.width} coordinates")
            return DACL_FAILED
        for axis in range(width):
            excess += values[axis] * 0  # which is NaN for any value that is not finite
        if excess != 0:
            return DACL_BAD_QUERY
        if index.store.notes:
            for axis in range(width):
                self.point[axis] = values[axis]
            values = &self.point[0]
            if not scale_to_length_one(&self.point[0], width):
                return DACL_BAD_QUERY
        self.search.question.index, self.search.question.squared = index, self.engine.squared
        take_values(&self.search.question, values)
        return 0


@cython.final
@cython.no_gc_clear
cdef class TableCaller(Caller):
    """Its query is prepared again, with the GIL, only when a change has outdated it."""

    cdef CaseBase cases
    cdef tuple names
    cdef dict categories, options
    cdef Query query  # or None after a failure
    cdef Schema schema
    cdef Asked* asked
    cdef dict kept  # what the categories point to
    cdef bint follows_cases  # whether any change outdates it, as it does a filter
    cdef unsigned prepared_at

    def __cinit__(
        self, CaseBase cases not None, int k, int width, tuple names not None, dict categories not None,
        dict options not None,
    ):
        """The caller holds the lock."""
        cdef int i
        self.cases, self.names, self.categories, self.options = cases, names, categories, options
        self.follows_cases = len(options.keys() - {"weights", "search"}) > 0
        self.asked = <Asked*>calloc(width, sizeof(Asked))
        if self.asked == NULL:
            raise MemoryError()
        if len(names) != width:
            raise ValueError("each value needs a name")
        for i, name in enumerate(names):
            if name in categories:
                self.asked[i].category_count = len(categories[name])
                self.asked[i].categories = <Category*>calloc(len(categories[name]) + 1, sizeof(Category))
                if self.asked[i].categories == NULL:
                    raise MemoryError()
        self.prepare()
        for i in range(width):
            for place in range(self.asked[i].category_count):
                self.look_up(i, place)

    def __dealloc__(self):
        for i in range(self.handle.head.width if self.asked != NULL else 0):
            free(self.asked[i].categories)
        free(self.asked)

    cdef int prepare(self) except -1:
        cdef Column column
        cdef int i, place, axis
        self.query = None
        cdef Query query = self.cases.begin_query(self.options)
        for i, name in enumerate(self.names):
            column = self.cases.schema.column(name)
            check_askable(column, name in self.categories)
            self.asked[i].column, self.asked[i].measure = column.number, &column.measure
            self.asked[i].own_weight, self.asked[i].coded = column.measure.weight, <PyObject*>column.coded
        if self.schema is not self.cases.schema:
            self.schema, self.kept = self.cases.schema, {}
            for i in range(len(self.names)):
                for place in range(self.asked[i].category_count):
                    self.asked[i].categories[place].is_known = False
        for axis in range(query.width):
            query.row[axis] = NAN
        self.adopt(query)
        self.query, self.prepared_at = query, self.lock.count_changes()
        return 0

    cdef bint is_outdated(self, unsigned changes) noexcept nogil:
        cdef int i
        if self.query is None or self.schema is not self.cases.schema:
            return True
        if changes == self.prepared_at:
            return False
        if self.follows_cases or self.search.question.index != &self.cases.forest.index:
            return True
        for i in range(self.handle.head.width):
            if self.asked[i].measure.weight != self.asked[i].own_weight:
                return True
        return False

    cdef int look_up(self, int i, int place) except -1:
        """Find the code that a category has now."""
        cdef Column column = self.schema.columns[self.asked[i].column]
        cdef Category found = Category(NAN, NULL, NULL, self.lock.count_changes(), True)
        cdef Operand operand = None
        value, stored = self.categories[self.names[i]][place], None
        column.ask(value, &found.cell)
        if found.cell >= 0:
            stored = column.coded[<int>found.cell]
            found.stored = <PyObject*>stored
        if found.cell >= 0 and column.measure.has_operand:
            operand = column.operand(value, &found.cell, self.query.errors, False)
        if operand is not None:
            found.operand = operand.pointer
        self.kept[i, place] = stored, operand
        self.asked[i].categories[place] = found
        return 0

    cdef bint mend(self, int i, int place) noexcept:
        """Prepare the query again, or for an `i` from 0 look up one category."""
        try:
            if i < 0:
                self.prepare()
            else:
                self.look_up(i, place)
        except BaseException as error:
            self.error = error
            return False
        return True

    cdef int pose_category(self, int i, double value, unsigned changes) noexcept nogil:
        cdef const Asked* asked = &self.asked[i]
        if not 0 <= value < asked.category_count or value != <int>value:
            return DACL_BAD_QUERY
        cdef int place = <int>value
        cdef const Category* category = &asked.categories[place]
        cdef bint holds = category.is_known and category.found_at == changes
        if category.is_known and category.stored != NULL and not holds:
            holds = PyList_GET_ITEM(asked.coded, <int>category.cell) == category.stored
        if not holds:
            with gil:
                if not self.mend(i, place):
                    return DACL_FAILED
        self.query.row[asked.measure.axis] = category.cell
        self.query.operands[asked.column] = category.operand
        return 0

    cdef int pose(self, const double* values) noexcept nogil:
        cdef unsigned changes = self.lock.count_changes()
        cdef int i, error
        if self.is_outdated(changes):
            with gil:
                if not self.mend(-1, 0):
                    return DACL_FAILED
        for i in range(self.handle.head.width):
            if values[i] != values[i] or (self.asked[i].categories == NULL and isfinite(values[i])):
                self.query.row[self.asked[i].measure.axis] = values[i]
                continue
            if self.asked[i].categories == NULL:
                return DACL_BAD_QUERY
            error = self.pose_category(i, values[i], changes)
            if error:
                return error
        compose(&self.search.question, &self.query.recipe, self.query.row, self.query.operands)
        return 0 if self.search.question.term_count else DACL_BAD_QUERY

    cdef int32_t find(self, double* distances, int64_t* ids) noexcept nogil:
        cdef int32_t count = Caller.find(self, distances, ids)
        if PyList_GET_SIZE(<PyObject*>self.query.errors):  # a filter has compared values that raised
            with gil:
                self.error = self.query.errors[0]
                del self.query.errors[:]
            return DACL_FAILED
        return count


cdef int check_askable(Column column, bint has_categories) except -1:
    if not column.compared:
        raise ValueError(f"{column.name!r} is not an attribute")
    if has_categories != (column.holds == "category"):
        raise ValueError(f"column {column.name!r} has come to hold another kind of value")
    if column.width > 1 or (column.measure.has_operand and column.measure.kind != TABLE):
        raise ValueError(
            f"column {column.name!r}: a compiled query cannot give a value for {column.attribute!r}; "
            "leave it out with columns="
        )
    return 0
