# Lower bounds on the distance to vectors, from their sketches.
#
# Take the query and a vector less the centre, as r and y. Their squared distance is r.r + y.y - 2 r.y.
# The sketch y' lies within e of y. The query is rounded to bytes as r', within f of r. Then
#
#   r.y  =  r'.y' + r.(y - y') + (r - r').y'  <=  r'.y' + |r| e + f (|y| + e)
#
# by Cauchy and Schwarz, and r'.y' is an exact sum of small integers times two steps. To spare a square
# root for each vector, 2 f |y| <= (f / |r|) (r.r + y.y). So the squared distance is at least
#
#   (1 - f / |r|) (r.r + y.y)  -  2 r'.y'  -  2 (|r| + f) e
#
# An outline does the same for the parts of r and y along its axes. The product of what is left of them
# is at most that of their lengths, so twice that comes off the bound as well.
#
# Under the cosine, vectors are first scaled to length 1, and (1 - cos) / 2 is a quarter of that square.

from libc.math cimport INFINITY, fabs, rint, sqrt, sqrtf

from dacl._core.entries.sketches cimport Sketch, SketchTable, project, rest_of
from dacl._core.search.asked cimport AskedVector
from dacl._core.simd.bytes cimport nibble_dots
from dacl._core.simd.lanes cimport prefetch


cdef enum:
    AT_ONCE = 256  # the most that one call bounds
    FETCH_AHEAD = 24  # sketches
    USUAL_DEVIATIONS = 5

cdef struct RoundedQuery:
    # Its bytes follow it in memory, and after them room for its numbers.
    float square  # r.r
    float share  # of the two squares that counts
    float per_dot  # twice the step of the bytes
    float middle  # what the bytes would sum to against nibbles of 7.5
    float per_error
    float per_rest

cdef struct VectorWork:
    # What one search keeps of a vector. The things that it points to follow it in memory.
    const SketchTable* sketches
    RoundedQuery* whole
    const SketchTable* first_read  # the outlines if there are any, and otherwise the sketches
    RoundedQuery* rough  # the query for those
    float* all_bounds  # from those, by place
    Py_ssize_t gathered  # how many were read out of turn, or -1 once `all_bounds` is filled
    int leaves_to_skip  # before the outlines are tried again


cdef inline size_t rounded_query_size(const SketchTable* sketches) noexcept nogil:
    return 64 + 2 * sketches.stride * (1 + sizeof(double))


cdef inline size_t vector_work_size(const SketchTable* sketches, int places) noexcept nogil:
    return 64 + 2 * rounded_query_size(sketches) + all_bounds_size(places)


cdef inline signed char* bytes_in(const RoundedQuery* query) noexcept nogil:
    return <signed char*>query + 64


cdef inline double* numbers_in(const SketchTable* sketches, const RoundedQuery* query) noexcept nogil:
    return <double*>(bytes_in(query) + 2 * sketches.stride)


cdef void round_query(const SketchTable* sketches, RoundedQuery* query) noexcept nogil:
    """The caller has put the query's numbers in their place. They are left there, less the centre."""
    cdef double* numbers = numbers_in(sketches, query)
    cdef signed char* rounded = bytes_in(query)
    cdef double squares[16]
    cdef double errors[16]
    cdef double largest[16]
    cdef double square = 0, error = 0, widest = 1e-30, level
    cdef int i, lane, total = 0
    for i in range(sketches.dimensions):
        numbers[i] -= sketches.centre[i]
    for i in range(sketches.dimensions, 2 * sketches.stride):
        numbers[i] = 0
    for lane in range(16):
        squares[lane] = errors[lane] = largest[lane] = 0
    for i in range(0, 2 * sketches.stride, 16):
        for lane in range(16):
            squares[lane] += numbers[i + lane] * numbers[i + lane]
            largest[lane] = max(largest[lane], fabs(numbers[i + lane]))
    for lane in range(16):
        square, widest = square + squares[lane], max(widest, largest[lane])
    if not 1e-30 < square < 1e30:
        query[0] = RoundedQuery(0, 0, 0, 0, 0, 0)  # float32 cannot bound this query
        return
    cdef double step = widest / 127, per_step = 127 / widest
    for i in range(0, 2 * sketches.stride, 16):
        for lane in range(16):
            level = rint(numbers[i + lane] * per_step)
            errors[lane] += (numbers[i + lane] - level * step) * (numbers[i + lane] - level * step)
            rounded[i + lane] = <int>level
    for i in range(2 * sketches.stride):
        total += rounded[i]
    for lane in range(16):
        error += errors[lane]
    # No term of the bound is far larger than the two squares, so 1e-4 of them covers its own rounding.
    query[0] = RoundedQuery(
        square, max(0.0, 1 - sqrt(error / square) - 1e-4), 2 * step, 7.5 * total,
        2.0002 * (sqrt(square) + sqrt(error)), 0,
    )


