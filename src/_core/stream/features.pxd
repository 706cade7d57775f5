cimport cython

from dacl._core.encoding.column cimport Column
from dacl._core.encoding.schema cimport Schema


cdef enum Reading:
    AS_NUMBERS
    AS_CATEGORY
    AS_TAGS
    AS_WORDS
    AS_VECTOR

cdef struct Source:
    # A compared column, and the features that it fills.
    Reading reading
    int axis
    int first
    int count
    double period  # 0 unless its one feature goes round


@cython.final
cdef class Features:
    cdef Schema schema
    cdef list layout  # which changes whenever a feature's meaning does
    cdef bytearray memory
    cdef Source* sources
    cdef int source_count
    cdef int count

    cdef int read(self, const double* row, dict asked, double* features) except -1


cdef inline Column column_of(Features features, const Source* source):
    return <Column>features.schema.owners[source.axis]
