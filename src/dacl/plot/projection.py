"""Cases as points in a plane, by landmark MDS (de Silva and Tenenbaum 2004)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl.attributes.numbers import WithRange
from dacl.libraries.case_library import CaseLibrary
from dacl.tables import is_missing

LANDMARKS = 100


def excerpt(library: CaseLibrary, ids: NDArray[Any]) -> CaseLibrary:
    """Some cases, numbered from 0, in a library that measures them as the whole one does."""
    attributes = dict(library.attributes)
    for name, ends in library.ranges.items():
        attributes[name] = WithRange(attributes[name], ends, weight=attributes[name].weight)
    columns = library.to_columns(ids, attributes)
    return CaseLibrary(columns, attributes=attributes, metric=library.metric)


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
