"""A stream's score, size and meta-cases over time."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from dacl.plot.style import BLUE, GREY, MORE_COLOURS, PALE, count_along, frame, legend, new_axes
from dacl.stream import StreamEvaluation

MOST_BANDS = 36


def stream(
    evaluation: StreamEvaluation, *, ax: Sequence[Axes] | NDArray[Any] | None = None
) -> NDArray[Any]:
    """Draw a stream's score beside its baselines, the cases by meta-case, and the meta-cases.

    Args:
        evaluation: What `DACL.test_then_train` returned. Each of its checkpoints is a point.
        ax: Three axes to draw on, one for each of those. By default a new figure is made.

    Returns:
        An array of the three axes.
    """
    if not isinstance(evaluation, StreamEvaluation):
        raise TypeError(f"expected what test_then_train returns, not a {type(evaluation).__name__}")
    if not (history := evaluation.history):
        raise ValueError("the stream had no cases to draw")
    if ax is None:
        ax = new_axes(6, 3, sharex=True, height_ratios=(5, 4, 2))
    if len(axes := np.ravel(np.array(ax, object))) != 3:
        raise ValueError(f"a stream is drawn on three axes, not {len(axes)}")
    scores, sizes, counts = axes
    seen, marker = [point.cases for point in history], "o" if len(history) == 1 else ""

    voting = evaluation.measure == "accuracy"
    entries = []
    for field, name, style in (
        ("recent", "recent", {"color": BLUE, "linewidth": 0.8, "alpha": 0.55}),
        ("score", "so far", {"color": BLUE, "linewidth": 2}),
        ("majority", "majority" if voting else "mean", {"color": GREY, "linestyle": "--"}),
        ("last", "last solution", {"color": GREY, "linestyle": ":"}),
    ):
        values = np.array([getattr(point, field) for point in history], float)
        entries.append((scores.plot(seen, values, marker=marker, **style)[0], name))
    if voting:
        scores.yaxis.set_major_formatter(PercentFormatter(1))
    frame(scores, evaluation.measure.capitalize())
    legend(scores, entries)

    totals: Counter[int] = Counter()
    for point in history:
        totals.update(point.sizes)
    banded = sorted(meta_case for meta_case, _ in totals.most_common(MOST_BANDS))
    stored = [point.size for point in history]
    sizes.fill_between(seen, stored, color=PALE, linewidth=0)
    if banded:
        bands = [[point.sizes.get(meta_case, 0) for point in history] for meta_case in banded]
        colours = [MORE_COLOURS[meta_case % len(MORE_COLOURS)] for meta_case in banded]
        sizes.stackplot(seen, bands, colors=colours, edgecolor="white", linewidth=0.5, alpha=0.85)
        name_bands(sizes, np.array(seen), np.array(bands), banded)
    sizes.plot(seen, stored, color="black", linewidth=1, marker=marker)
    frame(sizes, "Cases stored, by meta-case")

    numbers = [point.meta_cases for point in history]
    counts.step(seen, numbers, where="post", color=BLUE, marker=marker)
    frame(counts, "Meta-cases")
    counts.set_xlabel("Cases seen")
    for axis in (sizes.yaxis, counts.yaxis, counts.xaxis):
        count_along(axis)
    for each in (scores, counts):
        each.grid(axis="y", color=PALE, linewidth=0.4)
    sizes.set_ylim(bottom=0)
    counts.set_ylim(0, max(numbers) * 1.1 + 0.5)
    return axes


def name_bands(ax: Axes, seen: NDArray[Any], bands: NDArray[Any], names: list[int]) -> None:
    """Write the id of each band that is thick enough, amid the checkpoints where it is thickest."""
    tops = bands.cumsum(axis=0)
    for band, top, name in zip(bands, tops, names, strict=True):
        if band.max() > tops.max() / 12:
            thick = np.flatnonzero(band >= 0.8 * band.max())
            at = thick[len(thick) // 2]
            ax.text(
                seen[at], top[at] - band[at] / 2, str(name), ha="center", va="center", size="small"
            )
