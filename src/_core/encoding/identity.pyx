"""When two values are the same, and which comes first.

Distances may round, but equality and order may not. Filters, ids, groups and `find` therefore go
back to the values that were given wherever float64 cannot tell two apart. They compare as in Python,
with one addition that numpy and pandas also make: a float32 equals any number that rounds to it.
And a filter takes a float for the Decimal that it is written as.
"""

from cpython.datetime cimport PyDate_Check, PyDateTime_Check, PyDelta_Check, import_datetime
from libc.math cimport INFINITY, fabs, frexp, isfinite, ldexp, nextafter

from fractions import Fraction

import numpy as np

from dacl._core.encoding.cells cimport (
    DURATION, FLOAT16, FLOAT32, MOMENT, QUANTITY, TIME_OF_DAY, ZONED_MOMENT, Domain, nanoseconds,
    to_number,
)

import_datetime()

cdef tuple FAMILY_NAMES = (
    "text", "numbers or booleans", "dates", "dates with times", "dates with time zones",
    "times of day", "durations", "bytes", "tuples", "other objects",
)
cdef tuple TIME_MARKS = tuple([object() for _ in FAMILY_NAMES])
cdef object float32 = np.float32, float16 = np.float16
cdef object datetime64 = np.datetime64, timedelta64 = np.timedelta64
cdef object DAY = 86400 * 10 ** 9


cdef Family family_of(object value) except FAMILY_COUNT:
    if isinstance(value, str):
        return TEXTS
    cdef Domain domain = to_number(value).domain
    if domain == QUANTITY or isinstance(value, complex):
        return QUANTITIES
    if domain == MOMENT:
        return DAYS if is_day(value) else MOMENTS
    if domain == ZONED_MOMENT:
        return ZONED_MOMENTS
    if domain == TIME_OF_DAY:
        return TIMES_OF_DAY
    if domain == DURATION:
        return DURATIONS
    return BYTES if isinstance(value, bytes) else TUPLES if isinstance(value, tuple) else OBJECTS


cdef str family_name(Family family):
    return FAMILY_NAMES[<int>family]


cdef bint is_day(object value) except -1:
    """Whether a date has no time of day. numpy's weeks, months and years count too."""
    if type(value) is datetime64:
        return np.datetime_data(value.dtype)[0] in ("D", "W", "M", "Y")
    return not PyDateTime_Check(value)


cdef object end_of_day(object value):
    """The last nanosecond of a date that has no time of day."""
    if type(value) is datetime64:
        return nanoseconds(value + 1) - 1
    return nanoseconds(value) + DAY - 1


cdef object key_for(object value):
    """A key in a dict. Python, numpy and pandas each hash the same instant in their own way."""
    cdef type kind = type(value)
    if not (PyDate_Check(value) or PyDelta_Check(value) or kind is datetime64 or kind is timedelta64):
        return value
    cdef Family family = family_of(value)
    return value if family == OBJECTS else (TIME_MARKS[<int>family], nanoseconds(value))


cdef object other_width(object value):
    """The float64 that is written as this float32 is, or the reverse. None if there is none."""
    if type(value) is float32:
        return float(str(value))
    if isinstance(value, float) and fabs(value) < 3e38 and float(str(float32(value))) == value:
        return float(float32(value))
    return None


cdef int digits_of(object value) noexcept:
    if type(value) is float32:
        return SINGLE_DIGITS
    return HALF_DIGITS if type(value) is float16 else DOUBLE_DIGITS


cdef int digits_of_form(Form form) noexcept nogil:
    return SINGLE_DIGITS if form == FLOAT32 else HALF_DIGITS if form == FLOAT16 else DOUBLE_DIGITS


cdef double half_gap(double x, int digits) noexcept nogil:
    """Half the gap between the floats of so many digits that lie on either side of x."""
    cdef int least = -13 if digits == HALF_DIGITS else -125 if digits == SINGLE_DIGITS else -1020
    cdef int exponent
    frexp(x, &exponent)
    return ldexp(0.5, (max(exponent, least) if x else least) - digits)


cdef object exact_value(object value):
    """A number as one that Python compares exactly with any other, and a time in nanoseconds."""
    if type(value) is int or type(value) is float:
        return value
    if to_number(value).domain != QUANTITY:
        return nanoseconds(value)
    if isinstance(value, np.longdouble) and np.isfinite(value):
        return Fraction(*value.as_integer_ratio())
    if isinstance(value, np.generic):
        return float(value) if isinstance(value, np.floating) else int(value)
    return value


cdef tuple stands_for(object value, int digits):
    """The least and the greatest exact value that equal this one, a float of so many digits."""
    exact = exact_value(value)
    if digits == DOUBLE_DIGITS or not isfinite(exact):
        return exact, exact
    cdef double x = exact
    cdef double low = x - half_gap(nextafter(x, -INFINITY), digits)
    cdef double high = x + half_gap(nextafter(x, INFINITY), digits)
    return nextafter(low, INFINITY), nextafter(high, -INFINITY)


cdef list values_in(object given):
    """The values of a collection. Listing an array or a Series may lose their nanoseconds or width."""
    if isinstance(given, (list, set)) or not hasattr(given, "__array__"):
        return list(given)
    array = np.asanyarray(given)
    # Such an array takes no memory however many rows it has, but a list of them would.
    if array.ndim > 1 and len(array) and not array.size:
        raise ValueError(f"an array of shape {array.shape} has rows with no values in them")
    if array.dtype.char in "ef":
        return list(array)
    cdef list values = given.to_pylist() if hasattr(given, "to_pylist") else list(given)
    if array.dtype.kind not in "mM":
        return array.tolist() if isinstance(given, np.ndarray) else values
    if not any([getattr(value, "tzinfo", None) for value in values]):
        return list(array)
    for value, instant in zip(values, array):
        if value is not None and not np.isnat(instant) and nanoseconds(value) != nanoseconds(instant):
            raise ValueError(f"{instant} has a zone and nanoseconds, so give it as a pandas Timestamp")
    return values
