"""When the age of a case is evidence on a query. The rule is ours.

Recency needs evidence that old cases near the query have become wrong. That the latest cases predict
the next one is not enough, since they also do so in any table that is sorted by one of its columns.
There, age is only that column in disguise, and says nothing about a query that lies elsewhere in it.

So the evidence must come from where the query lies. Either the stream is there now, and the query
`is_like_the_latest`. Or the stream has left, come back and found other solutions than before, which a
sorted table never does: then `drop_outdated` takes the earlier visits out of the vote.
"""

from libc.math cimport fabs, sqrt

from dacl._core.search.distances cimport PLACE, Term, at_most_one, local_distance
from dacl._core.search.result cimport Hit
from dacl._core.stream.emphasis cimport loss_of
from dacl._core.stream.voters cimport MOST_VOTERS
from dacl._core.tree.layout cimport Store, id_at, row_at
from dacl._core.tree.store cimport find_slot, previous_live


cdef enum:
    STEP_MEMORY = 32  # scored cases
    FEWEST_STEPS = 16
    REACH = 20
    LATEST = 3  # cases that a query is compared with, so that one odd case decides nothing
    LOOK_BACK = 400  # cases, among which to find those
    FEWEST_WITNESSES = 3  # on each side of a change
    # With no change, a contrast is about chi-squared with one degree of freedom, less 1. So one place
    # in 400 passes this by chance.
    LEAST_CONTRAST = 8


cdef inline int count_gauges(const Term* term) noexcept nogil:
    """The ways to tell how far a stream moves. A table of places may be sorted by either coordinate."""
    return 3 if term.kind == PLACE else 1


cdef inline Measure* gauge_of(const Term* term, Measure** measures, int gauge) noexcept nogil:
    return measures[term.column].parts[gauge - 1] if gauge else measures[term.column]


cdef inline double gap_to(const Term* term, int gauge, const double* row) noexcept nogil:
    if gauge == 0:
        return local_distance(term, row + term.axis)
    cdef double degrees = fabs(row[term.axis + 2 + gauge] - term.cells[2 + gauge])
    return at_most_one(min(degrees, fabs(360 - degrees)) / 180)


cdef void learn_steps(const Question* question, Measure** measures, const double* previous) noexcept nogil:
    """Note how far an arrival lies from the solved case before it, in each attribute."""
    cdef Measure* measure
    cdef double gap
    cdef int i, gauge
    for i in range(question.term_count):
        for gauge in range(count_gauges(&question.terms[i])):
            measure = gauge_of(&question.terms[i], measures, gauge)
            gap = gap_to(&question.terms[i], gauge, previous)
            measure.steps_seen = min(measure.steps_seen + 1, <int>STEP_MEMORY)
            measure.step += (gap - measure.step) / measure.steps_seen
            measure.step_square += (gap * gap - measure.step_square) / measure.steps_seen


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


cdef inline double reach_of(const Measure* measure) noexcept nogil:
    """A gap that at most one arrival in REACH exceeds, by Markov's inequality or by Cantelli's."""
    cdef double variance = max(0.0, measure.step_square - measure.step * measure.step)
    if measure.steps_seen < FEWEST_STEPS:
        return 1
    return min(REACH * measure.step, measure.step + sqrt((REACH - 1) * variance) + 1e-9)


cdef bint is_near_one_of(
    const Question* question, Measure** measures, const double** rows, int count
) noexcept nogil:
    """Whether in each attribute the query is within the stream's reach of one of some cases."""
    cdef const Term* term
    cdef double reach, nearest
    cdef int i, rank, gauge
    for i in range(question.term_count):
        term = &question.terms[i]
        for gauge in range(count_gauges(term)):
            reach, nearest = reach_of(gauge_of(term, measures, gauge)), 1
            for rank in range(count):
                if nearest > reach:
                    nearest = gap_to(term, gauge, rows[rank])
            if nearest > reach:
                return False
    return True


