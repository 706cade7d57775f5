"""The verbs of KDTree: coordinates in, arrays out.

Under the cosine, the tree holds the points at length 1, and keeps them as they were given in their notes.
Between such points, 1 - cos is half the squared Euclidean distance.
"""

cimport numpy as cnp
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy

import numpy as np

from dacl._core.encoding.points cimport ANY_WIDTH, as_points, at_length_one, check_finite, names_of
from dacl._core.engine.batch cimport Batch
from dacl._core.engine.engine cimport Engine
from dacl._core.engine.pair_join cimport as_cosine
from dacl._core.engine.point_sketches cimport LEAST_SKETCHED, PointSketches
from dacl._core.engine.result_arrays cimport hit_arrays
from dacl._core.engine.rwlock cimport NO_ACCESS
from dacl._core.search.question cimport take_values
from dacl._core.search.searcher cimport Search, Searcher
from dacl._core.tree.forest cimport ALL_GROUPS, NEW_TREES, Forest
from dacl._core.tree.layout cimport Store, id_at, notes_of, point_as_given, row_at
from dacl._core.tree.store cimport append_rows, find_slot, truncate

from dacl._core.engine.pairs import point_pairs
from dacl.checks import choice
from dacl.options import POINT_METRICS

cnp.import_array()


cdef inline const double* data_of(cnp.ndarray array) noexcept:
    # Taking a typed memoryview of one point costs about as much as a small search.
    return <const double*>cnp.PyArray_DATA(array)


cdef inline Py_ssize_t count_of(cnp.ndarray array) noexcept:
    return cnp.PyArray_DIM(array, 0) if cnp.PyArray_NDIM(array) == 2 else 1


cdef inline cnp.ndarray as_indexed(Forest forest, cnp.ndarray array):
    """Check some points, and give them as the tree holds them."""
    check_finite(data_of(array), forest.index.width, count_of(array))
    return at_length_one(array) if forest.index.store.notes else array


cdef int append(Forest forest, PointSketches sketches, cnp.ndarray given, object ids) except -1:
    cdef Store* store = &forest.index.store
    cdef Py_ssize_t count = count_of(given), row
    cdef cnp.ndarray array = as_indexed(forest, given)
    cdef int first = append_rows(store, count)
    cdef double* cells
    try:
        for row in range(count):
            cells = row_at(store, first + row)
            memcpy(cells, data_of(array) + row * store.width, store.width * 8)
            if store.notes:
                memcpy(notes_of(store, cells), data_of(given) + row * store.width, store.width * 8)
        if ids is not None:
            forest.assign_ids(first, ids)
        if sketches is not None:
            sketches.make_room()
        if count == 1:
            forest.add(first, 0)
        else:
            forest.add_many(first, None)
    except BaseException:
        truncate(store, first)
        raise
    return 0 if sketches is None else sketches.took(count)


cdef int to_cosine(object distances, double radius) except -1:
    """Turn an array of Euclidean distances, or a list of them, into 1 - cos."""
    cdef double* numbers
    cdef Py_ssize_t i
    for array in distances if type(distances) is list else (distances,):
        numbers = <double*>cnp.PyArray_DATA(array)
        for i in range(cnp.PyArray_SIZE(array)):
            if numbers[i] < INFINITY:  # padding stays as it is
                numbers[i] = as_cosine(numbers[i], radius)
    return 0


cdef class PointBatch(Batch):
    cdef void pose(self, Search* search, Py_ssize_t row) noexcept nogil:
        take_values(&search.question, &self.queries[row, 0])


cdef class PointSearcher(Searcher):
    cdef list recent  # result arrays that may be used again

    def __cinit__(self):
        self.recent = [None] * 4


