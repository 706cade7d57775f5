"""A copy of what one search found. Arrays and dicts are made only when they are asked for."""

cimport numpy as cnp
from cpython.list cimport PyList_GET_ITEM
from cpython.ref cimport Py_INCREF, Py_XDECREF, Py_XINCREF
from libc.math cimport fmod
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

import numpy as np

from dacl._core.encoding.cells cimport ABSENT, CATEGORY, Form, has_reference, own_copy
from dacl._core.encoding.column cimport Column
from dacl._core.engine.case_base cimport id_array
from dacl._core.tree.layout cimport code_of, forms_of, row_at
from dacl._core.search.result cimport Hit
from dacl._core.search.distances cimport (
    CYCLIC, LINEAR, PLACE, SHAPED, is_plain, kilometres, local_distance,
)

cnp.import_array()


cdef object copy_to_array(const void* source, cnp.npy_intp count):
    cdef cnp.ndarray array = cnp.PyArray_EMPTY(1, &count, cnp.NPY_FLOAT64, 0)
    if count:
        memcpy(cnp.PyArray_DATA(array), source, 8 * count)
    return array


cdef inline const double* row_of(Found found, Py_ssize_t rank) noexcept:
    return <const double*>(found.rows + rank * found.layout.stride)


cdef inline int keep_references(Found found, PyObject** owners, const double* row) except -1:
    """Keep the objects that a row's cells refer to. A wide table has dozens of categories in each."""
    cdef const unsigned char* forms = forms_of(&found.layout, row)
    cdef PyObject** kept = found.references + found.reference_count
    cdef int axis, width = found.layout.width
    cdef Column column
    try:
        for axis in range(width):
            if forms[axis] == CATEGORY:
                kept[0] = PyList_GET_ITEM((<Column>owners[axis]).coded, code_of(row[axis]))
                Py_XINCREF(kept[0])
                kept += 1
            elif has_reference(forms[axis]):
                column = <Column>owners[axis]
                reference = column.reference(row + axis, <Form>forms[axis], <int64_t>row[width])
                Py_INCREF(reference)
                kept[0] = <PyObject*>reference
                kept += 1
    finally:
        found.reference_count = kept - found.references
    return 0


cdef void measure_term(
    Found found, Py_ssize_t i, Py_ssize_t count, Py_ssize_t terms, double* distances
) noexcept:
    """Fill in one term's column of a matrix of local distances, a row for each match."""
    cdef const Term* term = &found.terms[i]
    cdef Py_ssize_t rank
    for rank in range(count):
        distances[rank * terms + i] = local_distance(term, row_of(found, rank) + term.axis)


cdef object unit_of(Column column):
    """What the difference between two of a column's values counts, or None if they have none."""
    if column.measure.kind == PLACE:
        return "km"
    if column.measure.kind != LINEAR and column.measure.kind != SHAPED and column.measure.kind != CYCLIC:
        return None
    if column.holds == "category":
        return "steps"
    if column.holds != "number":
        return "seconds"
    return "turn" if column.measure.kind == CYCLIC else "number"


cdef double shorter_way(double start, double end, double period) noexcept:
    """The signed way round a circle. To the opposite point it is forwards."""
    cdef double way = fmod(fmod(end, period) - fmod(start, period), period)
    return way - period if way > period / 2 else way + period if way <= -period / 2 else way + 0.0


