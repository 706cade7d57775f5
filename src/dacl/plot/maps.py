"""A map of cases and meta-cases."""

from collections import Counter
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from dacl.checks import positive_integer, suggestion
from dacl.libraries.case_library import CaseLibrary
from dacl.libraries.meta_cases import GroupedLibrary
from dacl.plot.projection import excerpt, project
from dacl.plot.style import BLUE, COLOURS, LITERAL, PALE, colours_of, frame, label, legend, new_axes
from dacl.results.lines import count
from dacl.tables import DOMAINS, value_of

MOST_CASES = 200_000
MOST_NAMED = 24  # Only this many of the largest meta-cases get a label.


class Sample(NamedTuple):
    """The cases to draw, copied while the library could not change.

    Attributes:
        cases: Those cases, numbered from 0.
        total: How many cases the whole library has.
        groups: The number of each case's group.
        meta_cases: The id and the size of each group's meta-case.
        shades: What colours each case: an array of numbers, a list of names, or None.
        holds: What those numbers stand for, such as dates.
    """

    cases: CaseLibrary
    total: int
    groups: NDArray[Any]
    meta_cases: dict[int, tuple[Any, int]]
    shades: Any
    holds: str | None


def case_map(
    library: CaseLibrary,
    *,
    colour: Hashable | None = None,
    sample: int = 5_000,
    seed: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw a map on which cases that are near by the library's measures lie close together.

    Each meta-case is a ring at the middle of its members.

    The layout is landmark multidimensional scaling of the distances to 100 cases. It combines the
    local distances as Euclidean, and scales numbers by their spread within the clusters, so that a
    round cluster is drawn round. The axes have no unit, and cases that overlap may still differ.

    Args:
        library: A `CaseLibrary`, `MCL` or `DACL`.
        colour: The column that colours the cases. By default their meta-case does, or the target if
            there are no meta-cases. It cannot be a column of vectors.
        sample: The most cases to draw, up to 200,000. A meta-case that they miss adds one more.
        seed: For the sample and the layout.
        ax: The axes to draw on. By default a new figure is made.

    Returns:
        The axes.
    """
    if not isinstance(library, CaseLibrary):
        raise TypeError(f"expected a CaseLibrary, MCL or DACL, not a {type(library).__name__}")
    if positive_integer("sample", sample) > MOST_CASES:
        raise ValueError(f"sample must be at most {MOST_CASES:,}")
    if colour is None and not isinstance(library, GroupedLibrary):
        colour = library.target
    random = np.random.default_rng(seed)
    drawn = library.while_unchanged(take_sample, library, colour, sample, random)
    points = project(drawn.cases, drawn.groups if drawn.meta_cases else None, random)

    ax = new_axes(5.5) if ax is None else ax
    dots: dict[str, Any] = {"s": np.clip(20_000 / len(points), 2, 30), "linewidths": 0}
    if drawn.meta_cases and colour is None:
        colour_by_meta_case(ax, points, drawn, dots)
    elif drawn.shades is None:
        ax.scatter(points[:, 0], points[:, 1], color=BLUE, **dots)
    elif isinstance(drawn.shades, np.ndarray):
        cloud = ax.scatter(points[:, 0], points[:, 1], c=drawn.shades, plotnonfinite=True, **dots)
        cloud.set_cmap(cloud.get_cmap().with_extremes(bad=PALE))
        bar = ax.figure.colorbar(cloud, ax=ax, shrink=0.7)
        bar.set_label(label(colour), **LITERAL)
        if drawn.holds != "number":
            bar.ax.yaxis.set_major_formatter(lambda x, _: label(value_of(x, drawn.holds)))
    else:
        counts = Counter(drawn.shades)
        key = dict(zip((name for name, _ in counts.most_common()), COLOURS, strict=False))
        ax.scatter(
            points[:, 0],
            points[:, 1],
            color=[key.get(n, PALE) for n in drawn.shades],
            alpha=0.7,
            **dots,
        )
        draw_key(ax, list(key.items()), len(counts), label(colour))
    draw_meta_cases(ax, points, drawn)
    some = f"{len(points):,} of " if len(points) < drawn.total else ""
    rings = f" under {count(len(drawn.meta_cases), 'meta-case')}" if drawn.meta_cases else ""
    frame(ax, f"{some}{drawn.total:,} cases{rings}")
    ax.set(xticks=[], yticks=[])
    ax.set_aspect("equal", adjustable="datalim")
    ax.spines[:].set_visible(False)
    return ax


def take_sample(
    library: CaseLibrary, colour: Hashable | None, size: int, random: np.random.Generator
) -> Sample:
    if not len(library) or not library.attributes:
        raise ValueError("the library has no cases to draw")
    if colour is not None and colour not in library.columns:
        raise ValueError(f"unknown column {colour!r}; {suggestion(colour, library.columns)}")
    if colour is not None and library.schema[colour].holds == "vector":
        raise ValueError(f"column {colour!r} holds vectors, which cannot be shown as colours")
    ids = library.ids
    chosen = random.choice(ids, min(size, len(ids)), replace=False)
    groups, meta_cases = np.zeros(len(chosen), np.intp), {}
    if isinstance(library, GroupedLibrary):
        described, drawn = library.meta_cases, set(chosen.tolist())
        meta_cases = {group: (each.id, each.size) for group, each in enumerate(described)}
        # A meta-case that the sample missed would have no place on the map.
        missed = [each.ids[:1] for each in described if drawn.isdisjoint(each.ids.tolist())]
        chosen = np.concatenate([chosen, *missed])
        drawn = set(chosen.tolist())
        group_of = {
            case_id: group
            for group, each in enumerate(described)
            for case_id in drawn.intersection(each.ids.tolist())
        }
        groups = np.array([group_of[case_id] for case_id in chosen.tolist()])
    shades: Any = None
    holds = None
    if colour is not None:
        cells, holds = library.to_columns(chosen, [colour])[colour], library.schema[colour].holds
        shades = cells.values if holds and holds in DOMAINS else list(map(label, cells))
    # No plane can hold Manhattan distances, and the attempt bends a round cluster into a line.
    return Sample(
        excerpt(library, chosen, "euclidean"), len(ids), groups, meta_cases, shades, holds
    )


def colour_by_meta_case(
    ax: Axes, points: NDArray[np.float64], drawn: Sample, dots: dict[str, Any]
) -> None:
    sizes = dict(drawn.meta_cases.values())
    key = colours_of(sizes)
    colours = [key.get(drawn.meta_cases[group][0], PALE) for group in drawn.groups.tolist()]
    ax.scatter(points[:, 0], points[:, 1], color=colours, alpha=0.7, **dots)
    named = [(f"{label(name)}: {count(sizes[name], 'case')}", c) for name, c in key.items()]
    draw_key(ax, named, len(sizes), "Meta-case")


def draw_key(ax: Axes, named: list[tuple[Any, Any]], total: int, title: str) -> None:
    """A legend of names and their colours, and one pale entry for the rest of the total."""
    if total > len(named):
        named = [*named, (f"{total - len(named):,} more", PALE)]
    legend(ax, [(Line2D([], [], marker="o", ls="", c=c), name) for name, c in named], title)


def draw_meta_cases(ax: Axes, points: NDArray[np.float64], drawn: Sample) -> None:
    if not drawn.meta_cases:
        return
    groups = list(drawn.meta_cases)
    names, sizes = zip(*drawn.meta_cases.values(), strict=True)
    sums = np.array([np.bincount(drawn.groups, axis)[groups] for axis in points.T])
    middles = sums / np.bincount(drawn.groups)[groups]
    areas = 30 + 220 * np.array(sizes) / max(sizes)
    ax.scatter(
        middles[0], middles[1], s=areas, facecolors="#ffffffb0", edgecolors="black", zorder=3
    )
    # The largest are labelled last, so that their labels lie on top.
    for i in np.argsort(-areas, kind="stable")[:MOST_NAMED][::-1]:
        ax.annotate(
            label(names[i]),
            (middles[0, i], middles[1, i]),
            xytext=(np.sqrt(areas[i]) / 2 + 4, 0),
            textcoords="offset points",
            va="center",
            size="small",
            bbox={"boxstyle": "round,pad=0.15", "color": "#ffffffd0", "linewidth": 0},
            **LITERAL,
        )
