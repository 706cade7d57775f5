"""From a query and its options to the question of a search.

Every verb hands its options to `Query.set_options`, so that is where a new option is read.
`dacl.options.QueryOptions` declares it, a field of `Question` holds it, and `Searcher.clear` resets it.
"""

cimport cython
from libc.math cimport INFINITY, NAN, asin, sqrt
from libc.stdlib cimport free, malloc

from dacl._core.encoding.cells cimport is_missing
from dacl._core.encoding.column cimport has_value
from dacl._core.encoding.conditions cimport narrow_filter
from dacl._core.encoding.schema cimport DEPARTED
from dacl._core.search.distances cimport EARTH_RADIUS, NOMINAL, OVERFLOWING, PLACE, TABLE, Term
from dacl._core.search.filters cimport Filter
from dacl._core.search.question cimport require_value
from dacl._core.search.searcher cimport run_search
from dacl._core.tree.layout cimport Index

from dacl.checks import checked_weight, positive_integer, suggestion
from dacl.options import QueryOptions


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


cdef void match_nothing(Question* question) noexcept:
    """No case has a value in a column that has left, so none can pass a filter on it, or be near in it."""
    question.filter_count = 0
    cdef Filter* test = require_value(question, 0)
    test.low, test.high = INFINITY, -INFINITY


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
cdef class Query(Searcher):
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
            self.schema, self.recipe.measures, self.recipe.count = schema, schema.measures, schema.count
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
            if name == "where":
                if value is not None:
                    self.set_filters(by_column(name, value))
            elif name == "weights":
                if value is not None:
                    self.set_weights(by_column(name, value))
            elif name == "search":
                if value is not None:
                    self.set_strategy(value)
            elif name == "probe":
                if value is not None:
                    self.set_probe(positive_integer(name, value))
            else:
                advice = suggestion(name, QueryOptions.__annotations__)
                raise TypeError(f"unexpected keyword argument {name!r}; {advice}")
        return 0

    cdef int set_probe(self, object count) except -1:
        cdef const Index* index = self.search.question.index
        # A flat library has no meta-cases, and its one tree is searched in any case.
        if index.tree_count and index.trees[0].centre != NULL:
            self.search.question.probe = min(count, index.tree_count)
        return 0

    cdef int set_weights(self, dict weights) except -1:
        cdef Column column
        if self.takes_any_name:
            return 0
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

    cdef int set_filters(self, dict where) except -1:
        cdef Column column
        cdef Filter* test
        cdef bint asks_departed = False
        if self.takes_any_name:
            return 0
        for name, condition in where.items():
            column = self.schema.asked_column(name)
            if column is DEPARTED:
                asks_departed = True
                continue
            if self.search.question.filter_count == self.schema.count:
                raise ValueError(f"column {column.name!r} has two filters")
            test = require_value(&self.search.question, column.axis)
            needed = narrow_filter(test, column, condition, &self.search.question.index.store, self.errors)
            if needed is not None:
                self.alive.append(needed)
        if asks_departed:
            match_nothing(&self.search.question)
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

    cdef dict ask(self, object asked):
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
        compose(&self.search.question, &self.recipe, self.row, self.operands)
        if self.search.question.term_count == 0:
            if not gives_departed(self.schema, given):
                raise asks_nothing(self.schema, self.row)
            match_nothing(&self.search.question)
        return given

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
