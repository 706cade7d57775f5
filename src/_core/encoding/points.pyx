"""The points of a KDTree, from whatever a user gives, as a checked array."""

from libc.math cimport fabs, isfinite, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

import numpy as np

from dacl._core.tree.layout cimport MAX_CASES, MAX_COLUMNS

cnp.import_array()


cdef cnp.ndarray as_points(object points, int width, list names):
    """One point or a matrix of them, as contiguous float64. Nothing is copied if it is so.

    They must have `width` coordinates, unless that is ANY_WIDTH. A frame is put in the order of `names`.
    """
    cdef cnp.ndarray array
    if not (
        cnp.PyArray_CheckExact(points)
        and cnp.PyArray_TYPE(<cnp.ndarray>points) == cnp.NPY_FLOAT64
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>points)
    ):
        points = convert(points, names)
    array = <cnp.ndarray>points
    if width == 0:
        raise ValueError("this KDTree was never initialised")
    cdef int dimensions = cnp.PyArray_NDIM(array)
    if not 1 <= dimensions <= 2:
        raise ValueError(f"points must be a 1-D or 2-D array, not of shape {points.shape}")
    if width != ANY_WIDTH and cnp.PyArray_DIM(array, dimensions - 1) != width:
        raise ValueError(
            f"points must have {width} columns, not {cnp.PyArray_DIM(array, dimensions - 1)}"
        )
    return array


cdef list names_of(object points):
    """The column names of a data frame, or the labels of one of its rows."""
    names = getattr(points, "column_names", None) or getattr(points, "columns", None)
    if names is None and hasattr(points, "iloc"):
        names = points.index
    return None if names is None else [str(name) for name in names]


cdef object convert(object points, list names):
    cdef list given = names_of(points) if names is not None else None
    if isinstance(points, np.ndarray) and hasattr(points, "mask"):
        points = points.astype(float).filled(np.nan)
    array = np.asarray(points)
    # This is checked before the copy, which for a view or a mapped file may be far larger than memory.
    if array.ndim == 2 and (array.shape[0] > MAX_CASES or array.shape[1] > MAX_COLUMNS):
        raise ValueError(
            f"a KDTree holds at most {MAX_CASES:,} cases of {MAX_COLUMNS:,} columns, "
            f"not an array of shape {array.shape}"
        )
    if array.dtype.kind not in "fiub":
        for place, value in np.ndenumerate(np.asarray(points, dtype=object)):
            if isinstance(value, (str, bytes, complex)) or not hasattr(value, "__float__"):
                raise ValueError(f"points must be numbers, but {value!r} is at {list(place)}")
    if given is not None and given != names:
        if sorted(given) != sorted(names):
            raise ValueError(f"points must have the columns {names}, not {given}")
        array = array[..., [given.index(name) for name in names]]
    return cnp.PyArray_FROM_OTF(
        array, cnp.NPY_FLOAT64, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST
    )


cdef int check_finite(const double* points, int width, Py_ssize_t count) except -1:
    cdef uint64_t bits, overflow = 0
    cdef Py_ssize_t i
    # An exponent of all ones carries into the sign. Without a branch, this loop vectorises.
    for i in range(count * width):
        memcpy(&bits, points + i, 8)
        overflow |= (bits & 0x7FF0000000000000ULL) + 0x0010000000000000ULL
    if not overflow >> 63:
        return 0
    for i in range(count * width):
        if not isfinite(points[i]):
            raise ValueError(
                f"points must be finite, but row {i // width}, column {i % width} is {points[i]}"
            )
    return 0


cdef bint scale_to_length_one(double* point, Py_ssize_t width) noexcept nogil:
    """False if it is all zeros. Finite points in one direction mostly come out as the very same numbers."""
    cdef double largest = 0, square = 0, scale
    cdef Py_ssize_t i
    for i in range(width):
        largest = max(largest, fabs(point[i]))
    if largest == 0:
        return False
    for i in range(width):
        point[i] /= largest  # after this, the squares can neither overflow nor all vanish
    for i in range(width):
        square += point[i] * point[i]
    scale = 1 / sqrt(square)
    for i in range(width):
        point[i] *= scale
    return True


cdef cnp.ndarray at_length_one(cnp.ndarray points):
    """A scaled copy of finite points."""
    cdef cnp.ndarray scaled = cnp.PyArray_NewCopy(points, cnp.NPY_CORDER)
    cdef Py_ssize_t width = cnp.PyArray_DIM(scaled, cnp.PyArray_NDIM(scaled) - 1), row
    for row in range(cnp.PyArray_SIZE(scaled) // width):
        if not scale_to_length_one(<double*>cnp.PyArray_DATA(scaled) + row * width, width):
            raise ValueError(f"row {row} is all zeros, and so has no direction for the cosine")
    return scaled
