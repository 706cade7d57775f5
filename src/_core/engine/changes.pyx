"""Retaining, revising and forgetting one case. Each checks everything first, so an error changes nothing.

A case is encoded into a row off to the side, the placement gives it a group, and only then does it
enter the store and a tree. `originals` lists the values that the row cannot rebuild, as (the row's
number in its table, column, value), until they are handed to their columns.
"""

cimport cython
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.math cimport NAN
from libc.string cimport memcpy, memset

from dacl._core.encoding.category_column cimport CategoryColumn
from dacl._core.encoding.cells cimport ABSENT, FLOAT, FLOAT16, FLOAT32, ORIGINAL, is_missing, is_packed
from dacl._core.encoding.column cimport Column, has_value, original_of
from dacl._core.engine.departures cimport note_emptied, without_unused
from dacl._core.engine.placement cimport DECLINED, NO_SLOT
from dacl._core.tree.layout cimport Store, code_of, forms_of, id_at, notes_of, row_at
from dacl._core.tree.store cimport append_rows, truncate


cdef inline double* row_in(bytearray memory) noexcept:
    return <double*><char*>memory


cdef inline bytes copy_of_row(const Store* store, int slot):
    return (<char*>row_at(store, slot))[:store.stride]


cdef bint is_many(object ids, bint own_ids) except -1:
    """A tuple can be a user's own id, so it is many only where ids are numbers."""
    if type(ids) is int or isinstance(ids, (str, bytes)) or (own_ids and isinstance(ids, tuple)):
        return False
    return hasattr(ids, "__iter__")


cdef inline bint is_plain(object value) noexcept:
    return type(value) is float or type(value) is str or type(value) is int or type(value) is bool


