from dacl._core.engine.batch cimport Batch
from dacl._core.engine.pair_list cimport PairList
from dacl._core.search.question cimport Question
from dacl._core.tree.layout cimport Index


cdef class LeafJoin(Batch):
    cdef PairList pairs
    cdef const size_t[::1] leaves
    cdef const unsigned char[::1] parts  # as in a Join, or None
    cdef double cosine_radius  # or -1, if the metric is another
    cdef object gauges

    cdef int gauge(self) except -1

cdef object leaves_of(const Index* index)
cdef bint can_join(const Question* question) noexcept
cdef double as_cosine(double distance, double radius) noexcept nogil
