from libc.stdint cimport int64_t

from dacl._core.engine.voting cimport Target
from dacl._core.tree.layout cimport Store


cdef enum Order:
    UNSORTED
    SORTED
    CONSTANT  # as at the start of each group of a table that is sorted by class


cdef Order order_of_solutions(
    const Store* store, Target target, int64_t newest, double plain_loss, double blind_loss
) noexcept nogil
