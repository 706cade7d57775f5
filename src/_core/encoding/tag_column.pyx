"""A column of sets of tags.

Each tag is a token. An entry is the number of its tokens and then those, rising. For a list, a byte for
each item follows, which says which of them it is. The cell is the entry's code under a signature, which
has a bit for each tag, shared among many, so that boxes and kernels can bound the Jaccard distance.
"""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint32_t
from libc.stdlib cimport free, qsort
from libc.string cimport memcpy

import numpy as np

from dacl._core.encoding.cells cimport (
    ABSENT, ORIGINAL, TAG_ARRAY, TAG_FROZENSET, TAG_LIST, TAG_TUPLE, TAGS_IN_SET, Form, is_blank,
)
from dacl._core.encoding.identity cimport QUANTITIES, TEXTS
from dacl._core.encoding.packing cimport TEXT_TAG, WHOLE_TAG, PackedTag, pack_tag, read_tag, unpack_tag
from dacl._core.encoding.vocabulary cimport code_for, refuse_foreign
from dacl._core.entries.entries cimport Entry
from dacl._core.entries.pool cimport resized
from dacl._core.search.asked cimport Asked, Callback
from dacl._core.tree.layout cimport MAX_CODES, TAG_SETS, code_of, tag_bit


cdef enum:
    OBJECT_TAG = 111  # begins a token that goes on with a code in `objects`
    MOST_IN_ORDER = 256  # different tags, so that a byte can name each

cdef tuple COLLECTIONS = (set, frozenset, list, tuple, np.ndarray)
cdef dict FORMS = {set: TAGS_IN_SET, frozenset: TAG_FROZENSET, list: TAG_LIST, tuple: TAG_TUPLE}


cdef int ascending(const void* a, const void* b) noexcept nogil:
    return (<const int*>a)[0] - (<const int*>b)[0]


cdef int sort_distinct(int* tokens, int count) noexcept:
    """Returns how many are left."""
    cdef int i, place, later, token, kept = 0
    if count > 16:
        qsort(tokens, count, sizeof(int), ascending)
    for i in range(count):
        token, place = tokens[i], kept
        while place and tokens[place - 1] > token:
            place -= 1
        if place == 0 or tokens[place - 1] != token:
            for later in range(kept, place, -1):
                tokens[later] = tokens[later - 1]
            tokens[place], kept = token, kept + 1
    return kept


cdef unsigned signature_of(const int* tokens, int count) noexcept:
    cdef unsigned bits = 0
    cdef int i
    for i in range(count):
        bits |= tag_bit(tokens[i])
    return bits


cdef bytes object_token(int code):
    cdef char token[5]
    token[0] = OBJECT_TAG
    memcpy(token + 1, &code, 4)
    return token[:5]


cdef inline int object_in(const Entry* token) noexcept:
    cdef int code
    memcpy(&code, token.data + 1, 4)
    return code


cdef inline const int* tokens_of(TagColumn column, int code) noexcept:
    """A count, and then that many tokens."""
    return <const int*>column.entries.table.at[code].data