cdef class PointEngine(Engine):
    """The engine of a KDTree."""

    cdef readonly list names  # of the columns, if the first points had them
    cdef PointSketches sketches  # if the points are wide

    @property
    def metric(self):
        return "cosine" if self.forest.index.store.notes else Engine.metric.__get__(self)

    @property
    def packed_bytes(self):
        return 0 if self.sketches is None else self.sketches.nbytes()

    cdef Searcher new_searcher(self):
        return PointSearcher(self.forest.index.width)

    def start(self, points, metric, dict settings not None, ids=None, int64_t next_id=0, list names=None):
        """Index the first points. Saved ones bring their `ids`, the `next_id` and the `names`."""
        cdef cnp.ndarray array = as_points(points, ANY_WIDTH, None)
        if array.ndim != 2 or array.shape[1] == 0:
            raise ValueError(f"points must have a shape (n, columns), not {np.shape(array)}")
        choice("metric", metric, POINT_METRICS)
        cdef int width = array.shape[1]
        cdef Forest forest = Forest(width, True, width if metric == "cosine" else 0)
        cdef PointSketches sketches = None
        if width >= LEAST_SKETCHED and metric != "manhattan":
            sketches = PointSketches(forest)
        forest.configure(NEW_TREES, settings)
        append(forest, sketches, array, ids)
        forest.index.store.next_id = max(next_id, forest.index.store.next_id)
        names = names or names_of(points)
        if names is not None and len(set(names)) != array.shape[1]:
            names = None
        self.begin_start("euclidean" if metric == "cosine" else metric)
        self.forest, self.sketches, self.names = forest, sketches, names
        self.end_change()

    def take_over(self, PointEngine other not None):
        """Take the points and the settings of another engine. The caller holds the lock for writing."""
        self.forest, self.sketches = other.forest, other.sketches
        self.names, self.squared = other.names, other.squared

    def replay(self, points, ids, int64_t next_id, gone):
        """Make the changes of another process. The caller holds the lock for writing."""
        cdef Store* store = &self.forest.index.store
        for case_id in gone:
            if find_slot(store, case_id) >= 0:
                self.discard(find_slot(store, case_id))
        if len(ids):
            append(self.forest, self.sketches, as_points(points, store.width, None), ids)
        store.next_id = max(store.next_id, next_id)

    cdef void discard(self, int slot) noexcept:
        if self.sketches is not None:
            self.sketches.erase(slot)
        self.forest.remove(slot)

    cdef PointSearcher begin_query(self, object k, object radius, object search):
        cdef PointSearcher searcher = <PointSearcher>self.searcher()
        if k is not None:
            searcher.set_k(k)
        if radius is not None:
            searcher.set_radius(radius)
            if self.forest.index.store.notes:
                # A cosine is only known to about 1e-15, and a point on the radius must not be lost to that.
                searcher.search.question.radius = sqrt(2 * searcher.search.question.radius + 4e-15)
        if search is not None:
            searcher.set_strategy(search)
        return searcher

    cdef tuple answer(self, object points, object k, object radius, object search, object workers):
        cdef PointSearcher searcher
        cdef PointBatch batch
        cdef cnp.ndarray array
        self.lock.read()
        try:
            array = as_indexed(self.forest, as_points(points, self.forest.index.width, self.names))
            searcher = self.begin_query(k, radius, search)
            if cnp.PyArray_NDIM(array) == 1 or (cnp.PyArray_DIM(array, 0) == 1 and radius is None):
                take_values(&searcher.search.question, data_of(array))
                searcher.run()
                found = hit_arrays(&searcher.search, cnp.PyArray_NDIM(array), searcher.recent)
            else:
                batch = PointBatch(self, searcher, array.shape[0])
                batch.keeps_padding = radius is not None
                batch.set_queries(array)
                found = batch.matches(workers, k is None)
            self.put_back(searcher)
            if self.forest.index.store.notes:
                to_cosine(found[0], INFINITY if radius is None else radius)
            return found
        finally:
            self.lock.done_reading()

    def pairs(self, radius, workers):
        """The distances and the ids of the pairs within a radius."""
        if radius is None:
            raise TypeError("radius must be a number, not None")
        searcher = self.begin_query(None, radius, None)
        return point_pairs(self, searcher, radius if self.forest.index.store.notes else -1, workers)

    def work_of(self, point, k, search):
        """The nodes, cases and leaves that one query visits."""
        cdef cnp.ndarray array = as_points(np.ravel(point), self.forest.index.width, None)
        cdef Searcher searcher = self.begin_query(k, None, search)
        array = as_indexed(self.forest, array)
        take_values(&searcher.search.question, data_of(array))
        return self.visits(searcher)

    def points(self):
        """The stored points, in order of arrival."""
        cdef const int[::1] slots = self.forest.slots_of(ALL_GROUPS)
        cdef Store* store = &self.forest.index.store
        cdef double[:, ::1] points = np.empty((store.live, store.width))
        cdef Py_ssize_t row
        for row in range(store.live):
            memcpy(&points[row, 0], point_as_given(store, slots[row]), store.width * 8)
        return points.base


