"""A column of texts that are compared by their words, under BM25 (Robertson and Walker 1994).

The inverse document frequency is log(1 + (N - n + 0.5) / (n + 0.5)), as in Lucene, which is never
negative. Dividing by the score that the query would give itself, to get a similarity, is our own rule.
"""

cimport cython
from cpython.unicode cimport PyUnicode_Substring
from libc.math cimport log
from libc.stdint cimport int64_t
from libc.stdlib cimport free, qsort

from unicodedata import category, normalize

from dacl._core.encoding.cells cimport Form
from dacl._core.encoding.operands cimport Operand
from dacl._core.encoding.packed_column cimport PackedColumn
from dacl._core.encoding.packing cimport pack_text, unpack_text
from dacl._core.encoding.text_column cimport TextualColumn
from dacl._core.entries.pool cimport LARGEST_POOLED, resized
from dacl._core.entries.postings cimport LONGEST, MOST_REPEATS, Postings
from dacl._core.search.asked cimport Asked, AskedWord, AskedWords, Callback
from dacl._core.tree.layout cimport MAX_CODES


cdef struct Repeated:
    int token
    int repeats

cdef struct Bag:
    # The different words of one text follow this in memory, rising by token.
    int count
    int length  # in words, repeats included


cdef inline Repeated* words_in(const Bag* bag) noexcept nogil:
    return <Repeated*>(bag + 1)


cdef inline Py_ssize_t size_of(int count) noexcept:
    return sizeof(Bag) + count * sizeof(Repeated)


cdef int by_token(const void* a, const void* b) noexcept nogil:
    return (<const Repeated*>a).token - (<const Repeated*>b).token


# Turkish pairs the dotted and the dotless i otherwise than other languages do, so the two count as one.
# The variation selectors only choose how a sign is drawn.
cdef dict SAME_LETTERS = {0x131: "i"} | dict.fromkeys(range(0xFE00, 0xFE10))


cdef inline bint is_mark(Py_UCS4 letter) except -1:
    # Many scripts write their vowels with marks, which are not letters to Python.
    return letter > 0x2FF and category(letter)[0] == "M"


cdef str folded(str word):
    if word.isascii():
        return word.lower()
    word = normalize("NFKC", word).casefold().replace("i\u0307", "i")
    return normalize("NFKC", word.translate(SAME_LETTERS))


cpdef list words_of(str text):
    """The runs of letters and digits in a text, without letter case.

    Each is folded once it has been cut out, since folding would turn a sign such as ™ into letters.
    """
    cdef list words = []
    cdef Py_ssize_t start = 0, end = 0
    cdef Py_UCS4 letter
    cdef bint is_ascii = text.isascii()
    text = (text.lower() if is_ascii else text) + " "
    for letter in text:
        if not (letter.isalnum() or (end > start and is_mark(letter))):
            if end > start:
                word = PyUnicode_Substring(text, start, end)
                words.append(word if is_ascii else folded(word))
            start = end + 1
        end += 1
    return words


cdef class WordsColumn(TextualColumn):
    cdef Postings postings
    cdef Bag** bags  # by code
    cdef int room
    cdef object tokenizer
    cdef double k1, b
    cdef int64_t cases, length  # of the stored cases that have a text, and in words of all those texts
    cdef bint has_huge_text  # whether some posting has ever had to round its numbers
    cdef object given_counts  # those of a whole library, of which this one holds a part

    def __cinit__(self, name, role, holds, attribute=None, measure=None):
        self.postings, self.tokenizer, self.given_counts = Postings(), measure.function, measure.word_counts
        self.k1, self.b = measure.bm25

    def __dealloc__(self):
        cdef int code
        for code in range(self.room):
            if self.bags[code] != NULL and size_of(self.bags[code].count) > LARGEST_POOLED:
                free(self.bags[code])
        free(self.bags)

    cdef dict repeats_in(self, str text):
        cdef dict repeats = {}
        words = words_of(text) if self.tokenizer is None else self.tokenizer(text)
        if isinstance(words, (str, bytes)) or not hasattr(words, "__iter__"):
            raise self.refusal(words, "came from its tokenizer, which must give a list of words")
        for word in words:
            if self.tokenizer is not None:
                if not isinstance(word, str):
                    raise self.refusal(word, "came from its tokenizer, and is not a word")
                word = folded(str.__str__(word))
            repeats[word] = repeats.get(word, 0) + 1
        return repeats

    cdef int opened(self, int code) except -1:
        cdef int room = code + code // 4 + 8, i, length = 0
        if code >= self.room:
            self.bags = <Bag**>resized(self.bags, room * sizeof(Bag*))
            for i in range(self.room, room):
                self.bags[i] = NULL
            self.room = room
        cdef dict repeats = self.repeats_in(self.text_at(code))
        for count in repeats.values():
            length += count
        cdef Bag* bag = <Bag*>self.entries.pool.take(size_of(len(repeats)))
        cdef Repeated* words = words_in(bag)
        bag[0], self.bags[code] = Bag(len(repeats), length), bag
        for i in range(bag.count):
            words[i].token = -1
        for i, (word, count) in enumerate(repeats.items()):
            packed = pack_text(word)
            words[i] = Repeated(self.postings.acquire(packed, len(packed)), count)
            self.postings.post(words[i].token, code, words[i].repeats, length)
            self.has_huge_text |= words[i].repeats >= MOST_REPEATS or length >= LONGEST
        qsort(words, bag.count, sizeof(Repeated), by_token)
        return 0

    cdef int closed_entry(self, int code) except -1:
        cdef Bag* bag = self.bags[code] if code < self.room else NULL
        cdef int i
        if bag == NULL:
            return 0
        for i in range(bag.count):
            if words_in(bag)[i].token >= 0:
                self.postings.withdraw(words_in(bag)[i].token, code)
                self.postings.tokens.release(words_in(bag)[i].token)
        self.entries.pool.give_back(<char*>bag, size_of(bag.count))
        self.bags[code] = NULL
        return 0

    cdef void count_case(self, const double* cells, int64_t case_id, int sign) noexcept:
        cdef const Bag* bag = self.bags[<int>cells[0]]
        cdef int i
        PackedColumn.count_case(self, cells, case_id, sign)
        self.cases, self.length = self.cases + sign, self.length + sign * bag.length
        for i in range(bag.count):
            self.postings.table.at[words_in(bag)[i].token].cases += sign

    def word_counts(self):
        """The number of cases with a text, their length in all, and how many have each word."""
        cdef dict counts = {}
        cdef int token
        if self.given_counts is not None:
            return self.given_counts
        for token in range(self.postings.tokens.table.count):
            if self.postings.table.at[token].cases:
                entry = self.postings.tokens.table.at + token
                counts[unpack_text(entry.data, entry.size)] = self.postings.table.at[token].cases
        return self.cases, self.length, counts

    cdef Operand operand(self, object value, const double* cells, list errors, bint alone):
        cdef Form form
        self.pack(value, &form)
        return WordsOperand(self, self.repeats_in(str.__str__(value)))

    cdef Py_ssize_t nbytes(self) noexcept:
        return PackedColumn.nbytes(self) + self.postings.nbytes() + self.room * sizeof(Bag*)


