"""Python values to cells and back."""

cimport numpy as cnp
from cpython.datetime cimport (
    PyDate_Check, PyDateTime_Check, PyDelta_Check, date_day, date_month, date_year, datetime_hour,
    datetime_microsecond, datetime_minute, datetime_second, datetime_tzinfo, import_datetime,
    timedelta_days, timedelta_microseconds, timedelta_seconds,
)
from libc.math cimport INFINITY, NAN, fabs, llround
from libc.stdint cimport int64_t

import copy
import numbers
from datetime import UTC, date, datetime, time, timedelta
from fractions import Fraction

import numpy as np

from dacl._core.encoding.packing cimport Container, unpack

import_datetime()
cnp.import_array()

DOMAINS = (None, "number", "date", "zoned date", "time of day", "duration")

cdef object EPOCH = datetime(1970, 1, 1), ZONED_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
cdef object MICROSECOND = timedelta(microseconds=1)
cdef object float64 = np.float64, int64 = np.int64
cdef object datetime64 = np.datetime64, timedelta64 = np.timedelta64
cdef object datetime_type = datetime, date_type = date
cdef tuple MUTABLE = (list, dict, set, bytearray, np.ndarray, tuple)
cdef double EXACT_INTEGERS = 2.0 ** 53
cdef double EXACT_MICROSECONDS = 2.0 ** 32  # seconds
cdef object BILLION = 1_000_000_000
# In each of numpy's units that has a fixed length.
cdef dict NANOSECONDS = {
    "W": 604800 * BILLION, "D": 86400 * BILLION, "h": 3600 * BILLION, "m": 60 * BILLION, "s": BILLION,
    "ms": 1_000_000, "us": 1000, "ns": 1,
    "ps": Fraction(1, 1000), "fs": Fraction(1, 1_000_000), "as": Fraction(1, BILLION),
}
cdef object datetime_data = np.datetime_data


cpdef bint is_missing(object value) except -1:
    """None, NaN, NaT and pandas.NA all mean missing."""
    cdef type kind = type(value)
    if kind is str or kind is int:
        return False
    if kind is float or kind is float64:
        return <double>value != <double>value
    if kind is bool or kind is int64 or kind is datetime_type or kind is date_type:
        return False
    if value is None or kind.__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    if PyDate_Check(value):
        return False
    return isinstance(value, (numbers.Number, np.datetime64)) and bool(value != value)


cdef Form missing_form(object value) except ABSENT:
    return NONE if value is None else NOT_A_NUMBER if type(value) is float else ORIGINAL


cdef Cell seconds(double microseconds, Form form, Domain domain) noexcept:
    cdef double x = microseconds / 1e6
    return Cell(x, form if fabs(x) < EXACT_MICROSECONDS or form == DATE else ORIGINAL, domain)


cdef int64_t days_since_epoch(int64_t year, int month, int day) noexcept:
    """Hinnant's days_from_civil: with years that start in March, a leap day comes last."""
    year -= month <= 2
    cdef int64_t era = (year if year >= 0 else year - 399) // 400
    year -= 400 * era
    day += (153 * ((month + 9) % 12) + 2) // 5 - 1
    return 146097 * era + 365 * year + year // 4 - year // 100 + day - 719468


cdef struct Instant:
    int64_t seconds  # since the epoch
    int microseconds
    bint zoned


cdef Instant instant_of(object value) except *:
    """A date or datetime from its fields: arithmetic on a pandas Timestamp takes microseconds."""
    cdef bint plain = type(value) is datetime_type or type(value) is date_type
    # A Timestamp's year may lie beyond what the field can hold.
    cdef int64_t year = date_year(value) if plain else <int64_t>value.year
    cdef int64_t whole = 86400 * days_since_epoch(year, date_month(value), date_day(value))
    if not PyDateTime_Check(value):
        return Instant(whole, 0, False)
    whole += 3600 * datetime_hour(value) + 60 * datetime_minute(value) + datetime_second(value)
    offset = None if datetime_tzinfo(value) is None else value.utcoffset()
    if not PyDelta_Check(offset):
        return Instant(whole, datetime_microsecond(value), False)
    whole -= 86400 * timedelta_days(offset) + timedelta_seconds(offset)
    return Instant(whole, datetime_microsecond(value) - timedelta_microseconds(offset), True)