cdef class Points:
    """The verbs of a KDTree that must run no Python frame."""

    cdef readonly PointEngine _engine
    cdef object __weakref__

    def __cinit__(self):
        self._engine = PointEngine()

    def __len__(self):
        return len(self._engine)

    def query(self, points, k=1, search=None, workers=1, radius=None):
        """Find the k nearest stored points. Of points at one distance, the earlier comes first.

        Args:
            points: One point, or a matrix with a point in each row.
            k: How many to find for each. Fewer come back if the tree holds fewer.
            search: "exact", the default; "pme" or "descent", which may miss some; or "scan".
            workers: How many threads share a matrix of points, or -1 for one on each processor.
            radius: The greatest distance, which counts as inside. One point may then get fewer
                than k. The rows of a matrix are filled up with infinite distances and ids of -1.

        Returns:
            The distances and the ids, nearest first: vectors for one point, and otherwise matrices.

        Example:
            >>> tree = dacl.KDTree([[0, 0], [3, 4], [9, 9]])
            >>> tree.query([3, 3], k=2)[1]
            array([1, 0])
        """
        if k is None:
            raise TypeError("k must be a whole number, not None")
        return self._engine.answer(points, k, radius, search, workers)

    def query_radius(self, points, radius, search=None, workers=1):
        """Find all stored points within a distance.

        Args:
            points: One point, or a matrix with a point in each row.
            radius: The greatest distance, which counts as inside.
            search: As for `query`.
            workers: As for `query`.

        Returns:
            The distances and the ids, nearest first: arrays for one point, or else lists of them.
        """
        if radius is None:
            raise TypeError("radius must be a number, not None")
        return self._engine.answer(points, None, radius, search, workers)

    def add(self, points):
        """Store more points, all or none.

        Args:
            points: One point, or a matrix with a point in each row.

        Returns:
            The new id, or an array of them.
        """
        cdef PointEngine engine = self._engine
        cdef cnp.ndarray array
        cdef int64_t first
        engine.begin_change(NO_ACCESS)
        try:
            array = as_points(points, engine.forest.index.width, engine.names)
            ids = first = engine.forest.index.store.next_id
            if cnp.PyArray_NDIM(array) == 1:
                engine.touch(first)
            else:
                ids = cnp.PyArray_Arange(first, first + array.shape[0], 1, cnp.NPY_INT64)
                engine.touch_all(ids)
            append(engine.forest, engine.sketches, array, None)
            return ids
        finally:
            engine.end_change()

    def remove(self, ids):
        """Remove points. If an id is unknown, none is removed.

        Args:
            ids: One id or many.
        """
        cdef PointEngine engine = self._engine
        cdef int slot
        engine.begin_change(NO_ACCESS)
        try:
            for case_id in [ids] if type(ids) is int else engine.distinct_ids(np.ravel(ids)):
                slot = engine.slot_of(case_id)
                engine.touch(id_at(&engine.forest.index.store, slot))
                engine.discard(slot)
        finally:
            engine.end_change()