cdef class Found:
    """The compiled part of `Matches`."""

    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(self.reference_count):
            Py_XDECREF(self.references[i])
        free(self.numbers)

    cdef int capture(self, Query query, dict asked) except -1:
        cdef const Store* store = &query.search.question.index.store
        cdef const Hit* hits = query.search.result.hits
        cdef Py_ssize_t count = query.search.result.count, terms = query.search.question.term_count
        cdef Py_ssize_t rank, i, width = store.width, stride = store.stride
        cdef const double* row
        self.layout = store[0]
        self.numbers = <double*>malloc(count * (8 * (1 + terms + width) + stride) + terms * sizeof(Term) + 1)
        if self.numbers == NULL:
            raise MemoryError()
        self.locals = self.numbers + count
        self.rows = <char*>(self.locals + count * terms)
        self.terms = <Term*>(self.rows + count * stride)
        self.references = <PyObject**>(self.terms + terms)
        memcpy(self.terms, query.search.question.terms, terms * sizeof(Term))
        for rank in range(count):
            row = row_at(store, hits[rank].slot)
            self.numbers[rank] = hits[rank].distance
            memcpy(self.rows + rank * stride, row, stride)
            keep_references(self, query.schema.owners, row)
        for i in range(terms):
            if is_plain(self.terms[i].kind):
                continue
            # The operand will not outlive the search, so the term is measured now, unless it was all.
            if terms == 1 and self.terms[0].weight == 1 and not query.search.question.squared:
                memcpy(self.locals, self.numbers, 8 * count)
            else:
                measure_term(self, i, count, terms, self.locals)
        self.schema, self.query, self._squared = query.schema, asked.copy(), query.search.question.squared
        if query.schema.with_operands:  # only these measures take values that the caller could change
            self.query = {name: own_copy(value) for name, value in asked.items()}
        self.count, self.term_count = count, terms
        return 0

    def __len__(self):
        return self.count

    @property
    def distances(self):
        """The distance of each match, nearest first."""
        return copy_to_array(self.numbers, self.count)

    @property
    def ids(self):
        """The id of each match."""
        if self.count and self.schema.key is not None:
            return id_array([case[self.schema.key.name] for case in self._decode()])
        cdef cnp.npy_intp count = self.count, rank
        cdef cnp.ndarray ids = cnp.PyArray_EMPTY(1, &count, cnp.NPY_INT64, 0)
        for rank in range(count):
            (<int64_t*>cnp.PyArray_DATA(ids))[rank] = <int64_t>row_of(self, rank)[self.layout.width]
        return ids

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
        cdef Py_ssize_t rank, axis, used = 0
        cdef const double* row
        cdef const unsigned char* forms
        cdef Column column
        cdef list references = [None] * self.layout.width  # by axis, the order in which they were kept
        for rank in range(self.count):
            row, case = row_of(self, rank), {}
            forms = forms_of(&self.layout, row)
            for axis in range(self.layout.width):
                if has_reference(forms[axis]):
                    references[axis], used = <object>self.references[used], used + 1
            for each in self.schema.columns:
                column = <Column>each
                axis = column.axis
                if forms[axis] != ABSENT:
                    case[column.name] = column.rebuild(row + axis, <Form>forms[axis], references[axis])
            cases.append(case)
        return cases

    def _gaps(self):
        """The unit of each attribute asked, and each match's cell less the query's, or NaN for none."""
        cdef double[:, ::1] gaps = np.full((self.count, self.term_count), np.nan)
        cdef double place[5]
        cdef const Term* term
        cdef const double* cells
        cdef Column column
        cdef Py_ssize_t i, rank
        cdef list units = []
        for i in range(self.term_count):
            term = &self.terms[i]
            column = self.schema.columns[term.column]
            units.append(unit_of(column))
            if column.measure.kind == PLACE:
                column.ask(self.query[column.name], place)  # the term's own cells are gone
            for rank in range(0 if units[i] is None else self.count):
                cells = row_of(self, rank) + term.axis
                if column.measure.kind == PLACE:
                    gaps[rank, i] = kilometres(place, cells)
                elif column.measure.kind == CYCLIC:
                    gaps[rank, i] = shorter_way(term.value, cells[0], column.measure.scale)
                else:
                    gaps[rank, i] = cells[0] - term.value
        return units, gaps.base

    def _terms(self):
        """The attributes asked, their weights, and each match's local distances."""
        cdef Py_ssize_t terms = self.term_count, i
        cdef cnp.ndarray distances = copy_to_array(self.locals, self.count * terms)
        for i in range(terms):
            if is_plain(self.terms[i].kind):
                measure_term(self, i, self.count, terms, <double*>cnp.PyArray_DATA(distances))
        return (
            [self.schema.columns[self.terms[i].column].name for i in range(terms)],
            np.array([self.terms[i].weight for i in range(terms)], np.float64),
            distances.reshape(self.count, terms),
        )
