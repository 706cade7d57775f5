"""What a preference library consists of, and how that is locked, saved and restored."""

from dacl._core.engine.case_base import CaseBase
from dacl.libraries.case_library import CaseLibrary
from dacl.libraries.stored import State, Stored
from dacl.preferences.box import Box
from dacl.preferences.cases import PreferenceCases
from dacl.preferences.catalogue import Catalogue
from dacl.preferences.ensemble import Ensemble, SolutionLearner
from dacl.preferences.searches import SearchName
from dacl.preferences.similarity import Similarity
from dacl.preferences.space import Space


class StoredPreferences(Stored):
    _base: PreferenceCases
    _similarity: Similarity
    _ensemble: Ensemble
    _search: SearchName
    _solution_learner: SolutionLearner | None
    _seed: int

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
        }

    def _learned(self) -> State:
        return self._problems._learned()

    def _fixed(self) -> State:
        """What never changes, and may be large."""
        return self._base.space.state()

    def _state(self) -> State:
        cases = self._problems._state()["cases"]
        return {"fixed": self._fixed(), "settings": self._settings(), "cases": cases}

    def _restore(self, state: State) -> None:
        saved, settings = state["fixed"], state["settings"]
        space: Space
        if "bounds" in saved:
            space = Box({name: (low, high) for name, low, high in saved["bounds"]})
        else:
            space = Catalogue(CaseLibrary._from_state(saved["catalogue"]))
        self._base = PreferenceCases(space, CaseLibrary._from_settings(settings))
        self._search, self._solution_learner = settings["search"], settings["solution_learner"]
        self._seed = settings["seed"]
        self._similarity = Similarity.from_state(settings["similarity"])
        self._ensemble = Ensemble(**settings["ensemble"])
        self._base.load(state["cases"], settings)
