"""Codes for categories. A code is counted, and reused once no case has it, so memory stays flat."""

from libc.stdlib cimport free, malloc, realloc

from dacl._core.encoding.identity cimport family_of
from dacl._core.tree.layout cimport MAX_CODES, tag_bit


cdef class Vocabulary:
    def __cinit__(self):
        self.codes, self.values, self.vacant = BigDict(), [], []

    def __dealloc__(self):
        free(self.counts)

    cdef int grow(self, int room) except -1:
        cdef void* memory = realloc(self.counts, room * sizeof(int))
        if memory == NULL:
            raise MemoryError()
        self.counts, self.room = <int*>memory, room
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
            self.values.append(value)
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
            self.codes.put(key_for(value), code)
        except BaseException:
            self.release(code)
            raise
        return code

    cdef int release(self, int code) except -1:
        self.counts[code] -= 1
        if self.counts[code] == 0:
            self.families[<int>family_of(self.values[code])] -= 1
            try:
                self.codes.discard(key_for(self.values[code]))
            except TypeError:
                pass  # an unhashable value was never among the codes
            self.values[code] = None
            self.vacant.append(code)
        return 0


cdef class TagVocabulary(Vocabulary):
    """Codes for sets of tags, with each set also as an array of its tags' codes."""

    def __cinit__(self):
        self.tags = Vocabulary()

    def __dealloc__(self):
        for code in range(self.room):
            free(self.sets[code])
        free(self.sets)

    cdef int grow(self, int room) except -1:
        cdef void* memory = realloc(self.sets, room * sizeof(TagSet*))
        if memory == NULL:
            raise MemoryError()
        self.sets = <TagSet**>memory
        for code in range(self.room, room):
            self.sets[code] = NULL
        return Vocabulary.grow(self, room)

    cdef TagSet* tag_set(self, frozenset tags) except NULL:
        """Some tags as the codes of those that have one. The caller frees it."""
        cdef list known = sorted([code for tag in tags if (code := code_for(self.tags, tag)) >= 0])
        cdef TagSet* result = <TagSet*>malloc(sizeof(TagSet) + len(known) * sizeof(int))
        if result == NULL:
            raise MemoryError()
        result[0] = TagSet(len(tags), len(known), <int*>(result + 1), &self.sets)
        for i, code in enumerate(known):
            result.codes[i] = code
        return result

    cdef unsigned signature(self, const TagSet* tags) noexcept nogil:
        cdef unsigned bits = 0
        cdef int i
        for i in range(tags.known):
            bits |= tag_bit(tags.codes[i])
        return bits

    cdef double cell(self, int code) noexcept nogil:
        """The number that stands for a set in the store."""
        return <double>self.signature(self.sets[code]) * MAX_CODES + code

    cdef int enter(self, object value) except -1:
        cdef list held = []
        cdef TagSet* tags = NULL
        cdef int code
        try:
            for tag in value:
                held.append(self.tags.acquire(tag))
            tags = self.tag_set(value)
            code = Vocabulary.enter(self, value)
        except BaseException:
            free(tags)
            for code in held:
                self.tags.release(code)
            raise
        self.sets[code] = tags
        return code

    cdef int release(self, int code) except -1:
        if self.counts[code] == 1:
            for i in range(self.sets[code].known):
                self.tags.release(self.sets[code].codes[i])
            free(self.sets[code])
            self.sets[code] = NULL
        return Vocabulary.release(self, code)
