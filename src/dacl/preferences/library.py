"""The library of problems that were solved by comparisons."""

import operator
import secrets
import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dacl.checks import choice, positive_integer
from dacl.learning.triplets import LEARNERS
from dacl.libraries.case_library import CaseLibrary
from dacl.preferences.box import Box
from dacl.preferences.cases import INFORMATIVE, RESERVED, Outcome, PreferenceCases
from dacl.preferences.catalogue import Catalogue
from dacl.preferences.ensemble import IDEALS, Ensemble
from dacl.preferences.episode import Episode
from dacl.preferences.maintenance import RULES, Removed, Thinning
from dacl.preferences.searches import SEARCHES, Posterior, Search
from dacl.preferences.similarity import LABELS, Similarity
from dacl.preferences.space import Pairs, Point, Solution, Space
from dacl.preferences.state import StoredPreferences
from dacl.tables.inference import Declared

SOLUTION_LEARNERS = ("marginal", "plug-in")
# Each use of random numbers has its own stream, so only the seed and the next id need saving.
PRIOR, SEARCHING, LEARNING, THINNING = range(4)


class PreferenceCase(NamedTuple):
    """A stored case. Each preference is a winner and a loser."""

    problem: dict[Any, Any]
    solution: Solution
    preferences: list[tuple[Solution, Solution]]


