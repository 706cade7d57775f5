"""From a query, its weights and its filters to the terms of a search."""

from libc.math cimport INFINITY, NAN, isfinite
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from dacl._core.encoding.cells cimport is_missing
from dacl._core.tree.layout cimport CODES, NUMBERS, TAG_SETS, bits_for, code_of, high_of, low_of
from dacl._core.encoding.operands cimport AskedTags, Operand
from dacl._core.search.distances cimport LINEAR, NOMINAL, TABLE, VAST, Filter, Term
from dacl._core.encoding.vocabulary cimport TagVocabulary

from dacl.checks import checked_weight


cdef void compose(
    Search* search, Measure** measures, const double* values, const double* weights,
    const void** operands,
) noexcept nogil:
    """One term for each attribute that has a value and a weight, in column order."""
    cdef const double* lows = low_of(search.index, search.index.apex, 0)
    cdef const double* highs = high_of(search.index, search.index.apex, 0)
    cdef const Measure* measure
    cdef Term* term = search.terms
    cdef double low, high, total = 0
    cdef int column
    for column in range(search.index.width):
        if values[column] != values[column] or weights[column] == 0:
            continue
        measure = measures[column]
        term.column, term.kind, term.scale = column, measure.kind, measure.scale
        term.value, term.weight = values[column], weights[column]
        term.operand = operands[column] if term.kind >= TABLE else &measure.shape
        if term.kind == TABLE and term.operand == NULL:
            term.kind = NOMINAL  # a category outside the table is like itself only
        if term.scale == 0:
            low = min(lows[column], measure.low, term.value)
            high = max(highs[column], measure.high, term.value)
            term.scale = high - low if high > low else 1
            if term.scale == INFINITY and term.kind == LINEAR:
                term.kind, term.scale = VAST, high / 2 - low / 2
        total += term.weight
        term += 1
    search.term_count, search.weight = term - search.terms, total


cdef void require_value(Search* search, int column) noexcept nogil:
    """Add a filter that any cell but a missing one passes."""
    cdef Filter* test = &search.filters[search.filter_count]
    memset(test, 0, sizeof(Filter))
    test.column, test.low, test.high = column, -INFINITY, INFINITY
    search.filter_count += 1


cdef object asks_nothing(Schema schema, const double* values):
    cdef Column column
    for column in schema.columns:
        if column.compared and values[column.position] == values[column.position]:
            return ValueError("the weights of the attributes that the query gives are all zero")
    return ValueError("the query asks nothing: it gives a value for no attribute")


