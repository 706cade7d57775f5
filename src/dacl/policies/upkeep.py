"""When is a sub-library's tree rebuilt, and how? No choice here changes an exact answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from dacl._core.stream.growth import Growth
from dacl._core.tree.forest import check_settings
from dacl.attributes.numbers import amount
from dacl.options import AXES, SPLITS, as_axis
from dacl.policies.constant import never_intervenes

INDEXES: tuple[Mapping[str, Any], ...] = (
    *({"split": split, "axis": axis} for axis in AXES for split in SPLITS),
    *({"axis": "spread", "leaf_size": size} for size in (32, 64, 128, 255)),
)


class Upkeep(Protocol):
    """Decides when a tree is rebuilt. With `balance = False`, lopsided subtrees stay so."""

    def review(self, growth: Growth) -> Mapping[str, Any] | None:
        """Give None to leave the tree, or the settings to rebuild it with: {} for its own.

        Args:
            growth: The sub-library that has just gained a case.
        """


@dataclass(frozen=True)
class Balance:
    """Rebuild only lopsided subtrees, which bounds both depth and pauses."""

    @never_intervenes
    def review(self, growth: Growth) -> Mapping[str, Any] | None:
        """Leave the tree as it is.

        Args:
            growth: The sub-library that has just gained a case.
        """
        return None


@dataclass(frozen=True)
class Incremental(Balance):
    """Insert into a leaf, and split it when it is full.

    Attributes:
        balance: False, so lopsided subtrees stay so.
    """

    balance: ClassVar[bool] = False


@dataclass(frozen=True)
class Disturbance:
    """Rebuild once the disturbances since the last build reach `delta` times the size.

    A disturbance is a value at least one standard deviation from its attribute's mean.

    Args:
        delta: The disturbances for each case at which a tree is rebuilt.

    Attributes:
        balance: False, so lopsided subtrees stay so until the tree is rebuilt.
    """

    delta: float = 0.2
    balance: ClassVar[bool] = False

    def __post_init__(self) -> None:
        amount("Disturbance: delta", self.delta)

    def review(self, growth: Growth) -> Mapping[str, Any] | None:
        """Rebuild a tree that was disturbed enough.

        Args:
            growth: The sub-library that has just gained a case.
        """
        return {} if growth.disturbances >= self.delta * growth.size else None


@dataclass(frozen=True)
class Introspection:
    """Try each of the `indexes` on recent cases, and adopt the best if it clearly saves work.

    Each is tried with exact search, and one that asks for another is passed over. No trial can
    show that an approximate search will never miss, and a scan that pays now is slower after some
    growth.

    Args:
        indexes: The `IndexSettings` to try, each as a change to the sub-library's present ones.
        every: A sub-library tries them once half of it is new, and at least this many cases.
        margin: The share of the present index's work that another must save. Counted work
            follows time only to within about a tenth.
    """

    indexes: tuple[Mapping[str, Any], ...] = INDEXES
    every: int = 256
    margin: float = 0.15

    def __post_init__(self) -> None:
        amount("Introspection: every", self.every)
        amount("Introspection: margin", self.margin, zero=True)
        if self.margin >= 1:
            raise ValueError(f"Introspection: margin must be below 1, not {self.margin!r}")
        object.__setattr__(self, "indexes", tuple(map(checked_index, self.indexes)))
        if not self.indexes:
            raise ValueError("Introspection: there must be at least one index to try")

    def review(self, growth: Growth) -> Mapping[str, Any] | None:
        """Rebuild with the best index or with the present one, if it is time to try them.

        Args:
            growth: The sub-library that has just gained a case.
        """
        if growth.arrivals < max(self.every, growth.size / 2):
            return None
        best: dict[str, Any] = {}
        least = (1 - self.margin) * growth.work()
        for index in self.indexes:
            trial: dict[str, Any] = {"search": "exact", **index}
            if trial["search"] == "exact" and (work := growth.work(**trial)) < least:
                best, least = trial, work
        return best


def checked_index(given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise TypeError(f"Introspection: indexes must be a list of dicts, and {given!r} is no dict")
    index = {name: as_axis(value) if name == "axis" else value for name, value in given.items()}
    check_settings(index)
    return index
