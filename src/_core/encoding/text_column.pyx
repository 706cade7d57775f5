"""A column of texts that are compared by edit distance.

The Levenshtein distance from a query of up to 64 letters is worked out here, by the bit-parallel
method of Myers (1999). rapidfuzz gives all the others. Counts of letters rule most texts out first.
"""

cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from dacl._core.encoding.cells cimport ORIGINAL, TEXT, Form
from dacl._core.encoding.operands cimport Operand
from dacl._core.encoding.packed_column cimport PackedColumn
from dacl._core.encoding.packing cimport pack_text, unpack_text
from dacl._core.entries.entries cimport Entries, Entry
from dacl._core.entries.pool cimport resized
from dacl._core.search.asked cimport (
    LETTER_BUCKETS, LEVENSHTEIN, Asked, AskedText, Callback, Letters, TextMethod,
)


cdef class TextualColumn(PackedColumn):
    """What the columns of texts and of words share."""

    cdef bint takes(self, Form form) noexcept:
        return form == TEXT

    cdef bytes pack(self, object value, Form* form):
        if not isinstance(value, str):
            raise self.refusal(value, "is not text")
        if len(value) > LONGEST_TEXT:
            raise self.refusal(value, f"is longer than {LONGEST_TEXT:,} letters")
        form[0] = TEXT if type(value) is str else ORIGINAL
        return pack_text(value)

    cdef str text_at(self, int code):
        return unpack_text(self.entries.table.at[code].data, self.entries.table.at[code].size)

    cdef object typical(self, const double* cells):
        return self.text_at(<int>cells[0])

    cdef Operand stored_operand(self, const double* cells, list errors, bint alone):
        return self.operand(self.text_at(<int>cells[0]), cells, errors, alone)

    @property
    def categories(self):
        cdef int code
        return [
            self.text_at(code) for code in range(self.entries.table.count)
            if self.entries.table.at[code].data != NULL
        ]


cdef void count_letters(str text, Letters* letters) noexcept:
    cdef Py_UCS4 letter
    cdef unsigned char* count
    memset(letters, 0, sizeof(Letters))
    for letter in text:
        count = &letters.counts[<uint32_t>letter % LETTER_BUCKETS]
        count[0] += count[0] < 255


cdef class TextColumn(TextualColumn):
    cdef TextMethod method
    cdef object similarity  # rapidfuzz's
    cdef Entries folded  # the texts without letter case, if that is ignored
    cdef int room
    # These go by code.
    cdef Letters* letters
    cdef float* lengths
    cdef int* folded_codes

    def __cinit__(self, name, role, holds, attribute=None, measure=None):
        self.method, self.similarity = measure.method, measure.function
        self.folded = Entries(False) if measure.ignore_case else None

    def __dealloc__(self):
        free(self.letters)
        free(self.lengths)
        free(self.folded_codes)

    cdef int opened(self, int code) except -1:
        cdef int room = code + code // 4 + 8
        if code >= self.room:
            self.letters = <Letters*>resized(self.letters, room * sizeof(Letters))
            self.lengths = <float*>resized(self.lengths, room * sizeof(float))
            self.folded_codes = <int*>resized(self.folded_codes, room * sizeof(int))
            self.room = room
        self.folded_codes[code], self.lengths[code] = -1, 0
        cdef str text = self.text_at(code)
        if self.folded is not None and text.casefold() != text:
            text = text.casefold()
            packed = pack_text(text)
            self.folded_codes[code] = self.folded.acquire(packed, len(packed))
        count_letters(text, &self.letters[code])
        self.lengths[code] = len(text)
        return 0

    cdef int closed_entry(self, int code) except -1:
        if code < self.room and self.folded_codes[code] >= 0:
            self.folded.release(self.folded_codes[code])
        return 0

    cdef inline const Entry* compared_entry(self, int code) noexcept nogil:
        if self.folded is None or self.folded_codes[code] < 0:
            return &self.entries.table.at[code]
        return &self.folded.table.at[self.folded_codes[code]]

    cdef Operand operand(self, object value, const double* cells, list errors, bint alone):
        cdef Form form
        self.pack(value, &form)
        return TextOperand(self, str.__str__(value) if self.folded is None else value.casefold(), errors)

    cdef Py_ssize_t nbytes(self) noexcept:
        cdef Py_ssize_t folded = 0 if self.folded is None else self.folded.nbytes()
        return PackedColumn.nbytes(self) + folded + self.room * (sizeof(Letters) + 8)


