"""What a query returns: matches, the reasons for them, and a prediction with its evidence."""

from collections.abc import Hashable, Iterator
from itertools import chain
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from dacl._core.engine.matches import Found
from dacl.results.display import Tabular, unused_name


class Match(NamedTuple):
    """One retrieved case.

    Attributes:
        id: Its id in the library.
        distance: Its distance from the query, from 0 to 1.
        similarity: 1 minus the distance.
        case: Its values by column.
    """

    id: Any
    distance: float
    similarity: float
    case: dict[Any, Any]


class Reason(NamedTuple):
    """What one attribute adds to one match's distance.

    Attributes:
        id: The id of the match.
        attribute: The name of the attribute.
        query: The query's value.
        case: The case's value, or None if it has none.
        distance: The local distance between the two, from 0 to 1.
        weight: The weight that the attribute had in this query.
        contribution: Its part of the match's distance. The parts of one match add up to that.
        share: The same as a fraction. The shares of one match add up to 1.
    """

    id: Any
    attribute: Hashable
    query: Any
    case: Any
    distance: float
    weight: float
    contribution: float
    share: float


class Explanation(Tabular, list[Reason]):
    """A list with a `Reason` for each match and each attribute that was compared.

    It prints as a table.
    """

    def to_columns(self) -> dict[Hashable, list[Any]]:
        """Give the reasons as a dict of lists, with one list for each field of `Reason`."""
        return {name: [getattr(reason, name) for reason in self] for name in Reason._fields}


class Matches(Tabular, Found):
    """The nearest cases, nearest first, as a sequence of `Match`. It prints as a table.

    Later changes to the library do not alter it.

    Attributes:
        query: The values that were asked for, by attribute.

    Example:
        >>> matches = dacl.CaseLibrary({"year": [2010, 2014, 2018]}).retrieve({"year": 2012}, k=2)
        >>> matches
        id  distance  similarity  year
         0      0.25        0.75  2010
         1      0.25        0.75  2014
        >>> matches[0].case
        {'year': 2010}
    """

    __slots__ = ()

    @property
    def similarities(self) -> NDArray[np.float64]:
        """The similarity of each match, which is 1 minus its distance."""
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
        """Say what each attribute adds to the distance of each match.

        A perfect match has no distance to share out, so its shares follow the weights.

        Returns:
            A `Reason` for each match and each attribute that was compared, nearest match first.

        Example:
            >>> cars = dacl.CaseLibrary({"year": [2010, 2020], "fuel": ["oil", "gas"]})
            >>> cars.retrieve({"year": 2012, "fuel": "oil"}, k=1).explain()
            id  attribute  query  case  distance  weight  contribution  share
             0       year   2012  2010       0.2       1           0.1      1
             0       fuel    oil   oil         0       1             0      0
        """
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
        """Give the ids, the distances, the similarities and the cases as a dict of lists."""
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
    """A solution with its evidence, as `reuse` gives it.

    Attributes:
        value: The solution, or None if no case that passes the filters has one.
        probabilities: Each class's share of the vote. It is empty for a numeric target.
        matches: The cases that the solution came from.
    """

    value: Any
    probabilities: dict[Any, float]
    matches: Matches
