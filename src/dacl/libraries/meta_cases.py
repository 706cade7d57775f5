"""Meta-cases, and what MCL and DACL share as libraries of sub-libraries."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dacl._core.mcl.sub_libraries import MOST_GROUPS, Grouped
from dacl.libraries.case_library import CaseLibrary
from dacl.libraries.stored import State
from dacl.results.trees import TreeStatistics


@dataclass(frozen=True, eq=False)
class MetaCase:
    """A summary of one sub-library as it was when asked for. Distances are from `centre`."""

    id: Any
    size: int
    centre: dict[Any, Any]  # the virtual meta-case: the mean or mode of each attribute
    solution: Any  # the mean or mode of the target
    real: Any  # the id of the real meta-case: the member nearest to the centre
    ids: NDArray[Any] = field(repr=False)
    first_arrival: int
    last_arrival: int
    mean_distance: float
    total_distance: float = field(repr=False)
    std_distance: float = field(repr=False)
    radius: float
    norm: float = field(repr=False)
    sibling: Any  # the id of the nearest other meta-case
    sibling_distance: float | None
    index: dict[str, Any] = field(repr=False)

    @property
    def relative_distance(self) -> float | None:
        """The total distance over the norm, unless that is 0."""
        return self.total_distance / self.norm if self.norm else None

    def __len__(self) -> int:
        return self.size

    def __eq__(self, other: object) -> bool:
        names = [each.name for each in fields(self) if each.name != "ids"]
        return (
            isinstance(other, MetaCase)
            and all(getattr(self, name) == getattr(other, name) for name in names)
            and np.array_equal(self.ids, other.ids)
        )


class GroupedLibrary(CaseLibrary, Grouped):
    """A library whose cases are parted into sub-libraries, each under a meta-case."""

    @property
    def meta_cases(self) -> list[MetaCase]:
        """Every meta-case with its members and quality figures. This reads every case once."""

        def describe() -> list[MetaCase]:
            names = self._names()
            return [self._describe(group, names) for group in names]

        return self._reading(describe)

    def meta_case(self, meta_case_id: Any) -> MetaCase:
        """One meta-case, by its id."""
        return self._reading(lambda: self._describe(self._group(meta_case_id), self._names()))

    @property
    def sizes(self) -> dict[Any, int]:
        """The number of cases under each meta-case, by id. This reads no case."""
        return self._reading(lambda: {n: self._size(g) for n, g in self._groups().items()})

    @property
    def centres(self) -> dict[Any, dict[Any, Any]]:
        """Each virtual meta-case, by id. This reads no case."""
        return self._reading(lambda: {n: self._virtual(g)[0] for n, g in self._groups().items()})

    def meta_case_distances(self) -> NDArray[np.float64]:
        """The distance from each meta-case to each other, in the order of `meta_cases`."""

        def measure() -> NDArray[np.float64]:
            groups = list(self._names())
            distances = np.empty((len(groups), len(groups)))
            for row, group in enumerate(groups):
                distances[row] = self._sibling_distances(group)[groups]
            np.fill_diagonal(distances, 0)
            return distances

        return self._reading(measure)

    def novelty(self, query: Any, k: int = 1) -> float:
        """From 0 to 1: the mean distance to the `k` nearest cases, or 1 if there is none."""
        distances = self.retrieve(query, k).distances.tolist()
        return float(sum(distances) / len(distances)) if distances else 1.0

    def set_index(self, meta_case_id: Any, **settings: Any) -> None:
        """Give one sub-library its own `split`, `axis`, `leaf_size` or `search`, and rebuild it."""
        self._changing(lambda: self._reindex(self._group(meta_case_id), settings))

    def tree_statistics(self, meta_case_id: Any = ...) -> TreeStatistics:
        """The shape of all the trees together, or of one sub-library's."""
        if meta_case_id is ...:
            return super().tree_statistics()
        found = self._reading(lambda: self._tree_statistics(self._group(meta_case_id)))
        return TreeStatistics(**found)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, {len(self.sizes):,} meta-cases)"

    def _check_new(self) -> None:
        if hasattr(self, "_plan"):
            raise RuntimeError(f"a {type(self).__name__} cannot be initialised twice")

    def _names(self) -> dict[int, Any]:
        return {group: name for name, group in self._groups().items()}

    def _virtual(self, group: int) -> tuple[dict[Any, Any], Any]:
        centre = self._centre(group)
        return centre, None if self.target is None else centre.pop(self.target, None)

    def _arrival_numbers(self, ids: NDArray[np.int64]) -> list[int]:
        return [int(number) for number in ids]

    def _describe(self, group: int, names: dict[int, Any]) -> MetaCase:
        arrival_ids = self._arrival_ids(group)
        ids = self._user_ids(arrival_ids)
        distances, siblings = self._member_distances(group), self._sibling_distances(group)
        centre, solution = self._virtual(group)
        first, last = self._arrival_numbers(arrival_ids[[0, -1]])
        return MetaCase(
            id=names[group],
            size=len(ids),
            centre=centre,
            solution=solution,
            real=ids.item(distances.argmin()),
            ids=ids,
            first_arrival=first,
            last_arrival=last,
            mean_distance=float(distances.mean()),
            total_distance=float(distances.sum()),
            std_distance=float(distances.std()),
            radius=float(distances.max()),
            norm=self._norm(group),
            sibling=names[int(siblings.argmin())] if len(names) > 1 else None,
            sibling_distance=float(siblings.min()) if len(names) > 1 else None,
            index=self._index_settings(group),
        )

    def _settings(self) -> State:
        settings = super()._settings()
        indexes = [(group, self._index_settings(group)) for group in self._names()]
        return settings | {"indexes": [own for own in indexes if own[1] != settings["index"]]}

    def _restore_settings(self, settings: State) -> None:
        super()._restore_settings(settings)
        check_groups([group for group, _ in settings["indexes"]])
        for group, index in settings["indexes"]:
            self._configure(group, index)

    def _load(self, columns: Any, ids: Any, groups: Any, notes: Any, next_id: int) -> None:
        check_groups(groups)
        super()._load(columns, ids, groups, notes, next_id)


def check_groups(groups: Any) -> None:
    if len(groups) and not 0 <= np.min(groups) <= np.max(groups) < MOST_GROUPS:
        raise ValueError(f"saved sub-libraries must be numbered from 0 to {MOST_GROUPS - 1:,}")
