"""The hits of one search as numpy arrays."""

cimport numpy as cnp
from cpython.list cimport PyList_GET_ITEM
from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from dacl._core.tree.layout cimport Store, id_at

cnp.import_array()

cdef enum:
    MOST_RECYCLED = 256  # matches, in an array that is kept to be used again


cdef extern from *:
    """
    /* Nothing else refers to the array, and it is as it was made. */
    static inline int abandoned(PyObject *object, int dimensions, npy_intp count, int dtype) {
    #ifdef Py_GIL_DISABLED
        return 0;
    #else
        PyArrayObject *array = (PyArrayObject *)object;
        return object != Py_None && Py_REFCNT(object) == 1
            && ((PyArrayObject_fields *)array)->weakreflist == NULL
            && PyArray_NDIM(array) == dimensions && PyArray_DIM(array, dimensions - 1) == count
            && PyArray_DIM(array, 0) == (dimensions == 1 ? count : 1)
            && PyArray_TYPE(array) == dtype && PyArray_ISCARRAY(array)
            && PyArray_CHKFLAGS(array, NPY_ARRAY_OWNDATA);
    #endif
    }
    """
    bint abandoned(PyObject* array, int dimensions, cnp.npy_intp count, int dtype)


cdef cnp.ndarray result_array(list recent, int place, int dimensions, cnp.npy_intp count, int dtype):
    """A vector or a matrix of one row: one that the caller has let go of, if there is one.

    Making two arrays takes as long as a small search. Two are tried, since a loop still holds the
    last answer while it asks for the next.
    """
    cdef cnp.npy_intp[2] shape = [1, count]
    cdef int i
    if recent is not None:
        for i in range(place, place + 2):
            if abandoned(PyList_GET_ITEM(recent, i), dimensions, count, dtype):
                return <cnp.ndarray>recent[i]
    array = cnp.PyArray_SimpleNew(dimensions, &shape[2 - dimensions], dtype)
    if recent is not None and count <= MOST_RECYCLED:
        recent[place + 1], recent[place] = recent[place], array
    return <cnp.ndarray>array


cdef tuple hit_arrays(const Search* search, int dimensions, list recent):
    """Distances and ids. `recent` is None, or four places for arrays that may be used again."""
    cdef const Store* store = &search.question.index.store
    cdef cnp.npy_intp count = search.result.count, i
    cdef cnp.ndarray distances = result_array(recent, 0, dimensions, count, cnp.NPY_FLOAT64)
    cdef cnp.ndarray ids = result_array(recent, 2, dimensions, count, cnp.NPY_INT64)
    for i in range(count):
        (<double*>cnp.PyArray_DATA(distances))[i] = search.result.hits[i].distance
        (<int64_t*>cnp.PyArray_DATA(ids))[i] = id_at(store, search.result.hits[i].slot)
    return distances, ids
