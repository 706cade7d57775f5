"""A column of sets of tags. Each different set has a code, and its cell also has a signature.

The signature has a bit for each of the set's tags, shared among many, from which the kernels bound
the Jaccard distance without reading the set.
"""

import numpy as np

from dacl._core.encoding.cells cimport ABSENT, CATEGORY, ORIGINAL, TAG_SET, Form, is_missing
from dacl._core.encoding.operands cimport AskedTags, Operand
from dacl._core.encoding.vocabulary cimport TagVocabulary, code_for
from dacl._core.encoding.whole_column cimport Cells
from dacl._core.tree.layout cimport TAG_SETS, Store, code_of


cdef class TagColumn(CodedColumn):
    def __cinit__(self):
        self.content, self.vocabulary, self.measure.has_operand = TAG_SETS, TagVocabulary(), True
        self.coded = self.vocabulary.values

    cdef frozenset tags(self, object value):
        if isinstance(value, (set, frozenset, list, tuple, np.ndarray)):
            try:
                return frozenset([tag for tag in value if not is_missing(tag)])
            except TypeError:
                pass
        raise self.refusal(value, "is not a set, list or tuple of tags")

    cdef frozenset asked_tags(self, object value):
        cdef frozenset tags = self.tags(value)
        for tag in tags:
            self.refuse_foreign((<TagVocabulary>self.vocabulary).tags, tag)
        return tags

    cdef double cell_of(self, object value) except? -1:
        """The cell of the cases that have just these tags, or -1 if none has."""
        cdef int code = code_for(self.vocabulary, self.asked_tags(value))
        return -1 if code < 0 else (<TagVocabulary>self.vocabulary).cell(code)

    cdef Form encode(self, object value, double* cells) except ABSENT:
        cdef frozenset tags = self.tags(value)
        cells[0] = (<TagVocabulary>self.vocabulary).cell(self.vocabulary.acquire(tags))
        if type(value) not in (set, frozenset) or len(tags) != len(value):
            return ORIGINAL
        return TAG_SET if type(value) is set else CATEGORY

    cdef int ask(self, object value, double* cells) except -1:
        if not is_missing(value):
            cells[0] = 0  # the tags themselves are in the operand
        return 0

    cdef Operand operand(self, object value, const double* cells, list errors, bint alone):
        return AskedTags(self.vocabulary, self.asked_tags(value))

    cdef Cells take(self, const Store* store, const int[::1] slots):
        cdef Cells cells = CodedColumn.take(self, store, slots)
        cdef double[::1] values = cells.values
        cdef Py_ssize_t i
        for i in range(values.shape[0]):
            if values[i] == values[i]:
                values[i] = code_of(values[i])
        return cells
