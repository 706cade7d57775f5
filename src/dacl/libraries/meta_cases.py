"""Meta-cases, and what MCL and DACL share as libraries of sub-libraries."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from dacl._core.mcl.sub_libraries import MOST_GROUPS, SubLibraries
from dacl._core.stream.growth import review_as_new
from dacl.libraries.case_library import CaseLibrary
from dacl.libraries.ordering import checked_axis
from dacl.libraries.stored import State
from dacl.libraries.traits import traits_of
from dacl.options import IndexSettings
from dacl.policies.upkeep import Introspection
from dacl.results.lines import count
from dacl.results.meta_case_table import MetaCaseTable, Spell, Timeline
from dacl.results.read_only import ReadOnly
from dacl.results.trees import TreeStatistics

# A spell ends at a gap of this many usual ones, which chance next to never leaves.
SILENT_GAPS = 40


@dataclass(frozen=True, eq=False)
class MetaCase:
    """A summary of one sub-library, as it was when asked for.

    Attributes:
        id: In an MCL the value that its cases share, and in a DACL a number that is never reused.
        size: How many cases it has.
        centre: The virtual meta-case: the mean or mode of each attribute. A `Cyclic` has its
            circular mean, and an `Ordinal` the level nearest to its mean rank. Wild values are left
            out, unless they are at least half of the group's.
        solution: The mean or mode of the target.
        real: The id of the real meta-case, which is the member nearest to the centre.
        ids: The ids of the members, in order of arrival.
        first_arrival: The arrival number of the earliest member.
        last_arrival: That of the latest.
        mean_distance: The mean distance from the centre to a member.
        total_distance: The sum of those distances.
        std_distance: Their standard deviation.
        radius: The greatest of them.
        norm: The length of the centre's numbers, each scaled to its range.
        sibling: The id of the nearest other meta-case.
        sibling_distance: The distance to it.
        index: The settings of its tree.
    """

    id: Any
    size: int
    centre: dict[Any, Any]
    solution: Any
    real: Any
    ids: NDArray[Any] = field(repr=False)
    first_arrival: int
    last_arrival: int
    mean_distance: float
    total_distance: float = field(repr=False)
    std_distance: float = field(repr=False)
    radius: float
    norm: float = field(repr=False)
    sibling: Any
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


class GroupedLibrary(CaseLibrary):
    """A library whose cases are parted into sub-libraries, each under a meta-case."""

    _groups: SubLibraries  # The placement, under its own type. `alter` replaces it, under the lock.

    @property
    def meta_cases(self) -> list[MetaCase]:
        """Every meta-case with its members and quality figures. This reads every case once."""

        def describe() -> list[MetaCase]:
            names = self._names()
            return [self._describe(group, names) for group in names]

        return self._engine.reading(describe)

    def meta_case(self, meta_case_id: Any) -> MetaCase:
        """Describe one meta-case.

        Args:
            meta_case_id: Its id.
        """
        return self._engine.reading(
            lambda: self._describe(self._groups.group(meta_case_id), self._names())
        )

    @property
    def sizes(self) -> dict[Any, int]:
        """The number of cases under each meta-case, by id. This reads no case."""
        return self._engine.reading(
            lambda: ReadOnly({name: self._groups.size(g) for g, name in self._names().items()})
        )

    @property
    def centres(self) -> dict[Any, dict[Any, Any]]:
        """Each virtual meta-case, by id. This reads no case."""
        return self._engine.reading(
            lambda: ReadOnly({name: self._virtual(g)[0] for g, name in self._names().items()})
        )

    def meta_case_table(self) -> MetaCaseTable:
        """List the meta-cases, each with what sets it apart from the other cases.

        A trait is left out unless its share among the members leads that among the others by 25
        points or more. The values of vectors give no traits. Large meta-cases are sampled, so that
        about 20,000 cases are read at most.

        Example:
            >>> birds = {"wing": [6, 7, 9, 20, 24], "kind": ["finch"] * 3 + ["gull"] * 2}
            >>> print(dacl.MCL(birds, target="kind").meta_case_table().traits["gull"][0])
            wing 20 to 24 (others 6 to 9)
        """

        def tabulate() -> MetaCaseTable:
            engine, size = self._engine, self._groups.size
            groups = sorted(self._groups.groups().items(), key=lambda pair: -size(pair[1]))
            members = {name: engine.user_ids(engine.arrival_ids(group)) for name, group in groups}
            solutions = {name: self._virtual(group)[1] for name, group in groups}
            sizes = {name: size(group) for name, group in groups}
            traits = traits_of(self, members)
            return MetaCaseTable(sizes, None if self.target is None else solutions, traits)

        return self._engine.reading(tabulate)

    def timeline(self) -> Timeline:
        """List the spells in which each meta-case gained the cases that it has now.

        A spell ends at a gap of more than 40 times the median one between that meta-case's cases.
        """

        def spells() -> Iterator[Spell]:
            for name, group in self._groups.groups().items():
                arrivals = self._groups.arrival_numbers(self._engine.arrival_ids(group))
                gaps = np.diff(arrivals)
                breaks = np.flatnonzero(gaps > SILENT_GAPS * np.median(gaps if len(gaps) else 1))
                for run in np.split(arrivals, breaks + 1):
                    yield Spell(name, int(run[0]), int(run[-1]), len(run))

        return Timeline(
            self._engine.reading(sorted, spells(), key=lambda spell: spell.first_arrival)
        )

    def meta_case_of(self, query: Any) -> Any:
        """Give the id of the meta-case nearest to a query, or None if the library is empty.

        A DACL that finds its clusters gives the one that the query would join.

        Args:
            query: A dict of values by attribute, as for `retrieve`.
        """
        return self._engine.reading(lambda: self._groups.nearest(query))

    def meta_case_distances(self) -> NDArray[np.float64]:
        """Measure from each meta-case to each other, in the order of `meta_cases`."""

        def measure() -> NDArray[np.float64]:
            groups = list(self._names())
            distances = np.empty((len(groups), len(groups)))
            for row, group in enumerate(groups):
                distances[row] = self._groups.sibling_distances(group)[groups]
            np.fill_diagonal(distances, 0)
            return distances

        return self._engine.reading(measure)

    def novelty(self, query: Any, k: int = 1) -> float:
        """Give the mean distance to the nearest cases, from 0 to 1, or 1 if there is none.

        Args:
            query: A dict of values by attribute, as for `retrieve`.
            k: How many of the nearest cases count.
        """
        distances = self.retrieve(query, k).distances.tolist()
        return float(sum(distances) / len(distances)) if distances else 1.0

    def set_index(self, meta_case_id: Any, **settings: Unpack[IndexSettings]) -> None:
        """Give one sub-library a tree of its own kind, for as long as it has cases, and rebuild it.

        Args:
            meta_case_id: The id of its meta-case.
            **settings: Any of `split`, `axis`, `leaf_size` and `search`, as for a `CaseLibrary`.
        """

        def rebuild() -> None:
            self._groups.reindex(self._groups.group(meta_case_id), self._checked_index(settings))

        self._engine.changing(rebuild)

    def introspect(
        self, indexes: Iterable[Mapping[str, Any]] | None = None
    ) -> dict[Any, dict[str, Any]]:
        """Let each sub-library try some indexes now, and adopt one that clearly saves work.

        It decides as `dacl.policies.Introspection` does, so no answer gets worse, and sub-libraries
        of under 256 cases are left alone. Other threads can query while the indexes are tried.

        Args:
            indexes: The `IndexSettings` to try, each as a change to a sub-library's present ones.
                By default they are those of the policy.

        Returns:
            The new settings of each sub-library that changed, by id.
        """
        engine = self._engine
        policy = Introspection() if indexes is None else Introspection(tuple(indexes))

        def choose() -> dict[Any, Mapping[str, Any] | None]:
            for index in policy.indexes:
                self._checked_index(index)
            groups = self._groups.groups().items()
            return {
                n: review_as_new(policy.review, self._predictor, group, n) for n, group in groups
            }

        def adopt() -> dict[Any, dict[str, Any]]:
            chosen = {name: index for name, index in engine.beside_readers(choose).items() if index}
            for name, index in chosen.items():
                self._groups.reindex(self._groups.group(name), dict(index))
            return {name: engine.index_settings(self._groups.group(name)) for name in chosen}

        return engine.changing(adopt)

    def tree_statistics(self, meta_case_id: Any = ...) -> TreeStatistics:
        """Measure the depth and the shape of all the trees together, or of one.

        Args:
            meta_case_id: The id of the one sub-library to measure.
        """
        if meta_case_id is ...:
            return super().tree_statistics()
        engine = self._engine
        found = engine.reading(lambda: engine.tree_statistics(self._groups.group(meta_case_id)))
        return TreeStatistics(**found)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, {count(len(self.sizes), 'meta-case')})"

    def _check_new(self) -> None:
        if hasattr(self, "_plan"):
            raise RuntimeError(f"a {type(self).__name__} cannot be initialised twice")

    def _checked_index(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        index, columns = dict(settings), self._schema.columns
        if "axis" in index:
            index["axis"] = checked_axis(index["axis"], self._plan, columns, more_may_come=False)
        return index

    def _names(self) -> dict[int, Any]:
        return {group: name for name, group in self._groups.groups().items()}

    def _virtual(self, group: int) -> tuple[dict[Any, Any], Any]:
        centre = self._groups.virtual_case(group)
        return centre, None if self.target is None else centre.pop(self.target, None)

    def _describe(self, group: int, names: dict[int, Any]) -> MetaCase:
        arrival_ids = self._engine.arrival_ids(group)
        ids = self._engine.user_ids(arrival_ids)
        distances = self._groups.member_distances(group)
        siblings = self._groups.sibling_distances(group)
        centre, solution = self._virtual(group)
        first, last = self._groups.arrival_numbers(arrival_ids[[0, -1]]).tolist()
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
            norm=self._groups.norm(group),
            sibling=names[int(siblings.argmin())] if len(names) > 1 else None,
            sibling_distance=float(siblings.min()) if len(names) > 1 else None,
            index=self._engine.index_settings(group),
        )

    def _settings(self) -> State:
        settings = super()._settings()
        indexes = [(group, self._engine.index_settings(group)) for group in self._names()]
        return settings | {"indexes": [own for own in indexes if own[1] != settings["index"]]}

    def _restore_settings(self, settings: State) -> None:
        super()._restore_settings(settings)
        check_groups([group for group, _ in settings["indexes"]])
        for group, index in settings["indexes"]:
            self._engine.configure(group, index)

    def _follow(self, news: State) -> bool:
        if not super()._follow(news):
            return False
        if (settings := news["settings"]) is not None:
            indexes = dict(settings["indexes"])
            for group in self._names():
                self._engine.configure(group, indexes.get(group, settings["index"]))
        return True

    def _restore_cases(self, cases: State, settings: State) -> None:
        check_groups(cases["groups"])
        super()._restore_cases(cases, settings)


def check_groups(groups: Any) -> None:
    if len(groups) and not 0 <= np.min(groups) <= np.max(groups) < MOST_GROUPS:
        raise ValueError(f"saved sub-libraries must be numbered from 0 to {MOST_GROUPS - 1:,}")
