"""Batches of queries on a table: encoded column by column, then answered without the GIL."""

from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memcpy

import numpy as np

from dacl._core.encoding.column cimport at_row, has_value
from dacl._core.encoding.query cimport asks_nothing, compose
from dacl._core.encoding.schema cimport DEPARTED, check_length
from dacl._core.encoding.where cimport add_arrival_exclusion
from dacl._core.encoding.whole_column cimport Cells
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.engine.rwlock cimport pause_now_and_then
from dacl._core.search.filters cimport Filter
from dacl._core.search.searcher cimport Search
from dacl._core.tree.layout cimport id_at, row_at

cdef object DEFAULT_K = 5


cdef int limit(Query query, object k, object radius) except -1:
    """Retrieval finds 5 cases unless it is told a number or a radius."""
    if k is not None or radius is None:
        query.set_k(DEFAULT_K if k is None else k)
    if radius is not None:
        query.set_radius(radius)
    return 0


cdef bint asks_something(const Recipe* recipe, const double* row) noexcept:
    cdef int column, axis
    for column in range(recipe.count):
        axis = recipe.measures[column].axis
        if recipe.weights[column] != 0 and row[axis] == row[axis]:
            return True
    return False


cdef class TableBatch(Batch):
    def __cinit__(self):
        self.query = <Query?>self.searcher
        self.has_operands = len(self.query.schema.with_operands) > 0
        self.queries = self.rows = np.full((self.size, self.query.width or 1), np.nan)
        self.operands = np.zeros((self.size if self.has_operands else 1, self.query.width or 1), np.uintp)

    cdef int ask_column(self, Column column, list values) except -1:
        cdef Py_ssize_t row = 0
        try:
            for row, value in enumerate(values[:self.size]):
                if row & 65535 == 65535:
                    PyErr_CheckSignals()
                if value is ...:
                    continue
                column.ask(value, &self.rows[row, column.axis])
                if column.measure.has_operand and has_value(column, &self.rows[row, 0]):
                    self.operands[row, column.number] = <size_t>self.query.operand(
                        column, value, &self.rows[row, 0], False
                    )
        except ValueError as error:
            raise at_row(error, row) from None
        return 0

    cdef int ask_table(self, dict table) except -1:
        """Make each row of a table a query. Its columns are lists or Cells.

        A row that asks nothing has no matches, but a table in which none could ask is refused.
        """
        cdef Column column
        cdef bint could_ask = self.query.preferred is not None
        if self.query.takes_any_name:
            return 0
        for name, values in table.items():
            column = self.query.schema.asked_column(name)
            could_ask |= column is DEPARTED
            if not column.compared:
                continue
            could_ask |= self.query.recipe.weights[column.number] != 0
            check_length(column, values, self.size)
            if type(values) is list:
                self.ask_column(column, values)
            elif not column.copy_cells(values, self.rows[:, column.axis:column.axis + column.width]):
                self.ask_column(column, (<Cells>values).tolist())
        if self.size and not could_ask:
            raise asks_nothing(self.query.schema, &self.rows[0, 0])
        self.take_rows()
        return self.pass_over_blanks()

    cdef int pass_over_blanks(self) except -1:
        cdef Py_ssize_t row
        blank = None
        for row in range(self.size):
            if not asks_something(&self.query.recipe, &self.rows[row, 0]):
                blank = np.zeros(self.size, bool) if blank is None else blank
                blank[row] = True
        return 0 if blank is None else self.pass_over(blank)

    cdef int ask_cases(self, const int[::1] slots) except -1:
        """Make each of these stored cases a query."""
        cdef Column column
        cdef Py_ssize_t row
        cdef const double* cells
        for row in range(self.size):
            pause_now_and_then(row)
            cells = row_at(&self.query.search.question.index.store, slots[row])
            memcpy(&self.rows[row, 0], cells, self.query.width * sizeof(double))
            for column in self.query.schema.with_operands:
                if has_value(column, cells):
                    self.operands[row, column.number] = <size_t>self.query.stored_operand(
                        column, cells, False
                    )
        self.own = slots
        return self.take_rows()

    cdef int take_rows(self) except -1:
        cdef Py_ssize_t row
        for row in range(0 if self.query.preferred is None else self.size):
            self.query.preferred.fill(&self.rows[row, 0])
        return self.set_queries(self.rows)

    cdef int leave_out_own(self) except -1:
        """Let no stored case find itself. `pose` gives the filter the id of each in turn."""
        self.own_filter = self.query.search.question.filter_count + 1
        return add_arrival_exclusion(self.query, [0])

    cdef void pose(self, Search* search, Py_ssize_t row) noexcept nogil:
        cdef Filter* test = search.question.filters + self.own_filter
        if self.own_filter:
            test.low = test.high = id_at(&search.question.index.store, self.own[row])
        compose(
            &search.question, &self.query.recipe, &self.queries[row, 0],
            <const void**>&self.operands[row if self.has_operands else 0, 0],
        )

    cdef int run(self, object workers) except -1:
        Batch.run(self, workers)
        return self.query.check()


def retrieve_table(
    CaseBase cases not None, Py_ssize_t size, dict table not None, k, radius, dict options, workers
):
    """Distances and arrival ids for each row: matrices, or with a radius lists of arrays."""
    cdef Query query = cases.begin_query(options)
    limit(query, k, radius)
    cdef TableBatch batch = TableBatch(cases, query, size)
    batch.ask_table(table)
    return batch.matches(workers, radius is not None)


def retrieve_others(CaseBase cases not None, ids, k, dict options, workers):
    """The distances and arrival ids of the k nearest other cases to each of some stored ones."""
    cdef const int[::1] slots = cases.slots(ids)
    cdef Query query = cases.begin_query(options)
    query.set_k(k)
    query.search.question.k = min(query.search.question.k, max(0, cases.forest.index.store.live - 1))
    cdef TableBatch batch = TableBatch(cases, query, slots.shape[0])
    batch.ask_cases(slots)
    batch.pass_over_blanks()
    batch.leave_out_own()
    return batch.matches(workers, False)
