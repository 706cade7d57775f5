"""What a preference library consists of, and how that is locked, saved and restored."""

from typing import Any

from dacl._core.engine.case_base import CaseBase
from dacl.libraries.case_library import CaseLibrary
from dacl.libraries.stored import State, Stored
from dacl.options import Preference
from dacl.preferences.box import Box
from dacl.preferences.cases import PreferenceCases
from dacl.preferences.ensemble import Ensemble, SolutionLearner
from dacl.preferences.priors import Habits, Prior
from dacl.preferences.searches import SearchName
from dacl.preferences.similarity import Similarity
from dacl.preferences.space import Space
from dacl.preferences.stock import Stock, amend


class StoredPreferences(Stored):
    _base: PreferenceCases
    _similarity: Similarity
    _ensemble: Ensemble
    _search: SearchName
    _solution_learner: SolutionLearner | None
    _seed: int
    _max_cases: int | None
    _prefer: dict[Any, Preference]
    _stock: Stock | None  # A box has none.
    _habits: Habits | None  # Only a catalogue has these, from the first case that it learns from.
    _prior: Prior | None = None  # This is kept from one episode to the next.

    @property
    def _problems(self) -> CaseLibrary:
        """The library that holds the cases. Its engine serves this one too."""
        return self._base.problems

    @property
    def _engine(self) -> CaseBase:
        return self._base.problems._engine

    def _settings(self) -> State:
        """All that may change, apart from the cases. Its size does not grow with their number."""
        return self._problems._settings() | {
            "search": self._search,
            "solution_learner": self._solution_learner,
            "seed": self._seed,
            "similarity": self._similarity.state(),
            "ensemble": self._ensemble._asdict(),
            "habits": None if self._habits is None else self._habits._asdict(),
            "max_cases": self._max_cases,
            "prefer": list(self._prefer.items()),
        }

    def _learned(self) -> State:
        return self._problems._learned()

    def _fixed(self) -> State:
        """The solutions, which may be too many to write with the settings."""
        if self._stock is not None:
            return self._stock.state()
        assert isinstance(self._base.space, Box)
        return self._base.space.state()

    def _revision(self) -> Any:
        return None if self._stock is None else self._stock.catalogue.revision

    def _amendment(self, since: Any) -> State:
        assert self._stock is not None
        return self._stock.amendment(since)

    def _state(self) -> State:
        cases = self._problems._state()["cases"]
        return {"fixed": self._fixed(), "settings": self._settings(), "cases": cases}

    def _restore(self, state: State) -> None:
        saved, settings = state["fixed"], state["settings"]
        space: Space
        if "bounds" in saved:
            self._stock = None
            space = Box({name: (low, high) for name, low, high in saved["bounds"]})
        else:
            self._stock = Stock.from_state(saved, state.get("amendments", ()))
            space = self._stock.catalogue
        self._base = PreferenceCases(space, CaseLibrary._from_settings(settings))
        self._restore_learning(settings)
        self._base.load(state["cases"], settings)

    def _restore_learning(self, settings: State) -> None:
        self._search, self._solution_learner = settings["search"], settings["solution_learner"]
        self._seed = settings["seed"]
        self._similarity = Similarity.from_state(settings["similarity"])
        self._ensemble = Ensemble(**settings["ensemble"])
        # Format 1 has none of these three.
        self._max_cases, self._prefer = settings.get("max_cases"), dict(settings.get("prefer", ()))
        self._habits = Habits(**settings["habits"]) if settings.get("habits") else None

    def _layout(self) -> State:
        return self._problems._layout()

    def _can_follow(self, settings: State) -> bool:
        return self._problems._can_follow(settings)

    def _follow(self, news: State) -> bool:
        if self._stock is not None:
            withdrawn = amend(self._stock.items, news["amendments"])
            self._stock.remove(withdrawn)
        if news["settings"] is not None:
            self._restore_learning(news["settings"])
        has_followed = self._problems._follow(news)
        self._base.ids = self._problems.ids.tolist()
        return has_followed

    def _become(self, other: "StoredPreferences") -> None:
        """The library of the problems stays, since its engine has the lock and the journal."""
        problems = self._problems
        problems._become(other._problems)
        other._base.problems = problems
        if self._stock is not None:
            self._stock.catalogue.is_replaced.set()
        vars(self).update(vars(other))