cdef class TagColumn(PackedColumn):
    def __cinit__(self):
        self.content, self.postings, self.objects = TAG_SETS, Postings(), Vocabulary()

    def __dealloc__(self):
        free(self.given)

    cdef bint takes(self, Form form) noexcept:
        return TAGS_IN_SET <= form <= TAG_ARRAY

    cdef list listed(self, object value):
        if isinstance(value, COLLECTIONS) and getattr(value, "ndim", 1) == 1:
            return [tag for tag in value if not is_blank(tag)]
        raise self.refusal(value, "is not a set, list or tuple of tags")

    cdef int token_for(self, object tag) except -2:
        """The token of a tag that is asked for, or -1 if no entry has it."""
        cdef bytes packed = pack_tag(tag)
        if packed is None:
            packed = object_token(code_for(self.objects, tag))
        cdef int token = self.postings.tokens.find(packed, len(packed))
        if token < 0:
            refuse_foreign(self.objects, self, tag)
        return token

    cdef object tag_at(self, int token):
        cdef const Entry* entry = &self.postings.tokens.table.at[token]
        if entry.data[0] == OBJECT_TAG:
            return self.objects.values[object_in(entry)]
        return unpack_tag(entry.data, entry.size)

    # Storing a value holds its tokens in `given`, until its entry holds them.

    cdef int take_token(self, const char* data, Py_ssize_t size) except -1:
        if self.given_count == self.given_room:
            # An entry is put together after the tokens, and takes up to five bytes for each.
            self.given = <int*>resized(self.given, (2 * self.given_room + 16) * 3 * sizeof(int))
            self.given_room = 2 * self.given_room + 16
        cdef int token = self.postings.acquire(data, size)
        self.given[self.given_count] = token
        self.given_count += 1
        if self.postings.tokens.table.at[token].uses > 1:
            return 0
        if data[0] == OBJECT_TAG:
            self.objects.counts[object_in(&self.postings.tokens.table.at[token])] += 1
            return 0
        self.objects.families[<int>(TEXTS if data[0] == TEXT_TAG else QUANTITIES)] += 1
        self.tag_at(token)  # refuses bytes that are not UTF-8
        return 0

    cdef int take_tag(self, object tag) except -1:
        cdef bytes packed = pack_tag(tag)
        if packed is not None:
            return self.take_token(packed, len(packed))
        cdef int code = self.objects.acquire(tag)
        try:
            return self.take_token(object_token(code), 5)
        finally:
            self.objects.release(code)

    cdef int release_token(self, int token) except -1:
        cdef const Entry* entry = &self.postings.tokens.table.at[token]
        cdef int code = object_in(entry) if entry.uses == 1 and entry.data[0] == OBJECT_TAG else -1
        if entry.uses == 1 and code < 0:
            self.objects.families[<int>(QUANTITIES if entry.data[0] == WHOLE_TAG else TEXTS)] -= 1
        self.postings.tokens.release(token)
        return self.objects.release(code) if code >= 0 else 0

    cdef int release_given(self) except -1:
        while self.given_count:
            self.given_count -= 1
            self.release_token(self.given[self.given_count])
        return 0

    cdef double acquire_given(self, bint keeps_order) except -1:
        cdef int none = 0, count = self.given_count, i, place
        cdef int* entry = self.given + self.given_room if count else &none
        if count:
            entry[0] = sort_distinct(<int*>memcpy(entry + 1, self.given, count * sizeof(int)), count)
        cdef unsigned char* order = <unsigned char*>(entry + 1 + entry[0])
        cdef int items = count if keeps_order and entry[0] <= MOST_IN_ORDER else 0
        for i in range(items):
            place = 0
            while entry[1 + place] != self.given[i]:
                place += 1
            order[i] = place
        cdef int code = self.acquire_entry(<char*>entry, sizeof(int) * (1 + entry[0]) + items)
        return <double>signature_of(entry + 1, entry[0]) * MAX_CODES + code

    cdef int opened(self, int code) except -1:
        cdef const int* tokens = tokens_of(self, code)
        cdef int i
        for i in range(1, tokens[0] + 1):
            self.postings.tokens.use(tokens[i])
        for i in range(1, tokens[0] + 1 if self.compared else 0):
            self.postings.post(tokens[i], code, 1, tokens[0])
        return 0

    cdef int closed_entry(self, int code) except -1:
        cdef const int* tokens = tokens_of(self, code)
        cdef int i
        for i in range(1, tokens[0] + 1):
            self.postings.withdraw(tokens[i], code)
            self.release_token(tokens[i])
        return 0

    cdef Form encode(self, object value, double* cells) except ABSENT:
        cdef list tags = self.listed(value)
        cdef Form form = FORMS.get(type(value), ORIGINAL)
        if type(value) is np.ndarray and value.dtype == object:
            form = TAG_ARRAY
        if len(tags) != len(value) or (form > TAG_FROZENSET and len(tags) > MOST_IN_ORDER):
            form = ORIGINAL
        try:
            for tag in tags:
                self.take_tag(tag)
                if type(tag) is not str and not (type(tag) is int and -2 ** 63 <= tag < 2 ** 63):
                    form = ORIGINAL
            cells[0] = self.acquire_given(form > TAG_FROZENSET)
        except TypeError:
            raise self.refusal(value, "is not a set, list or tuple of tags") from None
        finally:
            self.release_given()
        return form

    cdef double acquire(self, bytes packed, Form form) except -1:
        cdef Py_ssize_t start = 0
        cdef PackedTag tag
        try:
            while start < len(packed):
                start = read_tag(packed, start, &tag)
                self.take_token(tag.data, tag.size)
            return self.acquire_given(form > TAG_FROZENSET)
        finally:
            self.release_given()

    cdef object stored(self, const double* cells):
        cdef const Entry* entry = &self.entries.table.at[code_of(cells[0])]
        cdef const int* tokens = <const int*>entry.data
        cdef const unsigned char* order = <const unsigned char*>(tokens + 1 + tokens[0])
        cdef int items = entry.size - sizeof(int) * (1 + tokens[0]), i
        cdef const Entry* token
        cdef Py_ssize_t size = 0
        for i in range(items or tokens[0]):
            size += 4 + self.postings.tokens.table.at[tokens[1 + (order[i] if items else i)]].size
        cdef bytes packed = PyBytes_FromStringAndSize(NULL, size)
        cdef char* place = PyBytes_AS_STRING(packed)
        for i in range(items or tokens[0]):
            token = &self.postings.tokens.table.at[tokens[1 + (order[i] if items else i)]]
            memcpy(place, <const uint32_t*>&token.size, 4)
            memcpy(place + 4, token.data, token.size)
            place += 4 + token.size
        return packed

    cdef object typical(self, const double* cells):
        cdef const int* tokens = tokens_of(self, code_of(cells[0]))
        return frozenset([self.tag_at(tokens[i]) for i in range(1, tokens[0] + 1)])

    @property
    def categories(self):
        cdef int code
        cdef double cell
        sets = {}
        for code in range(self.entries.table.count):
            if self.entries.table.at[code].data != NULL:
                cell = code
                sets[self.typical(&cell)] = None
        return list(sets)

    cdef Operand operand(self, object value, const double* cells, list errors, bint alone):
        try:
            tags = set(self.listed(value))
        except TypeError:
            raise self.refusal(value, "is not a set, list or tuple of tags") from None
        return AskedTags(self, [self.token_for(tag) for tag in tags])

    cdef Operand stored_operand(self, const double* cells, list errors, bint alone):
        cdef const int* tokens = tokens_of(self, code_of(cells[0]))
        return AskedTags(self, [tokens[i] for i in range(1, tokens[0] + 1)])

    cdef Py_ssize_t nbytes(self) noexcept:
        return PackedColumn.nbytes(self) + self.postings.nbytes()


cdef class AskedTags(Operand):
    def __cinit__(self, TagColumn column not None, list tokens not None):
        cdef int known = 0, token
        self.tokens = <int*>resized(NULL, len(tokens) * sizeof(int))
        for token in tokens:
            self.tokens[known] = token
            known += token >= 0
        cdef int size = len(tokens) - known
        known = sort_distinct(self.tokens, known)
        self.tags = TagSet(
            Asked(Callback(NULL, NULL), &column.entries.table, len(tokens) > 0), &column.postings.table,
            size + known, known, self.tokens,
        )
        self.pointer, self.signature = &self.tags, signature_of(self.tokens, known)

    def __dealloc__(self):
        free(self.tokens)
