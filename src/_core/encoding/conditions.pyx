"""A value, a list or a range as one filter on a column. where.pyx builds all conditions from these."""

from libc.math cimport INFINITY

import re
from datetime import date, datetime, time
from importlib import import_module

from dacl._core.encoding.category_column cimport CategoryColumn
from dacl._core.encoding.cells cimport is_blank
from dacl._core.encoding.identity cimport (
    DAYS, DURATIONS, MOMENTS, QUANTITIES, TEXTS, TIMES_OF_DAY, ZONED_MOMENTS, Family, digits_of, family_of,
    values_in,
)
from dacl._core.encoding.number_column cimport NumberColumn, is_its_own_cell
from dacl._core.encoding.packed_column cimport PackedColumn
from dacl._core.encoding.tag_column cimport AskedTags, TagColumn
from dacl._core.encoding.vocabulary cimport refuse_foreign
from dacl._core.encoding.wanted cimport Wanted, pass_cells
from dacl._core.search.filters cimport ANY_TAG
from dacl._core.tree.layout cimport CODES, ENTRIES, NUMBERS, TAG_SETS, bits_for

cdef object BEYOND_MICROSECONDS = re.compile(r"[.,]\d{6}0*[1-9]")
cdef tuple TEXTUAL = ("text", "words")
cdef tuple NOT_VALUES = (dict, slice, re.Pattern)


cdef object narrow_filter(Filter* test, Column column, object condition, const Store* store, list errors):
    """Narrow a filter that passes any value. Returns what must outlive the search, if anything."""
    cdef bint is_range = type(condition) is tuple
    if is_range and (len(condition) != 2 or column.content == TAG_SETS):
        raise ValueError(
            f"where {column.name!r}: a tuple is a range (low, high), which {condition!r} "
            "cannot be; give a set or list for any of several values"
        )
    if not column.decided:
        return None
    test.has_codes = column.content == CODES or column.content == ENTRIES
    if column.content == TAG_SETS:
        return pass_tags(test, column, any_of(column, condition))
    if column.content == CODES:
        if is_range:
            low, high = from_json(column, condition[0]), from_json(column, condition[1])
            return pass_categories_between(test, column, low, high)
        return pass_codes(test, codes_for(column, any_of(column, condition)))
    if column.content == ENTRIES and not is_range and column.holds in TEXTUAL:
        codes = [(<PackedColumn>column).cell_of(value) for value in any_of(column, condition)]
        return pass_codes(test, [code for code in codes if code >= 0])
    if type(column) is not NumberColumn:
        if is_range and condition[0] is None and condition[1] is None:
            return None
        raise ValueError(
            f"where {column.name!r}: its values have no order, so a range can only be (None, None), "
            "which any of them passes" + ("; or give a set or list of texts" * (column.holds in TEXTUAL))
        )
    cdef Wanted wanted
    if not is_range:
        values = any_of(column, condition)
        for value in values:
            if not is_its_own_cell(column, value):
                values = [from_json(column, each) for each in values]
                wanted = Wanted.__new__(Wanted, values, values, True)
                wanted.narrow(test, column, store, errors)
                return wanted
        return pass_cells(test, values)
    low, high = from_json(column, condition[0]), from_json(column, condition[1])
    if (low is None or is_its_own_cell(column, low)) and (high is None or is_its_own_cell(column, high)):
        test.low = -INFINITY if low is None else low
        test.high = INFINITY if high is None else high
        if test.low <= test.high:
            return None
    check_ends(column, low, high)
    wanted = Wanted.__new__(Wanted, [low], [high], True)
    wanted.narrow(test, column, store, errors)
    # Only a range that its cells leave in doubt needs the slower look at its values.
    if test.intervals == NULL or test.intervals[0].sure_low > test.intervals[0].sure_high:
        if test.judge != NULL or test.low > test.high:
            check_order(column, wanted, low, high)
    return wanted


cdef inline object from_json(Column column, object value):
    """JSON has no dates, so a filter takes them as text in ISO 8601."""
    if type(value) is not str or (holds := times_in(column)) is None:
        return value
    if len(value) > 15 and BEYOND_MICROSECONDS.search(value):
        return with_nanoseconds(column, value, holds)
    try:
        if holds == "time of day":
            return time.fromisoformat(value)
        return date.fromisoformat(value) if len(value) <= 10 else datetime.fromisoformat(value)
    except ValueError:
        raise column.refusal(value, f"is not a {holds} in ISO 8601") from None


cdef object with_nanoseconds(Column column, str text, str holds):
    """`fromisoformat` would drop them, and so match another time."""
    try:
        if holds != "time of day" and datetime.fromisoformat(text):
            return import_module("pandas").Timestamp(text)
    except (ImportError, ValueError):
        pass
    raise column.refusal(text, "has nanoseconds, which only a date in ISO 8601 can have, and need pandas")


