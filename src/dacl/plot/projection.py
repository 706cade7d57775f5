"""Cases as points in a plane, by landmark MDS (de Silva and Tenenbaum 2004)."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl.attributes.measure import Pinned
from dacl.libraries.case_library import CaseLibrary
from dacl.libraries.dacl import DACL
from dacl.options import Metric
from dacl.tables import DOMAINS, directions, fences_for, is_missing, number_of, rows_for_fences

LANDMARKS = 100
MOST_STRETCH = 30
CLUSTERED = 5_000  # cases are enough to find the groups of a library that has none


def excerpt(library: CaseLibrary, ids: NDArray[Any], metric: Metric | None = None) -> CaseLibrary:
    """Some cases, numbered from 0, in a library that measures each column as the whole one does."""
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
    return CaseLibrary(columns, attributes=attributes, metric=metric or library.metric)


def corners_of(library: CaseLibrary, name: Hashable) -> tuple[tuple[float, ...], ...]:
    """The least and the greatest (x, y, z) of the places that are not wild."""
    ends = []
    for axis in directions(library.to_columns(columns=[name])[name].tolist()).T:
        low, high = fences_for(axis[rows_for_fences(len(axis))])
        inside = axis[(low <= axis) & (axis <= high)]
        ends.append((inside.min(), inside.max()))
    return tuple(zip(*ends, strict=True))


def round_weights(library: CaseLibrary, groups: NDArray[Any] | None) -> dict[Hashable, float]:
    """The weights under which a cluster that is round in its columns' own units is drawn round.

    A column along which clusters lie far apart has a wide range, and scaling by that would flatten
    each of them. So numbers are scaled by their spread within the groups instead.
    """
    weights, ranges = dict(library.weights), library.ranges
    names = [n for n in ranges if library.schema[n].holds in DOMAINS and weights.get(n)]
    if len(names) < 2:
        return weights
    columns = library.to_columns(library.ids[: CLUSTERED if groups is None else None], names)
    if groups is None:
        groups = np.zeros(len(columns[names[0]]), np.intp)
        for each in DACL({n: columns[n].values for n in names}).meta_cases:
            groups[each.ids] = each.id
    if len(np.unique(groups)) < 2:
        return weights
    spreads = {}
    for name in names:
        low, high = (number_of(end) / 2 for end in ranges[name])
        known = columns[name].present()
        if low < high and known.any():
            values = (np.clip(columns[name].values[known] / 2, low, high) - low) / (high - low)
            means = np.bincount(groups[known], values) / np.maximum(np.bincount(groups[known]), 1)
            spreads[name] = float(np.std(values - means[groups[known]]))
    varied = {name: spread for name, spread in spreads.items() if spread > 1e-9}
    for name, spread in varied.items():
        weights[name] *= min(max(varied.values()) / spread, MOST_STRETCH) ** 2
    return weights


def project(
    library: CaseLibrary, groups: NDArray[Any] | None, random: np.random.Generator
) -> NDArray[np.float64]:
    """A point for each case of a Euclidean library whose ids count from 0 without a gap."""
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
    queries, weights = [drawn[i] for i in landmarks], round_weights(library, groups)
    distances, ids = library.retrieve_many(queries, len(library), weights=weights)
    squares = np.empty_like(distances)
    np.put_along_axis(squares, ids, distances**2, axis=1)

    among = (squares[:, landmarks] + squares[:, landmarks].T) / 2
    means = among.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh((means + means.T - among - among.mean()) / 2)
    for axis, (value, vector) in enumerate(zip(values[:-3:-1], vectors.T[:-3:-1], strict=True)):
        if value > 1e-12:
            points[:, axis] = vector @ (means - squares) / (2 * np.sqrt(value))
    return points
