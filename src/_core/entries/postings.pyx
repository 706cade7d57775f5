"""An inverted index: for each word or tag, the entries that have it."""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free
from libc.string cimport memmove, memset

from dacl._core.entries.pool cimport resized


@cython.final
cdef class Postings:
    def __cinit__(self):
        self.tokens = Entries(False)

    def __dealloc__(self):
        cdef int token
        for token in range(self.token_room):
            free(self.table.at[token].postings)
        free(self.table.at)
        free(self.table.lengths)
        free(self.table.most_repeats)

    cdef Py_ssize_t nbytes(self) noexcept:
        return (
            self.tokens.nbytes() + self.posting_bytes + self.token_room * sizeof(Posted)
            + self.entry_room * (sizeof(uint16_t) + 1)
        )

    cdef int acquire(self, const char* data, Py_ssize_t size) except -1:
        """Count one more use of a token, and return its code. `tokens.release` undoes that."""
        cdef int room = self.token_room + self.token_room // 2 + 8
        if self.tokens.table.count == self.token_room:
            self.table.at = <Posted*>resized(self.table.at, room * sizeof(Posted))
            memset(self.table.at + self.token_room, 0, (room - self.token_room) * sizeof(Posted))
            self.token_room = room
        return self.tokens.acquire(data, size)

    cdef int post(self, int token, int code, int repeats, int length) except -1:
        """Note that an entry of so many tokens has this one so many times."""
        cdef Posted* posted = &self.table.at[token]
        cdef int room
        if code >= self.entry_room:
            room = code + code // 4 + 8
            self.table.lengths = <uint16_t*>resized(self.table.lengths, room * sizeof(uint16_t))
            self.table.most_repeats = <unsigned char*>resized(self.table.most_repeats, room)
            memset(self.table.most_repeats + self.entry_room, 0, room - self.entry_room)
            self.entry_room = room
        if posted.start + posted.count == posted.room:
            if posted.start <= posted.count // 8:
                room = posted.room + posted.room // 4 + 2
                posted.postings = <uint32_t*>resized(posted.postings, room * sizeof(uint32_t))
                self.posting_bytes += (room - posted.room) * sizeof(uint32_t)
                posted.room = room
            else:
                memmove(posted.postings, posted.postings + posted.start, posted.count * sizeof(uint32_t))
                posted.start = 0
        if posted.count == 0:
            posted.most_repeats, posted.least_length = 0, INFINITY
        posted.postings[posted.start + posted.count] = code | <uint32_t>min(repeats, <int>MOST_REPEATS) << 24
        posted.count += 1
        posted.most_repeats = max(posted.most_repeats, <float>repeats)
        posted.least_length = min(posted.least_length, <float>length)
        self.table.lengths[code] = min(length, <int>LONGEST)
        self.table.most_repeats[code] = max(self.table.most_repeats[code], min(repeats, <int>MOST_REPEATS))
        return 0

    cdef void withdraw(self, int token, int code) noexcept:
        """Undo `post`, if it was done."""
        cdef Posted* posted = &self.table.at[token]
        cdef uint32_t* postings = posted.postings + posted.start
        cdef int early = 0, late = posted.count - 1
        # The oldest and the newest entries are the likeliest to go, so the search is from both ends.
        while early <= late and entry_of(postings[early]) != code and entry_of(postings[late]) != code:
            early, late = early + 1, late - 1
        if early > late:
            return
        posted.count -= 1
        self.table.most_repeats[code] = 0  # the tokens of an entry are all withdrawn together
        if entry_of(postings[early]) == code:
            memmove(postings + 1, postings, early * sizeof(uint32_t))
            posted.start += 1
        else:
            memmove(postings + late, postings + late + 1, (posted.count - late) * sizeof(uint32_t))
        if posted.count == 0:
            self.posting_bytes -= posted.room * sizeof(uint32_t)
            free(posted.postings)
            posted.postings, posted.start, posted.room = NULL, 0, 0
