"""Codes for categories. A code is counted, and reused once no case has it, so memory stays flat."""

from libc.stdlib cimport free

from dacl._core.encoding.identity cimport Family, family_name, family_of
from dacl._core.entries.code_table cimport add_code, free_codes, remove_code
from dacl._core.entries.pool cimport resized
from dacl._core.tree.layout cimport MAX_CODES


cdef class Vocabulary:
    def __cinit__(self):
        self.values = self.keys = []
        self.vacant = []

    def __dealloc__(self):
        free_codes(&self.codes)
        free(self.counts)
        free(self.census.counts)

    cdef int grow(self, int room) except -1:
        self.counts = <int*>resized(self.counts, room * sizeof(int))
        self.census.counts = <int*>resized(self.census.counts, room * sizeof(int))
        self.room = room
        return 0

    cdef int enter(self, object value) except -1:
        """Give a value a code of its own, which `code_for` does not know."""
        cdef int code = len(self.values), family = family_of(value)
        if self.vacant:
            code = self.vacant.pop()
            self.values[code] = value
        else:
            if code == MAX_CODES - 1:
                raise ValueError(f"a column holds at most {code:,} different values")
            if code == self.room:
                self.grow(2 * self.room + 8)
            if self.keys is not self.values:
                self.keys.append(None)
            self.values.append(value)
            self.census.counts[code], self.census.codes = 0, code + 1
        self.counts[code] = 1
        self.families[family] += 1
        return code

    cdef int acquire(self, object value) except -1:
        cdef int code = code_for(self, value)
        if code >= 0:
            self.counts[code] += 1
            return code
        code = self.enter(value)
        try:
            key = key_for(value)
            if key is not value and self.keys is self.values:
                self.keys = list(self.values)
            self.keys[code] = key
            add_code(&self.codes, folded(hash(key)), code)
        except BaseException:
            self.release(code)
            raise
        return code

    cdef int release(self, int code) except -1:
        self.counts[code] -= 1
        if self.counts[code] == 0:
            self.families[<int>family_of(self.values[code])] -= 1
            try:
                remove_code(&self.codes, folded(hash(self.keys[code])), code)
            except TypeError:
                pass  # an unhashable value was never among the codes
            self.values[code] = self.keys[code] = None
            self.vacant.append(code)
        return 0


cdef int refuse_foreign(Vocabulary known, Column column, object value) except -1:
    """Refuse to look for a value of a type that could equal none of those known."""
    cdef int family
    if known.families[<int>family_of(value)]:
        return 0
    held = [family_name(<Family>family) for family in range(<int>FAMILY_COUNT) if known.families[family]]
    if held:
        kind = type(value).__name__
        raise column.refusal(value, f"is of type {kind}, but the column holds {' and '.join(held)}")
    return 0
