from libc.stdint cimport int64_t

from dacl._core.engine.journal cimport Journal
from dacl._core.engine.rwlock cimport Access, Lock
from dacl._core.search.searcher cimport Searcher
from dacl._core.tree.forest cimport Forest


cdef class Engine:
    cdef Forest forest
    cdef Lock lock
    cdef bint squared
    cdef void* spare
    cdef public Journal journal
    cdef readonly unsigned sweeps  # how often a batch has swept the tree, which no answer shows
    cdef readonly unsigned packets  # and how often it has answered a part of its queries in packets

    cdef Searcher new_searcher(self)
    cdef Searcher searcher(self)
    cdef void put_back(self, Searcher searcher) noexcept
    cdef int begin_start(self, object metric) except -1
    cdef int begin_change(self, Access access) except -1
    cdef int end_change(self) except -1
    cdef int touch(self, int64_t case_id) except -1
    cdef int touch_all(self, object ids) except -1
    cdef void learned(self) noexcept
    cpdef reconfigured(self)
    cdef int slot_of(self, object case_id) except -1
    cdef list distinct_ids(self, object ids)
    cdef tuple visits(self, Searcher searcher)
