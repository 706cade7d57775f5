"""The enums of distances.pxd, and what Python shares of its rules."""

from dacl._core.search.result cimport tie_key


def tolerance_as_typed(double tolerance, double largest):
    """A tolerance that holds every gap equal to it as typed, among numbers up to this size."""
    return edge_around(largest, tolerance, 53)


def tie_keys(double[:] distances not None):
    """Replace distances by the keys that a library ranks them by."""
    cdef Py_ssize_t i
    for i in range(distances.shape[0]):
        distances[i] = tie_key(distances[i])
