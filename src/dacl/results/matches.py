"""What a query returns: matches, and the reasons for them."""

from collections.abc import Hashable, Iterator
from itertools import chain
from operator import index
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from dacl._core.engine.matches import Found
from dacl.results.as_json import keys_for, plain, plain_by_column
from dacl.results.differences import difference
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
        difference: The case's value less the query's: a number, a timedelta for dates and times,
            steps for an `Ordinal`, the shorter way round for a `Cyclic`, or the kilometres between
            places. It is None for other measures, and where the case has no value.
    """

    id: Any
    attribute: Hashable
    query: Any
    case: Any
    distance: float
    weight: float
    contribution: float
    share: float
    difference: Any = None


class Explanation(Tabular, list[Reason]):
    """A list with a `Reason` for each match and each attribute that was compared.

    It prints as a table.
    """

    _columns: tuple[Hashable, ...] = ()  # those of the matches, which need not all be compared

    def to_columns(self) -> dict[Hashable, list[Any]]:
        """Give the reasons as a dict of lists, with one list for each field of `Reason`."""
        return {name: [getattr(reason, name) for reason in self] for name in Reason._fields}

    def as_dict(self) -> dict[str, Any]:
        """Give the reasons in the types of JSON, as `Matches.as_dict` does.

        Returns:
            Under "reasons", a list with a dict of the fields of each `Reason`. The attribute's name
            is text, as it is among the keys of a case.
        """
        keys = keys_for(chain(self._columns, (reason.attribute for reason in self)))
        return {
            "reasons": [
                {
                    "id": plain(case_id),
                    "attribute": keys[name],
                    "query": plain(asked),
                    "case": plain(value),
                    "distance": local,
                    "weight": weight,
                    "contribution": part,
                    "share": share,
                    "difference": plain(change),
                }
                for case_id, name, asked, value, local, weight, part, share, change in self
            ]
        }


class Matches(Tabular, Found):
    """The nearest cases, nearest first, as a sequence of `Match`. It prints as a table.

    Later changes to the library do not alter it. A slice of it is `Matches` too.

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
    def __getitem__(self, rank: slice) -> "Matches": ...
    def __getitem__(self, rank: int | slice) -> "Match | Matches":
        if not isinstance(rank, slice):
            rank = index(rank)
            case, distance = self.cases[rank], float(self.distances[rank])
            return Match(self.ids.item(rank), distance, 1 - distance, case)
        some = CopiedMatches()
        vars(some).update(self._copy_of(rank))
        return some

    def __reduce__(self) -> tuple[Any, ...]:
        return CopiedMatches, (), self._copy_of(slice(None))

    def _copy_of(self, ranks: slice) -> dict[str, Any]:
        """The attributes of a `CopiedMatches` that holds some of these."""
        (names, weights, distances), (units, gaps) = self._terms(), self._gaps()
        return {
            **{name: getattr(self, name) for name in ("query", "_key", "_squared")},
            **{name: getattr(self, name)[ranks].copy() for name in ("distances", "ids", "cases")},
            "_copied_terms": (names, weights, distances[ranks]),
            "_copied_gaps": (units, gaps[ranks]),
        }

    def _columns(self) -> Iterator[Hashable]:
        """The names in the cases and in the query, with repeats."""
        return chain(*self.cases, self.query)

    def as_dict(self) -> dict[str, Any]:
        """Give the matches in the types of JSON, whatever the cases hold.

        A missing value is None, a date or time is ISO 8601 text, a duration is seconds, and sets
        and vectors are lists. Column names, Decimals, infinities and all else become text.

        Returns:
            Under "matches", a list with a dict of the fields of each `Match`.

        Example:
            >>> dacl.CaseLibrary({"x": [{"b", "a"}]}).retrieve({"x": {"a"}}).as_dict()
            {'matches': [{'id': 0, 'distance': 0.5, 'similarity': 0.5, 'case': {'x': ['a', 'b']}}]}
        """
        cases = plain_by_column(self.cases, self._columns())
        rows = zip(self.ids.tolist(), self.distances.tolist(), cases, strict=True)
        return {
            "matches": [
                {"id": plain(case_id), "distance": far, "similarity": 1 - far, "case": case}
                for case_id, far, case in rows
            ]
        }

    def explain(self) -> Explanation:
        """Say what each attribute adds to the distance of each match.

        A perfect match has no distance to share out, so its shares follow the weights.

        Returns:
            A `Reason` for each match and each attribute that was compared, nearest match first.

        Example:
            >>> cars = dacl.CaseLibrary({"year": [2010, 2020], "fuel": ["oil", "gas"]})
            >>> cars.retrieve({"year": 2012, "fuel": "oil"}, k=1).explain()
            id  attribute  query  case  distance  weight  contribution  share  difference
             0       year   2012  2010       0.2       1           0.1      1          -2
             0       fuel    oil   oil         0       1             0      0
        """
        names, weights, distances = self._terms()
        parts = weights * (distances**2 if self._squared else distances)
        parts = np.where(parts.any(axis=1, keepdims=True), parts, weights)
        shares = parts / parts.sum(axis=1, keepdims=True)
        units, gaps = self._gaps()
        reasons = Explanation()
        reasons._columns = tuple(dict.fromkeys(self._columns()))
        count, cases = len(shares), self.cases
        asked = [self.query[name] for name in names] * count
        values = [case.get(name) for case in cases for name in names]
        fields = zip(
            self.ids.repeat(len(names)).tolist(),
            names * count,
            asked,
            values,
            distances.ravel().tolist(),
            weights.tolist() * count,
            (shares * self.distances[:, None]).ravel().tolist(),
            shares.ravel().tolist(),
            map(difference, asked, values, units * count, gaps.ravel().tolist()),
            strict=True,
        )
        reasons.extend(map(Reason._make, fields))
        return reasons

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
    """Matches that were sliced, pickled or copied, with plain attributes in place of the core's."""

    query: Any = None
    distances: Any = None
    ids: Any = None
    cases: Any = None
    _key: Any = None
    _squared: Any = None
    _copied_terms: Any = None
    _copied_gaps: Any = None

    def __len__(self) -> int:
        return len(self.cases)

    def _terms(self) -> Any:
        return self._copied_terms

    def _gaps(self) -> Any:
        names, _, distances = self._copied_terms
        # The pickles of release 0.1.0 have none.
        return self._copied_gaps or ([None] * len(names), np.full_like(distances, np.nan))
