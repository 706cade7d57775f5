"""Filters that few cases pass. A search of the trees would have to go far to meet k of them.

Where a column's store knows which cases those can be, they are listed, and the search measures just them.
"""

from libc.math cimport sqrt
from libc.stdint cimport int64_t, uint64_t

from dacl._core.entries.entries cimport cases_with
from dacl._core.entries.postings cimport Posted, entry_of
from dacl._core.search.asked cimport TagSet
from dacl._core.tree.store cimport slot_of_holder


cdef enum:
    POSTINGS_PER_CASE = 64  # reading so many costs about as much as listing and testing one case


cdef int most_listed(const Store* store) noexcept:
    """The trees look at a share of the cases that falls as more pass, and a list grows. They meet here."""
    return 16 + <int>(2 * sqrt(store.live))


cdef bytearray cases_with_all_tags(const Filter* test, const Store* store):
    """The slots of the cases that have the two rarest of a filter's tags, or None if they are too many."""
    cdef const TagSet* tags = test.tags
    cdef const Posted* rarest = NULL
    cdef const Posted* second = NULL
    cdef const Posted* posted
    cdef int i, j, code, slot, count = 0, most = most_listed(store)
    for i in range(tags.known):
        posted = &tags.postings.at[tags.tokens[i]]
        if rarest == NULL or posted.count < rarest.count:
            rarest, posted = posted, rarest
        if posted != NULL and (second == NULL or posted.count < second.count):
            second = posted
    if second != NULL and second.count > POSTINGS_PER_CASE * rarest.count:
        second = NULL
    cdef double share = 1 if second == NULL else <double>second.count / tags.head.entries.count
    if rarest == NULL or rarest.count * share > most:
        return None
    cdef bytearray memory = bytearray(0 if second == NULL else tags.head.entries.count // 8 + 8)
    cdef uint64_t* has_second = <uint64_t*><char*>memory
    for i in range(0 if second == NULL else second.count):
        code = entry_of(second.postings[second.start + i])
        has_second[code >> 6] |= 1ULL << (code & 63)
    cdef bytearray slots = bytearray(most * sizeof(int))
    cdef const int64_t* ids
    for i in range(rarest.count):
        code = entry_of(rarest.postings[rarest.start + i])
        if second != NULL and not has_second[code >> 6] >> (code & 63) & 1:
            continue
        for j in range(cases_with(&tags.head.entries.at[code], &ids)):
            if count == most:
                return None
            (<int*><char*>slots)[count] = slot = slot_of_holder(store, ids[j])
            count += slot >= 0
    return slots[:count * sizeof(int)]
