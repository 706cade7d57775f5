"""One problem being solved by comparisons."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

from dacl.preferences.searches import Search
from dacl.preferences.space import Points, Solution, agrees


class Episode:
    """One problem being solved by comparisons, as `PreferenceLibrary.start` returns it.

    It stores nothing until `finish`, so an episode that is dropped leaves no trace.

    Attributes:
        similar: The distance to the problem of each case that it started from, by id.

    Example:
        >>> teas = [{"tea": "green"}, {"tea": "black"}]
        >>> episode = dacl.PreferenceLibrary(catalogue=teas, seed=0).start({"hour": 8})
        >>> a, b = episode.ask()
        >>> episode.tell(a if a["tea"] == "black" else b)
        >>> episode.best(), episode.finish()
        ({'tea': 'black'}, 0)
    """

    def __init__(
        self,
        store: Callable[[Mapping[Any, Any] | None], int],
        similar: dict[int, float],
        search: Search,
    ) -> None:
        self._store, self._search = store, search
        self.similar = similar
        self._asked: Points | None = None
        self._case_id: int | None = None
        self._lock = threading.RLock()

    @property
    def preferences(self) -> list[tuple[Solution, Solution]]:
        """Each answer so far, as the winner and the loser."""
        return [self._solutions(pair) for pair in self._search.preferences]

    def _solutions(self, pair: Points) -> tuple[Solution, Solution]:
        return self._search.space.solution(pair[0]), self._search.space.solution(pair[1])

    def _check_open(self) -> None:
        if self._case_id is not None:
            raise ValueError(f"this episode is finished, as case {self._case_id}; start another")

    def _pending(self) -> Points:
        self._check_open()
        if self._asked is None:
            raise ValueError("no pair has been asked, or it was answered already; call ask() first")
        return self._asked

    def ask(self) -> tuple[Solution, Solution]:
        """Give two solutions to compare. They stay the same until `tell` or `skip`."""
        with self._lock:
            self._check_open()
            if self._asked is None:
                self._asked = self._search.ask()
            return self._solutions(self._asked)

    def tell(self, winner: Mapping[Any, Any]) -> None:
        """Say which of the two solutions is the better.

        Args:
            winner: One of the two that `ask` gave. Anything else is refused, and the pair stays.
        """
        with self._lock:
            pair = self._pending()
            first, second = self._solutions(pair)
            for solution, ranked in ((first, pair), (second, pair[::-1])):
                whole = isinstance(winner, Mapping) and len(winner) == len(solution)
                if whole and agrees(winner, solution):
                    self._search.tell(ranked)
                    self._asked = None
                    return
            raise ValueError(f"{winner!r} was not asked; tell either {first!r} or {second!r}")

    def skip(self) -> None:
        """Leave the pair unanswered, so that `ask` draws again."""
        with self._lock:
            self._search.skip(self._pending())
            self._asked = None

    def best(self) -> Solution:
        """Give the best guess so far. It need not be a solution that was asked about."""
        with self._lock:
            return self._search.space.solution(self._search.best())

    def finish(self, solution: Mapping[Any, Any] | None = None) -> int:
        """Learn from the answers, and store the case. That ends the episode.

        Args:
            solution: The solution to store: by default `best()`. An item of a catalogue can be
                named by a few of its values.

        Returns:
            The id of the new case.
        """
        with self._lock:
            self._check_open()
            self._case_id = self._store(solution)
            return self._case_id

    def __repr__(self) -> str:
        status = "open" if self._case_id is None else f"stored as case {self._case_id}"
        return f"Episode({len(self._search.preferences)} comparisons, {status})"
