"""The language of `where`, which is the same in Python and as JSON, turned into the filters of a search.

A dict gives a condition for each of some columns, and a case must meet them all. A list gives such dicts,
of which it must meet one. A condition is a short form, as in conditions.pyx, or a dict of operators.
"""

from libc.math cimport INFINITY

import operator

from dacl._core.encoding.cells cimport is_blank, to_number
from dacl._core.encoding.column cimport Column
from dacl._core.encoding.conditions cimport any_of, narrow_filter
from dacl._core.encoding.identity cimport TUPLES, values_in
from dacl._core.encoding.schema cimport DEPARTED
from dacl._core.encoding.wanted cimport pass_cells
from dacl._core.search.distances cimport EARTH_RADIUS
from dacl._core.search.filters cimport ALL_TAGS, ANY_SET, CIRCLE, IDS, NEGATION, Filter
from dacl._core.search.question cimport require_value
from dacl._core.tree.layout cimport TAG_SETS

from dacl.checks import suggestion

OPERATORS = ("<", "<=", ">", ">=", "in", "not", "all", "missing", "within")
OTHER_SPELLINGS = {"!=": 'write "not"', "==": "give the value itself", "=": "give the value itself"}


cdef enum:
    MOST_FILTERS = 100000
    DEEPEST = 20


cdef class Filtered(Searcher):
    """The part of a Query that its filters need."""


cdef inline Filter* add_filter(Filtered query, int axis) except NULL:
    """A filter that any value passes. It may move when the next is added."""
    if query.search.question.filter_count >= MOST_FILTERS:
        raise ValueError(f"where takes at most {MOST_FILTERS:,} tests; a list of values is only one")
    query.reserve_filters(query.search.question.filter_count + 1)
    return require_value(&query.search.question, axis)


cdef inline int begin_negation(Filtered query) except -1:
    add_filter(query, 0).kind = NEGATION
    return query.search.question.filter_count


cdef inline int end_negation(Filtered query, int first) except -1:
    query.search.question.filters[first - 1].size = query.search.question.filter_count - first
    return 0


cdef int match_nothing(Filtered query) except -1:
    return end_negation(query, begin_negation(query))


cdef int add_where(Filtered query, object where) except -1:
    cdef int any_one, this_one
    if type(where) is dict or not isinstance(where, (list, tuple)):
        return add_columns(query, where)
    if len(where) == 1:
        return add_columns(query, where[0])
    any_one = begin_negation(query)
    for alternative in where:
        this_one = begin_negation(query)
        add_columns(query, alternative)
        end_negation(query, this_one)
    return end_negation(query, any_one)


cdef int add_columns(Filtered query, object conditions) except -1:
    if type(conditions) is not dict:
        if not hasattr(conditions, "items"):
            kind = type(conditions).__name__
            raise TypeError(f"where must be a dict by column name or a list of such, not a {kind}")
        conditions = dict(conditions.items())
    for name, condition in (<dict>conditions).items():
        add_condition(query, query.schema.asked_column(name), condition, 0)
    return 0


cdef int add_condition(Filtered query, Column column, object condition, int depth) except -1:
    if not isinstance(condition, dict):
        return add_short_form(query, column, condition)
    if not condition or depth > DEEPEST:
        problem = "is nested too deeply" if condition else f"needs one of {', '.join(OPERATORS)}"
        raise ValueError(f"where {column.name!r}: the condition {problem}")
    for name, given in condition.items():
        if name not in OPERATORS:
            advice = OTHER_SPELLINGS.get(name) or suggestion(name, OPERATORS)
            raise ValueError(f"where {column.name!r}: unknown operator {name!r}; {advice}")
        if is_blank(given):
            raise ValueError(f'where {column.name!r}: {name!r} cannot take {given!r}; use "missing"')
        if name == "in":
            add_short_form(query, column, any_of(column, given))
        elif name == "not":
            add_negation(query, column, given, depth)
        elif name == "missing":
            add_missing(query, column, given)
        elif name == "all":
            add_all_tags(query, column, given)
        elif name == "within":
            add_circle(query, column, given)
        else:
            add_comparison(query, column, name, given)
    return 0


cdef int add_short_form(Filtered query, Column column, object condition) except -1:
    if column is DEPARTED:
        return match_nothing(query)  # no case has a value there
    needed = narrow_filter(
        add_filter(query, column.axis), column, condition, &query.search.question.index.store, query.errors
    )
    if needed is not None:
        query.alive.append(needed)
    return 0


