"""What the plots share: axes, colours, and text that is drawn as it was written."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from dacl.results.display import cell_text

BLUE, ORANGE, GREY, PALE = "#0b6bcb", "#e8710a", "#6b717a", "#c4c8ce"
# Grey is left out, as it stands for "the rest".
COLOURS = [colormaps["tab10"](number) for number in range(10) if number != 7]
# The paler half of the same hues serves where nine colours are too few.
MORE_COLOURS = [*COLOURS, *(colormaps["tab20"](2 * n + 1) for n in range(10) if n != 7)]
MOST_COORDINATES = 3  # A longer vector is labelled by its length.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def new_axes(height: float, rows: int = 1, **options: Any) -> Any:
    # pyplot picks a backend, which a caller who brings axes may not want.
    from matplotlib import pyplot

    return pyplot.subplots(rows, figsize=(8, height), layout="constrained", **options)[1]


def colours_of(sizes: Mapping[Any, int]) -> dict[Any, Any]:
    """For the largest meta-cases. One that is numbered keeps its colour from plot to plot."""
    largest = sorted(sizes, key=lambda name: -sizes[name])[: len(MORE_COLOURS)]
    if all(type(name) is int for name in largest):
        own = {name: MORE_COLOURS[name % len(MORE_COLOURS)] for name in sorted(largest)}
        if len(set(own.values())) == len(own):
            return own
    return dict(zip(largest, MORE_COLOURS, strict=False))


def label(value: Any) -> str:
    items = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(items, list | tuple) and are_coordinates(items):
        if len(items) > MOST_COORDINATES:
            return f"{len(items):,} numbers"
        return f"({', '.join(cell_text(float(item)) for item in items)})"
    return cell_text(value) or "(missing)"


def are_coordinates(items: Sequence[Any]) -> bool:
    """Whether these are a vector or a place. Whole numbers alone may be tags or a version."""
    are_numbers = all(isinstance(item, Real) for item in items)
    return are_numbers and not all(isinstance(item, Integral) for item in items)


def frame(ax: Axes, title: str) -> None:
    ax.set_title(title, loc="left", fontsize="medium", weight="bold", **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)


def count_along(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter("{x:,.0f}")


def legend(ax: Axes, entries: Sequence[tuple[Any, str]], title: str = "") -> None:
    """Names go in afterwards, as matplotlib may drop one that starts with an underscore."""
    handles = [handle for handle, _ in entries]
    box = ax.legend(
        handles, ["-"] * len(handles), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    box.set_title(title)
    box.set_alignment("left")
    box.get_title().set(**LITERAL)
    for text, (_, name) in zip(box.get_texts(), entries, strict=True):
        text.set(text=name, fontsize="small", **LITERAL)
