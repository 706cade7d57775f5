"""A column of places on the Earth.

A place has five cells: its direction from the Earth's centre as x, y and z, and then its latitude and
longitude as they were given. The trees index the first three, in which the date line and the poles are
like anywhere else.
"""

from libc.math cimport M_PI, atan2, cos, hypot, sin

import numpy as np

from dacl._core.encoding.cells cimport ABSENT, FIRST_PACKED, Form, is_blank
from dacl._core.encoding.column cimport Column, Measure
from dacl._core.encoding.number_column cimport NumberColumn
from dacl._core.encoding.packing cimport (
    Container, count_numbers, number_at, numbers_of, pack_numbers, pack_pair,
)
from dacl._core.search.asked cimport Numbers
from dacl._core.search.distances cimport EARTH_RADIUS
from dacl._core.tree.layout cimport Index

cdef double RADIAN = M_PI / 180


cdef inline void direct(double latitude, double longitude, double* cells) noexcept:
    # One spot must have one direction, however it is spelled.
    cdef double ring = 0 if latitude == 90 or latitude == -90 else cos(latitude * RADIAN)
    if longitude >= 180:
        longitude -= 360
    cells[0], cells[1] = ring * cos(longitude * RADIAN), ring * sin(longitude * RADIAN)
    cells[2] = sin(latitude * RADIAN)


def directions(places):
    """The x, y and z of each of some places that a library has taken, with NaN for a missing one."""
    cdef double[:, ::1] found = np.full((len(places), 3), np.nan)
    cdef Py_ssize_t row
    for row, place in enumerate(places):
        if not is_blank(place):
            direct(place[0], place[1], &found[row, 0])
    return found.base


cdef class PlaceColumn(Column):
    cdef tuple parts  # a column for each of x, y and z, which only keeps its range
    cdef Measure* part_measures[3]

    def __cinit__(self, name, role, holds, attribute=None, measure=None):
        cdef Column part
        cdef int axis
        self.width, self.parts = 5, tuple([NumberColumn((name, each), role, "number") for each in "xyz"])
        self.measure.parts = self.part_measures
        for axis, part in enumerate(self.parts):
            self.part_measures[axis] = &part.measure
            if measure is not None and measure.corners is not None:
                part.measure.low, part.measure.high = measure.corners[0][axis], measure.corners[1][axis]

    cdef tuple range_keepers(self):
        cdef Column part
        cdef int axis
        for axis, part in enumerate(self.parts):
            part.axis = part.measure.axis = self.axis + axis
        return self.parts

    cdef void describe(self, Index* index) noexcept:
        cdef int axis
        Column.describe(self, index)
        for axis in range(3):
            index.spans[self.axis + axis] = self.measure.shape.spans[1] / EARTH_RADIUS
            index.spreads[self.axis + axis] = self.part_measures[axis].range.spread
        index.weights[self.axis + 3] = index.weights[self.axis + 4] = 0

    cdef Form encode(self, object value, double* cells) except ABSENT:
        cdef Container container
        cdef bytes packed = pack_numbers(value, &container)
        if packed is None or count_numbers(packed) != 2:
            raise self.refusal(value, "is not a place: give (latitude, longitude) in degrees")
        cdef Numbers numbers = numbers_of(packed, len(packed))
        cdef double latitude = number_at(numbers, 0), longitude = number_at(numbers, 1)
        if latitude != latitude or longitude != longitude:
            raise self.refusal(value, "is not a place; use None for a missing one")
        if not -90 <= latitude <= 90:
            raise self.refusal(value, "must begin with a latitude, from -90 to 90")
        if not -180 <= longitude <= 360:
            raise self.refusal(value, "must end with a longitude, from -180 to 360")
        direct(latitude, longitude, cells)
        cells[3], cells[4] = latitude, longitude
        return <Form>(FIRST_PACKED + container)

    cdef int ask(self, object value, double* cells) except -1:
        if type(value) is tuple or not is_blank(value):
            self.encode(value, cells)
        return 0

    cdef object stored(self, const double* cells):
        return pack_pair(cells[3], cells[4])

    cdef object typical(self, const double* cells):
        return atan2(cells[2], hypot(cells[0], cells[1])) / RADIAN, atan2(cells[1], cells[0]) / RADIAN
