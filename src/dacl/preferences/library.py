"""The library of problems that were solved by comparisons."""

import operator
import secrets
import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dacl.checks import choice, positive_integer
from dacl.libraries.case_library import CaseLibrary
from dacl.options import TRIPLET_METHODS, TripletMethod
from dacl.preferences.box import Box
from dacl.preferences.cases import INFORMATIVE, RESERVED, Outcome, PreferenceCases
from dacl.preferences.catalogue import Catalogue
from dacl.preferences.ensemble import IDEALS, Ensemble, SolutionLearner
from dacl.preferences.episode import Episode
from dacl.preferences.maintenance import RULES, Removed, Rule, Thinning
from dacl.preferences.searches import SEARCHES, Posterior, Search, SearchName
from dacl.preferences.similarity import Labels, Similarity
from dacl.preferences.space import Pairs, Point, Solution, Space
from dacl.preferences.state import StoredPreferences
from dacl.results.read_only import ReadOnly
from dacl.tables.inference import Declared

# Each use of random numbers has its own stream, so only the seed and the next id need saving.
PRIOR, SEARCHING, LEARNING, THINNING = range(4)


class PreferenceCase(NamedTuple):
    """A stored case, as `library[id]` gives it.

    Attributes:
        problem: The problem's values by attribute.
        solution: The solution that it was stored with.
        preferences: Each answer, as the winner and the loser.
    """

    problem: dict[Any, Any]
    solution: Solution
    preferences: list[tuple[Solution, Solution]]


class PreferenceLibrary(StoredPreferences):
    """Problems solved by asking which of two solutions is better, with fewer questions in time.

    Problems and solutions are dicts. Give the possible solutions as either bounds or a catalogue.

    Args:
        bounds: For solutions that are any numbers, the (low, high) of each by name.
        catalogue: For solutions that are items, any table that a `CaseLibrary` is built from.
        attributes, ignore: For the columns of the catalogue, as for `CaseLibrary`.
        problem_attributes, problem_ignore: The same for the columns of the problems.
        order: Chains of the problems' attributes whose weights may not rise, such as
            ("price", "colour").
        k: How many similar cases an episode starts from.
        search: "posterior" asks the pair that tells most about the ideal. "classic" keeps the
            winner and tries a neighbour. "random" asks any pair of the options, as a control.
        problem_learner: How the weights of the problems' attributes are learned: "direct" or
            "perceptron". None leaves them as they are.
        labels: Which of two earlier cases that learner takes for the more similar: "solution" for
            the one with the nearer solution, or "likelihood" for the one whose preferences fit the
            new solution better.
        solution_learner: How the weights of the solutions' attributes and `beta` are learned:
            "marginal" averages over the ideals that are still possible, and "plug-in" takes the
            final solution for the ideal. None leaves them as they are.
        seed: The same seed, problems and answers give the same run. By default it is random.

    Example:
        >>> def taster(a, b):
        ...     return min(a, b, key=lambda recipe: abs(recipe["sugar"] - 3))
        >>> recipes = dacl.PreferenceLibrary({"sugar": (0, 10)}, seed=0)
        >>> round(recipes.solve({"drink": "tea"}, taster)["sugar"])
        3
        >>> recipes[0].problem
        {'drink': 'tea'}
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
        search: SearchName = "posterior",
        problem_learner: TripletMethod | None = "direct",
        labels: Labels = "solution",
        solution_learner: SolutionLearner | None = "marginal",
        seed: int | None = None,
    ) -> None:
        if (bounds is None) == (catalogue is None):
            raise ValueError("give the solutions as either bounds= or catalogue=")
        choice("search", search, get_args(SearchName))
        choice("labels", labels, get_args(Labels))
        if problem_learner is not None:
            choice("problem_learner", problem_learner, TRIPLET_METHODS)
        if solution_learner is not None:
            choice("solution_learner", solution_learner, get_args(SolutionLearner))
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
        """Open an episode, which begins from the preferences of the most similar problems.

        Args:
            problem: A dict of values by attribute. The first problem to be stored sets the
                attributes, so give it None for any that it lacks.

        Returns:
            The episode. Call its `ask` and `tell` in turn, and then `finish`.
        """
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
        """Run a whole episode, with a function that answers each question.

        Args:
            problem: As for `start`.
            oracle: Takes two solutions, and returns the better one, or None to skip the pair.
            comparisons: How many pairs to ask about, including any that are skipped.
            store: Whether to store the case and learn from it.

        Returns:
            The best solution that was found.
        """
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
        """Store a case that was solved elsewhere.

        Args:
            problem: A dict of values by attribute. It may bring a new attribute.
            solution: Its solution. An item of a catalogue can be named by a few of its values.
            preferences: Pairs of solutions (winner, loser). No episode starts from a case that has
                none.
            learn: Whether the weights and `beta` learn from this case.

        Returns:
            Its id.
        """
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
        """Remove cases. What was learned from them stays. If an id is unknown, none is removed.

        Args:
            ids: One id, or a collection of them.
        """
        listed = list(ids) if isinstance(ids, Iterable) else [ids]

        def remove() -> None:
            for case_id in {self._engine.arrival_id(each) for each in listed}:
                self._base.remove(case_id)

        self._engine.changing(remove)

    def maintain(self, *rules: Rule) -> Removed:
        """Remove noisy or redundant cases and preferences.

        A case's residual is the distance from its solution to where a search would start without
        it. The rules for cases never take the library below `k` + 1 of them.

        Args:
            *rules: The rules to apply: by default all four. They always run in this order.
                "noisy_cases" removes cases whose residual is above three times the median.
                "redundant_cases" removes cases whose residual is at most the median.
                "noisy_preferences" removes preferences that their case's solution contradicts.
                "redundant_preferences" keeps the half of a case's preferences that best locate its
                solution.

        Returns:
            The ids of the removed cases, and the number of preferences removed from the others.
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
            return ReadOnly({name: weights[name] / total for name in names})

        return self._engine.reading(shares)

    @property
    def solution_weights(self) -> dict[Any, float]:
        """How much each attribute of a solution counts with the oracle. They sum to 1."""
        weights = self._ensemble.model.weights.tolist()
        return ReadOnly(dict(zip(self._base.space.attributes, weights, strict=True)))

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