cdef bint is_like_the_latest(
    const Question* question, Measure** measures, Target target, int64_t newest
) noexcept nogil:
    """Whether a query could be the next arrival."""
    cdef const double* latest[LATEST]
    cdef int count = latest_solved(&question.index.store, target, newest, latest)
    return is_near_one_of(question, measures, latest, count)


cdef inline bint is_within_reach(const Question* question, Measure** measures, int slot) noexcept nogil:
    cdef const double* row = row_at(&question.index.store, slot)
    return is_near_one_of(question, measures, &row, 1)


cdef bint left_between(const Question* question, Measure** measures, int earlier, int later) noexcept nogil:
    """Whether the stream was seen out of the query's reach between the cases in two slots."""
    cdef const Store* store = &question.index.store
    cdef int64_t first = id_at(store, earlier), gap = id_at(store, later) - first
    cdef int quarter, slot
    for quarter in range(1, 4):
        slot = find_slot(store, first + gap * quarter // 4)
        if slot >= 0 and not is_within_reach(question, measures, slot):
            return True
    return False


cdef int find_witnesses(const Search* search, Measure** measures, Target target, int* slots) noexcept nogil:
    """List the solved hits that are within the query's reach, oldest first, and count them."""
    cdef const Store* store = &search.question.index.store
    cdef int rank, slot, place, count = 0
    cdef double solution
    for rank in range(min(search.result.count, <int>MOST_VOTERS)):
        slot = search.result.hits[rank].slot
        solution = row_at(store, slot)[target.axis]
        if solution == solution and is_within_reach(&search.question, measures, slot):
            place = count
            while place and slots[place - 1] > slot:
                slots[place] = slots[place - 1]
                place -= 1
            slots[place], count = slot, count + 1
    return count


cdef void find_contrasts(Target target, const double* solutions, int count, double* contrasts) noexcept nogil:
    """For each place, how much the solutions before it differ from the rest.

    This is the energy statistic of Székely and Rizzo (2004), over the mean loss between two solutions.
    """
    cdef double with_earlier[MOST_VOTERS]
    cdef double with_later[MOST_VOTERS]
    cdef double loss, total = 0, among_old = 0, among_new, between, old, new
    cdef int i, j
    for i in range(count):
        with_earlier[i] = with_later[i] = contrasts[i] = 0
        for j in range(i):
            loss = loss_of(target, solutions[i], solutions[j])
            with_earlier[i] += loss
            with_later[j] += loss
            total += loss
    among_new = total
    for i in range(1, count - FEWEST_WITNESSES + 1):
        among_old += with_earlier[i - 1]
        among_new -= with_later[i - 1]
        if i >= FEWEST_WITNESSES and total > 0:
            old, new, between = i, count - i, total - among_old - among_new
            loss = between / (old * new) - among_old / (old * (old - 1)) - among_new / (new * (new - 1))
            contrasts[i] = loss * old * new * (count - 1) / total


cdef void drop_outdated(Search* search, Measure** measures, Target target) noexcept nogil:
    """If the solutions near the query changed between two visits of the stream, drop the earlier hits."""
    cdef int slots[MOST_VOTERS]
    cdef double solutions[MOST_VOTERS]
    cdef double contrasts[MOST_VOTERS]
    cdef Hit* hits = search.result.hits
    cdef int i, first_kept = 0, kept = 0, count = find_witnesses(search, measures, target, slots)
    cdef double best = LEAST_CONTRAST
    for i in range(count):
        solutions[i] = row_at(&search.question.index.store, slots[i])[target.axis]
    find_contrasts(target, solutions, count, contrasts)
    for i in range(1, count):
        if contrasts[i] > best and left_between(&search.question, measures, slots[i - 1], slots[i]):
            best, first_kept = contrasts[i], slots[i]
    for i in range(search.result.count):
        if hits[i].slot >= first_kept:
            hits[kept] = hits[i]
            kept += 1
    search.result.count = kept
