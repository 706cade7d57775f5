from dacl._core.encoding.cells cimport Form


# Values of two families are never equal, so asking for one in a column of the other is a mistake.
cdef enum Family:
    TEXTS
    QUANTITIES
    DAYS
    MOMENTS
    ZONED_MOMENTS
    TIMES_OF_DAY
    DURATIONS
    BYTES
    TUPLES
    OBJECTS
    FAMILY_COUNT

# The binary digits of each width of float.
cdef enum:
    DOUBLE_DIGITS = 53
    SINGLE_DIGITS = 24
    HALF_DIGITS = 11


cdef Family family_of(object value) except FAMILY_COUNT
cdef str family_name(Family family)
cdef object key_for(object value)
cdef object other_width(object value)
cdef int digits_of(object value) noexcept
cdef int digits_of_form(Form form) noexcept nogil
cdef double half_gap(double x, int digits) noexcept nogil
cdef object exact_value(object value)
cdef tuple stands_for(object value, int digits)
cdef object end_of_day(object value)
cdef list values_in(object given)
