"""A copy of what one search found. Arrays and dicts are made only when they are asked for."""

cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_New, PyTuple_SET_ITEM
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

import numpy as np

from dacl._core.encoding.cells cimport ABSENT, CATEGORY, ORIGINAL, Form, own_copy
from dacl._core.encoding.column cimport Column, stored_for
from dacl._core.engine.case_base cimport id_array
from dacl._core.tree.layout cimport Store, forms_of, row_at
from dacl._core.search.result cimport Hit
from dacl._core.search.distances cimport is_plain, local_distance

cnp.import_array()


cdef object copy_to_array(const void* source, cnp.npy_intp count, int dtype):
    cdef cnp.ndarray array = cnp.PyArray_EMPTY(1, &count, dtype, 0)
    if count:
        memcpy(cnp.PyArray_DATA(array), source, 8 * count)
    return array


cdef inline const double* row_of(Found found, Py_ssize_t rank) noexcept:
    """The cells of a match. Its forms follow them."""
    return <const double*>(found.rows + rank * found.stride)


cdef void measure_term(
    Found found, Py_ssize_t i, Py_ssize_t count, Py_ssize_t terms, double* distances
) noexcept:
    """Fill in one term's column of a matrix of local distances, a row for each match."""
    cdef const Term* term = &found.terms[i]
    cdef Py_ssize_t rank
    for rank in range(count):
        distances[rank * terms + i] = local_distance(term, row_of(found, rank) + term.axis)


cdef class Found:
    """The compiled part of `Matches`."""

    def __dealloc__(self):
        free(self.numbers)

    cdef int capture(self, Query query, dict asked) except -1:
        cdef const Store* store = &query.search.question.index.store
        cdef const Hit* hits = query.search.result.hits
        cdef Py_ssize_t count = query.search.result.count, terms = query.search.question.term_count
        cdef Py_ssize_t rank, i, axis, used = 0
        cdef int width = store.width
        cdef const double* row
        cdef const unsigned char* forms
        cdef PyObject* column
        cdef tuple columns = query.schema.columns
        self.stride = 8 * (width + (width + 7) // 8)
        self.numbers = <double*>malloc(count * (8 * (2 + terms) + self.stride) + terms * sizeof(Term) + 1)
        if self.numbers == NULL:
            raise MemoryError()
        self.case_ids, self.locals = <int64_t*>(self.numbers + count), self.numbers + 2 * count
        self.rows = <char*>(self.locals + count * terms)
        self.terms = <Term*>(self.rows + count * self.stride)
        memcpy(self.terms, query.search.question.terms, terms * sizeof(Term))
        for rank in range(count):
            row = row_at(store, hits[rank].slot)
            forms = forms_of(store, row)
            self.numbers[rank], self.case_ids[rank] = hits[rank].distance, <int64_t>row[width]
            memcpy(self.rows + rank * self.stride, row, 8 * width)
            memcpy(self.rows + rank * self.stride + 8 * width, forms, width)
            for i in range(width):
                used += forms[i] >= CATEGORY
        for i in range(terms):
            if not is_plain(self.terms[i].kind):  # its operand will not outlive the search
                measure_term(self, i, count, terms, self.locals)
        cdef tuple references = PyTuple_New(used)
        used = 0
        for rank in range(count):
            row = row_of(self, rank)
            forms = <const unsigned char*>(row + width)
            for i in range(query.recipe.count):
                axis = query.recipe.measures[i].axis
                if forms[axis] < CATEGORY:
                    continue
                column = PyTuple_GET_ITEM(columns, i)
                if forms[axis] == ORIGINAL:
                    reference = (<Column>column).originals[self.case_ids[rank]]
                else:
                    reference = stored_for(<Column>column, row + axis)
                Py_INCREF(reference)
                PyTuple_SET_ITEM(references, used, reference)
                used += 1
        self.schema, self.query, self._squared = query.schema, asked.copy(), query.search.question.squared
        if query.schema.with_operands:  # only these measures take values that the caller could change
            self.query = {name: own_copy(value) for name, value in asked.items()}
        self.references, self.count, self.term_count = references, count, terms
        return 0

    def __len__(self):
        return self.count

    @property
    def distances(self):
        """The distance of each match, nearest first."""
        return copy_to_array(self.numbers, self.count, cnp.NPY_FLOAT64)

    @property
    def ids(self):
        """The id of each match."""
        if self.count and self.schema.key is not None:
            return id_array([case[self.schema.key.name] for case in self._decode()])
        return copy_to_array(self.case_ids, self.count, cnp.NPY_INT64)

    @property
    def _key(self):
        """The name of the column of users' own ids, if there is one."""
        return None if self.schema is None or self.schema.key is None else self.schema.key.name

    @property
    def cases(self):
        """Each match as a dict, as it was when it was retrieved."""
        if self.decoded is None:
            self.decoded = self._decode()
        return self.decoded

    def _decode(self):
        cdef list cases = []
        cdef Py_ssize_t rank, used = 0
        cdef const double* row
        cdef Column column
        cdef Form form
        for rank in range(self.count):
            row, case = row_of(self, rank), {}
            for each in self.schema.columns:
                column = <Column>each
                form = <Form>(<const unsigned char*>(row + self.schema.width))[column.axis]
                if form != ABSENT:
                    reference = self.references[used] if form >= CATEGORY else None
                    case[column.name] = column.rebuild(row + column.axis, form, reference)
                    used += form >= CATEGORY
            cases.append(case)
        return cases

    def _terms(self):
        """The attributes asked, their weights, and each match's local distances."""
        cdef Py_ssize_t terms = self.term_count, i
        cdef cnp.ndarray distances = copy_to_array(self.locals, self.count * terms, cnp.NPY_FLOAT64)
        for i in range(terms):
            if is_plain(self.terms[i].kind):
                measure_term(self, i, self.count, terms, <double*>cnp.PyArray_DATA(distances))
        return (
            [self.schema.columns[self.terms[i].column].name for i in range(terms)],
            np.array([self.terms[i].weight for i in range(terms)], np.float64),
            distances.reshape(self.count, terms),
        )
