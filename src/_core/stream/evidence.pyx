"""When the order of a stream is evidence of drift. The rule is ours.

Recency needs evidence that old cases near the query have become wrong. That the latest cases predict
the next one is not enough, since they also do so in any table that is sorted by one of its columns.
There, age is only that column in disguise, and says nothing about a query that lies elsewhere in it.

So what a stream has taught is used only for a query that could be its next case in every column. A
query gives its attributes, and `is_like_the_latest` sees whether it lies where the stream now is. It
does not give the target, so no query qualifies while each solution `continues_a_sort`.
"""

from libc.math cimport NAN

from dacl._core.search.distances cimport Term, local_distance
from dacl._core.tree.layout cimport row_at
from dacl._core.tree.store cimport find_slot, previous_live


cdef enum:
    STEP_MEMORY = 32  # scored cases
    FEWEST_STEPS = 16
    REACH = 20  # in usual steps. By Markov's inequality, at most one arrival in so many goes further
    LATEST = 3  # cases that a query is compared with, so that one odd case decides nothing
    LOOK_BACK = 400  # cases, among which to find those
    PROBES = 32  # stretches, spread evenly over the library
    STRETCH = 12  # cases in a row
    MOST_TURNS = 2  # as in two sorted tables, one after the other


cdef void learn_steps(const Question* question, Measure** measures, const double* previous) noexcept nogil:
    """Note how far an arrival lies from the solved case before it, in each attribute."""
    cdef const Term* term
    cdef Measure* measure
    cdef int i
    for i in range(question.term_count):
        term = &question.terms[i]
        measure = measures[term.column]
        measure.steps_seen = min(measure.steps_seen + 1, <int>STEP_MEMORY)
        measure.step += (local_distance(term, previous + term.axis) - measure.step) / measure.steps_seen


cdef int latest_solved(const Store* store, Target target, int64_t newest, const double** rows) noexcept nogil:
    cdef int slot = find_slot(store, newest), count = 0, _turn
    slot = slot if slot >= 0 else previous_live(store, store.end - 1)
    for _turn in range(LOOK_BACK):
        if slot < 0 or count == LATEST:
            break
        rows[count] = row_at(store, slot)
        count += rows[count][target.axis] == rows[count][target.axis]
        slot = previous_live(store, slot - 1)
    return count


cdef bint is_like_the_latest(
    const Question* question, Measure** measures, Target target, int64_t newest
) noexcept nogil:
    """Whether a query could be the next arrival: in no attribute is it many steps from the latest."""
    cdef const double* latest[LATEST]
    cdef const Term* term
    cdef double reach, nearest
    cdef int i, rank, count = -1
    for i in range(question.term_count):
        term = &question.terms[i]
        reach, nearest = REACH * measures[term.column].step, 1
        if reach >= 1 or measures[term.column].steps_seen < FEWEST_STEPS:
            continue
        if count < 0:
            count = latest_solved(&question.index.store, target, newest, latest)
        for rank in range(count):
            nearest = min(nearest, local_distance(term, latest[rank] + term.axis))
        if nearest > reach:
            return False
    return True


cdef double level_of_stretch(const Store* store, Target target, double solution, int64_t last) noexcept nogil:
    """Where the solutions up to an id stand, or NaN unless they are in order but for one stray.

    A class stands at 1 if it is the one in question, and otherwise at 0.
    """
    cdef double y[STRETCH]
    cdef int step, slot, count = 0, rises = 0, falls = 0
    for step in range(STRETCH):
        slot = find_slot(store, last - step)
        y[count] = row_at(store, slot)[target.axis] if slot >= 0 else NAN
        count += y[count] == y[count]
    for step in range(1, count):
        rises, falls = rises + (y[step] < y[step - 1]), falls + (y[step] > y[step - 1])
    if 2 * count < STRETCH or (rises + falls > 2 if target.classes else min(rises, falls) > 1):
        return NAN
    cdef double median = max(min(y[0], y[1]), min(max(y[0], y[1]), y[2]))
    return median == solution if target.classes else median


cdef bint continues_a_sort(const Store* store, Target target, double solution, int64_t newest) noexcept nogil:
    """Whether the latest solutions are in order, after earlier ones that do not keep coming back."""
    cdef double level, later = level_of_stretch(store, target, solution, newest)
    cdef int64_t probe, step, heading = 0, turns = 0
    if later != later:
        return False
    for probe in range(1, PROBES + 1):  # by id, since slots differ after a load
        level = level_of_stretch(store, target, solution, newest - (store.live - STRETCH) * probe // PROBES)
        step = (level > later) - (level < later)
        turns += step * heading < 0
        if turns > MOST_TURNS:
            return False
        heading, later = step or heading, level if level == level else later
    return heading != 0