cdef inline double* begin_vector(VectorWork* work, const SketchTable* sketches) noexcept nogil:
    """Lay out the memory, and return where the query's numbers go before `prepare_queries`."""
    cdef size_t size = rounded_query_size(sketches)
    cdef char* memory = <char*>work + 64
    work[0] = VectorWork(
        sketches, <RoundedQuery*>memory, sketches, <RoundedQuery*>memory, <float*>(memory + 2 * size), 0, 0
    )
    if sketches.outlines != NULL:
        work.first_read, work.rough = sketches.outlines, <RoundedQuery*>(memory + size)
    return numbers_in(sketches, work.whole)


cdef void prepare_queries(VectorWork* work) noexcept nogil:
    cdef const SketchTable* sketches = work.sketches
    cdef RoundedQuery* rough = work.rough
    round_query(sketches, work.whole)
    if sketches.outlines == NULL:
        return
    project(sketches, numbers_in(sketches, work.whole), numbers_in(sketches.outlines, rough))
    if work.whole.square:
        round_query(sketches.outlines, rough)
    if work.whole.square == 0 or rough.square == 0:
        rough[0] = RoundedQuery(0, 0, 0, 0, 0, 0)
        return
    rough.per_rest = 2 * rest_of(sketches, work.whole.square, rough.square)
    rough.square, rough.share = work.whole.square, max(0.0, rough.share - sketches.slack)


cdef inline void expect_usual_errors(VectorWork* work) noexcept nogil:
    """Make the bounds far tighter, and only very likely to hold. This is for approximate searches.

    A sketch's error points anywhere, so its part along a query has a deviation of its length over the root
    of the number of dimensions.
    """
    work.whole.per_error *= min(1.0, USUAL_DEVIATIONS / sqrt(work.sketches.dimensions))
    if work.rough != work.whole:
        work.rough.per_error *= min(1.0, USUAL_DEVIATIONS / sqrt(work.first_read.dimensions))


cdef inline void bounds_from_dots(
    RoundedQuery query, const Sketch* sketch, const int* dots, int count, float* bounds
) noexcept nogil:
    cdef float bound
    cdef int i
    for i in range(count):
        bound = query.share * (query.square + sketch[i].square) - query.per_error * sketch[i].error
        bound -= query.per_rest * sketch[i].rest
        bound -= query.per_dot * sketch[i].step * (<float>dots[i] - query.middle)
        bounds[i] = bound if bound > 0 else 0  # also for NaN


cdef inline void dots_in_order(
    const unsigned char* nibbles, size_t stride, const signed char* query, int count, int* dots
) noexcept nogil:
    cdef const unsigned char* rows[4]
    cdef Py_ssize_t i, row
    for i in range(0, count, 4):
        for row in range(4):
            rows[row] = nibbles + (i + row) * stride
        nibble_dots(rows, stride, query, dots + i)


cdef void bound_run(const VectorWork* work, int first, int count, float* bounds) noexcept nogil:
    """Rough lower bounds on the squared distance to the vectors at some consecutive places."""
    cdef const SketchTable* sketches = work.first_read
    cdef const unsigned char* nibbles = sketches.nibbles + <size_t>first * sketches.stride
    cdef int dots[AT_ONCE + 4]
    if sketches.stride == 64:  # as most outlines have. A constant leaves no inner loop
        dots_in_order(nibbles, 64, bytes_in(work.rough), count, dots)
    else:
        dots_in_order(nibbles, sketches.stride, bytes_in(work.rough), count, dots)
    bounds_from_dots(work.rough[0], sketches.at + first, dots, count, bounds)


