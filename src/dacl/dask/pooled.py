"""What measures take from all the cases, pooled over the partitions: ranges and word counts."""

from collections import Counter
from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl.attributes.measure import Pinned, WordCounts
from dacl.dask.partitions import Encoded, Summary
from dacl.libraries.case_library import CaseLibrary
from dacl.tables import Cells, directions, fences_for, rows_for_fences

Floats = NDArray[np.float64]


def pinned(
    client: Any, blank: CaseLibrary, encoded: list[Any], summaries: list[Summary]
) -> CaseLibrary:
    """Make an empty library that measures as the whole table does, whichever cases it is given.

    Args:
        client: A `distributed.Client`.
        blank: An empty library with the columns of the whole table.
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
    return blank.empty_copy(
        {name: Pinned.of(blank.attributes[name], **pins[name]) for name in pins}
    )


def total(counts: list[WordCounts]) -> WordCounts:
    having: Counter[str] = Counter()
    for each in counts:
        having.update(each.having)
    return WordCounts(sum(c.texts for c in counts), sum(c.length for c in counts), dict(having))


def find_ends(
    client: Any, ranged: dict[Hashable, Any], encoded: list[Any], summaries: list[Summary]
) -> dict[Hashable, tuple[Floats, Floats]]:
    """The lows and the highs of each column's axes, within the fences that one library sets."""
    starts = np.cumsum([0, *(summary.size for summary in summaries)])
    rows = rows_for_fences(int(starts[-1]))
    by_partition = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    samples = client.gather(
        [
            client.submit(partial(sample, ranged, own - start), part, pure=False)
            for part, own, start in zip(encoded, by_partition, starts[:-1], strict=True)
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
