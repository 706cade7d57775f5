"""What a term needs beyond a number: a row of costs, a set of tags, or a Python function."""

from libc.stdlib cimport free

import numbers

import numpy as np

from dacl._core.encoding.cells cimport own_copy
from dacl._core.tree.layout cimport CODE_BUCKETS
from dacl._core.search.distances cimport COST_STEPS, CostStep
from dacl._core.encoding.vocabulary cimport TagVocabulary


cdef class Operand:
    pass


cdef class CostRow(Operand):
    """The distance from one category of a table or taxonomy to each of the others."""

    def __cinit__(self, distances):
        self.exact = distances = np.append(distances, 1.0)
        self.narrow = distances.astype(np.float32)
        self.costs.count = len(distances) - 1
        self.costs.exact, self.costs.narrow = &self.exact[0], &self.narrow[0]
        levels = np.unique(distances[distances < 1])[:COST_STEPS].tolist()
        self.costs.step_count = len(levels)
        for step, (cost, following) in enumerate(zip(levels, [*levels[1:], 1])):
            codes = np.flatnonzero(distances < following)
            bits = np.bitwise_or.reduce(1 << codes % CODE_BUCKETS)
            self.costs.steps[step] = CostStep(cost, bits, codes.min(), codes.max())
        self.pointer = &self.costs


cdef class AskedTags(Operand):
    def __cinit__(self, TagVocabulary vocabulary not None, frozenset tags not None):
        self.pointer = self.tags = vocabulary.tag_set(tags)

    def __dealloc__(self):
        free(self.tags)


cdef class Comparison(Operand):
    """Calls a measure's similarity function from within a search.

    The search cannot raise, so an exception waits in `errors` until it is over. With `remember`,
    each category is compared only once.
    """

    def __cinit__(
        self, name, measure, value, Vocabulary vocabulary not None, list errors not None, bint remember
    ):
        self.name, self.value, self.vocabulary, self.errors = name, value, vocabulary, errors
        self.function, self.compare_all, self.text = measure.function, measure.compare_all, measure.text
        self.memo = {} if remember else None
        self.callback = Callback(distance_by_function, <void*>self)
        self.pointer = &self.callback


cdef double distance_by_function(void* context, int code) noexcept nogil:
    if code < (<Comparison>context).known:
        return 1 - (<Comparison>context).similarities[code]
    with gil:
        try:
            return 1 if (<Comparison>context).errors else compare(<Comparison>context, code)
        except BaseException as error:
            (<Comparison>context).errors.append(error)
            return 1


cdef bint is_similarity(object value) except -1:
    if type(value) is float:
        return 0 <= <double>value <= 1
    return isinstance(value, (numbers.Real, np.bool_)) and bool(0 <= value <= 1)


cdef double compare(Comparison comparison, int code) except -1:
    cdef list categories = comparison.vocabulary.values
    cdef bint remembered = comparison.memo is not None
    comparison.calls += 1
    # A search that has come this far prunes little, and a whole list is much quicker for each value.
    if remembered and comparison.compare_all is not None:
        if comparison.calls == 32 + len(categories) // 8:
            comparison.similarities = comparison.compare_all(comparison.value, categories)
            comparison.known = comparison.similarities.shape[0]
    # Noting the distance of a text that one case has costs more than comparing it again.
    if comparison.text and comparison.vocabulary.counts[code] == 1:
        remembered = False
    if remembered and code in comparison.memo:
        return comparison.memo[code]
    other = own_copy(categories[code])
    similarity = comparison.function(comparison.value, other)
    if not is_similarity(similarity):
        raise ValueError(
            f"{comparison.name!r}: the similarity of {comparison.value!r} and {other!r} "
            f"must be from 0 to 1, not {similarity!r}"
        )
    cdef double distance = 1 - <double>similarity
    if remembered:
        comparison.memo[code] = distance
    return distance