cdef inline void gather_dots(
    const SketchTable* sketches, size_t stride, const signed char* query, const int* places, int count,
    int* dots, Sketch* gathered,
) noexcept nogil:
    cdef const unsigned char* nibbles = sketches.nibbles
    cdef const Sketch* at = sketches.at
    cdef const unsigned char* rows[4]
    cdef Py_ssize_t i, row, place
    for i in range(min(count, <int>FETCH_AHEAD)):
        fetch(nibbles + places[i] * stride, stride)
        prefetch(at + places[i])
    for i in range(0, count, 4):
        for row in range(4):
            place = places[min(i + row + FETCH_AHEAD, count - 1)]
            fetch(nibbles + place * stride, stride)
            prefetch(at + place)
            place = places[min(i + row, count - 1)]
            rows[row], gathered[i + row] = nibbles + place * stride, at[place]
        nibble_dots(rows, stride, query, dots + i)


cdef void bound_scattered(
    const SketchTable* sketches, const RoundedQuery* query, const int* places, int count, float* bounds
) noexcept nogil:
    """Lower bounds on the squared distance to the vectors at any places."""
    cdef int dots[AT_ONCE + 4]
    cdef Sketch gathered[AT_ONCE + 4]
    if sketches.stride == 64:
        gather_dots(sketches, 64, bytes_in(query), places, count, dots, gathered)
    else:
        gather_dots(sketches, sketches.stride, bytes_in(query), places, count, dots, gathered)
    bounds_from_dots(query[0], gathered, dots, count, bounds)


cdef inline void prepare_vector(const AskedVector* asked, VectorWork* work) noexcept nogil:
    cdef double* numbers = begin_vector(work, asked.sketches)
    cdef double scale = 1 if asked.span else 1 / sqrt(asked.square) if asked.square else 0
    cdef int i
    if asked.numbers.size == 4:
        for i in range(asked.sketches.dimensions):
            numbers[i] = (<const float*>asked.numbers.data)[i] * scale
    else:
        for i in range(asked.sketches.dimensions):
            numbers[i] = (<const double*>asked.numbers.data)[i] * scale
    prepare_queries(work)


cdef inline void as_local_distances(const AskedVector* asked, int count, float* bounds) noexcept nogil:
    """Turn bounds on squared distances into bounds on the measure's own."""
    cdef float per_span = min(1 / asked.span, 1e37) if asked.span else 0
    cdef int i
    if asked.span:
        for i in range(count):
            bounds[i] = min(<float>1, sqrtf(bounds[i]) * per_span) if bounds[i] < INFINITY else 1
    else:
        # The cosine itself is worked out to about 1e-15, and may come out that much too high.
        for i in range(count):
            bounds[i] = min(<float>1, max(<float>0, bounds[i] / 4 - <float>1e-12))


cdef void bound_first_vectors(const AskedVector* asked, VectorWork* work, int places) noexcept nogil:
    cdef int first, count
    for first in range(0, places, 256):
        count = min(<int>AT_ONCE, places - first)
        bound_run(work, first, count, work.all_bounds + first)
        as_local_distances(asked, count, work.all_bounds + first)


cdef inline void bound_all_vectors(const AskedVector* asked, VectorWork* work) noexcept nogil:
    bound_first_vectors(asked, work, asked.head.entries.count)
    work.gathered = -1


cdef inline void bound_vectors(
    const AskedVector* asked, VectorWork* work, const int* codes, int count, float* bounds
) noexcept nogil:
    """Rough bounds."""
    cdef int i
    if work.gathered < 0:
        for i in range(count):
            bounds[i] = work.all_bounds[codes[i]]
    else:
        work.gathered += count
        bound_scattered(work.first_read, work.rough, codes, count, bounds)
        as_local_distances(asked, count, bounds)


cdef inline void refine_vectors(
    const AskedVector* asked, const VectorWork* work, const int* codes, int count, float* bounds
) noexcept nogil:
    """Closer bounds than outlines give."""
    bound_scattered(work.sketches, work.whole, codes, count, bounds)
    as_local_distances(asked, count, bounds)
