# Lower bounds on the edit distance to texts, from counts of their letters.
#
# Whatever their order, two texts cannot match in more letters than they have in common. Letters share
# 32 counts, which can only raise that number.

from dacl._core.search.asked cimport DAMERAU, INDEL, JARO, AskedText
from dacl._core.simd.bytes cimport shared_count


cdef void bound_texts(const AskedText* asked, const int* codes, int count, float* bounds) noexcept nogil:
    cdef float lengths[AT_ONCE]
    cdef float own = asked.length, similarity
    cdef int i
    for i in range(count):
        bounds[i] = shared_count(asked.own.counts, asked.letters[codes[i]].counts)
        lengths[i] = asked.lengths[codes[i]]
    if asked.length >= 255:  # its counts may have stopped short
        for i in range(count):
            bounds[i] = min(own, lengths[i])
    for i in range(count):
        if asked.method <= DAMERAU:
            similarity = bounds[i] / max(own, lengths[i])
        elif asked.method == INDEL:
            similarity = 2 * bounds[i] / (own + lengths[i])
        else:
            similarity = (bounds[i] / own + bounds[i] / lengths[i] + 1) / 3
            if asked.method != JARO:
                similarity += <float>0.4 * (1 - similarity)  # the most that a common start can add
        # An empty text gives NaN, and so no bound.
        bounds[i] = <float>0.999999 - similarity if similarity < <float>0.999999 else 0


cdef void bound_all_texts(const AskedText* asked, float* bounds) noexcept nogil:
    cdef int codes[AT_ONCE]
    cdef int entries = asked.head.entries.count, first, i
    for first in range(0, entries, 256):
        for i in range(AT_ONCE):
            codes[i] = first + i
        bound_texts(asked, codes, min(<int>AT_ONCE, entries - first), bounds + first)