cdef object nanoseconds(object value):
    """A time, exactly: since the epoch, since midnight, or as a length. None if it has no such size."""
    cdef Instant instant
    if PyDate_Check(value):
        instant = instant_of(value)
        return instant.seconds * BILLION + 1000 * instant.microseconds + getattr(value, "nanosecond", 0)
    if PyDelta_Check(value):
        return value // MICROSECOND * 1000 + getattr(value, "nanoseconds", 0)
    if isinstance(value, time):
        return nanoseconds(datetime.combine(EPOCH, value, None))
    unit, count = datetime_data(value.dtype)
    if unit in NANOSECONDS:
        return NANOSECONDS[unit] * count * cnp.get_datetime64_value(value)
    # A month begins on a known day, but "a month" has no length.
    return nanoseconds(value.astype("M8[D]")) if type(value) is datetime64 else None


cdef Cell moment(object value) except *:
    cdef Instant instant = instant_of(value)
    cdef Domain domain = ZONED_MOMENT if instant.zoned else MOMENT
    cdef Form form = ORIGINAL
    if type(value) is date_type:
        form = DATE
    elif type(value) is datetime_type:
        form = ORIGINAL if instant.zoned else DATETIME
    elif getattr(value, "nanosecond", 0):
        return Cell(nanoseconds(value) / BILLION, ORIGINAL, domain)
    return seconds(instant.seconds * 1e6 + instant.microseconds, form, domain)


cdef double nearest_float(object number) except? -1:
    try:
        return float(number)
    except OverflowError:
        return INFINITY if number > 0 else -INFINITY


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
            x = nearest_float(value)
        if fabs(x) >= EXACT_INTEGERS:
            return Cell(x, ORIGINAL, QUANTITY)
        return Cell(x, INTEGER if kind is int else NUMPY_INTEGER, QUANTITY)
    if kind is bool:
        return Cell(value, BOOLEAN, QUANTITY)
    if kind is str:
        return Cell(NAN, ORIGINAL, NO_DOMAIN)
    if PyDate_Check(value):
        return moment(value)
    if kind is timedelta:
        return seconds(value // MICROSECOND, TIMEDELTA, DURATION)
    if isinstance(value, time):
        return seconds(nanoseconds(value) // 1000, TIME if value.tzinfo is None else ORIGINAL, TIME_OF_DAY)
    if PyDelta_Check(value) or kind is datetime64 or kind is timedelta64:
        size = nanoseconds(value)
        if size is not None:
            return Cell(size / BILLION, ORIGINAL, MOMENT if kind is datetime64 else DURATION)
    elif isinstance(value, (numbers.Real, np.bool_)) or kind.__name__ == "Decimal":
        return Cell(nearest_float(value), ORIGINAL, QUANTITY)
    return Cell(NAN, ORIGINAL, NO_DOMAIN)


cdef object from_number(double x, Form form):
    if form == FLOAT or form == FLOAT32 or form == FLOAT16:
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
    if form == TIMEDELTA:
        return span
    return EPOCH + span if form == DATETIME else (EPOCH + span).time()


cdef object rebuild_value(double x, Form form, object reference):
    """The value of a cell. `reference` is the object that it refers to, if its form has one."""
    if not has_reference(form):
        return from_number(x, form)
    if is_packed(form):
        return unpack(reference, <Container>(form - FIRST_PACKED))
    if type(reference) is str:
        return reference
    return set(reference) if form == TAG_SET else own_copy(reference)


cdef object own_copy(object value):
    """A copy that the caller cannot change afterwards."""
    if type(value) is str or not isinstance(value, MUTABLE):
        return value
    # A deep copy of a vector would take longer than searching for it.
    if cnp.PyArray_CheckExact(value) and cnp.PyArray_TYPE(value) != cnp.NPY_OBJECT:
        return cnp.PyArray_NewCopy(value, cnp.NPY_CORDER)
    if type(value) in (list, tuple, set):
        for item in value:
            if type(item) is not float and type(item) is not str and type(item) is not int:
                return copy.deepcopy(value)
        return type(value)(value)
    return copy.deepcopy(value)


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
