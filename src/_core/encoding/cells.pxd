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
    TAG_SET = 13  # a Python set, as format 1 kept tags
    ORIGINAL = 14  # the number cannot rebuild the value, which is kept beside it
    # These refer to bytes, which packing.pyx describes.
    TEXT = 15
    FLOAT32_ARRAY = 16
    FLOAT64_ARRAY = 17
    NUMBER_LIST = 18
    NUMBER_TUPLE = 19
    TAGS_IN_SET = 20
    TAG_FROZENSET = 21
    TAG_LIST = 22
    TAG_TUPLE = 23
    TAG_ARRAY = 24
    # These are from arrays of such floats, and come back as Python's.
    FLOAT32 = 25
    FLOAT16 = 26

cdef enum:
    FIRST_PACKED = 15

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
cdef object rebuild_value(double x, Form form, object reference)
cdef object own_copy(object value)


cdef inline bint is_blank(object value) except -1:
    """`is_missing`, without the call for the commonest types."""
    if type(value) is float:
        return <double>value != <double>value
    return type(value) is not str and type(value) is not int and is_missing(value)


cdef inline bint fits_int64(double x) noexcept nogil:
    """Whether x is no larger than the integers that float64 holds exactly, which int64 also holds."""
    return -9.1e15 < x < 9.1e15


cdef inline bint has_reference(int form) noexcept nogil:
    """Whether a value is rebuilt from an object that its cell refers to."""
    return CATEGORY <= form <= TAG_ARRAY


cdef inline bint is_packed(int form) noexcept nogil:
    return TEXT <= form <= TAG_ARRAY


cdef inline Domain domain_of_form(Form form) noexcept nogil:
    if FLOAT <= form <= NUMPY_INTEGER or form == FLOAT32 or form == FLOAT16:
        return QUANTITY
    if form == DATE or form == DATETIME:
        return MOMENT
    return TIME_OF_DAY if form == TIME else DURATION if form == TIMEDELTA else NO_DOMAIN