cdef struct Weighed:
    AskedWord word
    int repeats
    int place  # in the query


cdef int weightiest_first(const void* first, const void* second) noexcept nogil:
    cdef const Weighed* a = <const Weighed*>first
    cdef const Weighed* b = <const Weighed*>second
    if a.word.weight != b.word.weight:
        return 1 if a.word.weight < b.word.weight else -1
    return a.place - b.place


cdef inline double score_of(const AskedWords* asked, double weight, int repeats, int length) noexcept nogil:
    return weight * repeats / (repeats + asked.base + asked.per_token * length)


@cython.final
cdef class WordsOperand(Operand):
    cdef AskedWords asked
    cdef WordsColumn column
    cdef Weighed* weighed

    def __cinit__(self, WordsColumn column not None, dict repeats not None):
        cdef AskedWords* asked = &self.asked
        cdef int count = len(repeats), length = 0, i, token
        cdef double cases = column.cases, all_lengths = column.length, having, weight
        if column.given_counts is not None:
            cases, all_lengths, counts = column.given_counts
        self.column, self.pointer = column, asked
        self.weighed = <Weighed*>resized(NULL, count * (sizeof(Weighed) + sizeof(AskedWord)))
        for i, (word, times) in enumerate(repeats.items()):
            packed = pack_text(word)
            token = column.postings.tokens.find(packed, len(packed))
            having = column.postings.table.at[token].cases if token >= 0 else 0
            if column.given_counts is not None:
                having = counts.get(word, 0)
            weight = <int>times * log(1 + (cases - having + 0.5) / (having + 0.5))
            self.weighed[i] = Weighed(AskedWord(token, weight), times, i)
            length += self.weighed[i].repeats
        qsort(self.weighed, count, sizeof(Weighed), weightiest_first)
        asked.head = Asked(Callback(words_distance, <void*>self), &column.entries.table, count > 0)
        asked.postings, asked.words = &column.postings.table, <AskedWord*>(self.weighed + count)
        asked.bags = <const void**>column.bags
        asked.base = column.k1 * (1 - column.b)
        asked.per_token = column.k1 * column.b * (cases / all_lengths if all_lengths else 1)
        # Rounded postings overstate scores, and then no count of entries says what a match must reach.
        asked.unheld = MAX_CODES if column.has_huge_text else column.entries.live - column.held
        for i in range(count):
            asked.own_score += score_of(asked, self.weighed[i].word.weight, self.weighed[i].repeats, length)
            if self.weighed[i].word.token >= 0:
                (<AskedWord*>asked.words)[asked.count] = self.weighed[i].word
                asked.count += 1

    def __dealloc__(self):
        free(self.weighed)


cdef double words_distance(const void* context, double cell) noexcept nogil:
    cdef const AskedWords* asked = &(<WordsOperand>context).asked
    cdef const Bag* bag = (<WordsOperand>context).column.bags[<int>cell]
    cdef const Repeated* word
    cdef double score = 0
    cdef int i, left
    if asked.own_score == 0 or bag.count == 0:
        return asked.own_score != 0 or bag.count != 0  # two texts without words match
    for i in range(asked.count):
        word, left = words_in(bag), bag.count
        while left > 1:
            word += (left >> 1) * (word[left >> 1].token <= asked.words[i].token)
            left -= left >> 1
        if word.token == asked.words[i].token:
            score += score_of(asked, asked.words[i].weight, word.repeats, bag.length)
    return 1 - min(1.0, score / asked.own_score)
