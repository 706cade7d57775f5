cdef class Journal:
    cdef readonly list touched
    cdef public bint reconfigured
    cdef public bint learned