class PreferenceLibrary(StoredPreferences):
    """Solves problems by asking which of two solutions is better, and needs fewer answers in time.

    Solutions are either numbers within `bounds`, or the rows of a `catalogue`, whose columns take
    `attributes` and `ignore` as in CaseLibrary. Problems are dicts, whose columns take
    `problem_attributes` and `problem_ignore`. An episode starts from the `k` nearest problems.
    Each chain of `order`, such as ("price", "colour"), ranks attributes of the problem by weight.
    A learner of None leaves those weights as they are.
    """

    def __init__(
        self,
        bounds: Mapping[Any, tuple[float, float]] | None = None,
        *,
        catalogue: Any = None,
        attributes: Declared | None = None,
        ignore: Iterable[Hashable] | None = None,
        problem_attributes: Declared | None = None,
        problem_ignore: Iterable[Hashable] = (),
        order: Iterable[Sequence[Any]] = (),
        k: int = 5,
        search: str = "posterior",
        problem_learner: str | None = "direct",
        labels: str = "solution",
        solution_learner: str | None = "marginal",
        seed: int | None = None,
    ) -> None:
        if (bounds is None) == (catalogue is None):
            raise ValueError("give the solutions as either bounds= or catalogue=")
        choice("search", search, tuple(SEARCHES))
        choice("labels", labels, tuple(LABELS))
        if problem_learner is not None:
            choice("problem_learner", problem_learner, tuple(LEARNERS))
        if solution_learner is not None:
            choice("solution_learner", solution_learner, SOLUTION_LEARNERS)
        if seed is not None and not (hasattr(seed, "__index__") and 0 <= seed < 2**63):
            raise ValueError(f"seed must be a whole number from 0 to 2**63 - 1, not {seed!r}")
        space: Space
        if bounds is None:
            space = Catalogue(CaseLibrary(catalogue, attributes=attributes, ignore=ignore))
        elif attributes is None and ignore is None:
            space = Box(bounds)
        else:
            raise ValueError(
                "attributes= and ignore= describe a catalogue; "
                "for problems, use problem_attributes= and problem_ignore="
            )
        ignored = [problem_ignore] if isinstance(problem_ignore, str) else problem_ignore
        problems = CaseLibrary(attributes=problem_attributes, ignore=[*ignored, *RESERVED], k=k)
        self._base = PreferenceCases(space, problems)
        self._search, self._solution_learner = search, solution_learner
        self._seed = secrets.randbits(63) if seed is None else operator.index(seed)
        self._similarity = Similarity(problem_learner, labels, order)
        self._ensemble = Ensemble.prior(space, self._random(PRIOR))

    def _random(self, use: int, salt: int = 0) -> Generator:
        return np.random.default_rng([use, salt, self._problems.next_id, self._seed])

    def start(self, problem: Any) -> Episode:
        """Open an episode, which begins from the preferences of the most similar problems."""
        return self._engine.reading(self._start, problem)

    def _start(self, given: Any) -> Episode:
        base, problem = self._base, self._base.as_problem(given)
        self._check_first(problem)
        if base.problems.next_id:
            base.check_names(problem)
        found = base.problems.retrieve(
            problem, base.problems.k, weights=self._similarity.weights, where=INFORMATIVE
        )
        similar = dict(zip(found.ids.tolist(), found.distances.tolist(), strict=True))
        plain = sorted(str(v) for v in problem.values() if isinstance(v, str | int | float))
        random = self._random(SEARCHING, zlib.crc32(ascii(plain).encode()))
        recalled = base.pooled(list(similar))
        search = SEARCHES[self._search](base.space, self._ensemble.model, recalled, random)

        def store(solution: Mapping[Any, Any] | None) -> int:
            point = search.best() if solution is None else self._point(solution)
            return self._finish(problem, point, search.preferences, search)

        return Episode(store, similar, search)

    def _check_first(self, problem: dict[Any, Any]) -> None:
        """Check the first problem, which retrieval cannot, before any answers are given for it."""
        if self._problems.next_id == 0:
            self._similarity.check(self._base.trial(problem))

    def solve(
        self,
        problem: Any,
        oracle: Callable[[Solution, Solution], Mapping[Any, Any] | None],
        comparisons: int = 16,
        *,
        store: bool = True,
    ) -> Solution:
        """Run a whole episode. `oracle(a, b)` returns the better solution, or None to skip."""
        rounds = comparisons if comparisons == 0 else positive_integer("comparisons", comparisons)
        episode = self.start(problem)
        for _ in range(rounds):
            winner = oracle(*episode.ask())
            if winner is None:
                episode.skip()
            else:
                episode.tell(winner)
        if store:
            episode.finish()
        return episode.best()

    def retain(
        self,
        problem: Any,
        solution: Mapping[Any, Any],
        preferences: Iterable[Sequence[Mapping[Any, Any]]],
        *,
        learn: bool = True,
    ) -> int:
        """Store a case that was solved elsewhere, from pairs (winner, loser). Returns its id."""
        pairs = [self._base.space.no_pairs]
        for pair in preferences:
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise TypeError(f"a preference is a pair (winner, loser), not {pair!r}")
            pairs.append(np.array([[self._point(pair[0]), self._point(pair[1])]]))
        problem = self._engine.reading(self._base.as_problem, problem)
        return self._finish(problem, self._point(solution), np.concatenate(pairs), None, learn)

    def _point(self, solution: Mapping[Any, Any]) -> Point:
        if not isinstance(solution, Mapping):
            raise TypeError(f"a solution is a dict, not a {type(solution).__name__}")
        return self._base.space.point(solution)

    def _finish(
        self,
        problem: dict[Any, Any],
        solution: Point,
        preferences: Pairs,
        search: Search | None,
        learn: bool = True,
    ) -> int:
        def store() -> int:
            self._check_first(problem)
            base, random = self._base, self._random(LEARNING)
            outcome = Outcome(solution, preferences)
            if not learn:
                return base.add(problem, outcome)
            ensemble = self._updated_ensemble(outcome, search, random)
            case_id = base.add(problem, outcome)
            try:
                self._similarity.learn(base, case_id, ensemble.model, random)
            except BaseException:
                base.remove(case_id)
                raise
            self._ensemble = ensemble
            base.problems._engine.reconfigured()
            return case_id

        return self._engine.changing(store)

    def _updated_ensemble(
        self, outcome: Outcome, search: Search | None, random: Generator
    ) -> Ensemble:
        space, ensemble, pairs = self._base.space, self._ensemble, outcome.preferences
        if self._solution_learner is None or not len(pairs):
            return ensemble
        if self._solution_learner == "plug-in":
            ideals = np.array([outcome.solution])
            return ensemble.updated(space, pairs, ideals, ensemble.model, random)
        if not isinstance(search, Posterior):
            search = Posterior(space, ensemble.model, space.no_pairs, random)
            for pair in pairs:
                search.tell(pair)
        return ensemble.updated(space, pairs, search.ideals(IDEALS, random), search.model, random)

    def forget(self, ids: int | Iterable[int]) -> None:
        """Remove one case or several. What was learned from them stays."""
        listed = list(ids) if isinstance(ids, Iterable) else [ids]

        def remove() -> None:
            for case_id in {self._engine.arrival_id(each) for each in listed}:
                self._base.remove(case_id)

        self._engine.changing(remove)

    def maintain(self, *rules: str) -> Removed:
        """Thin the cases by some of four rules, or by all. They always run in this order:

        "noisy_cases", "redundant_cases", "noisy_preferences", "redundant_preferences".
        """
        places = {choice("rule", rule, RULES) for rule in rules or RULES}

        def thin() -> Removed:
            base = self._base
            before = dict(zip(base.ids, base.counts(base.ids).tolist(), strict=True))
            seed, weights = [THINNING, self._seed], self._similarity.weights
            thinning = Thinning(base, base.problems.k, weights, self._ensemble.model, seed)
            for place in sorted(places):
                getattr(thinning, RULES[place])()
            fewer = int(sum(map(before.pop, base.ids)) - base.counts(base.ids).sum())
            return Removed(list(before), fewer)

        return self._engine.changing(thin)

    @property
    def problem_weights(self) -> dict[Any, float]:
        """How much each attribute counts in finding similar problems. They sum to 1."""

        def shares() -> dict[Any, float]:
            declared, learned = self._problems.weights, self._similarity.weights
            names = [name for name in self._base.names if name in declared or name in learned]
            weights = declared | learned
            total = sum(weights[name] for name in names) or 1
            return {name: weights[name] / total for name in names}

        return self._engine.reading(shares)

    @property
    def solution_weights(self) -> dict[Any, float]:
        """How much each attribute of a solution counts with the oracle. They sum to 1."""
        weights = self._ensemble.model.weights.tolist()
        return dict(zip(self._base.space.attributes, weights, strict=True))

    @property
    def beta(self) -> float:
        """The oracle's precision: a solution nearer the ideal by 1 / beta wins 73% of the time."""
        return self._ensemble.model.beta

    @property
    def ids(self) -> NDArray[np.int64]:
        """The ids of the stored cases, in order of arrival."""
        return self._problems.ids

    def __len__(self) -> int:
        return len(self._problems)

    def __iter__(self) -> Iterator[int]:
        return iter(self._problems)

    def __contains__(self, case_id: object) -> bool:
        return case_id in self._problems

    def __getitem__(self, case_id: int) -> PreferenceCase:
        base, decode = self._base, self._base.space.solution
        problem, outcome = self._engine.reading(
            lambda: (base.problem(case_id), base.outcome(case_id))
        )
        pairs = [(decode(winner), decode(loser)) for winner, loser in outcome.preferences]
        return PreferenceCase(problem, decode(outcome.solution), pairs)

    def __repr__(self) -> str:
        return f"PreferenceLibrary({len(self):,} cases, {self._base.space})"
