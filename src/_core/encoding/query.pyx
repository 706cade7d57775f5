"""From a query and its options to the question of a search.

Every verb hands its options to `Query.set_options`, so that is where a new option is read.
`dacl.options.QueryOptions` declares it, a field of `Question` holds it, and `Searcher.clear` resets it.
"""

cimport cython
from libc.math cimport INFINITY, NAN, asin, sqrt
from libc.stdlib cimport free, malloc

from collections.abc import Hashable
from numbers import Real

from dacl._core.encoding.cells cimport is_missing
from dacl._core.encoding.column cimport has_value
from dacl._core.encoding.schema cimport DEPARTED
from dacl._core.encoding.where cimport add_exclusion, add_where, match_nothing
from dacl._core.search.distances cimport (
    EARTH_RADIUS, NOMINAL, OVERFLOWING, PLACE, SHAPED, TABLE, Term, is_plain,
)
from dacl._core.search.searcher cimport run_search
from dacl._core.tree.layout cimport Index

from dacl.checks import checked_weight, positive_integer, suggestion
from dacl.options import QueryOptions

cdef dict OPTIONS = dict(QueryOptions.__annotations__)


cdef double kilometres_across(const Measure* measure, const double* place) noexcept nogil:
    """The arc over the diagonal of the box that holds the stored places, less wild ones, and one more."""
    cdef const Measure* part
    cdef double square = 0, side
    cdef int axis
    if measure.shape.spans[1]:
        return 1  # a span takes its place
    for axis in range(3):
        part = measure.parts[axis]
        side = max(part.range.high, part.high, place[axis]) - min(part.range.low, part.low, place[axis])
        square += side * side
    return max(measure.high, 2 * EARTH_RADIUS * asin(min(1.0, sqrt(square) / 2)))


cdef void compose(
    Question* question, const Recipe* recipe, const double* row, const void** operands
) noexcept nogil:
    """Make one term for each attribute that has a value and a weight, in the order of the columns."""
    cdef const Measure* measure
    cdef Term* term = question.terms
    cdef double low, high, total = 0
    cdef int column, axis
    for column in range(recipe.count):
        measure = recipe.measures[column]
        axis = measure.axis
        if row[axis] != row[axis] or recipe.weights[column] == 0:
            continue
        term.column, term.axis, term.kind = column, axis, measure.kind
        term.value, term.weight, term.scale = row[axis], recipe.weights[column], measure.scale
        term.operand = operands[column] if measure.has_operand else &measure.shape
        if term.kind == TABLE and term.operand == NULL:
            term.kind = NOMINAL  # a category outside the table is like itself only
        term.unknown = measure.unknown
        if term.unknown < 1 and is_plain(term.kind):
            # The plain kernels know only 1 for a missing cell. The column's shape is the same ramp.
            term.kind, term.operand = SHAPED, &measure.shape
        if term.kind == PLACE:
            term.cells, term.scale = row + axis, kilometres_across(measure, row + axis) or 1
        elif term.scale == 0:
            low = min(measure.range.low, measure.low, term.value)
            high = max(measure.range.high, measure.high, term.value)
            term.scale = high - low if high > low else 1
            if term.scale == INFINITY and measure.shape.spans[0] == 0:
                term.kind, term.scale = OVERFLOWING, high / 2 - low / 2
        total += term.weight
        term += 1
    question.term_count, question.weight = term - question.terms, total or 1


cdef object asks_nothing(Schema schema, const double* row):
    cdef Column column
    for column in schema.columns:
        if column.compared and has_value(column, row):
            return ValueError("the weights of the attributes that the query gives are all zero")
    return ValueError("the query asks nothing: it gives a value for no attribute")


cdef bint gives_departed(Schema schema, dict given) except -1:
    return any([schema.asked_column(name) is DEPARTED and not is_missing(given[name]) for name in given])


cdef dict by_column(str option, object given):
    if type(given) is dict:
        return given
    if not hasattr(given, "items"):
        raise TypeError(f"{option} must be a dict by column name, not a {type(given).__name__}")
    return dict(given.items())


cdef inline bint is_plain_weight(object weight) except -1:
    if type(weight) is float:
        return 0 <= <double>weight <= 1e100
    return type(weight) is int and 0 <= weight <= 1_000_000


