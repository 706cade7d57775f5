"""The library of problems that were solved by comparisons."""

import operator
import secrets
import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from functools import partial
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dacl.checks import choice, positive_integer
from dacl.libraries.case_library import CaseLibrary
from dacl.options import TRIPLET_METHODS, Preference, TripletMethod, Where, copy_of_option
from dacl.preferences.box import Box
from dacl.preferences.cases import INFORMATIVE, RESERVED, Outcome, PreferenceCases
from dacl.preferences.catalogue import Catalogue
from dacl.preferences.ensemble import IDEALS, Ensemble, SolutionLearner
from dacl.preferences.episode import Episode
from dacl.preferences.ideals import IdealPosterior
from dacl.preferences.maintenance import RULES, Removed, Rule, Thinning, most_dispensable
from dacl.preferences.priors import Habits, Prior, checked_sides
from dacl.preferences.searches import Answer, Classic, Posterior, Search, SearchName
from dacl.preferences.similarity import Labels, Similarity
from dacl.preferences.space import ChoiceModel, Pairs, Point, Solution, Space
from dacl.preferences.state import StoredPreferences
from dacl.preferences.stock import Stock
from dacl.preferences.tastes import TastePosterior
from dacl.preferences.transcript import SEEDS, Transcript
from dacl.results.read_only import ReadOnly
from dacl.tables.inference import Declared, as_names

