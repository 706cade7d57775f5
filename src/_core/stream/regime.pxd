cimport cython
from libc.stdint cimport int64_t

from dacl._core.engine.case_base cimport CaseBase
from dacl._core.stream.cluster cimport Cluster


cdef enum:
    SMALL_SAMPLE = 128  # cases
    SAMPLE = 512
    LARGE_SAMPLE = 1024
    LARGEST_SAMPLE = 3072
    CLOSE_LOOKS = 12

cdef struct Watch:
    # Time is counted in ids, so a case that was declined takes none.
    int64_t reviewed_at
    int64_t reviewed_size  # 0 once it has split or merged, which calls for another review
    int64_t revised  # cases since then
    int doubts  # faint valleys at the last review
    int64_t strays  # in the present run of them
    int64_t fresh_before_strays
    int64_t false_alarms  # of late
    int64_t second_look  # fresh cases after which it is reviewed again, since it had strays; or 0
    int64_t latest  # the id of its latest case
    int has_ended
    int64_t returns  # cases in quick succession since it ended
    int64_t ended_at
    int64_t false_ends
    int64_t close_looks  # how many more reviews come early, since it has lately merged or moved


cdef enum Review:
    NO_REVIEW
    GLANCE  # at the latest cases, for a new cluster
    ALARM  # a whole review, since the strays go on
    RESHAPED  # It has just split or merged.
    GROWTH
    TURNOVER


@cython.final
cdef class Regime(Cluster):
    cdef Watch watch
    cdef bytes territory
    cdef int64_t fresh  # how many of its cases came since the last review
    cdef double id_total

    cdef void restart(self, int64_t now, bint changed) noexcept
    cdef Review note_stray(self) noexcept
    cdef Review note_shift(self) noexcept
    cdef void note_review(self, Review review, int doubts) noexcept
    cdef bint is_in_doubt(self) noexcept
    cdef int sample_size(self, Review review) noexcept
    cdef Review review_due(self, int64_t now) noexcept
    cdef double longest_silence(self) noexcept
    cdef bint ends(self, int64_t now) noexcept
    cdef bint resumes(self, int64_t now, int64_t silence) noexcept


cdef int[::1] sample_of(CaseBase cases, int group, int latest, int earlier)
