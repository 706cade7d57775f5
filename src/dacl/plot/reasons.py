"""Why these matches: each distance as a bar, parted by attribute."""

from collections.abc import Hashable
from typing import Literal

import numpy as np
from matplotlib.axes import Axes

from dacl.checks import suggestion
from dacl.plot.style import COLOURS, GREY, LITERAL, PALE, frame, label, legend, new_axes
from dacl.results.matches import Matches
from dacl.results.prediction import Prediction

MOST_MATCHES = 30


def matches(
    found: Matches | Prediction, *, name: Hashable | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each match's distance as a bar, parted by attribute. The nearest 30 are drawn.

    Args:
        found: What `retrieve` or `reuse` returned.
        name: A column whose values label the bars in place of the ids.
        ax: The axes to draw on. By default a new figure is made.

    Returns:
        The axes.

    Example:
        >>> cars = dacl.CaseLibrary({"year": [2012, 2018], "seats": [4, 5]})
        >>> ax = dacl.plot.matches(cars.retrieve({"year": 2016, "seats": 5}))
        >>> ax.figure.savefig("matches.png")
    """
    found = found.matches if isinstance(found, Prediction) else found
    if not isinstance(found, Matches):
        raise TypeError(f"expected what retrieve or reuse returns, not a {type(found).__name__}")
    if not len(found):
        raise ValueError("there are no matches to draw")
    shown, names = found[:MOST_MATCHES], names_of(found, name)[:MOST_MATCHES]
    reasons = found.explain()
    width = len(reasons) // len(found)
    parts = np.reshape([reason.contribution for reason in reasons], (-1, width))[: len(shown)]
    starts, rows = np.zeros(len(shown)), np.arange(len(shown))
    longest = shown[-1].distance or 1.0
    order = np.argsort(-parts.sum(axis=0), kind="stable")
    if ax is None:
        ax = new_axes(1.2 + 0.34 * max(len(shown), min(width, len(COLOURS) + 1) * 0.7))

    asked = [
        f"{label(reasons[c].attribute)} = {label(reasons[c].query)}" for c in order[: len(COLOURS)]
    ]
    # Some 70 letters fit along the bars, and fewer beside a legend that quotes a sentence.
    room = min(70, 100 - max(map(len, asked)))
    entries = []
    for column, colour, text in zip(order, COLOURS, asked, strict=False):
        bars = ax.barh(rows, parts[:, column], 0.72, starts, color=colour, edgecolor="white")
        starts = starts + parts[:, column]
        entries.append((bars, text))
        values = [label(reason.case) for reason in reasons[column::width][: len(shown)]]
        # A value is written in its part of the bar if there is room.
        fitting = [
            value if len(value) + 1 < room * part / longest else ""
            for value, part in zip(values, parts[:, column], strict=True)
        ]
        ax.bar_label(bars, fitting, label_type="center", color="white", size="small", **LITERAL)
    if len(rest := order[len(COLOURS) :]):
        bars = ax.barh(rows, parts[:, rest].sum(axis=1), 0.72, starts, color=PALE)
        entries.append((bars, f"{len(rest):,} more"))

    for row, match in enumerate(shown):
        text = f" {match.similarity:.1%}"
        ax.text(match.distance, row, text, va="center", color=GREY, size="small", **LITERAL)
    ax.set_yticks(rows, names, **LITERAL)
    ax.set(xlim=(0, longest * 1.12), ylim=(len(shown) - 0.5, -0.5))
    # A centred label would run off the figure where a wide legend makes the bars narrow.
    side: Literal["left", "center"] = "left" if room < 70 else "center"
    ax.set_xlabel("Distance from the query, with each case's values and its similarity", loc=side)
    cut = f": the nearest {len(shown)} of {len(found):,}" if len(found) > len(shown) else ""
    frame(ax, f"Why these matches{cut}")
    legend(ax, entries, "Query")
    return ax


def names_of(found: Matches, name: Hashable | None) -> list[str]:
    """The label of each match: its value in a column, or else its id."""
    columns = {column for case in found.cases for column in case}
    if name is not None and name not in columns:
        raise ValueError(f"the matches have no column {name!r}; {suggestion(name, columns)}")
    return [label(match.id if name is None else match.case.get(name)) for match in found]
