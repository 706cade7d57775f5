"""From the conditions of `where` to the filters of a search."""

from libc.math cimport INFINITY, NAN, isfinite

from dacl._core.encoding.category_column cimport CategoryColumn
from dacl._core.encoding.cells cimport is_missing
from dacl._core.encoding.operands cimport AskedTags
from dacl._core.encoding.tag_column cimport TagColumn
from dacl._core.encoding.vocabulary cimport TagVocabulary
from dacl._core.tree.layout cimport CODES, NUMBERS, TAG_SETS, bits_for


cdef object narrow_filter(Filter* test, Column column, object condition):
    """Narrow a filter that passes any value. Returns what must outlive the search, if anything."""
    cdef bint is_range = type(condition) is tuple
    if is_range and (len(condition) != 2 or column.content == TAG_SETS):
        raise ValueError(
            f"where {column.name!r}: a tuple is a range (low, high), which {condition!r} "
            "cannot be; give a set or list for any of several values"
        )
    if not column.decided:
        return None
    if column.content == TAG_SETS:
        return pass_tags(test, column, any_of(column, condition))
    if not is_range:
        return pass_values(test, column, any_of(column, condition))
    if column.content == CODES and not column.closed:
        return pass_values(test, column, categories_between(column, condition[0], condition[1]))
    if condition[0] is not None:
        test.low = range_end(column, condition[0])
    if condition[1] is not None:
        test.high = range_end(column, condition[1])
    if test.low > test.high:
        raise ValueError(f"where {column.name!r}: the range {condition!r} runs backwards")
    return None


cdef object pass_tags(Filter* test, TagColumn column, list wanted):
    cdef AskedTags tags = AskedTags(column.vocabulary, column.tags(wanted))
    test.tags, test.bits = tags.tags, (<TagVocabulary>column.vocabulary).signature(tags.tags)
    return tags


cdef object pass_values(Filter* test, Column column, list wanted):
    cdef list cells = []
    cdef double x
    for value in wanted:
        x = cell_of(column, value)
        if column.content == NUMBERS and x == x:
            cells.append(x)
        elif x >= 0:
            cells.append(x)
            test.bits |= bits_for(CODES, x)
    cells.sort()
    test.low, test.high = INFINITY, -INFINITY
    if cells:
        test.low, test.high = cells[0], cells[len(cells) - 1]
    if len(cells) < 2:
        return None
    cdef bytearray memory = bytearray(len(cells) * sizeof(double))
    test.count, test.values = len(cells), <double*><char*>memory
    for i, x in enumerate(cells):
        (<double*>test.values)[i] = x
    return memory


cdef inline double cell_of(Column column, object value) except? -1:
    cdef double cell = NAN
    column.ask(value, &cell)
    return cell


cdef double range_end(Column column, object value) except? -1:
    if is_missing(value):
        raise ValueError(f"where {column.name!r}: {value!r} cannot end a range; None leaves it open")
    if isinstance(value, float) and not isfinite(value) and column.content == NUMBERS:
        return value
    return cell_of(column, value)


cdef list any_of(Column column, object condition):
    """The values that a condition lets pass. What would quietly pass nothing is refused."""
    if type(condition) is str or type(condition) is int or isinstance(condition, (str, bytes)):
        return [condition]
    if callable(condition) or isinstance(condition, (dict, slice)):
        raise TypeError(
            f"where {column.name!r}: give a value, a set or list, or a (low, high) tuple, "
            f"not {condition!r}"
        )
    if not hasattr(condition, "__iter__"):
        return [condition]
    cdef list wanted = list(condition)
    if column.content == NUMBERS and type(condition) is list and len(wanted) == 2:
        if wanted[0] is None or wanted[1] is None:
            raise ValueError(
                f"where {column.name!r}: a list means any of its values, and None passes no "
                f"filter; a range is the tuple {tuple(wanted)!r}"
            )
    return wanted


cdef list categories_between(CategoryColumn column, object low, object high):
    try:
        if low is not None and high is not None and high < low:
            raise ValueError(
                f"where {column.name!r}: the range {(low, high)!r} runs backwards; "
                "give a set or list for any of several values"
            )
        return [
            value for value in column.vocabulary.codes
            if (low is None or low <= value) and (high is None or value <= high)
        ]
    except TypeError:
        raise ValueError(
            f"where {column.name!r}: its values cannot be compared with {(low, high)!r}"
        ) from None
