"""When each meta-case gained its cases."""

from typing import Any

from matplotlib.axes import Axes

from dacl.libraries.meta_cases import GroupedLibrary
from dacl.plot.style import GREY, LITERAL, PALE, colours_of, count_along, frame, label, new_axes
from dacl.results.lines import count

MOST_LANES = 30
WIDEST_NOTE = 52


def timeline(library: GroupedLibrary, *, ax: Axes | None = None) -> Axes:
    """Draw a lane for each meta-case, with a bar for each spell in which it gained cases.

    The greater the share of the arrivals that it took, the thicker the bar.

    Args:
        library: A `DACL` or an `MCL`.
        ax: The axes to draw on. By default a new figure is made.

    Returns:
        The axes.
    """
    if not isinstance(library, GroupedLibrary):
        raise TypeError(f"expected a DACL or an MCL, not a {type(library).__name__}")
    table, history = library.while_unchanged(
        lambda: (library.meta_case_table(), library.timeline())
    )
    if not history.spells:
        raise ValueError("the library has no cases to draw")
    largest, colours = set(list(table.sizes)[:MOST_LANES]), colours_of(table.sizes)
    bars: dict[Any, list[Any]] = {}
    for spell in history.spells:
        if spell.meta_case in largest:
            bars.setdefault(spell.meta_case, []).append(spell)

    ax = new_axes(1.3 + 0.38 * len(bars)) if ax is None else ax
    for lane, (meta_case, spells) in enumerate(bars.items()):
        lengths = [spell.last_arrival + 1 - spell.first_arrival for spell in spells]
        colour = colours.get(meta_case, GREY)
        ax.axhline(lane, color=PALE, linewidth=0.5, zorder=0)
        ax.barh(
            lane,
            lengths,
            [0.12 + 0.68 * spell.cases / n for spell, n in zip(spells, lengths, strict=True)],
            [spell.first_arrival for spell in spells],
            color=colour,
            edgecolor=colour,
            linewidth=0.5,
        )
        note = "".join(map(str, table.traits[meta_case][:1]))
        note = note if len(note) <= WIDEST_NOTE else note[: WIDEST_NOTE - 3] + "..."
        ax.annotate(
            f"{count(table.sizes[meta_case], 'case')}\n{note}".strip(),
            (1.01, lane),
            xycoords=("axes fraction", "data"),
            va="center",
            size="small",
            **LITERAL,
        )
    ax.set_yticks(range(len(bars)), [label(meta_case) for meta_case in bars], **LITERAL)
    ax.set(xlabel="Arrival", ylabel="Meta-case", ylim=(len(bars) - 0.5, -0.5))
    count_along(ax.xaxis)
    some = f"the largest {len(bars)} of {len(table):,} meta-cases" if len(bars) < len(table) else ""
    frame(ax, f"When {some or 'each meta-case'} gained cases")
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    return ax
