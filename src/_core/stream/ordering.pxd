from libc.stdint cimport int64_t

from dacl._core.tree.layout cimport Store
from dacl._core.stream.voters cimport Pool


cdef bint looks_sorted(
    const Store* store, const Pool* pool, int target, bint voting, double solution, int64_t newest
) noexcept nogil
