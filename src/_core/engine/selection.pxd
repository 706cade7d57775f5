cdef int select(void* search) except -1 nogil
