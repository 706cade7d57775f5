from libc.stdint cimport int64_t

from dacl._core.encoding.query cimport Query
from dacl._core.encoding.schema cimport Schema
from dacl._core.engine.engine cimport Engine
from dacl._core.search.filters cimport Filter


cdef class CaseBase(Engine):
    cdef int64_t revisions
    cdef readonly Schema schema
    cdef object arrivals  # by the code of a user's own id, the arrival id of the last case that had it
    cdef readonly bint growing  # whether new cases may bring new columns

    cdef Query begin_query(self, dict options)
    cdef int list_few(self, Query query) except -1
    cdef bytearray cases_with_ids(self, const Filter* test)
    cdef Query ask_with(self, const double* row)
    cdef int finish(self, Query query) except -1
    cdef int finish_quietly(self, Query query) except -1
    cdef int slot_of_code(self, int code) except -2
    cdef int note_key(self, int slot) except -1
    cdef object id_of(self, int slot)
    cpdef object slots(self, ids)
    cpdef object user_ids(self, ids)

cpdef object id_array(list ids)
