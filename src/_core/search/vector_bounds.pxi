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
# Under the cosine, vectors are first scaled to length 1, and (1 - cos) / 2 is a quarter of that square.

from libc.math cimport INFINITY, fabs, rint, sqrt, sqrtf

from dacl._core.entries.sketches cimport Sketch, SketchTable
from dacl._core.search.asked cimport AskedVector
from dacl._core.simd.bytes cimport nibble_dots


cdef enum:
    AT_ONCE = 256  # the most that one call bounds
    FETCH_AHEAD = 16  # sketches

cdef struct RoundedQuery:
    # Its bytes follow it in memory, and after them room for its numbers.
    float square  # r.r
    float share  # of the two squares that counts
    float per_dot  # twice the step of the bytes
    float middle  # what the bytes would sum to against nibbles of 7.5
    float per_error


cdef inline size_t rounded_query_size(const SketchTable* sketches) noexcept nogil:
    return 64 + 2 * sketches.stride * (1 + sizeof(double))


cdef inline signed char* bytes_in(const RoundedQuery* query) noexcept nogil:
    return <signed char*>query + 64


cdef inline double* numbers_in(const SketchTable* sketches, const RoundedQuery* query) noexcept nogil:
    return <double*>(bytes_in(query) + 2 * sketches.stride)


cdef void round_query(const SketchTable* sketches, RoundedQuery* query) noexcept nogil:
    """The caller has put the query's numbers in their place."""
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
        query[0] = RoundedQuery(0, 0, 0, 0, 0)  # float32 cannot bound this query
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
        2.0002 * (sqrt(square) + sqrt(error)),
    )


cdef void bound_squares(
    const SketchTable* sketches, const RoundedQuery* query, const int* places, int count, bint in_order,
    float* bounds,
) noexcept nogil:
    """Lower bounds on the squared distance to some vectors, whose places may be consecutive."""
    cdef int dots[AT_ONCE + 4]
    cdef Sketch gathered[AT_ONCE]
    cdef const Sketch* sketch = sketches.at + places[0] if in_order else gathered
    cdef const unsigned char* rows[4]
    cdef size_t stride = sketches.stride
    cdef RoundedQuery own = query[0]
    cdef float bound
    cdef int i, row
    if not in_order:
        for i in range(min(count, <int>FETCH_AHEAD)):
            fetch(sketches.nibbles + places[i] * stride, stride)
        for i in range(count):
            gathered[i] = sketches.at[places[i]]
    for i in range(0, count, 4):
        for row in range(4):
            rows[row] = sketches.nibbles + places[min(i + row, count - 1)] * stride
            if not in_order and i + row + FETCH_AHEAD < count:
                fetch(sketches.nibbles + places[i + row + FETCH_AHEAD] * stride, stride)
        nibble_dots(rows, stride, bytes_in(query), dots + i)
    for i in range(count):
        bound = own.share * (own.square + sketch[i].square) - own.per_error * sketch[i].error
        bound -= own.per_dot * sketch[i].step * (<float>dots[i] - own.middle)
        bounds[i] = bound if bound > 0 else 0  # also for NaN


cdef inline void prepare_vector(const AskedVector* asked, RoundedQuery* query) noexcept nogil:
    cdef double* numbers = numbers_in(asked.sketches, query)
    cdef double scale = 1 if asked.span else 1 / sqrt(asked.square) if asked.square else 0
    cdef int i
    if asked.numbers.size == 4:
        for i in range(asked.sketches.dimensions):
            numbers[i] = (<const float*>asked.numbers.data)[i] * scale
    else:
        for i in range(asked.sketches.dimensions):
            numbers[i] = (<const double*>asked.numbers.data)[i] * scale
    round_query(asked.sketches, query)


cdef inline void bound_vectors(
    const AskedVector* asked, const RoundedQuery* query, const int* codes, int count, bint in_order,
    float* bounds,
) noexcept nogil:
    cdef float per_span = min(1 / asked.span, 1e37) if asked.span else 0
    cdef int i
    bound_squares(asked.sketches, query, codes, count, in_order, bounds)
    if asked.span:
        for i in range(count):
            bounds[i] = min(<float>1, sqrtf(bounds[i]) * per_span) if bounds[i] < INFINITY else 1
    else:
        # The cosine itself is worked out to about 1e-15, and may come out that much too high.
        for i in range(count):
            bounds[i] = min(<float>1, max(<float>0, bounds[i] / 4 - <float>1e-12))
