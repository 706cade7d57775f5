from libc.stdint cimport int64_t

from dacl._core.engine.predictor cimport Predictor
from dacl._core.stream.cluster cimport Cluster


cdef class Growth:
    cdef Predictor predictor  # None once the policy has decided
    cdef int group
    cdef readonly object id
    cdef readonly int size
    cdef readonly int64_t arrivals
    cdef readonly double disturbances


cdef Growth growth_of(Predictor predictor, Cluster cluster, int group)
