"""What a term needs beyond a number: a row of costs, or a Python function."""

import numbers

import numpy as np

from dacl._core.encoding.cells cimport own_copy
from dacl._core.tree.layout cimport CODE_BUCKETS
from dacl._core.search.distances cimport COST_STEPS, CostStep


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


cdef class Comparison(Operand):
    """Calls a measure's similarity function from within a search.

    The search cannot raise, so an exception waits in `errors` until it is over. With `remember`,
    each category is compared only once.
    """

    def __cinit__(self, name, function, value, list categories not None, list errors not None, bint remember):
        self.name, self.function, self.value = name, function, value
        self.categories, self.errors = categories, errors
        self.memo = {} if remember else None
        self.callback = Callback(distance_by_function, <void*>self)
        self.pointer = &self.callback


cdef double distance_by_function(const void* context, double cell) noexcept with gil:
    try:
        return 1 if (<Comparison>context).errors else compare(<Comparison>context, <int>cell)
    except BaseException as error:
        (<Comparison>context).errors.append(error)
        return 1


cdef bint is_similarity(object value) except -1:
    if type(value) is float:
        return 0 <= <double>value <= 1
    return isinstance(value, (numbers.Real, np.bool_)) and bool(0 <= value <= 1)


cdef double compare(Comparison comparison, int code) except -1:
    cdef bint remembered = comparison.memo is not None
    if remembered and code in comparison.memo:
        return comparison.memo[code]
    other = own_copy(comparison.categories[code])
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