cdef class Query(Searcher):
    def __cinit__(self, int width):
        self.values = <double*>malloc((2 * width + 1) * sizeof(double))
        self.operands = <const void**>malloc((width + 1) * sizeof(void*))
        if self.values == NULL or self.operands == NULL:
            raise MemoryError()
        self.weights, self.alive, self.errors = self.values + width, [], []

    def __dealloc__(self):
        free(self.values)
        free(self.operands)

    cdef int start(self, Schema schema, object weights, object where) except -1:
        cdef Column column
        cdef int position
        if schema is not self.schema:
            self.last_names, self.last_columns = list(schema.names), list(schema.columns)
        self.schema, self.search.filter_count = schema, 0
        if self.alive:
            self.alive = []
        for position in range(self.width):
            self.weights[position] = schema.measures[position].weight
        if weights is not None:
            for name, weight in as_mapping("weights", weights).items():
                column = schema.column(name)
                if not column.compared:
                    raise ValueError(f"{name!r} is not compared, so it cannot have a weight")
                if type(weight) not in (int, float) or not 0 <= weight <= 1e100:
                    weight = checked_weight(weight, name)
                self.weights[column.position] = weight
        if where is not None:
            for name, condition in as_mapping("where", where).items():
                self.add_filter(schema.column(name), condition)
        return 0

    cdef const void* operand(self, Column column, object value, double x, bint alone) except? NULL:
        cdef Operand operand = column.operand(value, x, self.errors, alone)
        if operand is None:
            return NULL
        self.alive.append(operand)
        return operand.pointer

    cdef int ask(self, dict asked) except -1:
        cdef Column column
        cdef double x
        cdef int position
        for position in range(self.width):
            self.values[position] = NAN
        position = 0
        for name, value in asked.items():
            # Queries in a row mostly have the very same keys, which then need no look-up.
            if position >= len(self.last_names):
                column = self.schema.column(name)
            elif name is self.last_names[position]:
                column = <Column>self.last_columns[position]
            else:
                column = self.last_columns[position] = self.schema.column(name)
                self.last_names[position] = name
            position += 1
            if column.compared:
                x = self.values[column.position] = column.ask(value)
                if column.measure.kind >= TABLE and x == x:
                    self.operands[column.position] = self.operand(column, value, x, True)
        compose(&self.search, self.schema.measures, self.values, self.weights, self.operands)
        if self.search.term_count == 0:
            raise asks_nothing(self.schema, self.values)
        return 0

    cdef int ask_row(self, const double* row) except -1:
        """Ask with the attributes of an encoded case. Check `term_count`: it may have none."""
        cdef Column column
        if self.schema.rich:
            for column in self.schema.columns:
                x = row[column.position]
                if column.compared and column.measure.kind >= TABLE and x == x:
                    value = column.vocabulary.values[code_of(x)]
                    self.operands[column.position] = self.operand(column, value, x, True)
        compose(&self.search, self.schema.measures, row, self.weights, self.operands)
        return 0

    cdef int add_filter(self, Column column, object condition) except -1:
        if self.search.filter_count == self.width:
            raise ValueError(f"column {column.name!r} has two filters")
        require_value(&self.search, column.position)
        cdef Filter* test = &self.search.filters[self.search.filter_count - 1]
        cdef bint is_range = type(condition) is tuple
        cdef AskedTags tags
        if is_range and (len(condition) != 2 or column.content == TAG_SETS):
            raise ValueError(
                f"where {column.name!r}: a tuple is a range (low, high), which {condition!r} "
                "cannot be; give a set or list for any of several values"
            )
        if not column.decided:
            return 0
        if is_range and (column.content == NUMBERS or column.closed):
            if condition[0] is not None:
                test.low = range_end(column, condition[0])
            if condition[1] is not None:
                test.high = range_end(column, condition[1])
            if test.low > test.high:
                raise ValueError(f"where {column.name!r}: the range {condition!r} runs backwards")
            return 0
        if is_range:
            wanted = categories_between(column, condition[0], condition[1])
        else:
            wanted = any_of(column, condition)
        if column.content == TAG_SETS:
            tags = AskedTags(column.vocabulary, column.tags(list(wanted)))
            self.alive.append(tags)
            test.tags = tags.tags
            test.bits = (<TagVocabulary>column.vocabulary).signature(tags.tags)
            return 0
        cdef list numbers = []
        cdef double x
        for value in wanted:
            x = column.ask(value)
            if x == x and (x >= 0 or column.content == NUMBERS):
                numbers.append(x)
                test.bits |= bits_for(CODES, x) if column.content == CODES else 0
        numbers.sort()
        test.low, test.high = INFINITY, -INFINITY
        if numbers:
            test.low, test.high = numbers[0], numbers[len(numbers) - 1]
        cdef bytearray memory
        if len(numbers) > 1:
            memory = bytearray(len(numbers) * sizeof(double))
            self.alive.append(memory)
            test.count, test.values = len(numbers), <double*><char*>memory
            for i, x in enumerate(numbers):
                (<double*>test.values)[i] = x
        return 0

    cdef int run(self) except -1:
        Searcher.run(self)
        if self.errors:
            raise self.errors.pop()
        return 0


cdef dict as_mapping(str option, object given):
    if type(given) is dict:
        return given
    if not hasattr(given, "items"):
        raise TypeError(f"{option} must be a dict by column name, not a {type(given).__name__}")
    return dict(given.items())


cdef double range_end(Column column, object value) except? -1:
    if is_missing(value):
        raise ValueError(f"where {column.name!r}: {value!r} cannot end a range; None leaves it open")
    if isinstance(value, float) and not isfinite(value) and column.content == NUMBERS:
        return value
    return column.ask(value)


cdef list any_of(Column column, object condition):
    """The values that a condition lets pass. What would quietly pass nothing is refused."""
    if type(condition) is str or type(condition) is int or isinstance(condition, (str, bytes)):
        return [condition]
    if callable(condition) or isinstance(condition, (dict, slice)):
        raise TypeError(
            f"where {column.name!r}: give a value, a set or list, or a (low, high) tuple, "
            f"not {condition!r}"
        )
    if not hasattr(condition, "__iter__"):
        return [condition]
    cdef list wanted = list(condition)
    if column.content == NUMBERS and type(condition) is list and len(wanted) == 2:
        if wanted[0] is None or wanted[1] is None:
            raise ValueError(
                f"where {column.name!r}: a list means any of its values, and None passes no "
                f"filter; a range is the tuple {tuple(wanted)!r}"
            )
    return wanted


cdef list categories_between(Column column, object low, object high):
    try:
        if low is not None and high is not None and high < low:
            raise ValueError(
                f"where {column.name!r}: the range {(low, high)!r} runs backwards; "
                "give a set or list for any of several values"
            )
        return [
            value for value in column.vocabulary.codes
            if (low is None or low <= value) and (high is None or value <= high)
        ]
    except TypeError:
        raise ValueError(
            f"where {column.name!r}: its values cannot be compared with {(low, high)!r}"
        ) from None
