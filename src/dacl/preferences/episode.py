"""One problem being solved by comparisons."""

import threading
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from dacl._core.engine.case_base import CaseBase
from dacl.checks import positive_integer
from dacl.preferences.catalogue import NothingOnOffer
from dacl.preferences.searches import Answer, Search, Verdict
from dacl.preferences.space import Points, Solution, agrees
from dacl.preferences.transcript import Transcript

P = ParamSpec("P")
R = TypeVar("R")


def locked(
    method: Callable[Concatenate["Episode", P], R],
) -> Callable[Concatenate["Episode", P], R]:
    """Keep other threads from this episode, and from changing the catalogue meanwhile."""

    @wraps(method)
    def call(episode: "Episode", /, *arguments: P.args, **keywords: P.kwargs) -> R:
        with episode._lock:
            return episode._engine.reading(method, episode, *arguments, **keywords)

    return call


class Episode:
    """One problem being solved by comparisons, as `PreferenceLibrary.start` returns it.

    It stores nothing until `finish`, so an episode that is dropped leaves no trace. If the
    catalogue changes meanwhile, the episode goes on with the items that it has then.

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
        engine: CaseBase,
        transcript: Transcript,
        similar: dict[int, float],
        begin: Callable[[], Search],
        store: Callable[[Search, Mapping[Any, Any] | None], int],
    ) -> None:
        self._engine, self._opening, self._begin, self._store = engine, transcript, begin, store
        self.similar = similar
        self._search, self._asked = self._replayed(transcript.answers), transcript.asked
        self._next: tuple[list[Answer] | None, Points | None] = None, None
        self._case_id: int | None = None
        self._lock = threading.RLock()

    def _replayed(self, answers: list[Answer]) -> Search:
        search = self._begin()
        for answer in answers:
            search.tell(answer)
        return search

    def _current(self) -> Search:
        """The search, which begins again if the catalogue has changed under it."""
        if self._search.space.is_outdated():
            self._search = self._replayed(self._search.answers)
        return self._search

    @property
    @locked
    def preferences(self) -> list[tuple[Solution, Solution]]:
        """Each answer so far, as the winner and the loser. Ties and skips are left out."""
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

    def _answer(self, verdict: Verdict, pair: Points) -> None:
        self._search.tell(Answer(verdict, pair))
        self._asked = None

    def _question(self) -> Points | None:
        """The open pair, or else the next. That is kept, since `can_ask` comes before `ask`."""
        search = self._current()
        if self._asked is not None and search.space.offers(self._asked).all():
            return self._asked
        if self._next[0] is not search.answers:
            self._next = search.answers, search.ask()
        return self._next[1]

    @property
    @locked
    def can_ask(self) -> bool:
        """False once it is finished, if every pair was skipped, or if under two items are left."""
        try:
            return self._case_id is None and self._question() is not None
        except NothingOnOffer:
            return False

    @locked
    def ask(self) -> tuple[Solution, Solution]:
        """Give two solutions to compare. They stay the same until `tell`, `tie` or `skip`."""
        self._check_open()
        if (pair := self._question()) is None:
            raise ValueError(
                "no pair is left to ask, since only one item is on offer or every pair was "
                "skipped; can_ask says so beforehand, and best() still works"
            )
        self._asked = pair
        return self._solutions(pair)

    @locked
    def tell(self, winner: Mapping[Any, Any]) -> None:
        """Say which of the two solutions is the better.

        Args:
            winner: One of the two that `ask` gave. Anything else is refused, and the pair stays.
        """
        pair = self._pending()
        first, second = self._solutions(pair)
        for solution, ranked in ((first, pair), (second, pair[::-1])):
            whole = isinstance(winner, Mapping) and len(winner) == len(solution)
            if whole and agrees(winner, solution):
                self._answer("win", ranked)
                return
        raise ValueError(f"{winner!r} was not asked; tell either {first!r} or {second!r}")

    @locked
    def tie(self) -> None:
        """Say that the two are about as good. That guides the search, but is not stored."""
        self._answer("tie", self._pending())

    @locked
    def skip(self) -> None:
        """Leave the pair unanswered. It is not asked again."""
        self._answer("skip", self._pending())

    @locked
    def undo(self) -> None:
        """Take back the last answer, tie or skip. Its pair is then the one to answer."""
        self._check_open()
        if not self._search.answers:
            raise ValueError("there is no answer to undo")
        *kept, (_, pair) = self._search.answers
        search = self._replayed(kept)
        # A win has put the winner first, and the search knows in which order it showed the two.
        shown = search.ask()
        is_reversed = shown is not None and (shown == pair[::-1]).all()
        self._search, self._asked = search, shown if is_reversed else pair

    @locked
    def best(self) -> Solution:
        """Give the best guess so far. It need not be a solution that was asked about."""
        search = self._current()
        return search.space.solution(search.best())

    @locked
    def shortlist(self, count: int = 5) -> list[Solution]:
        """Give the most promising solutions, all different, beginning with `best()`.

        Args:
            count: How many. There are fewer if fewer are on offer, and about 500 at most in a box.
        """
        search = self._current()
        points = search.shortlist(positive_integer("count", count))
        return [search.space.solution(point) for point in points]

    @property
    @locked
    def confidence(self) -> float:
        """The chance, by the model, that `best()` is among the best 5% of what is on offer."""
        search = self._current()
        return search.posterior().confidence(search.best())

    @locked
    def as_dict(self) -> dict[str, Any]:
        """Give the episode as a small dict, fit for `json.dumps` and `PreferenceLibrary.resume`."""
        self._check_open()
        transcript = self._opening._replace(answers=self._search.answers, asked=self._asked)
        return transcript.as_dict(self._search.space)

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

            def store() -> int:
                # A given solution needs nothing to be on offer: it may have been the last one.
                return self._store(self._current() if solution is None else self._search, solution)

            self._case_id = self._engine.changing(store)
            return self._case_id

    def __repr__(self) -> str:
        status = "open" if self._case_id is None else f"stored as case {self._case_id}"
        return f"Episode({len(self._search.preferences)} comparisons, {status})"
