"""What a query returns: matches, the reasons for them, and a prediction with its evidence."""

from collections.abc import Hashable, Iterator
from itertools import chain
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from dacl._core.engine.matches import Found
from dacl.results.display import Tabular, unused_name


class Match(NamedTuple):
    id: Any
    distance: float
    similarity: float
    case: dict[Any, Any]


class Reason(NamedTuple):
    """What one attribute adds to one match's distance."""

    id: Any
    attribute: Hashable
    query: Any
    case: Any
    distance: float  # the local distance, from 0 to 1
    weight: float
    contribution: float  # a match's contributions add up to its distance
    share: float  # and its shares to 1


class Explanation(Tabular, list[Reason]):
    """A reason for each match and each attribute that the query gave."""

    def to_columns(self) -> dict[Hashable, list[Any]]:
        return {name: [getattr(reason, name) for reason in self] for name in Reason._fields}


class Matches(Tabular, Found):
    """The nearest cases, nearest first. Later changes to the library do not alter them."""

    __slots__ = ()

    @property
    def similarities(self) -> NDArray[np.float64]:
        return 1 - self.distances

    def __iter__(self) -> Iterator[Match]:
        columns = (self.ids.tolist(), self.distances.tolist(), self.similarities.tolist())
        return map(Match, *columns, self.cases)

    @overload
    def __getitem__(self, rank: int) -> Match: ...
    @overload
    def __getitem__(self, rank: slice) -> list[Match]: ...
    def __getitem__(self, rank: int | slice) -> Match | list[Match]:
        return list(self)[rank]

    def __reduce__(self) -> tuple[Any, ...]:
        names = ("query", "distances", "ids", "cases", "_key", "_squared")
        return (
            CopiedMatches,
            (),
            {name: getattr(self, name) for name in names} | {"_copied_terms": self._terms()},
        )

    def explain(self) -> Explanation:
        """Why each case matches. A perfect match shares out its distance of 0 by weight."""
        names, weights, distances = self._terms()
        parts = weights * (distances**2 if self._squared else distances)
        parts = np.where(parts.any(axis=1, keepdims=True), parts, weights)
        shares = parts / parts.sum(axis=1, keepdims=True)
        return Explanation(
            Reason(
                match.id,
                name,
                self.query[name],
                match.case.get(name),
                local,
                weight,
                share * match.distance,
                share,
            )
            for match, locals_, row in zip(self, distances.tolist(), shares.tolist(), strict=True)
            for name, weight, local, share in zip(
                names, weights.tolist(), locals_, row, strict=True
            )
        )

    def to_columns(self) -> dict[Hashable, list[Any]]:
        cases, key = self.cases, self._key
        names = dict.fromkeys(chain.from_iterable(cases))
        table: dict[Hashable, list[Any]] = {
            # Users' own ids stand first, under the name of their column.
            unused_name("id", names) if key is None else key: self.ids.tolist()
        }
        for name, values in (("distance", self.distances), ("similarity", self.similarities)):
            table[unused_name(name, names.keys() | table.keys())] = values.tolist()
        return table | {name: [case.get(name) for case in cases] for name in names}


class CopiedMatches(Matches):
    """Matches that were pickled or copied, with plain attributes in place of the core's."""

    query: Any = None
    distances: Any = None
    ids: Any = None
    cases: Any = None
    _key: Any = None
    _squared: Any = None
    _copied_terms: Any = None

    def __len__(self) -> int:
        return len(self.cases)

    def _terms(self) -> Any:
        return self._copied_terms


class Prediction(NamedTuple):
    """A solution, each class's share of the vote (empty for a mean), and the cases behind it."""

    value: Any
    probabilities: dict[Any, float]
    matches: Matches
