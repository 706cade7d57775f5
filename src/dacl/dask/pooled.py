"""What a library takes from all its cases, pooled: ranges, and the counts of words and classes."""

from collections import Counter
from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl.arrays import Floats
from dacl.attributes.measure import Attribute, Pinned, WordCounts
from dacl.dask.partitions import Encoded, Summary
from dacl.libraries.case_library import CaseLibrary
from dacl.tables import Cells, directions, fences_for, rows_for_fences


def pinned(
    client: Any,
    blank: CaseLibrary,
    of_classes: Attribute,
    encoded: list[Any],
    summaries: list[Summary],
) -> CaseLibrary:
    """Make an empty library that measures and votes as the whole table does, with any cases.

    Args:
        client: A `distributed.Client`.
        blank: An empty library with the columns of the whole table.
        of_classes: The measure of the target, if that holds classes.
        encoded: The future of each encoded partition.
        summaries: What each partition says of itself.
    """
    ranged = {name: blank.schema[name].holds for each in summaries for name in each.ranged}
    pins: dict[Hashable, dict[str, Any]] = {}
    for name, (lows, highs) in find_ends(client, ranged, encoded, summaries).items():
        if ranged[name] == "place":
            pins[name] = {"corners": (tuple(lows.tolist()), tuple(highs.tolist()))}
        else:
            low, high = blank.attributes[name].measure().bounds
            pins[name] = {"bounds": (min(low, lows.item()), max(high, highs.item()))}
    for name in summaries[0].word_counts:
        pins[name] = {"word_counts": total([each.word_counts[name] for each in summaries])}
    for name in summaries[0].valued:
        # A query's category has its effect only where it is known, even if no match has it.
        if not blank.attributes[name].measure().levels:
            pins[name] = {"levels": tuple(valued(name, summaries))}
    measures = {name: Pinned.of(blank.attributes[name], **pins[name]) for name in pins}
    classes: Counter[Any] = Counter()
    for each in summaries:
        classes.update(each.classes)
    if classes:
        levels, counts = zip(*classes.items(), strict=True)
        measures[blank.target] = Pinned.of(of_classes, levels=levels, frequencies=counts)
    return blank.empty_copy(measures)


def valued(name: Hashable, summaries: list[Summary]) -> list[Any]:
    """The stored categories of a column that have a learned effect."""
    return list(dict.fromkeys(category for each in summaries for category in each.valued[name]))


def unpinned(library: CaseLibrary, summaries: list[Summary]) -> dict[Hashable, list[Any]]:
    """Those that `pinned` left out, since a `Table` or a `Taxonomy` cannot be given more levels."""
    known = {name: set(library.categories(name)) for name in summaries[0].valued}
    others = {name: [c for c in valued(name, summaries) if c not in known[name]] for name in known}
    return {name: categories for name, categories in others.items() if categories}


def by_partition(rows: NDArray[np.int64], sizes: list[int]) -> list[NDArray[np.int64]]:
    """Turn rising rows of the whole table into the rows of each partition."""
    starts = np.cumsum([0, *sizes[:-1]])
    parts = np.split(rows, np.searchsorted(rows, starts[1:]))
    return [own - start for own, start in zip(parts, starts, strict=True)]


def total(counts: list[WordCounts]) -> WordCounts:
    having: Counter[str] = Counter()
    for each in counts:
        having.update(each.having)
    return WordCounts(sum(c.texts for c in counts), sum(c.length for c in counts), dict(having))


def find_ends(
    client: Any, ranged: dict[Hashable, Any], encoded: list[Any], summaries: list[Summary]
) -> dict[Hashable, tuple[Floats, Floats]]:
    """The lows and the highs of each column's axes, within the fences that one library sets."""
    sizes = [summary.size for summary in summaries]
    rows = by_partition(rows_for_fences(sum(sizes)), sizes)
    samples = client.gather(
        [
            client.submit(partial(sample, ranged, own), part, pure=False)
            for part, own in zip(encoded, rows, strict=True)
        ]
    )
    fences = {
        name: np.array([fences_for(axis) for axis in np.vstack([s[name] for s in samples]).T]).T
        for name in ranged
    }
    ends = client.gather(client.map(partial(ends_within, ranged, fences), encoded, pure=False))
    return {
        name: (np.min([e[name][0] for e in ends], 0), np.max([e[name][1] for e in ends], 0))
        for name in ranged
    }


def axes_of(cells: Cells, holds: str | None) -> Floats:
    """A row for each case, of the numbers that have a range. A place has its x, y and z."""
    return directions(cells.tolist()) if holds == "place" else cells.values[:, None]


def sample(
    ranged: dict[Hashable, Any], rows: NDArray[np.int64], encoded: Encoded
) -> dict[Hashable, Floats]:
    return {name: axes_of(encoded[0][name][rows], holds) for name, holds in ranged.items()}


def ends_within(
    ranged: dict[Hashable, Any], fences: dict[Hashable, Floats], encoded: Encoded
) -> dict[Hashable, tuple[Floats, Floats]]:
    """The least and the greatest number that is not wild, on each axis of some columns."""
    ends = {}
    for name, (lows, highs) in fences.items():
        axes = axes_of(encoded[0][name], ranged[name])
        inside = (lows <= axes) & (axes <= highs)
        ends[name] = (
            axes.min(0, where=inside, initial=np.inf),
            axes.max(0, where=inside, initial=-np.inf),
        )
    return ends
