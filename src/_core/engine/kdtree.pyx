"""The verbs of KDTree: raw coordinates in, arrays out."""

cimport numpy as cnp
from libc.math cimport isfinite
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

import operator

import numpy as np

from dacl._core.engine.result_arrays cimport hit_arrays
from dacl._core.engine.batch cimport Batch
from dacl._core.engine.engine cimport Engine
from dacl._core.tree.forest cimport Forest
from dacl._core.tree.layout cimport MAX_CASES, MAX_COLUMNS, Store, row_at
from dacl._core.engine.rwlock cimport Hold
from dacl._core.search.searcher cimport Search, Searcher
from dacl._core.tree.store cimport append_rows, truncate

from dacl.checks import METRICS, choice

cnp.import_array()


cdef cnp.ndarray as_points(object points, int width, list names):
    """One point or a matrix of them, as contiguous float64. Nothing is copied if it is so."""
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
    if width >= 0 and cnp.PyArray_DIM(array, dimensions - 1) != width:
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
    # Before the copy, which for a view or a mapped file may be far larger than memory.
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


cdef inline int check_finite(const double* points, int width, Py_ssize_t count) except -1:
    cdef uint64_t bits, overflow = 0
    cdef Py_ssize_t i
    # An exponent of all ones carries into the sign. Without a branch, this loop vectorises.
    for i in range(count * width):
        memcpy(&bits, points + i, 8)
        overflow |= (bits & 0x7FF0000000000000ULL) + 0x0010000000000000ULL
    for i in range(count * width if overflow >> 63 else 0):
        if not isfinite(points[i]):
            raise ValueError(
                f"points must be finite, but row {i // width}, column {i % width} is {points[i]}"
            )
    return 0


cdef int append(Forest forest, cnp.ndarray array, object ids) except -1:
    cdef Store* store = &forest.index.store
    cdef const double* data = <const double*>cnp.PyArray_DATA(array)
    cdef Py_ssize_t count = array.shape[0] if cnp.PyArray_NDIM(array) == 2 else 1, row
    cdef int first = append_rows(store, count)
    try:
        check_finite(data, store.width, count)
        for row in range(count):
            memcpy(row_at(store, first + row), data + row * store.width, store.width * 8)
        if ids is not None:
            forest.assign_ids(first, ids)
        if count == 1:
            forest.add(first, 0)
        else:
            forest.add_many(first, NULL)
    except BaseException:
        truncate(store, first)
        raise
    return 0


cdef inline void pose_point(Search* search, const double* point) noexcept nogil:
    cdef int column
    for column in range(search.term_count):
        search.terms[column].value = point[column]


cdef class PointBatch(Batch):
    cdef const double[:, ::1] points

    cdef void pose(self, Search* search, Py_ssize_t row) noexcept nogil:
        pose_point(search, &self.points[row, 0])


