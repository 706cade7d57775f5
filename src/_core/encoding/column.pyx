"""One column: how its values become cells, how a query asks it, and how it is measured."""

cimport cython
from libc.math cimport INFINITY, NAN, isfinite

import reprlib

import numpy as np

from dacl._core.encoding.cells cimport (
    CATEGORY, FLOAT, MOMENT, NO_DOMAIN, ORIGINAL, QUANTITY, TAG_SET, ZONED_MOMENT, from_number,
    is_missing, missing_form, own_copy, to_number,
)
from dacl._core.tree.layout cimport CODES, NUMBERS, TAG_SETS, code_of
from dacl._core.encoding.operands cimport AskedTags, Comparison, CostRow
from dacl._core.search.distances cimport LINEAR, OPAQUE, TAGS
from dacl._core.encoding.vocabulary cimport TagVocabulary

from dacl._core.encoding.cells import DOMAINS
from dacl.checks import CURVES, KINDS, suggestion


cdef enum:
    CACHED_COSTS = 4000000

cdef object show = reprlib.Repr()
show.maxstring = show.maxother = 80


cdef class Column:
    """`holds` is a domain's name, "category", "tags", or None until the first value shows it."""

    def __cinit__(self, name, str role, holds, attribute=None, measure=None):
        self.name, self.role, self.holds, self.attribute = name, role, holds, attribute
        self.compared, self.lenient = role == "attribute", role == "ignored"
        self.decided, self.originals, self.cost_rows = holds is not None, {}, {}
        if holds == "tags":
            self.content, self.vocabulary = TAG_SETS, TagVocabulary()
        elif holds == "category":
            self.content, self.vocabulary = CODES, Vocabulary()
        else:
            self.content, self.domain = NUMBERS, DOMAINS.index(holds)
        self.measure.kind, self.measure.weight = LINEAR, self.compared
        self.measure.low, self.measure.high = INFINITY, -INFINITY
        if measure is None:
            return
        self.measure.kind, self.measure.scale = KINDS.index(measure.kind), measure.scale
        self.measure.weight = attribute.weight * self.compared
        self.measure.low, self.measure.high = measure.bounds
        self.measure.shape.curve = CURVES.index(measure.curve)
        self.measure.shape.tolerances, self.measure.shape.spans = measure.tolerances, measure.spans
        self.function, self.closed, self.text = measure.function, measure.closed, measure.text
        self.level_count = len(measure.levels)
        for level in measure.levels:
            self.vocabulary.acquire(level)  # never released, so a level's code is its position

    def _adopt(self, attribute):
        """Take an attribute that differs from the present one in its weight alone."""
        self.measure.weight = attribute.weight
        with cython.critical_section(self):  # `attribute` is also read without the lock
            self.attribute = attribute

    @property
    def categories(self):
        """The values that codes stand for, with None for a code not in use."""
        return [] if self.vocabulary is None else list(self.vocabulary.values)

    cdef object complaint(self, object value):
        if self.closed:
            problem = "is not one of its levels; " + suggestion(value, self.vocabulary.values)
        elif self.content == TAG_SETS:
            problem = "is not a set, list or tuple of tags"
        elif self.content == CODES:
            problem = "is not text" if self.text else "cannot be a category"
        elif to_number(value).domain == self.domain and self.decided:
            problem = "is not finite"
        elif {to_number(value).domain, self.domain} == {MOMENT, ZONED_MOMENT}:
            problem = "and the column's dates must either both have a time zone, or both have none"
        else:
            problem = f"is not a {self.holds or 'number'}"
        return ValueError(f"column {self.name!r}: {show.repr(value)} {problem}")

    cdef double number(self, object value) except? -1:
        cdef Cell cell = to_number(value)
        if not isfinite(cell.x) or (cell.domain != self.domain and self.decided):
            raise self.complaint(value)
        return cell.x

    cdef frozenset tags(self, object value):
        if isinstance(value, (set, frozenset, list, tuple, np.ndarray)):
            try:
                return frozenset([tag for tag in value if not is_missing(tag)])
            except TypeError:
                pass
        raise self.complaint(value)

    cdef Cell encode(self, object value) except *:
        """A value as a cell to store. A category is counted until `release`."""
        cdef Cell cell
        if type(value) is float and self.domain == QUANTITY and isfinite(<double>value):
            return Cell(value, FLOAT, QUANTITY)
        if is_missing(value):
            return Cell(NAN, missing_form(value), NO_DOMAIN)
        try:
            if self.content != NUMBERS:
                return self.encode_category(value)
            cell = to_number(value)
            if not isfinite(cell.x) or cell.domain != self.domain:
                raise self.complaint(value)
            return cell
        except ValueError:
            # A column that is only carried along takes anything, and gives it back.
            if not self.lenient or self.closed:
                raise
            return Cell(NAN, ORIGINAL, NO_DOMAIN)

    cdef Cell encode_category(self, object value) except *:
        cdef TagVocabulary sets
        cdef int code
        if self.content == TAG_SETS:
            sets, tags = <TagVocabulary>self.vocabulary, self.tags(value)
            code = sets.acquire(tags)
            plain = type(value) in (set, frozenset) and len(tags) == len(value)
            return Cell(
                sets.cell(code),
                ORIGINAL if not plain else TAG_SET if type(value) is set else CATEGORY,
                NO_DOMAIN,
            )
        if type(value) is not str or self.closed:
            self.ask(value)
        try:
            code = self.vocabulary.acquire(value)
        except TypeError:
            code = self.vocabulary.enter(own_copy(value))
        # 1, 1.0 and True share a code, but each comes back as it was given.
        same = type(self.vocabulary.values[code]) is type(value)
        return Cell(code, CATEGORY if same else ORIGINAL, NO_DOMAIN)

    cdef double ask(self, object value) except? -1:
        """A query's value as a number: NaN if it is missing, -1 for an unknown category."""
        cdef int code
        if type(value) is float and self.domain == QUANTITY and isfinite(<double>value):
            return value
        if type(value) is str and self.content == CODES and not self.closed:
            return self.vocabulary.find(value)
        if type(value) is int and self.domain == QUANTITY:
            return self.number(value)
        if type(value) is not str and is_missing(value):
            return NAN
        if self.content == NUMBERS:
            return self.number(value) if self.decided or self.attribute is not None else 0
        if self.content == TAG_SETS:
            return 0
        if self.text and not isinstance(value, str):
            raise self.complaint(value)
        try:
            code = self.vocabulary.find(value)
        except TypeError:
            if self.measure.kind == OPAQUE:
                return -1
            raise self.complaint(value) from None
        if code < 0 and (self.closed or isinstance(value, float) and not isfinite(value)):
            if self.closed:
                raise self.complaint(value)
            raise ValueError(f"column {self.name!r}: {value!r} is not finite")
        return code

    cdef Operand operand(self, object value, double x, list errors, bint alone):
        """What the term for a value needs. None for a category that a table does not list."""
        if self.measure.kind == TAGS:
            return AskedTags(self.vocabulary, self.tags(value))
        if self.measure.kind == OPAQUE:
            # A memo for each query of a batch is only affordable if it stays small.
            memo = {} if alone or len(self.vocabulary.values) <= 256 else None
            return Comparison(self.name, self.function, value, self.vocabulary, errors, memo, self.text)
        if not 0 <= x < self.level_count:
            return None
        row = self.cost_rows.get(<int>x)
        if row is None:
            if len(self.cost_rows) * self.level_count > CACHED_COSTS:
                self.cost_rows.clear()
            row = self.cost_rows[<int>x] = CostRow(self.function(<int>x))
        return row

    cdef int retain(self, double x) except -1:
        if self.content != NUMBERS and x == x:
            self.vocabulary.counts[code_of(x)] += 1
        return 0

    cdef int release(self, double x) except -1:
        if self.content != NUMBERS and x == x:
            self.vocabulary.release(code_of(x))
        return 0

    cdef object reference(self, double x, Form form, int64_t case_id):
        """The object behind a cell whose form is CATEGORY or later."""
        return self.originals[case_id] if form == ORIGINAL else self.vocabulary.values[code_of(x)]

    cdef object decode(self, double x, Form form, int64_t case_id):
        return rebuild_value(x, form, self.reference(x, form, case_id) if form >= CATEGORY else None)


cdef object rebuild_value(double x, Form form, object reference):
    if form < CATEGORY:
        return from_number(x, form)
    if type(reference) is str:
        return reference
    return set(reference) if form == TAG_SET else own_copy(reference)
