# dacl.h for Cython, which describes each of these. The C compiler needs dacl.get_include().

from libc.stdint cimport int32_t, int64_t, uintptr_t


cdef extern from "dacl.h" nogil:
    enum:
        DACL_VERSION
        DACL_BAD_QUERY
        DACL_BUSY
        DACL_NO_MEMORY
        DACL_FAILED

    ctypedef struct dacl_searcher:
        int32_t version
        int32_t width
        int32_t k

    dacl_searcher* dacl_searcher_at(uintptr_t address)
    int32_t dacl_query(dacl_searcher* searcher, const double* values, double* distances, int64_t* ids)


cdef inline dacl_searcher* searcher_of(object searcher) except NULL:
    """That of a `dacl.compiled.Searcher`, which the caller must keep alive."""
    cdef dacl_searcher* found = dacl_searcher_at(searcher.address)
    if found == NULL:
        raise ImportError("this module was compiled for a later release of dacl")
    return found