cdef object times_in(Column column):
    """What kind of times a column holds, as numbers or as categories; None if it has none, or has text."""
    if column.content != CODES:
        return column.holds if column.holds in ("date", "zoned date", "time of day") else None
    cdef const int* families = (<CategoryColumn>column).vocabulary.families
    if families[<int>TEXTS]:
        return None
    if families[<int>DAYS] or families[<int>MOMENTS] or families[<int>ZONED_MOMENTS]:
        return "date"
    return "time of day" if families[<int>TIMES_OF_DAY] else None


cdef int check_ends(Column column, object low, object high) except -1:
    for end in (low, high):
        if end is not None and is_blank(end):
            raise ValueError(f"where {column.name!r}: {end!r} cannot end a range; None leaves it open")
    return 0


cdef object runs_backwards(Column column, object low, object high):
    return ValueError(
        f"where {column.name!r}: the range {(low, high)!r} runs backwards; "
        "give a set or list for any of several values"
    )


cdef int check_order(Column column, Wanted wanted, object low, object high) except -1:
    least, greatest = wanted.ends(low, high)
    if least > greatest:
        raise runs_backwards(column, low, high)
    return 0


cdef list any_of(Column column, object condition):
    """The values that a condition lets pass."""
    if type(condition) is str or type(condition) is int or isinstance(condition, (str, bytes)):
        return [condition]
    if callable(condition) or isinstance(condition, NOT_VALUES):
        raise TypeError(
            f"where {column.name!r}: give a value, a set or list, a (low, high) tuple or a dict of "
            f"operators, not {condition!r}"
        )
    cdef list values = values_in(condition) if hasattr(condition, "__iter__") else [condition]
    if column.content == NUMBERS and type(condition) is list and len(values) == 2:
        if values[0] is None or values[1] is None:
            raise ValueError(
                f"where {column.name!r}: a list means any of its values, and None passes no "
                f"filter; a range is the tuple {tuple(values)!r}"
            )
    for value in values:
        if is_blank(value):
            return [each for each in values if not is_blank(each)]
    return values


cdef object pass_tags(Filter* test, TagColumn column, list wanted):
    cdef AskedTags tags = column.operand(wanted, NULL, None, True)
    test.kind, test.tags, test.bits = ANY_TAG, &tags.tags, tags.signature
    return tags


cdef object pass_codes(Filter* test, list codes):
    for code in codes:
        test.bits |= bits_for(CODES, code)
    return pass_cells(test, codes)


cdef list codes_for(CategoryColumn column, list values):
    cdef list codes = [], days = []
    cdef bint has_moments = column.vocabulary.families[<int>MOMENTS] > 0
    cdef int code
    for value in values:
        value = from_json(column, value)
        if has_moments and family_of(value) == DAYS:
            days.append(value)
            continue
        code = column.find(value)
        if code >= 0:
            codes.append(code)
        else:
            refuse_foreign(column.vocabulary, column, value)
    return codes + codes_within(column, Wanted(days, days, True), MOMENTS) if days else codes


cdef inline Family ordered_with(Family family) noexcept:
    return MOMENTS if family == DAYS else family


cdef list codes_within(CategoryColumn column, Wanted wanted, Family family):
    return [
        code for code, value in enumerate(column.vocabulary.values)
        if ordered_with(family_of(value)) == family and wanted.includes(value, digits_of(value))
    ]


cdef object pass_categories_between(Filter* test, CategoryColumn column, object low, object high):
    """Levels are in the order given, and numbers and times in their own. No other category has one."""
    check_ends(column, low, high)
    if column.closed or (low is None and high is None):
        test.low = -INFINITY if low is None else column.find(low)
        test.high = INFINITY if high is None else column.find(high)
        if test.low > test.high:
            raise runs_backwards(column, low, high)
        return None
    cdef Family family = ordered_with(family_of(high if low is None else low))
    for end in (low, high):
        if end is None:
            continue
        if not QUANTITIES <= family <= DURATIONS or ordered_with(family_of(end)) != family:
            raise ValueError(
                f"where {column.name!r}: a tuple or a comparison is a range, but categories such as {end!r} "
                "have no order; give a set or list for any of several values"
                + ", or declare the column Ordinal" * column.compared
            )
        if family != MOMENTS or not (
            column.vocabulary.families[<int>DAYS] or column.vocabulary.families[<int>MOMENTS]
        ):
            refuse_foreign(column.vocabulary, column, end)
    cdef Wanted wanted = Wanted([column.as_stored(low)], [column.as_stored(high)], True)
    check_order(column, wanted, low, high)
    return pass_codes(test, codes_within(column, wanted, family))