@cython.final
cdef class Query(Filtered):
    """One query on a table with its options, and the search that answers it."""

    def __cinit__(self, int width):
        self.row = <double*>malloc((2 * width + 1) * sizeof(double))
        self.operands = <const void**>malloc((width + 1) * sizeof(void*))
        if self.row == NULL or self.operands == NULL:
            raise MemoryError()
        self.recipe.weights, self.alive, self.errors = self.row + width, [], []

    def __dealloc__(self):
        free(self.row)
        free(self.operands)

    cdef int start(self, Schema schema, bint takes_any_name) except -1:
        """Begin with no terms, and the library's own weights."""
        cdef int column
        if schema is not self.schema:
            self.last_names, self.last_columns = list(schema.names), list(schema.columns)
            self.schema, self.recipe.count = schema, schema.count
        if self.preferred is not None or self.distinct is not None:
            self.preferred = self.distinct = None
        self.recipe.measures, self.diversity = schema.measures, 0
        self.takes_any_name, self.reweighted = takes_any_name, False
        self.search.question.term_count, self.search.question.weight = 0, 1
        if self.alive:
            self.alive = []
        for column in range(schema.count):
            self.recipe.weights[column] = schema.measures[column].weight
        return 0

    cdef int set_options(self, dict options) except -1:
        cdef str name
        for name, value in options.items():
            if value is None and name in OPTIONS:
                continue
            if name == "where" and not self.takes_any_name:
                add_where(self, value)
            elif name == "search":
                self.set_strategy(value)
            elif name == "probe":
                self.set_probe(positive_integer(name, value))
            elif self.takes_any_name and name in OPTIONS:
                pass  # the others name columns or cases, and there are none yet
            elif name == "weights":
                self.set_weights(by_column(name, value))
            elif name == "exclude":
                add_exclusion(self, value)
            elif name == "prefer":
                self.preferred = Preferred(self.schema, self, by_column(name, value))
                self.recipe.measures, self.reweighted = self.preferred.measures, True
            elif name == "distinct" or name == "diversity":
                self.set_selection(name, value)
            else:
                raise TypeError(f"unexpected keyword argument {name!r}; {suggestion(name, OPTIONS)}")
        return 0

    cdef int set_probe(self, object count) except -1:
        cdef const Index* index = self.search.question.index
        # A flat library has no meta-cases, and its one tree is searched in any case.
        if index.tree_count and index.trees[0].centre != NULL:
            self.search.question.probe = min(count, index.tree_count)
        return 0

    cdef int set_weights(self, dict weights) except -1:
        cdef Column column
        self.reweighted = True
        for name, weight in weights.items():
            column = self.schema.asked_column(name)
            if column is DEPARTED:
                continue
            if not column.compared:
                raise ValueError(f"{name!r} is not compared, so it cannot have a weight")
            if not is_plain_weight(weight):
                weight = checked_weight(weight, name)
            self.recipe.weights[column.number] = weight
        return 0

    cdef int set_selection(self, str name, object value) except -1:
        """engine/selection.pyx acts on these two options."""
        if name == "diversity":
            if not isinstance(value, Real) or not 0 <= value <= 1:
                raise ValueError(f"diversity must be from 0 to 1, not {value!r}")
            self.diversity, self.has_operands = value, len(self.schema.with_operands) > 0
            return 0
        if not isinstance(value, Hashable):
            raise TypeError(f"distinct must be the name of one column, not {value!r}")
        cdef Column column = self.schema.asked_column(value)
        if column.holds in ("tags", "place"):
            raise ValueError(f"distinct: each value of {value!r} is several, so it names no one kind")
        self.distinct, self.seen = None if column is DEPARTED else column, {}
        return 0

    cdef const void* operand(self, Column column, object value, const double* row, bint alone) except? NULL:
        return self.keep(column.operand(value, row + column.axis, self.errors, alone))

    cdef const void* stored_operand(self, Column column, const double* row, bint alone) except? NULL:
        return self.keep(column.stored_operand(row + column.axis, self.errors, alone))

    cdef const void* keep(self, Operand operand) except? NULL:
        """An operand's pointer, which lasts until this query starts again."""
        if operand is None:
            return NULL
        self.alive.append(operand)
        return operand.pointer

    cdef dict ask(self, object asked, bint may_be_blank=False):
        """Ask with a user's query, and return it as a dict."""
        cdef dict given = asked if type(asked) is dict else self.schema.as_dict(asked)
        cdef Column column
        cdef int axis, place = 0
        if self.takes_any_name:
            return given
        for axis in range(self.width):
            self.row[axis] = NAN
        for name, value in given.items():
            # Queries in a row mostly have the very same keys, which then need no look-up.
            if place >= self.recipe.count:
                column = self.schema.asked_column(name)
            elif name is self.last_names[place]:
                column = <Column>self.last_columns[place]
            else:
                column = self.last_columns[place] = self.schema.asked_column(name)
                self.last_names[place] = name
            place += 1
            if column.compared:
                column.ask(value, self.row + column.axis)
                if column.measure.has_operand and has_value(column, self.row):
                    self.operands[column.number] = self.operand(column, value, self.row, True)
        if self.preferred is not None:
            self.preferred.fill(self.row)
        compose(&self.search.question, &self.recipe, self.row, self.operands)
        if self.search.question.term_count == 0 and not may_be_blank:
            if not gives_departed(self.schema, given):
                raise asks_nothing(self.schema, self.row)
            match_nothing(self)  # no case has a value in a column that has left
        return given if self.preferred is None else given | self.preferred.values

    cdef int ask_row(self, const double* row) except -1:
        """Ask with the attributes of an encoded case, which may have none."""
        cdef Column column
        for each in self.schema.with_operands:
            column = <Column>each
            if has_value(column, row):
                self.operands[column.number] = self.stored_operand(column, row, True)
        compose(&self.search.question, &self.recipe, row, self.operands)
        return 0

    cdef int check(self) except -1:
        """Raise what a similarity function or a filter raised in the middle of a search."""
        if self.errors:
            raise self.errors[0]
        return 0

    cdef int run(self) except -1:
        run_search(&self.search)
        return self.check()
