from dacl._core.encoding.query cimport Query
from dacl._core.encoding.schema cimport Schema
from dacl._core.engine.engine cimport Engine


cdef class CaseBase(Engine):
    cdef readonly Schema schema
    cdef dict keys  # arrival ids by the user's own ids, if there is a column of those
    cdef readonly bint growing  # whether new cases may bring new columns

    cdef Query begin_query(self, dict options)
    cdef Query ask_with(self, const double* row)
    cdef int finish(self, Query query) except -1
    cdef int finish_quietly(self, Query query) except -1
    cdef object id_of(self, int slot)
    cpdef object slots(self, ids)
    cpdef object user_ids(self, ids)

cpdef object id_array(list ids)
