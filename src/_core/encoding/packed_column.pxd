from dacl._core.encoding.cells cimport Form
from dacl._core.encoding.column cimport Column
from dacl._core.entries.entries cimport Entries


cdef class PackedColumn(Column):
    cdef Entries entries
    cdef int held  # how many entries a stored case has

    # A kind of packed column defines these.
    cdef bytes pack(self, object value, Form* form)
    cdef bint takes(self, Form form) noexcept
    cdef int opened(self, int code) except -1
    cdef int closed_entry(self, int code) except -1
    # The rest serves as it is, unless an entry is not simply the packed value.
    cdef double acquire(self, bytes packed, Form form) except -1
    cdef int acquire_entry(self, const char* data, Py_ssize_t size) except -1
    cdef double cell_of(self, object value) except? -1
