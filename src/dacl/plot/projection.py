"""Cases as points in a plane, by landmark MDS (de Silva and Tenenbaum 2004)."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl.attributes.measure import Pinned
from dacl.libraries.case_library import CaseLibrary
from dacl.tables import directions, fences_for, is_missing, number_of, rows_for_fences

LANDMARKS = 100


def excerpt(library: CaseLibrary, ids: NDArray[Any]) -> CaseLibrary:
    """Some cases, numbered from 0, in a library that measures them as the whole one does."""
    attributes, ranges = dict(library.attributes), library.ranges
    for name, attribute in attributes.items():
        holds = library.schema[name].holds
        if holds == "words":
            attributes[name] = Pinned.of(attribute, word_counts=library.word_counts(name))
        elif name in ranges and holds == "place":
            attributes[name] = Pinned.of(attribute, corners=corners_of(library, name))
        elif name in ranges:
            attributes[name] = Pinned.of(attribute, bounds=tuple(map(number_of, ranges[name])))
    columns = library.to_columns(ids, attributes)
    return CaseLibrary(columns, attributes=attributes, metric=library.metric)


def corners_of(library: CaseLibrary, name: Hashable) -> tuple[tuple[float, ...], ...]:
    """The least and the greatest (x, y, z) of the places that are not wild."""
    ends = []
    for axis in directions(library.to_columns(columns=[name])[name].tolist()).T:
        low, high = fences_for(axis[rows_for_fences(len(axis))])
        inside = axis[(low <= axis) & (axis <= high)]
        ends.append((inside.min(), inside.max()))
    return tuple(zip(*ends, strict=True))


def project(library: CaseLibrary, random: np.random.Generator) -> NDArray[np.float64]:
    """A point for each case of a library whose ids count from 0 without a gap."""
    points = np.zeros((len(library), 2))
    weighted = [name for name, weight in library.weights.items() if weight]

    def known(case: dict[Any, Any]) -> int:
        return sum(not is_missing(case.get(name)) for name in weighted)

    # The most complete cases make the best landmarks, as a query asks only what it knows.
    drawn = {int(i): library[i] for i in random.permutation(len(library))[: 5 * LANDMARKS]}
    ranked = sorted(drawn, key=lambda i: -known(drawn[i]))
    landmarks = [i for i in ranked[:LANDMARKS] if known(drawn[i])]
    if len(landmarks) < 2:
        return points
    distances, ids = library.retrieve_many([drawn[i] for i in landmarks], len(library))
    squares = np.empty_like(distances)
    np.put_along_axis(squares, ids, distances**2, axis=1)

    among = (squares[:, landmarks] + squares[:, landmarks].T) / 2
    means = among.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh((means + means.T - among - among.mean()) / 2)
    for axis, (value, vector) in enumerate(zip(values[:-3:-1], vectors.T[:-3:-1], strict=True)):
        if value > 1e-12:
            points[:, axis] = vector @ (means - squares) / (2 * np.sqrt(value))
    return points
