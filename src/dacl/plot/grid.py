"""How a prediction came about: the valuer's grid of adjustments, as a picture."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from dacl.arrays import Floats
from dacl.plot.reasons import MOST_MATCHES, names_of
from dacl.plot.style import COLOURS, GREY, LITERAL, PALE, frame, label, legend, new_axes
from dacl.results.prediction import Prediction

MOST_LINES = MOST_MATCHES // 2  # A line of steps needs twice the height of a plain bar.
MOST_ATTRIBUTES = 6
HEIGHT = 0.76  # of the steps of one line together
Entries = list[tuple[Any, str]]
Step = tuple[str, Any, Floats]  # its name, its colour, and its amount in each line


def adjustments(
    prediction: Prediction,
    *,
    coverage: float = 0.9,
    name: Hashable | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the steps from each voter's solution to its adjusted one, and the estimate's interval.

    For classes it draws each one's share of the vote and its probability, and names the attribute
    that moves it most. The first 15 voters or classes are drawn.

    Args:
        prediction: What `reuse` returned.
        coverage: That of the interval.
        name: A column whose values label the voters in place of the ids.
        ax: The axes to draw on. By default a new figure is made.

    Returns:
        The axes.

    Example:
        >>> table = {"area": [50, 70], "rent": [600, 850]}
        >>> flats = dacl.CaseLibrary(table, target="rent", adaptation={"area": 10})
        >>> ax = dacl.plot.adjustments(flats.reuse({"area": 55}))
        >>> ax.figure.savefig("adjustments.png")
    """
    if not isinstance(prediction, Prediction):
        raise TypeError(f"expected what reuse returns, not a {type(prediction).__name__}")
    if not (grid := prediction.adjustments):
        raise ValueError("no case voted, so there is nothing to draw")
    lines, voters = grid[:MOST_LINES], names_of(prediction.matches, name)
    ends = None if prediction.probabilities else prediction.interval(coverage)
    if ax is None:
        ax = new_axes(max(2.8, 1.2 + 0.5 * len(lines)))
    if ends is None:
        entries, names = draw_classes(ax, lines), [label(line.solution) for line in lines]
    else:
        entries = draw_voters(ax, lines) + draw_estimate(ax, prediction.value, ends, coverage)
        names = [f"{who} ({line.weight:.0%})" for who, line in zip(voters, lines, strict=False)]
    ax.set_yticks(range(len(lines)), names, **LITERAL)
    ax.set_ylim(len(lines) - 0.5, -0.5)
    cut = f", the first {len(lines)} of {len(grid):,}" if len(grid) > len(lines) else ""
    title = "From the vote to each class's probability" if ends is None else "Adjusted solutions"
    frame(ax, title + cut)
    legend(ax, entries)
    return ax


def steps_of(lines: list[Any]) -> list[Step]:
    """The attributes that adjust most, then the others as one, and then the premium."""
    amounts = {n: np.array([line.by_attribute[n] for line in lines]) for n in lines[0].by_attribute}
    names = sorted((n for n in amounts if amounts[n].any()), key=lambda n: -abs(amounts[n]).sum())
    shown, rest = names[:MOST_ATTRIBUTES], names[MOST_ATTRIBUTES:]
    steps: list[Step] = [
        (label(n), colour, amounts[n]) for n, colour in zip(shown, COLOURS, strict=False)
    ]
    if rest:
        steps.append((f"{len(rest):,} more", PALE, np.sum([amounts[n] for n in rest], axis=0)))
    if any(line.premium for line in lines):
        steps.append(("Premium taken back", GREY, np.array([line.premium for line in lines])))
    return steps


def draw_voters(ax: Axes, lines: list[Any]) -> Entries:
    steps, rows = steps_of(lines), np.arange(len(lines))
    reached, edge = np.array([line.solution for line in lines], float), HEIGHT / 2 * bool(steps)
    own = ax.scatter(reached, rows - edge, facecolor="white", edgecolor="black", zorder=3)
    entries: Entries = [(own, "Own solution")]
    # Each step lies below the last, since one that goes back would otherwise hide it.
    for place, (name, colour, amounts) in enumerate(steps):
        height = HEIGHT / len(steps)
        top = rows - edge + place * height
        entries.append((ax.barh(top, amounts, height, reached, align="edge", color=colour), name))
        reached = reached + amounts
        ax.vlines(reached, top, top + height, color=colour, linewidth=0.6)
    if steps:
        entries.append((ax.scatter(reached, rows + edge, color="black", zorder=3), "Adjusted"))
    for row in rows[1:]:
        ax.axhline(row - 0.5, color=PALE, linewidth=0.5)
    ax.use_sticky_edges = False  # Otherwise a bar that starts at the edge cuts its dot in half.
    ax.set(xlabel="Solution", ylabel="Case (share of the vote)")
    return entries


def draw_estimate(ax: Axes, value: float, ends: tuple[float, float], coverage: float) -> Entries:
    line = ax.axvline(value, color="black", linewidth=1, linestyle="--")
    entries: Entries = [(line, f"Estimate: {rounded(value)}")]
    if np.isfinite(ends).all():
        band = ax.axvspan(*ends, color=PALE, alpha=0.3, linewidth=0, zorder=0)
        entries.append((band, f"{coverage * 100:g}% interval:\n{' to '.join(map(rounded, ends))}"))
    return entries


def rounded(number: float) -> str:
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e12 else f"{number:.4g}"


def largest_effect(line: Any) -> str:
    """Nothing, if it would print as zero."""
    name, amount = max(line.by_attribute.items(), key=lambda each: abs(each[1]), default=("", 0))
    return f" ({label(name)} {amount:+.2f})" if round(amount, 2) else ""


def draw_classes(ax: Axes, lines: list[Any]) -> Entries:
    rows = np.arange(len(lines))
    votes = ax.barh(rows - 0.18, [line.vote for line in lines], 0.36, color=PALE)
    chances = ax.barh(rows + 0.18, [line.probability for line in lines], 0.36, color=COLOURS[0])
    for row, line in enumerate(lines):
        text = f" {line.probability:.1%}{largest_effect(line)}"
        inside = line.probability > 0.5
        place: dict[str, Any] = {"ha": "right", "color": "white"} if inside else {"color": GREY}
        ax.text(
            line.probability, row + 0.18, f"{text} ", va="center", size="small", **LITERAL | place
        )
    adapted = any(map(largest_effect, lines))
    ax.set(xlim=(0, 1), xlabel="Share" + ", with the largest effect on the log-odds" * adapted)
    return [(votes, "Vote"), (chances, "Probability")]
