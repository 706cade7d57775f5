from libc.float cimport DBL_MAX

from dacl._core.search.result cimport tie_key


cdef enum:
    MOST_KEYED = 16384  # so many pairs are sorted in cache, by short keys

cdef struct Pair:
    double distance
    int earlier  # these are slots
    int later

cdef enum Field:
    # Pairs are sorted by one of the first two, and then by the last two.
    DISTANCE
    TIE_KEY
    EARLIER
    LATER

cdef struct Deal:
    # Shares out the values of a field from `low` on, so that no greater one gets a lower bucket.
    Field field
    double low
    double zoom  # keeps `scale` finite where the values are very close
    double scale


cdef int sort_into(Pair* source, Pair* target, Py_ssize_t count, Field field, unsigned* keys) except -1 nogil
cdef int heed_signals(Py_ssize_t start, Py_ssize_t end) except -1 nogil


cdef inline double value_in(const Pair* pair, Field field) noexcept nogil:
    if field == DISTANCE:
        return min(pair.distance, DBL_MAX)
    if field == TIE_KEY:
        return tie_key(pair.distance)
    return pair.earlier if field == EARLIER else pair.later


cdef inline Deal deal_for(Field field, double low, double high, Py_ssize_t buckets) noexcept nogil:
    cdef double zoom = 1 if high - low > 1e-290 else 1e290
    return Deal(field, low, zoom, (buckets - 0.5) / ((high - low) * zoom) if high > low else 0)


cdef inline int bucket_of(const Pair* pair, Deal deal) noexcept nogil:
    return <int>((value_in(pair, deal.field) - deal.low) * deal.zoom * deal.scale)
