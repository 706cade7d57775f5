from dacl._core.tree.forest cimport Forest
from dacl._core.engine.rwlock cimport Lock
from dacl._core.search.searcher cimport Searcher


cdef class Engine:
    cdef Forest forest
    cdef Lock lock
    cdef bint squared
    cdef void* spare
    cdef public object _journal
    cdef object __weakref__

    cdef Searcher searcher(self)
    cdef Searcher new_searcher(self)
    cdef void put_back(self, Searcher searcher) noexcept
    cdef int check_not_open(self) except -1
    cdef int begin_change(self) except -1
    cdef int end_change(self) except -1
    cdef int slot_of(self, object case_id) except -1
    cdef list distinct_ids(self, object ids)
    cdef dict visits(self, Searcher searcher)
