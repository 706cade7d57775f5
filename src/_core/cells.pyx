"""Python values to cells and back."""

from libc.math cimport INFINITY, NAN, fabs, llround

import copy
import numbers
from datetime import UTC, date, datetime, time, timedelta

import numpy as np

DOMAINS = (None, "number", "date", "zoned date", "time of day", "duration")

cdef object EPOCH = datetime(1970, 1, 1), ZONED_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
cdef object MICROSECOND = timedelta(microseconds=1), SECOND = np.timedelta64(1, "s")
cdef object float64 = np.float64, int64 = np.int64
cdef tuple MUTABLE = (list, dict, set, bytearray, np.ndarray, tuple)
cdef double EXACT_INTEGERS = 2.0 ** 53
cdef double EXACT_MICROSECONDS = 2.0 ** 32  # seconds


cpdef bint is_missing(object value) except -1:
    """None, NaN, NaT and pandas.NA all mean missing."""
    cdef type kind = type(value)
    if kind is str or kind is int:
        return False
    if kind is float:
        return <double>value != <double>value
    if value is None or kind.__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return isinstance(value, (numbers.Number, np.datetime64)) and bool(value != value)


cdef Form missing_form(object value) except ABSENT:
    return NONE if value is None else NOT_A_NUMBER if type(value) is float else ORIGINAL


cdef Cell seconds(object span, Form form, Domain domain) except *:
    cdef double x = <double>(span // MICROSECOND) / 1e6
    return Cell(x, form if fabs(x) < EXACT_MICROSECONDS or form == DATE else ORIGINAL, domain)


cdef Cell to_number(object value) except *:
    """A value that is not missing, as a cell. It has no domain if it is no number or time."""
    cdef type kind = type(value)
    cdef double x
    if kind is float or kind is float64:
        return Cell(value, FLOAT if kind is float else NUMPY_FLOAT, QUANTITY)
    if kind is int or kind is int64:
        try:
            x = value
        except OverflowError:
            x = INFINITY
        if fabs(x) >= EXACT_INTEGERS:
            return Cell(x, ORIGINAL, QUANTITY)
        return Cell(x, INTEGER if kind is int else NUMPY_INTEGER, QUANTITY)
    if kind is bool:
        return Cell(value, BOOLEAN, QUANTITY)
    if kind is str:
        return Cell(NAN, ORIGINAL, NO_DOMAIN)
    if isinstance(value, datetime):
        if value.utcoffset() is not None:
            return seconds(value - ZONED_EPOCH, ORIGINAL, ZONED_MOMENT)
        return seconds(value - EPOCH, DATETIME if kind is datetime else ORIGINAL, MOMENT)
    if isinstance(value, date):
        return seconds(value - EPOCH.date(), DATE if kind is date else ORIGINAL, MOMENT)
    if isinstance(value, timedelta):
        return seconds(value, TIMEDELTA if kind is timedelta else ORIGINAL, DURATION)
    if isinstance(value, time):
        since_midnight = datetime.combine(EPOCH, value, None) - EPOCH
        return seconds(since_midnight, TIME if value.tzinfo is None else ORIGINAL, TIME_OF_DAY)
    if isinstance(value, np.datetime64):
        return Cell((value - np.datetime64(0, "s")) / SECOND, ORIGINAL, MOMENT)
    if isinstance(value, np.timedelta64):
        return Cell(value / SECOND, ORIGINAL, DURATION)
    if isinstance(value, (numbers.Real, np.bool_)) or kind.__name__ == "Decimal":
        return Cell(float(value), ORIGINAL, QUANTITY)
    return Cell(NAN, ORIGINAL, NO_DOMAIN)


cdef object from_number(double x, Form form):
    if form == FLOAT:
        return x
    if form == INTEGER:
        return <long long>x
    if form <= NOT_A_NUMBER:
        return NAN if form == NOT_A_NUMBER else None
    if form == BOOLEAN:
        return x != 0
    if form == NUMPY_FLOAT or form == NUMPY_INTEGER:
        return float64(x) if form == NUMPY_FLOAT else int64(x)
    if form == DATE:
        return EPOCH.date() + timedelta(seconds=x)
    span = MICROSECOND * llround(x * 1e6)
    return span if form == TIMEDELTA else EPOCH + span if form == DATETIME else (EPOCH + span).time()


cdef object own_copy(object value):
    """A copy that the caller cannot change afterwards."""
    return copy.deepcopy(value) if isinstance(value, MUTABLE) else value


def domain_of(value):
    """The name of a value's domain, or None if it is no number or time."""
    return DOMAINS[<int>to_number(value).domain]


def number_of(value):
    """A number or a time as float64, times in seconds."""
    return to_number(value).x


def value_of(double x, domain):
    """A number as a value of a domain: the reverse of `number_of`."""
    if domain == "zoned date":
        return ZONED_EPOCH + timedelta(seconds=x)
    return from_number(
        x, {"date": DATETIME, "time of day": TIME, "duration": TIMEDELTA}.get(domain, FLOAT)
    )
