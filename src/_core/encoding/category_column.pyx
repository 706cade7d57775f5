"""A column of categories. Its cell is a code, and its store the vocabulary of those codes."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport NAN, isfinite, rint
from libc.stdint cimport int64_t

import numpy as np

from dacl._core.encoding.cells cimport (
    ABSENT, CATEGORY, FLOAT32, NO_DOMAIN, NOT_A_NUMBER, ORIGINAL, Form, is_blank, own_copy, to_number,
)
from dacl._core.encoding.column cimport at_row
from dacl._core.encoding.identity cimport other_width
from dacl._core.encoding.operands cimport Comparison, CostRow, Operand
from dacl._core.encoding.vocabulary cimport code_for, refuse_foreign
from dacl._core.encoding.whole_column cimport Cells
from dacl._core.search.distances cimport FUNCTION, TABLE
from dacl._core.tree.layout cimport CODES, Store, code_of, forms_of, row_at

from dacl._core.encoding.cells import domain_of
from dacl.checks import suggestion


cdef enum:
    CACHED_COSTS = 4000000
    SMALL_MEMO = 256  # categories, for which each query of a batch can afford to note distances
    UNSEEN = -1
    UNHASHABLE = -3


cdef int look_up(Vocabulary vocabulary, object value) except -2:
    try:
        return code_for(vocabulary, value)
    except TypeError:
        return UNHASHABLE


cdef bint is_stray_number(object value) except -1:
    return not isinstance(value, (bool, np.bool_)) and to_number(value).domain != NO_DOMAIN


cdef str words_and_numbers(CategoryColumn column, object value):
    """Taking numbers for categories would quietly spoil retrieval, as it would in a table."""
    remedy = 'pass task="classification"' if column.role == "target" else "declare it Nominal()"
    earlier = [f"such as {each!r} " for each in column.coded[:10] if each is not None]
    return (
        f"is a {domain_of(value)}, but earlier values {''.join(earlier[:1])}"
        f"were not; use None for missing values, or {remedy} if these are categories"
    )


cdef class CategoryColumn(Column):
    def __cinit__(self, name, role, holds, attribute=None, measure=None):
        self.content, self.vocabulary, self.cost_rows = CODES, Vocabulary(), {}
        self.coded, self.has_store = self.vocabulary.values, True
        if measure is None:
            return
        self.definition, self.closed = measure, measure.closed
        self.measure.has_operand = self.measure.kind == TABLE or self.measure.kind == FUNCTION
        self.level_count = len(measure.levels)
        for level in measure.levels:
            self.vocabulary.acquire(level)  # never released, so a level's code is its position
        for code, count in zip(range(self.level_count), measure.frequencies):
            self.vocabulary.census.counts[code], self.census_is_pinned = count, True
            self.vocabulary.census.total += count

    @property
    def categories(self):
        return list(self.coded)

    cdef object stored(self, const double* cells):
        return self.coded[code_of(cells[0])]

    cdef object typical(self, const double* cells):
        cdef double code = rint(cells[0])  # a mean rank has a fraction
        return self.rebuild(&code, CATEGORY, self.stored(&code))

    cdef int retain(self, const double* cells) except -1:
        if cells[0] == cells[0]:
            self.vocabulary.counts[code_of(cells[0])] += 1
        return 0

    cdef int release(self, const double* cells) except -1:
        if cells[0] == cells[0]:
            self.vocabulary.release(code_of(cells[0]))
        return 0

    cdef void count_case(self, const double* cells, int64_t case_id, int sign) noexcept:
        self.solved += sign
        if not self.census_is_pinned:
            self.vocabulary.census.counts[code_of(cells[0])] += sign
            self.vocabulary.census.total += sign

    cdef object as_stored(self, object value):
        """4.2 finds the category that came from a float32 4.2, and the reverse."""
        other = other_width(value)
        if other is None or code_for(self.vocabulary, value) >= 0 or code_for(self.vocabulary, other) < 0:
            return value
        return other

    cdef int check(self, object value, int code) except -1:
        """Refuse a value that can be neither asked for nor stored."""
        if code == UNHASHABLE and self.measure.kind != FUNCTION and not self.closed:
            raise self.refusal(value, "cannot be a category")  # only a function can compare it
        if code < 0 and self.closed:
            advice = suggestion(value, self.vocabulary.values)
            raise self.refusal(value, f"is not one of its levels; {advice}")
        if code < 0 and isinstance(value, float) and not isfinite(value):
            raise self.refusal(value, "is not finite")
        return 0

    cdef int find(self, object value) except -2:
        """The code of a value that is not missing, or UNSEEN if it is a category that no case has."""
        cdef int code = look_up(self.vocabulary, value)
        if code >= 0:
            return code
        if code == UNSEEN:
            code = code_for(self.vocabulary, self.as_stored(value))
        self.check(value, code)
        return max(code, UNSEEN)

    cdef Form encode(self, object value, double* cells) except ABSENT:
        cdef int code = UNSEEN
        if type(value) is not str or self.closed:
            code = look_up(self.vocabulary, value)
            if code == UNSEEN and (stored := self.as_stored(value)) is not value:
                cells[0] = self.vocabulary.acquire(stored)
                return ORIGINAL
            self.check(value, code)
            if self.inferred and code == UNSEEN and is_stray_number(value):
                raise self.refusal(value, words_and_numbers(self, value))
        if code == UNHASHABLE:
            code = self.vocabulary.enter(own_copy(value))
        else:
            code = self.vocabulary.acquire(value)
        cells[0] = code
        # 1, 1.0 and True share a code, but each comes back as it was given.
        return CATEGORY if type(self.vocabulary.values[code]) is type(value) else ORIGINAL

    cdef int ask(self, object value, double* cells) except -1:
        cdef int code
        if type(value) is str and not self.closed:
            code = code_for(self.vocabulary, value)
        elif is_blank(value):
            return 0
        else:
            code = self.find(value)
        if code == UNSEEN and self.measure.kind != FUNCTION and not self.takes_any_type:
            refuse_foreign(self.vocabulary, self, value)
        cells[0] = code
        return 0

    cdef bint copy_cells(self, Cells cells, double[:, :] asked) except -1:
        if self.measure.has_operand:
            return False
        cdef const double[:] numbers = cells.values
        cdef const unsigned char[:] forms = cells.forms
        cdef double[::1] codes = np.full(len(cells.categories), NAN)
        cdef Py_ssize_t row
        try:
            for row in range(codes.shape[0]):
                self.ask(cells.categories[row], &codes[row])
        except ValueError:
            return False  # it matters only if a row has this category, and then that row is named
        for row in range(asked.shape[0]):
            if forms[row] > NOT_A_NUMBER:
                if forms[row] != CATEGORY or not 0 <= numbers[row] < codes.shape[0]:
                    return False
                asked[row, 0] = codes[<Py_ssize_t>numbers[row]]
        return True

    cdef int put_cells(self, Store* store, int first, Cells cells, list originals) except -1:
        cdef const double[:] numbers = cells.values
        cdef const unsigned char[:] forms = cells.forms
        cdef int[::1] codes = np.full(len(cells.categories), UNSEEN, np.intc)  # ours, by theirs
        cdef Py_ssize_t i = 0, theirs
        cdef double* row
        cdef Form form
        try:
            for i in range(store.end - first):
                if i & 65535 == 65535:
                    PyErr_CheckSignals()
                row, form = row_at(store, first + i), <Form>forms[i]
                row[self.axis] = NAN
                if form <= NOT_A_NUMBER:
                    forms_of(store, row)[self.axis] = form
                    continue
                theirs = -1
                if form == CATEGORY and 0 <= numbers[i] < codes.shape[0]:
                    theirs = <Py_ssize_t>numbers[i]
                if theirs >= 0 and codes[theirs] != UNSEEN:
                    row[self.axis], forms_of(store, row)[self.axis] = codes[theirs], CATEGORY
                    self.vocabulary.counts[codes[theirs]] += 1
                    continue
                value = cells.value(numbers[i], form, i)
                if form == FLOAT32 and code_for(self.vocabulary, value) < 0:
                    narrow = np.float32(value)
                    value = value if self.as_stored(narrow) is narrow else narrow
                self.put(store, row, value, i, originals)
                # Other values may be unhashable, and then need a code for each case.
                if theirs >= 0 and type(value) in (str, int, bool):
                    if forms_of(store, row)[self.axis] == CATEGORY:
                        codes[theirs] = <int>row[self.axis]
        except ValueError as error:
            raise at_row(error, i) from None
        return 0

    cdef Operand operand(self, object value, const double* cells, list errors, bint alone):
        """None for a category that a table does not list."""
        cdef int code = <int>cells[0]
        if self.measure.kind == FUNCTION:
            remember = alone or len(self.vocabulary.values) <= SMALL_MEMO
            return Comparison(self.name, self.definition.function, value, self.coded, errors, remember)
        if not 0 <= code < self.level_count:
            return None
        costs = self.cost_rows.get(code)
        if costs is None:
            if len(self.cost_rows) * self.level_count > CACHED_COSTS:
                self.cost_rows.clear()
            costs = self.cost_rows[code] = CostRow(self.definition.function(code))
        return costs