@cython.final
cdef class Changes:
    """The caller of each method has begun a change.

    `infer_columns(present, table, hints)` gives the columns that a library needs to hold a table.
    """

    def __cinit__(self, Placement placement not None, Predictor predictor not None, infer_columns):
        if placement.cases is not predictor.cases:
            raise ValueError("the placement and the predictor must serve the same cases")
        self.cases, self.placement, self.predictor = placement.cases, placement, predictor
        self.ranges, self.infer_columns = Ranges(placement), infer_columns
        self.emptied = set()

    cdef int reshape(self, Schema schema, Forest forest) except -1:
        """Take on other columns, with a forest that fits them."""
        if schema is self.cases.schema:
            return 0
        with cython.critical_section(self.cases):  # the schema is also read without the lock
            self.cases.schema, self.cases.forest = schema, forest
        self.cases.reconfigured()
        self.predictor.reshaped()
        return self.placement.reshaped()

    def take_over(self, Changes other not None):
        """Take the columns, the cases and the parts of another library, which is of no use afterwards.

        The case base and this object stay, since other threads may be waiting for the lock with them.
        """
        cdef CaseBase cases = self.cases, given = other.cases
        other.placement.serve(cases)
        other.predictor.serve(cases)
        other.ranges.cases = cases
        with cython.critical_section(cases):
            cases.schema, cases.forest = given.schema, given.forest
        cases.arrivals, cases.growing, cases.squared = given.arrivals, given.growing, given.squared
        self.placement, self.predictor, self.ranges = other.placement, other.predictor, other.ranges
        self.infer_columns, self.emptied = other.infer_columns, other.emptied

    cdef int widen(self, dict table, dict hints) except -1:
        """Take on the columns that a table adds or gives their first values. `reshape` undoes that."""
        cdef Schema before = self.cases.schema
        cdef Forest forest = self.cases.forest
        cdef tuple columns = tuple(self.infer_columns(before.columns, table, hints))
        if columns == before.columns:
            return 0
        cdef Column old, new
        for old, new in zip(before.columns, columns):
            new.axis, new.originals = old.axis, old.originals
        cdef Schema schema = Schema(columns, before.width)
        schema.departed = before.departed
        self.placement.check_schema(schema)
        if self.cases.journal is not None:
            for new in columns:
                if new is not before.by_name.get(new.name):
                    self.cases.journal.check_column(new.name, new.attribute)
        if schema.width != before.width:
            forest = Forest(schema.width, False, self.placement.notes)
            schema.describe(&forest.index)
            forest.copy_from(self.cases.forest)
        return self.reshape(schema, forest)

    cdef bytearray encode(self, dict case, list originals):
        """A case as a row of its own, after widening the library if it must be."""
        cdef bytearray memory = try_to_encode(self.cases, case, originals)
        if memory is None:
            del originals[:]
            self.widen({name: [case[name]] for name in case}, {})
            memory = try_to_encode(self.cases, case, originals)
        if memory is None:
            raise RuntimeError("the case changed while it was being stored")
        return memory

    cdef int check_key(self, const double* row, set seen, bint is_new) except -1:
        """Refuse a row whose id is missing or was `seen` in its table, or a new case whose id is stored."""
        cdef CategoryColumn key = self.cases.schema.key
        if not has_value(key, row):
            raise ValueError(f"column {key.name!r}: every case needs an id")
        cdef int code = code_of(row[key.axis])
        if key.vocabulary.counts[code] == 1:
            return 0  # no other row has it, whether stored or waiting
        if code in seen or (is_new and self.cases.slot_of_code(code) >= 0):
            raise ValueError(f"column {key.name!r}: the id {key.stored(row + key.axis)!r} is a duplicate")
        seen.add(code)
        return 0

    cdef int enrol(self, int first, list originals) except -1:
        """Note the originals and keys of the rows from `first` on, which are about to be indexed."""
        cdef Store* store = &self.cases.forest.index.store
        cdef int slot
        for number, column, value in originals:
            (<Column>column).originals.put(id_at(store, first + <int>number), value)
        if self.cases.schema.key is not None:
            for slot in range(first, store.end):
                self.cases.note_key(slot)
        return 0

    cdef int withdraw(self, int first, list originals) except -1:
        """Undo `enrol`, however far it came."""
        cdef Store* store = &self.cases.forest.index.store
        for number, column, _ in originals:
            (<Column>column).originals.discard(id_at(store, first + <int>number))
        return 0

    cdef int entered(self, const double* row, int group) except -1:
        self.predictor.entered(row)
        return self.placement.entered(row, group)

    cdef object retain(self, object case):
        cdef Schema schema = self.cases.schema
        cdef Forest forest = self.cases.forest
        cdef int64_t changes = changes_to(forest)
        cdef list originals = []
        cdef bytearray memory
        cdef dict given = case if type(case) is dict else schema.as_dict(case)
        if not given:
            raise ValueError("the case is empty")
        try:
            memory = self.encode(given, originals)
            return self.offer(row_in(memory), originals, True)
        except BaseException:
            if changes_to(self.cases.forest) == changes:
                self.reshape(schema, forest)
            raise

    cdef object offer(self, double* row, list originals, bint learn):
        """Offer an encoded row, and take over what it refers to. Returns its id, or None if declined."""
        cdef Schema schema = self.cases.schema
        cdef Store* store = &self.cases.forest.index.store
        cdef int group, slot = NO_SLOT
        try:
            if schema.key is not None:
                self.check_key(row, set(), True)
            row[store.width] = store.next_id
            self.predictor.arriving(row)
            group = self.placement.admit(row, originals)
            if learn:
                self.predictor.learn(row)
            if group != DECLINED:
                slot = append_rows(store, 1)
                memcpy(row_at(store, slot), row, store.stride)
                self.enrol(slot, originals)
                self.cases.forest.add(slot, group)
        except BaseException:
            if slot != NO_SLOT:
                try:
                    self.withdraw(slot, originals)
                finally:
                    truncate(store, slot)
            schema.release(store, row)
            raise
        if group == DECLINED:
            self.row_has_gone(row)
            case_id = None
        else:
            schema.count_case(row, 1)
            self.ranges.entered(row)
            self.cases.touch(<int64_t>row[store.width])
            self.entered(row, group)
            case_id = <int64_t>row[store.width] if schema.key is None else schema.key.value(store, row)
        self.settle()
        return case_id

    cdef int revise(self, object case_id, object changes) except -1:
        cdef Schema schema = self.cases.schema
        cdef Forest forest = self.cases.forest
        cdef list originals = []
        cdef bytearray memory
        self.cases.slot_of(case_id)
        try:
            memory = self.encode(changes if type(changes) is dict else schema.as_dict(changes), originals)
            # Widening moves the cases, so the slot is looked up only now.
            self.replace(self.cases.slot_of(case_id), row_in(memory), originals)
        except BaseException:
            self.reshape(schema, forest)
            raise
        return self.settle()

    cdef int replace(self, int slot, double* new, list originals) except -1:
        """Give a case the values of a row, and keep its own wherever the row has none."""
        cdef Store* store = &self.cases.forest.index.store
        cdef Column key = self.cases.schema.key
        try:
            self.complete(slot, new, originals)
            if key is not None and new[key.axis] != row_at(store, slot)[key.axis]:
                raise ValueError(f"column {key.name!r}: a case cannot change its id")
            return self.trade(slot, new, self.regroup(slot, new, originals), originals)
        finally:
            self.cases.schema.release(store, new)

    cdef int complete(self, int slot, double* new, list originals) except -1:
        """Fill in a row with a case's id and notes, and with its values wherever the row has none."""
        cdef Store* store = &self.cases.forest.index.store
        cdef const double* old = row_at(store, slot)
        cdef int64_t case_id = id_at(store, slot)
        cdef Column column
        for each in self.cases.schema.columns:
            column = <Column>each
            if forms_of(store, new)[column.axis] == ABSENT:
                column.retain(old + column.axis)
                memcpy(new + column.axis, old + column.axis, column.width * sizeof(double))
                forms_of(store, new)[column.axis] = forms_of(store, old)[column.axis]
                if forms_of(store, old)[column.axis] == ORIGINAL:
                    originals.append((0, column, original_of(column, case_id)))
            elif forms_of(store, new)[column.axis] == FLOAT and new[column.axis] == old[column.axis]:
                # A float32 is read as a Python float. Written back, it must still equal what was typed.
                if forms_of(store, old)[column.axis] in (FLOAT32, FLOAT16):
                    forms_of(store, new)[column.axis] = forms_of(store, old)[column.axis]
        new[store.width] = case_id
        memcpy(notes_of(store, new), notes_of(store, old), store.notes * sizeof(double))
        return 0

    cdef int regroup(self, int slot, const double* new, list originals) except -1:
        """The group that a case will be in once it has the values of a complete row."""
        cdef const double* old = row_at(&self.cases.forest.index.store, slot)
        self.predictor.revising(old, new)
        return self.placement.regroup(old, new, self.cases.forest.group_at(slot), originals)

    cdef int trade(self, int slot, double* row, int group, list originals) except -1:
        """Give a case the values of a complete row, and leave its old ones there to be released."""
        cdef Forest forest = self.cases.forest
        cdef Store* store = &forest.index.store
        cdef bytes memory = copy_of_row(store, slot)
        cdef const double* old = <const double*><const char*>memory
        cdef int64_t case_id = id_at(store, slot)
        cdef int old_group = forest.group_at(slot)
        forest.move(slot, group, row)
        cdef double* new = row_at(store, slot)
        memcpy(forms_of(store, new), forms_of(store, row), store.width)
        memcpy(row, old, store.stride)
        self.cases.touch(case_id)
        self.cases.revisions += 1
        self.drop_originals(old)
        for _, column, value in originals:
            (<Column>column).originals.put(case_id, value)
        self.cases.schema.count_case(old, -1)
        self.cases.schema.count_case(new, 1)
        self.ranges.entered(new)
        self.entered(new, group)
        self.ranges.left(old)
        return self.placement.left(old, old_group)

    cdef int forget(self, object ids) except -1:
        if is_many(ids, self.cases.schema.key is not None):
            for case_id in self.cases.distinct_ids(ids):
                self.discard(self.cases.slot_of(case_id))
        else:
            self.discard(self.cases.slot_of(ids))
        return self.settle()

    cdef int discard(self, int slot) except -1:
        """Remove a case. Other cases may move to other slots."""
        cdef Store* store = &self.cases.forest.index.store
        cdef bytes memory = copy_of_row(store, slot)
        cdef const double* row = <const double*><const char*>memory
        cdef int group = self.cases.forest.group_at(slot)
        self.cases.forest.remove(slot)
        self.cases.schema.count_case(row, -1)
        self.ranges.left(row)
        self.cases.touch(<int64_t>row[store.width])
        self.placement.left(row, group)
        self.drop_originals(row)
        return self.row_has_gone(row)

    cdef int row_has_gone(self, const double* row) except -1:
        self.cases.schema.release(&self.cases.forest.index.store, row)
        if self.placement.sheds_columns and self.cases.growing:
            note_emptied(self.cases, row, self.emptied)
        return 0

    cdef int shed_columns(self) except -1:
        if self.emptied and not self.tables:
            self.reshape(without_unused(self.cases, self.emptied), self.cases.forest)
            self.emptied.clear()
        return 0

    cdef int drop_originals(self, const double* row) except -1:
        cdef Store* store = &self.cases.forest.index.store
        cdef int axis
        for axis in range(store.width):
            if forms_of(store, row)[axis] == ORIGINAL:
                (<Column>self.cases.schema.owners[axis]).originals.discard(<int64_t>row[store.width])
        return 0

    cdef int settle(self) except -1:
        """End a verb: forget what the placement has no room for, and let it tidy up."""
        cdef int slot = self.placement.next_to_forget()
        cdef bint forgot = slot != NO_SLOT
        while slot != NO_SLOT:
            self.discard(slot)
            slot = self.placement.next_to_forget()
        self.shed_columns()
        self.ranges.settle()
        if self.predictor.adaptation is not None:
            self.predictor.adaptation.settled(self.predictor, self.cases)
        return self.placement.tidy(forgot)


cdef bytearray try_to_encode(CaseBase cases, dict case, list originals):
    """A case as a row of its own, or None if it needs a column that is new or undecided."""
    cdef const Store* store = &cases.forest.index.store
    cdef bytearray memory = PyByteArray_FromStringAndSize(NULL, store.stride)
    cdef double* row = <double*>memset(row_in(memory), 0, store.stride)
    cdef Column column
    cdef int axis, place = 0
    for axis in range(store.width):
        row[axis] = NAN
    try:
        for name, value in case.items():
            # Cases mostly have the very keys of the first one, in order, which need no look-up.
            if place < cases.schema.count and name is cases.schema.names[place]:
                column = <Column>cases.schema.columns[place]
            else:
                column = <Column>cases.schema.by_name.get(name)
            place += 1
            if column is None or (not column.decided and not is_missing(value)):
                cases.schema.release(store, row)
                return None
            column.put(store, row, value, 0, originals)
            if cases.journal is not None and not is_plain(value):
                if not is_packed(forms_of(store, row)[column.axis]):
                    cases.journal.check(value, f"column {name!r}")
    except BaseException:
        cases.schema.release(store, row)
        raise
    return memory
