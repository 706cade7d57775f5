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
    """Calls a similarity function. An exception waits in `errors` until the search is over."""

    def __cinit__(
        self, name, function, value, Vocabulary vocabulary not None, list errors not None, dict memo,
        bint text,
    ):
        self.name, self.function, self.value = name, function, value
        self.vocabulary, self.errors, self.memo, self.text = vocabulary, errors, memo, text
        self.judge = Judge(judge, <void*>self)
        self.pointer = &self.judge


cdef double judge(void* context, int code) noexcept nogil:
    if code < (<Comparison>context).known:
        return 1 - (<Comparison>context).similarities[code]
    with gil:
        try:
            return 1 if (<Comparison>context).errors else compare(<Comparison>context, code)
        except BaseException as error:
            (<Comparison>context).errors.append(error)
            return 1


cdef int compare_all(Comparison comparison) except -1:
    """rapidfuzz compares a whole list in a quarter of the time that single calls take."""
    if comparison.function.__module__.startswith("rapidfuzz"):
        from rapidfuzz.process import cdist

        comparison.similarities = cdist(
            [comparison.value], comparison.vocabulary.values, scorer=comparison.function,
            dtype=np.float64,
        )[0]
        comparison.known = comparison.similarities.shape[0]
    return 0


cdef double compare(Comparison comparison, int code) except -1:
    comparison.calls += 1
    if comparison.text and comparison.memo is not None:
        # A search that has come this far prunes little.
        if comparison.calls == 32 + len(comparison.vocabulary.values) // 8:
            compare_all(comparison)
    # Noting the distance of a value that one case has costs more than comparing text again.
    cdef bint noted = comparison.memo is not None and not (
        comparison.text and comparison.vocabulary.counts[code] == 1
    )
    if noted and code in comparison.memo:
        return comparison.memo[code]
    other = own_copy(comparison.vocabulary.values[code])
    similarity = comparison.function(comparison.value, other)
    number = type(similarity) is float or isinstance(similarity, (numbers.Real, np.bool_))
    if not number or not (
        0 <= <double>similarity <= 1 if type(similarity) is float else 0 <= similarity <= 1
    ):
        raise ValueError(
            f"{comparison.name!r}: the similarity of {comparison.value!r} and {other!r} "
            f"must be from 0 to 1, not {similarity!r}"
        )
    cdef double distance = 1 - <double>similarity
    if noted:
        comparison.memo[code] = distance
    return distance
