"""What a preference library consists of, and how that is locked, saved and restored."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from dacl.libraries.case_library import CaseLibrary
from dacl.libraries.stored import State, Stored
from dacl.preferences.box import Box
from dacl.preferences.cases import CaseBase, empty_library
from dacl.preferences.catalogue import Catalogue
from dacl.preferences.ensemble import Ensemble
from dacl.preferences.similarity import Similarity
from dacl.preferences.space import Space

P = ParamSpec("P")
R = TypeVar("R")


class StoredPreferences(Stored):
    _base: CaseBase
    _similarity: Similarity
    _ensemble: Ensemble
    _search: str
    _solution_learner: str | None
    _seed: int

    @property
    def _holder(self) -> CaseLibrary:
        """The library that holds the cases. Its lock and its journal serve this one too."""
        return self._base.problems

    def _reading(self, function: Callable[P, R], /, *arguments: P.args, **options: P.kwargs) -> R:
        return self._holder._reading(function, *arguments, **options)

    def _changing(self, function: Callable[P, R], /, *arguments: P.args, **options: P.kwargs) -> R:
        return self._holder._changing(function, *arguments, **options)

    def _settings(self) -> State:
        """All that may change, apart from the cases. Its size does not grow with their number."""
        return self._holder._settings() | {
            "search": self._search,
            "solution_learner": self._solution_learner,
            "seed": self._seed,
            "similarity": self._similarity.state(),
            "ensemble": self._ensemble._asdict(),
        }

    def _fixed(self) -> State:
        """What never changes, and may be large."""
        return self._base.space.state()

    def _state(self) -> State:
        cases = self._holder._cases()
        return {"fixed": self._fixed(), "settings": self._settings(), "cases": cases}

    def _restore(self, state: State) -> None:
        saved, settings = state["fixed"], state["settings"]
        space: Space
        if "bounds" in saved:
            space = Box({name: (low, high) for name, low, high in saved["bounds"]})
        else:
            space = Catalogue(CaseLibrary._from_state(saved["catalogue"]))
        self._base = CaseBase(space, empty_library(settings))
        self._search, self._solution_learner = settings["search"], settings["solution_learner"]
        self._seed = settings["seed"]
        self._similarity = Similarity.from_state(settings["similarity"])
        self._ensemble = Ensemble(**settings["ensemble"])
        self._changing(self._base.load, state["cases"])
