"""The meta-cases of a library as a table, and the spells in which each gained cases."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from dacl.results.display import Tabular
from dacl.results.lines import brief


class Trait(NamedTuple):
    """One way in which the members of a meta-case differ from the other cases.

    Attributes:
        column: The attribute.
        kind: "range" for a quantity or a time; "near" for a place; "value" for a category, a tag
            or a word; "missing" for blanks.
        value: The first and ninth deciles of the members; their centre and the km within which nine
            in ten lie; the value; or None.
        share: How many of the members fit that, from 0 to 1.
        others_share: How many of the other cases do.
        others: For a range, the same deciles of the other cases.
    """

    column: Hashable
    kind: str
    value: Any
    share: float
    others_share: float
    others: Any = None

    def __str__(self) -> str:
        name, shares = brief(self.column), f"{self.share:.0%} (others {self.others_share:.0%})"
        if self.kind == "range" and self.others is not None:
            return f"{name} {span_text(*self.value)} (others {span_text(*self.others)})"
        if self.kind == "range":
            return f"{name} {span_text(*self.value)} in {shares}"
        if self.kind == "near":
            centre, km = self.value
            return f"{name} within {number_text(km)} km of {brief(centre)} in {shares}"
        return f"{name} {'missing' if self.kind == 'missing' else brief(self.value)} in {shares}"


def number_text(value: Any, digits: int = 3) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return brief(value)
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"
    return f"{value:.{digits}g}"


def span_text(low: Any, high: Any) -> str:
    """With as many digits as tell its ends apart."""
    for digits in range(3, 18):
        if number_text(low, digits) != number_text(high, digits):
            return f"{number_text(low, digits)} to {number_text(high, digits)}"
    return brief(low)


@dataclass(frozen=True, repr=False)
class MetaCaseTable(Tabular):
    """A row for each meta-case, the largest first. It prints as text or as HTML.

    Attributes:
        sizes: The number of cases, by the id of the meta-case.
        solutions: The mean or mode of the target, or None if the library has no target.
        traits: Up to three `Trait`s that set each apart, the most telling first.
    """

    sizes: dict[Any, int]
    solutions: dict[Any, Any] | None
    traits: dict[Any, list[Trait]]

    _widest_cell = 240

    def __len__(self) -> int:
        return len(self.sizes)

    def to_columns(self) -> Mapping[Hashable, list[Any]]:
        """Give the table as a dict of lists."""
        total = sum(self.sizes.values())
        columns: dict[Hashable, list[Any]] = {
            "meta_case": list(self.sizes),
            "cases": list(self.sizes.values()),
            "share": [size / total for size in self.sizes.values()],
        }
        if self.solutions is not None:
            columns["solution"] = [self.solutions[name] for name in self.sizes]
        columns["sets_it_apart"] = ["; ".join(map(str, self.traits[name])) for name in self.sizes]
        return columns


class Spell(NamedTuple):
    """A time in which one meta-case kept gaining cases.

    Attributes:
        meta_case: Its id.
        first_arrival: The arrival number of the first of those cases.
        last_arrival: That of the last.
        cases: How many there are.
    """

    meta_case: Any
    first_arrival: int
    last_arrival: int
    cases: int


@dataclass(frozen=True, repr=False)
class Timeline(Tabular):
    """When the stored cases of each meta-case came. It prints as text or as HTML.

    Attributes:
        spells: Each `Spell`, in order of its start.
    """

    spells: list[Spell]

    def __len__(self) -> int:
        return len(self.spells)

    def to_columns(self) -> Mapping[Hashable, list[Any]]:
        """Give the table as a dict of lists."""
        return {name: [getattr(spell, name) for spell in self.spells] for name in Spell._fields}
