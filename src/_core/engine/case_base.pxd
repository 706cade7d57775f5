from dacl._core.engine.engine cimport Engine
from dacl._core.engine.matches cimport Found
from dacl._core.encoding.query cimport Query
from dacl._core.encoding.schema cimport Schema
from dacl._core.engine.table_batch cimport ReuseBatch


cdef class Retrieval(Engine):
    cdef readonly Schema _schema
    cdef dict keys
    cdef object matches_type
    cdef public object _k

    cdef Query begin_query(self, object weights, object where)
    cdef bint knows_no_names(self) except -1
    cdef dict pose(self, Query query, object asked)
    cdef Found found(self, Query query, dict asked)
    cdef int seek_solution(self, Query query, object k, object search, object probe) except -1
    cdef object solution(self, Query query)
    cdef dict shares(self, Query query)
    cdef object reuse_one(self, int wanted, asked, k, weights, where, search, probe)
    cdef ReuseBatch reuse_batch(self, table, k, weights, where, search, probe)
    cdef int check_target(self) except -1
    cdef object id_of(self, int slot)
