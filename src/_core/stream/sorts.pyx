"""Whether a stream is a table that was sorted by its target, whole or group by group. The rule is ours.

A query does not give the target, so it cannot show where in such a table it belongs. The order of the
solutions is then no evidence of drift, however well the latest case predicts the next.

Solutions that are only nearly in order could also be a trend, which is drift. The attributes tell: in a
sorted table they still predict the solution, whereas a trend makes the old cases as wrong as any others.
"""

from libc.math cimport NAN

from dacl._core.tree.layout cimport row_at
from dacl._core.tree.store cimport find_slot


cdef enum:
    PROBES = 32  # places to look at, spread evenly over a span of ids
    STRETCH = 12  # cases in a row
    MOST_TURNS = 2  # as in two sorted tables, one after the other
    ENDS = 3  # at which a sorted group may have ended, if the latest group is too young to tell


cdef double level_of_stretch(
    const Store* store, Target target, double solution, int64_t last, double slack
) noexcept nogil:
    """Where the solutions up to an id stand, or NaN unless they are in order but for one stray.

    A class stands at 1 if it is the one in question, and otherwise at 0. Steps of up to `slack` are none.
    """
    cdef double y[STRETCH]
    cdef int step, slot, count = 0, rises = 0, falls = 0
    for step in range(STRETCH):
        slot = find_slot(store, last - step)
        y[count] = row_at(store, slot)[target.axis] if slot >= 0 else NAN
        count += y[count] == y[count]
    for step in range(1, count):
        rises, falls = rises + (y[step] < y[step - 1] - slack), falls + (y[step] > y[step - 1] + slack)
    if 2 * count < STRETCH or (rises + falls > 2 if target.classes else min(rises, falls) > 1):
        return NAN
    cdef double median = max(min(y[0], y[1]), min(max(y[0], y[1]), y[2]))
    return median == solution if target.classes else median


cdef Order order_over(
    const Store* store, Target target, double solution, int64_t newest, int64_t span, double later,
    double slack,
) noexcept nogil:
    """Whether the solutions of the latest `span` cases move on, and do not keep coming back.

    `later` is the level of the latest stretch.
    """
    cdef double level
    cdef int64_t probe, step, heading = 0, turns = 0
    for probe in range(1, PROBES + 1):  # by id, since slots differ after a load
        level = level_of_stretch(store, target, solution, newest - (span - STRETCH) * probe // PROBES, slack)
        step = (level > later + slack) - (level < later - slack)
        turns += step * heading < 0
        if turns > MOST_TURNS:
            return UNSORTED
        heading, later = step or heading, level if step else later
    return SORTED if heading else CONSTANT


cdef int64_t span_of_group(const double** probes, int64_t span, int axis) noexcept nogil:
    """How far back the first probe's cell is shared, if no earlier probe has it again. Otherwise 0."""
    cdef double key = probes[0][axis], cell
    cdef int64_t group = 0
    cdef bint has_ended = False
    cdef int probe
    for probe in range(1, PROBES):
        if probes[probe] == NULL:
            continue
        cell = probes[probe][axis]
        if not (cell == key or (cell != cell and key != key)):
            has_ended = True
        elif has_ended:
            return 0
        else:
            group = span * probe // PROBES
    return group if has_ended else 0


cdef Order order_up_to(const Store* store, Target target, int64_t last, double slack) noexcept nogil:
    """The order of the solutions up to an id: in the library, or that case's group, or one within that."""
    cdef const double* probes[PROBES]
    cdef int64_t span = store.live, group
    cdef int probe, axis, slot = find_slot(store, last)
    cdef double solution = row_at(store, slot)[target.axis] if slot >= 0 else NAN
    cdef double level = level_of_stretch(store, target, solution, last, slack)
    cdef Order order
    if solution != solution or level != level:
        return UNSORTED
    while span > STRETCH and span >= store.live // PROBES:
        order = order_over(store, target, solution, last, span, level, slack)
        if order == CONSTANT and span == store.live:
            return UNSORTED  # one class is so common that the probes have met no other
        if order != UNSORTED:
            return order
        for probe in range(PROBES):
            slot = find_slot(store, last - span * probe // PROBES)
            probes[probe] = row_at(store, slot) if slot >= 0 else NULL
        group = 0
        for axis in range(store.width):
            if axis != target.axis:
                group = max(group, span_of_group(probes, span, axis))
        span = group
    return UNSORTED


cdef Order order_with_slack(const Store* store, Target target, int64_t newest, double slack) noexcept nogil:
    cdef Order order = UNSORTED
    cdef int end
    for end in range(ENDS if is_in_order(store, target, newest, slack) else 0):
        order = order_up_to(store, target, newest - 2 * end * store.live // PROBES, slack)
        if order != UNSORTED:
            break
    return order


cdef inline bint is_in_order(const Store* store, Target target, int64_t newest, double slack) noexcept nogil:
    cdef double level = level_of_stretch(store, target, 0, newest, slack)
    return level == level


cdef Order order_of_solutions(
    const Store* store, Target target, int64_t newest, double plain_loss, double blind_loss
) noexcept nogil:
    """Whether the solutions up to the id `newest` are those of a sorted table.

    The two losses are the recent ones of the plain vote, and of the solution of any earlier case.
    """
    cdef double slack = 0 if target.classes else blind_loss / 8
    cdef Order order = order_with_slack(store, target, newest, 0)
    # Where the plain vote is nearly always right, no old case has become wrong, whatever the order.
    if order == SORTED or (8 * plain_loss < blind_loss and is_in_order(store, target, newest, slack)):
        return SORTED
    if slack and plain_loss < 0.8 * blind_loss and order_with_slack(store, target, newest, slack) == SORTED:
        return SORTED
    return order