@cython.final
cdef class TextOperand(Operand):
    cdef AskedText asked
    cdef TextColumn column
    cdef str text
    cdef list errors
    # Where each letter stands in the query, as bits. `masks` has one for each different letter after a 0.
    cdef unsigned char ascii_masks[128]
    cdef uint32_t letters[65]
    cdef uint64_t masks[65]
    cdef int letter_count

    def __cinit__(self, TextColumn column not None, str text not None, list errors not None):
        cdef Py_UCS4 letter
        cdef int place = 0, number
        cdef bint is_short = column.method == LEVENSHTEIN and 0 < len(text) <= 64
        self.column, self.text, self.errors, self.pointer = column, text, errors, &self.asked
        self.asked.head = Asked(Callback(distance_by_rapidfuzz, <void*>self), &column.entries.table, True)
        self.asked.letters, self.asked.lengths = column.letters, column.lengths
        self.asked.length, self.asked.method = len(text), column.method
        count_letters(text, &self.asked.own)
        if not is_short:
            return
        self.asked.head.callback.distance = levenshtein
        for letter in text:
            number = self.number_of(letter)
            if number == 0:
                self.letter_count = number = self.letter_count + 1
                self.letters[number] = letter
                if letter < 128:
                    self.ascii_masks[letter] = number
            self.masks[number] |= 1ULL << place
            place += 1

    cdef inline int number_of(self, uint32_t letter) noexcept nogil:
        cdef int number = self.letter_count
        if letter < 128:
            return self.ascii_masks[letter]
        while number and self.letters[number] != letter:
            number -= 1
        return number


cdef inline uint32_t next_letter(const unsigned char** place) noexcept nogil:
    """Read one letter of UTF-8 that is known to be whole."""
    cdef uint32_t letter = place[0][0]
    cdef int following = 0 if letter < 0x80 else 1 if letter < 0xE0 else 2 if letter < 0xF0 else 3, i
    if following:
        letter &= 0x3F >> following
        for i in range(1, following + 1):
            letter = letter << 6 | place[0][i] & 0x3F
    place[0] += following + 1
    return letter


cdef double levenshtein(const void* context, double cell) noexcept nogil:
    cdef const Entry* entry = (<TextOperand>context).column.compared_entry(<int>cell)
    cdef const unsigned char* place = <const unsigned char*>entry.data
    cdef const unsigned char* end = place + entry.size
    cdef int length = (<TextOperand>context).asked.length, edits = length, other_length = 0
    # One column of the table of edit distances, as the places where it rises and where it falls.
    cdef uint64_t rises = ~0ULL, falls = 0, last = 1ULL << (length - 1), equal, same, up, down
    while place < end:
        equal = (<TextOperand>context).masks[(<TextOperand>context).number_of(next_letter(&place))]
        same = (((equal & rises) + rises) ^ rises) | equal | falls
        up, down = falls | ~(same | rises), same & rises
        edits += (up & last != 0) - (down & last != 0)
        up, down = up << 1 | 1, down << 1
        rises, falls, other_length = down | ~(same | up), up & same, other_length + 1
    # The other methods give a similarity, so this distance is taken from one too.
    return 1 - (1 - <double>edits / max(length, other_length))


cdef double distance_by_rapidfuzz(const void* context, double cell) noexcept with gil:
    cdef TextOperand operand = <TextOperand>context
    cdef const Entry* entry = operand.column.compared_entry(<int>cell)
    try:
        return 1 - <double>operand.column.similarity(operand.text, unpack_text(entry.data, entry.size))
    except BaseException as error:
        operand.errors.append(error)  # the search cannot raise, so this waits until it is over
        return 1