cdef class Points(Engine):
    cdef readonly list _names  # of the columns, if the first points had them

    def _start(
        self, points, metric, dict settings not None, ids=None, int64_t next_id=0, list names=None
    ):
        choice("metric", metric, METRICS)
        cdef cnp.ndarray array = as_points(points, -1, None)
        if array.ndim != 2 or array.shape[1] == 0:
            raise ValueError(f"points must have a shape (n, columns), not {np.shape(array)}")
        cdef Forest forest = Forest(array.shape[1], True)
        forest.configure(-1, settings)
        append(forest, array, ids)
        forest.index.store.next_id = max(next_id, forest.index.store.next_id)
        self.check_not_open()
        names = names or names_of(points)
        self.begin_change()
        try:
            self._names = names if names and len(set(names)) == array.shape[1] else None
            self._set_metric(metric)
            self.forest = forest
        finally:
            self.end_change()

    cdef Searcher new_searcher(self):
        cdef Searcher searcher = Engine.new_searcher(self)
        cdef int column
        searcher.search.term_count, searcher.search.weight = searcher.width, 1
        for column in range(searcher.width):
            searcher.search.terms[column].column = column
            searcher.search.terms[column].slope = 1
        return searcher

    @property
    def width(self):
        """The number of coordinates of each point."""
        return self._reading(lambda: self.forest.index.width)

    def query(self, points, k=1, search=None, workers=1):
        """The distances and ids of the k nearest points, nearest first, ties to the earlier."""
        if k is None:
            raise TypeError("k must be a whole number, not None")
        return self.answer(points, k, None, search, workers)

    def query_radius(self, points, radius, search=None, workers=1):
        """The distances and ids of all points within a radius. Many queries give two lists."""
        if radius is None:
            raise TypeError("radius must be a number, not None")
        return self.answer(points, None, radius, search, workers)

    cdef tuple answer(self, object points, object k, object radius, object search, object workers):
        cdef Hold hold
        cdef Searcher searcher
        cdef PointBatch batch
        cdef cnp.ndarray array
        cdef const double* data
        self.lock.read(&hold)
        try:
            searcher = self.searcher()
            array = as_points(points, searcher.width, self._names)
            data = <const double*>cnp.PyArray_DATA(array)
            searcher.limit(k, radius, search, None)
            if cnp.PyArray_NDIM(array) == 1 or (cnp.PyArray_DIM(array, 0) == 1 and k is not None):
                check_finite(data, searcher.width, 1)
                pose_point(&searcher.search, data)
                searcher.run()
                found = hit_arrays(&searcher.search, cnp.PyArray_NDIM(array), searcher.recent)
            else:
                check_finite(data, searcher.width, array.shape[0])
                batch = PointBatch()
                batch.prepare(self, searcher, array.shape[0])
                batch.points = array
                batch.order_by_leaf(batch.points)
                found = batch.matches(workers, k is None)
            self.put_back(searcher)
            return found
        finally:
            self.lock.done_reading(&hold)

    def _visits(self, point, k, search):
        cdef cnp.ndarray array = as_points(np.ravel(point), self.forest.index.width, None)
        cdef Searcher searcher = self.searcher()
        searcher.limit(k, None, search, None)
        check_finite(<const double*>cnp.PyArray_DATA(array), searcher.width, 1)
        pose_point(&searcher.search, <const double*>cnp.PyArray_DATA(array))
        return self.visits(searcher)

    def add(self, points):
        """Store one point or many, and return the new id or an array of them."""
        cdef cnp.ndarray array
        cdef int64_t first
        self.begin_change()
        try:
            self.lock.sealed = True
            array = as_points(points, self.forest.index.width, self._names)
            ids = first = self.forest.index.store.next_id
            if cnp.PyArray_NDIM(array) == 2:
                ids = cnp.PyArray_Arange(first, first + array.shape[0], 1, cnp.NPY_INT64)
            if self._journal is not None:
                self._journal.touched([ids] if type(ids) is int else ids.tolist())
            append(self.forest, array, None)
            return ids
        finally:
            self.end_change()

    def remove(self, ids):
        """Remove the points with one id or many. If an id is unknown, none is removed."""
        self.begin_change()
        try:
            self.lock.sealed = True
            listed = self.distinct_ids([ids] if type(ids) is int else np.ravel(ids))
            if self._journal is not None:
                self._journal.touched(map(operator.index, listed))
            for case_id in listed:
                self.forest.remove(self.slot_of(case_id))
        finally:
            self.end_change()

    def _contents(self):
        """The stored points, their ids, and the next id. The caller holds the lock."""
        cdef const int[::1] slots = self.forest.slots_of(-1)
        cdef Store* store = &self.forest.index.store
        cdef double[:, ::1] points = np.empty((store.live, store.width))
        cdef Py_ssize_t row
        for row in range(store.live):
            memcpy(&points[row, 0], row_at(store, slots[row]), store.width * 8)
        return points.base, self.forest.ids_of(-1), store.next_id
