"""Python values to cells and back."""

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

import numpy as np

import_datetime()

DOMAINS = (None, "number", "date", "zoned date", "time of day", "duration")

cdef object EPOCH = datetime(1970, 1, 1), ZONED_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
cdef object MICROSECOND = timedelta(microseconds=1), SECOND = np.timedelta64(1, "s")
cdef object float64 = np.float64, int64 = np.int64
cdef object datetime_type = datetime, date_type = date
cdef tuple MUTABLE = (list, dict, set, bytearray, np.ndarray, tuple)
cdef double EXACT_INTEGERS = 2.0 ** 53
cdef double EXACT_MICROSECONDS = 2.0 ** 32  # seconds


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


cdef Cell moment(object value) except *:
    """A date or datetime from its fields: arithmetic on a pandas Timestamp takes microseconds."""
    cdef bint plain = type(value) is datetime_type or type(value) is date_type
    # A Timestamp's year may lie beyond what the field can hold.
    cdef int64_t year = date_year(value) if plain else <int64_t>value.year
    cdef double whole = 86400.0 * days_since_epoch(year, date_month(value), date_day(value))
    if not PyDateTime_Check(value):
        return seconds(whole * 1e6, DATE if plain else ORIGINAL, MOMENT)
    whole += 3600 * datetime_hour(value) + 60 * datetime_minute(value) + datetime_second(value)
    cdef int fraction = datetime_microsecond(value)
    offset = None if datetime_tzinfo(value) is None else value.utcoffset()
    if not PyDelta_Check(offset):
        return seconds(whole * 1e6 + fraction, DATETIME if plain else ORIGINAL, MOMENT)
    whole -= 86400 * timedelta_days(offset) + timedelta_seconds(offset)
    return seconds(whole * 1e6 + (fraction - timedelta_microseconds(offset)), ORIGINAL, ZONED_MOMENT)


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
    if PyDate_Check(value):
        return moment(value)
    if isinstance(value, timedelta):
        return seconds(value // MICROSECOND, TIMEDELTA if kind is timedelta else ORIGINAL, DURATION)
    if isinstance(value, time):
        since_midnight = (datetime.combine(EPOCH, value, None) - EPOCH) // MICROSECOND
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
    if form == TIMEDELTA:
        return span
    return EPOCH + span if form == DATETIME else (EPOCH + span).time()


cdef object rebuild_value(double x, Form form, object reference):
    """The value of a cell. From CATEGORY on, a form needs the object that the cell refers to."""
    if form < CATEGORY:
        return from_number(x, form)
    if type(reference) is str:
        return reference
    return set(reference) if form == TAG_SET else own_copy(reference)


cdef object own_copy(object value):
    """A copy that the caller cannot change afterwards."""
    return copy.deepcopy(value) if type(value) is not str and isinstance(value, MUTABLE) else value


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
