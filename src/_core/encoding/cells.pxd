# A cell is a float64 and a form, which says what Python value it was made from.
# Saved files hold these numbers: add to the end, and never renumber.
cpdef enum Form:
    ABSENT = 0
    NONE = 1
    NOT_A_NUMBER = 2
    FLOAT = 3
    INTEGER = 4
    BOOLEAN = 5
    NUMPY_FLOAT = 6
    NUMPY_INTEGER = 7
    DATE = 8
    DATETIME = 9
    TIME = 10
    TIMEDELTA = 11
    CATEGORY = 12
    TAG_SET = 13
    ORIGINAL = 14  # the number cannot rebuild the value, which is kept beside it
    FLOAT32 = 15  # from an array of that type; it comes back as a Python float
    FLOAT16 = 16

# Numbers compare only within a domain. Times count in seconds.
cdef enum Domain:
    NO_DOMAIN
    QUANTITY
    MOMENT
    ZONED_MOMENT
    TIME_OF_DAY
    DURATION

cdef struct Cell:
    double x
    Form form
    Domain domain


cpdef bint is_missing(object value) except -1
cdef Form missing_form(object value) except ABSENT
cdef Cell to_number(object value) except *
cdef object nanoseconds(object value)
cdef object from_number(double x, Form form)
cdef object rebuild_value(double x, Form form, object reference)
cdef object own_copy(object value)


cdef inline bint fits_int64(double x) noexcept nogil:
    """Whether x is no larger than the integers that float64 holds exactly, which int64 also holds."""
    return -9.1e15 < x < 9.1e15


cdef inline bint has_reference(int form) noexcept nogil:
    """Whether a value is rebuilt from an object that its cell refers to."""
    return CATEGORY <= form <= ORIGINAL


cdef inline Domain domain_of_form(Form form) noexcept nogil:
    if FLOAT <= form <= NUMPY_INTEGER or form == FLOAT32 or form == FLOAT16:
        return QUANTITY
    if form == DATE or form == DATETIME:
        return MOMENT
    return TIME_OF_DAY if form == TIME else DURATION if form == TIMEDELTA else NO_DOMAIN
