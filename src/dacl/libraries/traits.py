"""What sets each meta-case apart from the other cases, worked out on a sample of each."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl.arrays import Floats, Rows
from dacl.attributes import Cyclic
from dacl.libraries.case_library import CaseLibrary
from dacl.results.meta_case_table import Trait
from dacl.tables import DOMAINS, Cells, directions, number_of, value_of

SAMPLE = 20_000  # cases, shared among the meta-cases
LEAST_SAMPLE = 10
MOST_OTHERS = 5_000
MOST_TRAITS = 3
LEAST_LEAD = 0.25  # by which the members' share must exceed the others'
EARTH_RADIUS = 6371.0088

# Given the rows of the members, those of the others, and how many cases each other stands for.
Contrast = Callable[[Rows, Rows, Floats], Trait | None]


def traits_of(library: CaseLibrary, members: Mapping[Any, NDArray[Any]]) -> dict[Any, list[Trait]]:
    """`members` has the ids under each meta-case. The caller holds the lock."""
    if len(members) < 2:
        return {name: [] for name in members}
    random, most = np.random.default_rng(0), max(LEAST_SAMPLE, SAMPLE // len(members))
    samples = [
        ids if len(ids) <= most else random.choice(ids, most, False) for ids in members.values()
    ]
    counts = [len(sample) for sample in samples]
    groups = np.repeat(np.arange(len(samples)), counts)
    stands_for = (np.array([len(ids) for ids in members.values()]) / counts)[groups]
    names = [name for name, weight in library.weights.items() if weight]
    columns = library.to_columns(np.concatenate(samples), names)
    contrasts = [contrasts_in(library, name, columns[name]) for name in names]
    shuffled, found = random.permutation(len(groups))[: SAMPLE + MOST_OTHERS], {}
    for group, (meta_case, end) in enumerate(zip(members, np.cumsum(counts), strict=True)):
        own = np.arange(end - counts[group], end)
        others = shuffled[groups[shuffled] != group][:MOST_OTHERS]
        weights = stands_for[others] / stands_for[others].sum()
        best = [
            most_telling([each(own, others, weights) for each in ways], 1) for ways in contrasts
        ]
        found[meta_case] = most_telling([t for traits in best for t in traits], MOST_TRAITS)
    return found


def most_telling(traits: list[Any], count: int) -> list[Trait]:
    telling = [t for t in traits if t is not None and t.share - t.others_share >= LEAST_LEAD]
    return sorted(telling, key=lambda trait: trait.others_share - trait.share)[:count]


def contrasts_in(library: CaseLibrary, name: Hashable, cells: Cells) -> list[Contrast]:
    """A vector has no unit to be told in, so only its blanks count."""
    holds, attribute, known = library.schema[name].holds, library.attributes[name], cells.present()

    def blanks(own: Rows, others: Rows, weights: Floats) -> Trait:
        return Trait(name, "missing", None, *shares(~known, own, others, weights))

    if holds == "vector" or not known.any():
        return [blanks]
    if holds == "place":
        return [blanks, by_place(name, cells.tolist(), known)]
    if holds in DOMAINS and len(np.unique(cells.values[known])) > 2:
        period = attribute.period if isinstance(attribute, Cyclic) else None
        return [blanks, by_range(name, cells, holds, number_of(period) if period else 0)]
    return [blanks, by_value(name, cells.tolist(), known, holds)]


def shares(
    fits: NDArray[np.bool_], own: Rows, others: Rows, weights: Floats
) -> tuple[float, float]:
    return float(fits[own].mean()), min(1.0, float(weights @ fits[others]))


def deciles(values: Floats, weights: Floats) -> Rows:
    """The places of the first and the ninth among the values that are known, if any are."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    below = np.cumsum(weights[order])
    return order[np.searchsorted(below, below[-1] * np.array([0.1, 0.9]))] if len(order) else order


def by_range(name: Hashable, cells: Cells, holds: str | None, period: float) -> Contrast:
    def from_opposite(values: Floats, own: Rows) -> Floats:
        """Measured round the cycle, from the point opposite the members' mean."""
        mean = np.angle(np.nansum(np.exp(2j * np.pi * values[own] / period))) / (2 * np.pi)
        return np.asarray((values - (mean - 0.5) * period) % period)

    def shown(rows: Rows) -> tuple[Any, ...]:
        return tuple(value_of(cells.values[row], holds) for row in rows)

    def contrast(own: Rows, others: Rows, weights: Floats) -> Trait | None:
        values = from_opposite(cells.values, own) if period else cells.values
        ends = own[deciles(values[own], np.ones(len(own)))]
        if not len(ends):
            return None
        inside = (values[ends[0]] <= values) & (values <= values[ends[1]])
        theirs = () if period else shown(others[deciles(values[others], weights)])
        return Trait(
            name, "range", shown(ends), *shares(inside, own, others, weights), theirs or None
        )

    return contrast


def by_place(name: Hashable, places: list[Any], known: NDArray[np.bool_]) -> Contrast:
    points = np.full((len(places), 3), np.nan)
    points[known] = directions([places[row] for row in np.flatnonzero(known)])

    def contrast(own: Rows, others: Rows, weights: Floats) -> Trait | None:
        if not known[own].any():
            return None
        middle = own[np.nanargmax(points[own] @ np.nanmean(points[own], axis=0))]
        chords = np.linalg.norm(points - points[middle], axis=1)
        km = 2 * EARTH_RADIUS * np.arcsin(np.minimum(chords / 2, 1))
        reach = float(np.nanquantile(km[own], 0.9))
        centre = tuple(round(float(degrees), 2) for degrees in places[middle])
        return Trait(name, "near", (centre, reach), *shares(km <= reach, own, others, weights))

    return contrast


def by_value(name: Hashable, cells: list[Any], known: NDArray[np.bool_], holds: Any) -> Contrast:
    codes: dict[Any, int] = {}
    pairs = [
        (row, codes.setdefault(token, len(codes)))
        for row in np.flatnonzero(known).tolist()
        for token in tokens_in(cells[row], holds)
    ]
    rows, tokens = np.array(pairs, np.intp).reshape(-1, 2).T
    values = list(codes)

    def share_of_each(some: Rows, weights: Floats | float) -> Floats:
        by_row = np.zeros(len(cells))
        by_row[some] = weights
        return np.asarray(np.bincount(tokens, by_row[rows]), float)

    def contrast(own: Rows, others: Rows, weights: Floats) -> Trait | None:
        if not values:
            return None
        ours, theirs = share_of_each(own, 1) / len(own), share_of_each(others, weights)
        best = int(np.argmax(ours - theirs))
        return Trait(name, "value", values[best], float(ours[best]), min(1.0, float(theirs[best])))

    return contrast


def tokens_in(value: Any, holds: str | None) -> list[Any]:
    if holds == "words":
        return sorted(set(value.casefold().split()))
    return sorted(set(value), key=repr) if holds == "tags" else [value]
