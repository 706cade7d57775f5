from libc.stdint cimport int64_t

from dacl._core.encoding.big_dict cimport BigDict, part_for
from dacl._core.encoding.cells cimport ABSENT, Form
from dacl._core.encoding.operands cimport Operand
from dacl._core.encoding.whole_column cimport Cells
from dacl._core.search.distances cimport Kind, Shape
from dacl._core.tree.layout cimport Content, Index, Store


cdef struct Range:
    # The least and the greatest stored value within the fences. engine/ranges.pyx keeps this.
    double low
    double high
    double fence_low
    double fence_high
    bint provisional
    double spread

cdef struct Measure:
    # What `compose` needs to make a column's term.
    int axis
    Kind kind
    bint has_operand  # whether each query makes one; the terms of other columns point to `shape`
    double weight  # 0 for a column that is not compared
    double scale  # 0 for what covers the range, the query and the two bounds
    double unknown
    double low
    double high
    Range range
    Measure** parts  # for a place, the three that keep its ranges
    Shape shape
    # What a stream has learned of the column. See stream/emphasis.pyx and stream/evidence.pyx.
    double emphasis
    bint weight_is_fixed
    double step
    double step_square
    int steps_seen


cdef class Mean:
    cdef double add(self, const double* cells, int sign) except? -1
    cdef double absorb(self, Mean other) except? -1


cdef class Column:
    cdef readonly object name
    cdef readonly str role
    cdef readonly object holds
    cdef readonly object attribute
    cdef readonly int number  # its place among the columns
    cdef public int axis  # where its cells begin in a row, once a schema has placed it
    cdef readonly int width  # how many cells it has
    cdef Content content
    cdef Measure measure
    cdef bint compared
    cdef bint is_scaled_by_range
    cdef bint follows_cases  # whether the cases count toward that range, and not its bounds alone
    cdef bint decided  # whether `holds` is known yet
    cdef public bint inferred  # whether its first value, and not the user, said what it holds
    cdef public bint takes_any_type  # whether a query may give a type that no case has had yet
    cdef bint closed  # whether it takes only the levels that its attribute lists
    cdef bint lenient  # whether it takes any value, since it is only carried along
    cdef bint has_store  # whether its cells refer to something that must be retained and released
    cdef bint lists_cases  # whether it must hear of each case that comes or goes
    cdef int solved  # in a target, how many stored cases have a value
    cdef list coded  # where its cell is a code, what each code stands for; otherwise None
    cdef BigDict originals  # by arrival id, the values that their cells cannot rebuild

    # A kind of column defines these.
    cdef Form encode(self, object value, double* cells) except ABSENT
    cdef int ask(self, object value, double* cells) except -1
    cdef bint copy_cells(self, Cells cells, double[:, :] asked) except -1
    cdef int put_cells(self, Store* store, int first, Cells cells, list originals) except -1
    cdef Operand operand(self, object value, const double* cells, list errors, bint alone)
    cdef Operand stored_operand(self, const double* cells, list errors, bint alone)
    cdef object stored(self, const double* cells)
    cdef object rebuild(self, const double* cells, Form form, object reference)
    cdef object typical(self, const double* cells)
    cdef int retain(self, const double* cells) except -1
    cdef int release(self, const double* cells) except -1
    cdef void count_case(self, const double* cells, int64_t case_id, int sign) noexcept
    cdef Mean new_mean(self)
    cdef tuple range_keepers(self)
    cdef void describe(self, Index* index) noexcept
    cdef Py_ssize_t nbytes(self) noexcept
    # The rest is the same for all.
    cdef Cells take(self, const Store* store, const int[::1] slots)
    cdef object refusal(self, object value, str problem)
    cdef int put(
        self, const Store* store, double* row, object value, Py_ssize_t number, list originals
    ) except -1
    cdef int put_list(self, Store* store, int first, list values, list originals) except -1
    cdef object reference(self, const double* cells, Form form, int64_t case_id)
    cdef object value(self, const Store* store, const double* row)

cdef object at_row(object error, Py_ssize_t row)


cdef inline void add_exactly(double* high, double* low, double x) noexcept nogil:
    """Add to a sum of twice float64's digits. This is Knuth's two-sum, done again for the low part."""
    cdef double total = high[0] + x, part = total - high[0]
    cdef double rest = (high[0] - (total - part)) + (x - part) + low[0]
    high[0] = total + rest
    part = high[0] - total
    low[0] = (total - (high[0] - part)) + (rest - part)


cdef inline object original_of(Column column, int64_t case_id):
    cdef object key = case_id
    return part_for(column.originals, key)[key]


cdef inline bint has_value(Column column, const double* row) noexcept nogil:
    return row[column.axis] == row[column.axis]