# Each use of random numbers has its own stream, so only the seed and the next id need saving.
PRIOR, SEARCHING, LEARNING, THINNING, EVICTING = range(5)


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

    The first problem chooses the measures of the problems, so declare free text as `Words`. A
    weight that you give is not learned. An item with no values is never offered. To change an item,
    remove it and add it again. Open episodes are not saved with the library; see `resume`.

    Args:
        bounds: For solutions that are any numbers, the (low, high) of each by name.
        catalogue: For solutions that are items, any table that a `CaseLibrary` is built from.
        attributes, ignore: For the columns of the catalogue, as for `CaseLibrary`.
        id: The column of the catalogue that holds the items' ids. It is not compared. By default
            an item's id is its number, counted from 0 in order of arrival.
        prefer: "low" or "high" for each column of the catalogue of which everyone wants less, or
            more. What is not given is learned.
        problem_attributes, problem_ignore: The same for the columns of the problems.
        order: Chains of the problems' attributes whose weights may not rise, such as
            ("price", "colour").
        k: How many similar cases an episode starts from.
        max_cases: The most cases to keep. When one more comes, the older of two similar ones goes.
        search: "posterior" asks the pair that tells most about the taste. "classic" keeps the
            winner and tries a neighbour, so one wrong answer loses a good solution. "random" asks
            any pair of the options, as a control.
        problem_learner: How the weights of the problems' attributes are learned: "direct" or
            "perceptron". None leaves them as they are.
        labels: Which of two earlier cases that learner takes for the more similar: "solution" for
            the one with the nearer solution, or "likelihood" for the one whose preferences fit the
            new solution better.
        solution_learner: How the weights of the solutions' attributes and `beta` are learned:
            "marginal" averages over the tastes that are still possible, and "plug-in" takes the
            final solution for the ideal, which inflates `beta`, and learns no `directions`. None
            leaves them as they are.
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
        id: Hashable | None = None,
        prefer: Mapping[Any, Preference] | None = None,
        problem_attributes: Declared | None = None,
        problem_ignore: Iterable[Hashable] = (),
        order: Iterable[Sequence[Any]] = (),
        k: int = 5,
        max_cases: int | None = None,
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
        self._max_cases = None if max_cases is None else positive_integer("max_cases", max_cases)
        space: Space
        if bounds is None:
            self._stock = Stock.from_table(catalogue, attributes, ignore, id)
            space = self._stock.catalogue
        elif all(option is None for option in (attributes, ignore, id, prefer)):
            self._stock, space = None, Box(bounds)
        else:
            raise ValueError(
                "attributes=, ignore=, id= and prefer= describe a catalogue; "
                "for problems, use problem_attributes= and problem_ignore="
            )
        ignored = as_names(problem_ignore)
        problems = CaseLibrary(attributes=problem_attributes, ignore=[*ignored, *RESERVED], k=k)
        self._base = PreferenceCases(space, problems)
        self._search, self._solution_learner = search, solution_learner
        self._seed = secrets.randbits(63) if seed is None else operator.index(seed)
        self._similarity = Similarity(problem_learner, labels, order)
        self._ensemble = Ensemble.prior(space, self._random(PRIOR))
        self._prefer, self._habits = checked_sides(prefer, space), None
        space.within(None)  # This surveys a catalogue, so that the first episode need not.
        self._prepare()

    def _random(self, use: int, salt: int = 0) -> Generator:
        return np.random.default_rng([use, salt, self._problems.next_id, self._seed])

    @property
    def _model(self) -> ChoiceModel:
        return (self._ensemble if self._habits is None else self._habits).model

    def _current_prior(self, catalogue: Catalogue) -> Prior:
        prior, learned = self._prior, self._habits or self._ensemble
        if (
            prior is None
            or prior.learned is not learned
            or prior.positions is not catalogue.positions
        ):
            self._prior = prior = Prior(catalogue, learned, self._prefer)
        return prior

    def _prepare(self) -> None:
        """Make the next episode's prior now, since a person is waiting when that one starts."""
        space = self._base.space
        if isinstance(space, Catalogue) and not space.is_outdated():
            self._current_prior(space)

    def _posterior(
        self, space: Space, recalled: Pairs, seed: int, resample: bool = True
    ) -> Posterior:
        if isinstance(space, Box):
            return IdealPosterior(space, self._model, recalled, seed, resample)
        assert isinstance(space, Catalogue)
        return TastePosterior(space, self._current_prior(space), recalled, seed)

    def _begin(self, where: Where | None, recalled: Pairs, seed: int) -> Search:
        space = self._base.space.within(where)
        posterior = partial(self._posterior, space, recalled, seed)
        if self._search == "classic":
            return Classic(space, self._model, recalled, seed, posterior)
        search = posterior()
        search.asks_at_random = self._search == "random"
        return search

    def start(self, problem: Any, *, where: Where | None = None) -> Episode:
        """Open an episode, which begins from the preferences of the most similar problems.

        Args:
            problem: A dict of values by attribute. The first problem to be stored sets the
                attributes, so give it None for any that it lacks.
            where: Conditions that every solution of this episode must meet, as for
                `CaseLibrary.retrieve`. A box takes only numbers and ranges.

        Returns:
            The episode. Call its `ask` and `tell` in turn, and then `finish`.
        """

        def begin() -> Episode:
            given = self._base.as_problem(problem)
            plain = sorted(str(v) for v in given.values() if isinstance(v, str | int | float))
            seed = self._random(SEARCHING, zlib.crc32(ascii(plain).encode())).integers(SEEDS)
            return self._open(Transcript(given, copy_of_option(where), int(seed), [], None))

        return self._engine.reading(begin)

    def resume(self, saved: Mapping[str, Any], *, enums: Iterable[type[Enum]] = ()) -> Episode:
        """Go on with a saved episode, in this library or in a copy of it.

        It has the same answers and open pair, and profits from whatever was learned meanwhile.
        If it is resumed several times, each copy that is finished stores a case.

        Args:
            saved: What `Episode.as_dict` gave. It may have been through JSON.
            enums: Your own enum classes, if the problem or `where` holds their members.

        Example:
            >>> teas = dacl.PreferenceLibrary(catalogue={"tea": ["green", "black", "white"]})
            >>> episode = teas.start({"hour": 8})
            >>> pair = episode.ask()
            >>> teas.resume(episode.as_dict()).ask() == pair
            True
        """

        def begin() -> Episode:
            transcript = Transcript.from_dict(saved, self._base.space, list(enums))
            return self._open(
                transcript._replace(problem=self._base.as_problem(transcript.problem))
            )

        try:
            return self._engine.reading(begin)
        except ArithmeticError as error:
            raise ValueError(f"the saved episode holds an unusable number: {error!r}") from None

    def _open(self, transcript: Transcript) -> Episode:
        base, problem = self._base, transcript.problem
        self._check_first(problem)
        if base.problems.next_id:
            base.check_names(problem)
        found = base.problems.retrieve(
            problem, base.problems.k, weights=self._similarity.weights, where=INFORMATIVE
        )
        similar = dict(zip(found.ids.tolist(), found.distances.tolist(), strict=True))
        begin = partial(self._begin, transcript.where, base.pooled(list(similar)), transcript.seed)

        def store(search: Search, solution: Mapping[Any, Any] | None) -> int:
            point = search.best() if solution is None else self._point(solution)
            return self._store(problem, Outcome(point, search.preferences), search.posterior)

        return Episode(self._engine, transcript, similar, begin, store)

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
        where: Where | None = None,
        store: bool = True,
    ) -> Solution:
        """Run a whole episode, with a function that answers each question.

        Args:
            problem: As for `start`.
            oracle: Takes two solutions, and returns the better one, or None to skip the pair.
            comparisons: How many pairs to ask about, including any that are skipped.
            where: As for `start`.
            store: Whether to store the case and learn from it.

        Returns:
            The best solution that was found.
        """
        rounds = comparisons if comparisons == 0 else positive_integer("comparisons", comparisons)
        episode = self.start(problem, where=where)
        for _ in range(rounds):
            if not episode.can_ask:
                break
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
        listed = list(preferences)

        def store() -> int:
            space = self._base.space
            pairs = [space.no_pairs]
            for pair in listed:
                if not isinstance(pair, tuple | list) or len(pair) != 2:
                    raise TypeError(f"a preference is a pair (winner, loser), not {pair!r}")
                pairs.append(np.array([[self._point(pair[0]), self._point(pair[1])]]))
            outcome = Outcome(self._point(solution), np.concatenate(pairs))
            posterior = partial(self._posterior_of, outcome.preferences) if learn else None
            return self._store(self._base.as_problem(problem), outcome, posterior)

        return self._engine.changing(store)

    def _posterior_of(self, preferences: Pairs) -> Posterior:
        space, seed = self._base.space.within(None), int(self._random(SEARCHING).integers(SEEDS))
        search = self._posterior(space, space.no_pairs, seed)
        for pair in preferences:
            search.tell(Answer("win", pair))
        return search

    def _point(self, solution: Mapping[Any, Any]) -> Point:
        if not isinstance(solution, Mapping):
            raise TypeError(f"a solution is a dict, not a {type(solution).__name__}")
        return self._base.space.point(solution)

    def _store(
        self, problem: dict[Any, Any], outcome: Outcome, posterior: Callable[[], Posterior] | None
    ) -> int:
        """Add a case, and learn from it if there is a way to its `posterior`."""
        self._check_first(problem)
        base, random = self._base, self._random(LEARNING)
        learned = self._habits or self._ensemble
        if posterior is not None and len(outcome.preferences):
            learned = self._updated(outcome, posterior, random) or learned
        case_id = base.add(problem, outcome)
        try:
            surplus = None
            if self._max_cases is not None and len(base.ids) > self._max_cases:
                surplus = most_dispensable(base, self._similarity.weights, self._random(EVICTING))
            if posterior is not None:
                self._similarity.learn(base, case_id, learned.model, random)
        except BaseException:
            base.remove(case_id)
            raise
        if posterior is not None:
            if isinstance(learned, Ensemble):
                self._ensemble = learned
            else:
                self._habits = learned
            self._engine.reconfigured()
        if surplus is not None:
            base.remove(surplus)
        self._prepare()
        return case_id

    def _updated(
        self, outcome: Outcome, posterior: Callable[[], Posterior], random: Generator
    ) -> Ensemble | Habits | None:
        space, ensemble, pairs = self._base.space, self._ensemble, outcome.preferences
        if self._solution_learner is None:
            return None
        if self._solution_learner == "plug-in":
            ideals = np.array([outcome.solution])
            return ensemble.updated(space, pairs, ideals, ensemble.model, random)
        search = posterior()
        if isinstance(search, TastePosterior):
            return search.habits(self._current_prior(search.space))
        assert isinstance(search, IdealPosterior)
        return ensemble.updated(space, pairs, search.ideals(IDEALS, random), search.model, random)

    def _checked_stock(self) -> Stock:
        if self._stock is None:
            raise ValueError("this library has bounds, and only a catalogue has items")
        return self._stock

    def catalogue(self, where: Where | None = None) -> dict[Any, Solution]:
        """Give the items of the catalogue by id, in order of arrival.

        Args:
            where: Conditions that they must meet, as for `CaseLibrary.retrieve`.
        """
        return self._engine.reading(self._checked_stock().listing, where)

    def add_items(self, table: Any) -> list[Any]:
        """Add items to the catalogue, all or none. What has been learned holds for them too.

        Args:
            table: Any table that a library is built from, with columns that the catalogue has.

        Returns:
            Their ids.

        Example:
            >>> teas = dacl.PreferenceLibrary(catalogue={"tea": ["green", "black"]})
            >>> teas.add_items([{"tea": "white"}])
            [2]
            >>> teas.remove_items([0])
            >>> teas.catalogue()
            {1: {'tea': 'black'}, 2: {'tea': 'white'}}
        """
        engine = self._engine

        def add() -> list[Any]:
            stock = self._checked_stock()
            new = stock.checked(table)
            if engine.journal is not None:
                from dacl.storage.snapshots import block_of

                block_of(new._engine, new.ids.tolist())  # It refuses what a file cannot hold.
            engine.reconfigured()
            return stock.add(new)

        return engine.changing(add)

    def remove_items(self, ids: Any) -> None:
        """Stop offering some items, all or none. Stored cases that name them still count.

        Args:
            ids: One id, or a collection of them. An item can also be named by a few of its values.
        """
        listed = list(ids) if isinstance(ids, Iterator) else ids

        def remove() -> None:
            stock = self._checked_stock()
            rows = stock.rows(listed)
            self._engine.reconfigured()
            stock.remove(rows)

        self._engine.changing(remove)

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
            space = base.space.within(None)
            begin = partial(self._posterior, space, resample=False)
            thinning = Thinning(base, base.problems.k, weights, self._model, seed, space, begin)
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
        weights = self._model.weights.tolist()
        return ReadOnly(dict(zip(self._base.space.attributes, weights, strict=True)))

    @property
    def directions(self) -> dict[Any, Preference]:
        """The columns of a catalogue of which less ("low") or more ("high") is usually better."""
        names = list(self._base.space.attributes)
        learned = {} if self._habits is None else self._habits.directions(names)
        return ReadOnly(learned | self._prefer)

    @property
    def beta(self) -> float:
        """The oracle's precision: a solution nearer the ideal by 1 / beta wins 73% of the time."""
        return self._model.beta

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

        def read() -> PreferenceCase:
            solution, preferences = base.outcome(case_id)
            pairs = [(decode(winner), decode(loser)) for winner, loser in preferences]
            return PreferenceCase(base.problem(case_id), decode(solution), pairs)

        return self._engine.reading(read)

    def __repr__(self) -> str:
        return f"PreferenceLibrary({len(self):,} cases, {self._base.space})"
