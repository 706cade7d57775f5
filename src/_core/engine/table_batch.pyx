"""Batches of queries on a table: encoded column by column, then answered without the GIL."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport isfinite
from libc.stdlib cimport free, malloc

import numpy as np

from dacl._core.encoding.cells cimport CATEGORY, NO_DOMAIN, NOT_A_NUMBER, Form, domain_of_form
from dacl._core.engine.engine cimport Engine
from dacl._core.tree.layout cimport CODES, code_of, row_at
from dacl._core.encoding.query cimport asks_nothing, compose, require_value
from dacl._core.encoding.schema cimport at_row
from dacl._core.search.searcher cimport Search, Searcher, run_search
from dacl._core.search.distances cimport TABLE
from dacl._core.engine.reuse cimport Share, any_solution, mean_solution, tally, winning_slot

from dacl._core.encoding.schema import cell_values


cdef class TableBatch(Batch):
    cdef int prepare(self, Engine engine, Searcher question, Py_ssize_t size) except -1:
        Batch.prepare(self, engine, question, size)
        self.query = <Query?>question
        self.measures, self.weights = self.query.schema.measures, self.query.weights
        self.rich = self.query.schema.rich
        self.values = np.full((self.size, self.query.width or 1), np.nan)
        self.operands = np.zeros((self.size if self.rich else 1, self.query.width or 1), np.uintp)
        return 0

    cdef int ask_column(self, Column column, list values) except -1:
        cdef Py_ssize_t row = 0
        cdef double x
        try:
            for row, value in enumerate(values[:self.size]):
                if row & 65535 == 65535:
                    PyErr_CheckSignals()
                if value is not ...:
                    x = self.values[row, column.position] = column.ask(value)
                    if column.measure.kind >= TABLE and x == x:
                        self.operands[row, column.position] = <size_t>self.query.operand(
                            column, value, x, False
                        )
        except ValueError as error:
            raise at_row(error, row) from None
        return 0

    cdef int ask_table(self, dict columns) except -1:
        cdef Column column
        cdef Py_ssize_t row, position
        for name, values in columns.items():
            column = self.query.schema.column(name)
            if not column.compared:
                continue
            if type(values) is list:
                self.ask_column(column, values)
            elif not copy_cells(column, values, self.values[:, column.position]):
                self.ask_column(column, cell_values(values))
        for row in range(self.size):
            for position in range(self.query.width):
                if self.weights[position] != 0 and isfinite(self.values[row, position]):
                    break
            else:
                raise at_row(asks_nothing(self.query.schema, &self.values[row, 0]), row)
        return self.order_by_leaf(self.values)

    cdef int ask_cases(self, const int[::1] slots) except -1:
        """Make each of these stored cases a query."""
        cdef Column column
        cdef Py_ssize_t row, position
        cdef const double* values
        for row in range(self.size):
            values = row_at(&self.query.search.index.store, slots[row])
            for position in range(self.query.width):
                self.values[row, position] = values[position]
        for column in self.query.schema.columns:
            if column.compared and column.measure.kind >= TABLE:
                self.ask_column(column, [
                    column.vocabulary.values[code_of(x)] if x == x else None
                    for x in np.asarray(self.values[:, column.position]).tolist()
                ])
        return self.order_by_leaf(self.values)

    cdef void pose(self, Search* search, Py_ssize_t row) noexcept nogil:
        compose(
            search, self.measures, &self.values[row, 0], self.weights,
            <const void**>&self.operands[row if self.rich else 0, 0],
        )

    cdef int run(self, object workers) except -1:
        Batch.run(self, workers)
        if self.query.errors:
            raise self.query.errors[0]
        return 0


cdef bint copy_cells(Column column, object cells, double[:] target) except -1:
    """Copy a column of cells, if each is missing, a finite number of the right domain, or a
    category that needs only its code."""
    cdef const double[:] numbers = cells.values
    cdef const unsigned char[:] forms = cells.forms
    cdef Py_ssize_t row
    if min(numbers.shape[0], forms.shape[0]) < target.shape[0]:
        return False
    if column.domain == NO_DOMAIN:
        if column.content != CODES or column.measure.kind >= TABLE:
            return False
        return copy_codes(column, numbers, forms, cells.categories, target)
    for row in range(target.shape[0]):
        if forms[row] > NOT_A_NUMBER:
            if domain_of_form(<Form>forms[row]) != column.domain or not isfinite(numbers[row]):
                return False
            target[row] = numbers[row]
    return True


cdef bint copy_codes(
    Column column, const double[:] numbers, const unsigned char[:] forms, object categories,
    double[:] target,
) except -1:
    cdef double[::1] codes = np.empty(len(categories))
    cdef Py_ssize_t row
    try:
        for row in range(codes.shape[0]):
            codes[row] = column.ask(categories[row])
    except ValueError:
        return False  # it matters only if a row has this category, and then that row is named
    for row in range(target.shape[0]):
        if forms[row] > NOT_A_NUMBER:
            if forms[row] != CATEGORY or not 0 <= numbers[row] < codes.shape[0]:
                return False
            target[row] = codes[<Py_ssize_t>numbers[row]]
    return True


cdef class ReuseBatch(TableBatch):
    """Keeps each query's mean, winning case or class shares in place of its matches."""

    cdef int record(self, Search* search, Py_ssize_t row) except -1 nogil:
        cdef Share* shares
        cdef int i
        if not any_solution(search, self.target):
            require_value(search, self.target)
            run_search(search)
            search.filter_count -= 1
        if not self.voting:
            self.means[row] = mean_solution(search, self.target)
        elif not self.sharing:
            self.winners[row] = winning_slot(search, self.target)
        else:
            shares = <Share*>malloc((search.count + 1) * sizeof(Share))
            if shares == NULL:
                raise MemoryError()
            for i in range(tally(search, self.target, shares)):
                self.shares[row, self.class_numbers[<int>shares[i].code]] = shares[i].share
            free(shares)
        return 0