cdef int add_negation(Filtered query, Column column, object condition, int depth) except -1:
    if isinstance(condition, (list, set)) and any([is_blank(value) for value in condition]):
        raise ValueError(f'where {column.name!r}: a missing cell always passes "not"; use "missing"')
    cdef int first = begin_negation(query)
    add_condition(query, column, condition, depth + 1)
    return end_negation(query, first)


cdef int add_comparison(Filtered query, Column column, str sign, object end) except -1:
    """A strict comparison is the closed one without its end, so that it is as exact as equality is."""
    if column.content == TAG_SETS or (hasattr(end, "__iter__") and not isinstance(end, (str, bytes, tuple))):
        raise ValueError(f"where {column.name!r}: cannot compare its values with {end!r} by {sign!r}")
    add_short_form(query, column, (None, end) if sign[0] == "<" else (end, None))
    return 0 if len(sign) == 2 else add_negation(query, column, (end, end), 0)


cdef int add_missing(Filtered query, Column column, object wanted) except -1:
    if wanted not in (True, False):
        raise ValueError(f'where {column.name!r}: "missing" takes True or False, not {wanted!r}')
    cdef int first = begin_negation(query) if wanted else 0
    if column is DEPARTED:
        match_nothing(query)
    elif column.content == TAG_SETS:
        add_filter(query, column.axis).kind = ANY_SET
    else:
        add_filter(query, column.axis)
    return end_negation(query, first) if wanted else 0


cdef int add_all_tags(Filtered query, Column column, object tags) except -1:
    if not column.decided:
        return match_nothing(query)
    if column.content != TAG_SETS:
        raise ValueError(f'where {column.name!r}: "all" needs a column of tags')
    add_short_form(query, column, any_of(column, tags))
    cdef Filter* test = &query.search.question.filters[query.search.question.filter_count - 1]
    test.kind = ALL_TAGS
    return match_nothing(query) if test.tags.known < test.tags.size else 0


cdef int add_circle(Filtered query, Column column, object circle) except -1:
    if not column.decided:
        return match_nothing(query)
    if column.holds != "place":
        raise ValueError(f'where {column.name!r}: "within" needs a column that is declared a Location')
    if not isinstance(circle, (list, tuple)) or len(circle) != 2 or not hasattr(circle[0], "__len__"):
        raise ValueError(f'where {column.name!r}: "within" takes [[latitude, longitude], km], not {circle!r}')
    cdef double radius = to_number(circle[1]).x
    if not radius >= 0 or hasattr(circle[1], "total_seconds"):
        raise ValueError(f"where {column.name!r}: a radius is 0 km or more, not {circle[1]!r}")
    cdef bytearray memory = bytearray(column.width * sizeof(double))
    cdef double* centre = <double*><char*>memory
    cdef Filter* test
    cdef int axis
    query.alive.append(memory)
    column.encode(circle[0], centre)
    # No place in the circle is further than its radius along x, y or z, and the trees can test that.
    for axis in range(3 if radius < INFINITY else 0):
        test = add_filter(query, column.axis + axis)
        test.low = centre[axis] - radius / EARTH_RADIUS - 1e-12
        test.high = centre[axis] + radius / EARTH_RADIUS + 1e-12
    test = add_filter(query, column.axis)
    test.kind, test.centre, test.high = CIRCLE, centre, radius
    return 0


cdef int add_exclusion(Filtered query, object ids) except -1:
    """An id that no case has is passed over, since its case may just have gone."""
    cdef Column key = query.schema.key
    cdef bint is_one = isinstance(ids, (str, bytes)) or not hasattr(ids, "__iter__")
    if isinstance(ids, tuple) and key is not None:
        is_one = query.schema.key.vocabulary.families[<int>TUPLES] > 0
    cdef list listed = [each for each in ([ids] if is_one else values_in(ids)) if not is_blank(each)]
    if key is not None:
        return add_negation(query, key, listed, 0)
    for case_id in listed:
        if isinstance(case_id, bool) or not hasattr(case_id, "__index__"):
            raise TypeError(f"exclude: the ids of this library are whole numbers, and {case_id!r} is not")
    return add_arrival_exclusion(query, [operator.index(case_id) for case_id in listed])


cdef int add_arrival_exclusion(Filtered query, list ids) except -1:
    cdef int first = begin_negation(query)
    cdef Filter* test = add_filter(query, query.width)
    test.kind = IDS
    query.alive.append(pass_cells(test, ids))
    return end_negation(query, first)
