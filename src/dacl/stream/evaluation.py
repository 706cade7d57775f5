"""Test-then-train evaluation (Dawid 1984), with the two baselines that a stream must beat."""

import operator
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Protocol, Unpack

from dacl.checks import positive_integer
from dacl.options import QueryOptions
from dacl.tables import is_missing


class Learner(Protocol):
    """What the evaluation needs of a DACL."""

    @property
    def target(self) -> Any: ...
    @property
    def task(self) -> str | None: ...
    @property
    def attributes(self) -> Mapping[Any, Any]: ...
    @property
    def sizes(self) -> dict[Any, int]: ...
    def predict(self, query: Any, **options: Unpack[QueryOptions]) -> Any: ...
    def retain(self, case: Any) -> Any: ...
    def revise(self, case_id: Any, changes: Any) -> None: ...
    def __contains__(self, case_id: object) -> bool: ...
    def __len__(self) -> int: ...


class Checkpoint(NamedTuple):
    """The state of an evaluation along the way.

    Attributes:
        cases: How many cases had been seen.
        score: The score on all of them.
        recent: The score since the checkpoint before.
        majority: The score of the commonest class so far, or of the mean.
        last: The score of repeating the latest solution.
        size: How many cases the library held.
        meta_cases: How many meta-cases it had.
        sizes: How many cases each of those had, by id.
    """

    cases: int
    score: float | None
    recent: float | None
    majority: float | None
    last: float | None
    size: int
    meta_cases: int
    sizes: dict[int, int]


@dataclass(frozen=True)
class StreamEvaluation:
    """How a library did on cases that it had not yet seen. With none to score, scores are None.

    Attributes:
        measure: "accuracy" or "mean absolute error".
        score: That of the library.
        majority: That of always answering the commonest class so far, or the mean.
        last: That of repeating the latest solution.
        cases: How many cases were seen.
        scored: How many of them were scored.
        history: The checkpoints along the way.
    """

    measure: str
    score: float | None
    majority: float | None
    last: float | None
    cases: int
    scored: int
    history: list[Checkpoint] = field(repr=False)

    @property
    def summary(self) -> str:
        """The result in words."""
        if not self.scored:
            return f"None of {self.cases:,} cases could be scored."
        form, usual = (".1%", "majority") if self.measure == "accuracy" else (".4g", "mean")
        return (
            f"{self.measure.capitalize()} {self.score:{form}} on {self.scored:,} cases, against "
            f"{self.majority:{form}} for the {usual} and {self.last:{form}} for the last solution."
        )

    def as_dict(self) -> dict[str, Any]:
        """Plain values, for JSON."""
        return asdict(self) | {"history": [point._asdict() for point in self.history]}

    def __str__(self) -> str:
        return self.summary


class Scores:
    """Running totals for the library and for both baselines, which learn when it does."""

    def __init__(self) -> None:
        self.counts: Counter[Any] = Counter()
        self.usual: Any = None
        self.last: Any = None
        self.known = self.scored = 0
        self.totals = [0.0, 0.0, 0.0]

    def learn(self, solution: Any, voting: bool) -> None:
        self.known += 1
        self.last = solution
        if voting:
            self.counts[solution] += 1
            if self.counts[solution] > self.counts[self.usual]:
                self.usual = solution
        else:
            self.usual = (self.usual or 0) + (float(solution) - (self.usual or 0)) / self.known

    def score(self, guess: Any, solution: Any, voting: bool) -> None:
        self.scored += 1
        # With nothing to go on, the library's user would fall back on the usual answer too.
        answers = (self.usual if guess is None else guess, self.usual, self.last)
        for i, answer in enumerate(answers):
            self.totals[i] += (
                bool(answer == solution) if voting else abs(float(answer) - float(solution))
            )

    def means(self) -> list[float | None]:
        return [total / self.scored if self.scored else None for total in self.totals]


def predict_new(library: Learner, case: Any, options: QueryOptions) -> Any:
    """A case may bring a new column or nothing comparable. If it is bad, `retain` will say so."""
    try:
        return library.predict(case, **options)
    except ValueError:
        attributes = library.attributes
    query = {name: value for name, value in case.items() if name in attributes}
    try:
        library.predict(query)
    except ValueError:
        return None
    # The query is sound, so an error now lies in the options, and must be heard.
    return library.predict(query, **options)


def run_test_then_train(
    library: Learner, cases: Iterable[Any], every: int, delay: int, options: QueryOptions
) -> StreamEvaluation:
    target = library.target
    if target is None:
        raise ValueError("this library has no target to predict; name one with target=")
    every = positive_integer("every", every)
    if operator.index(delay) < 0:
        raise ValueError(f"delay must be 0 or more, not {delay}")
    scores, history, seen, task = Scores(), [], 0, library.task
    waiting: deque[tuple[Any, Any]] = deque()
    marked = (0, 0.0)

    def checkpoint() -> None:
        nonlocal marked
        count, total = scores.scored - marked[0], scores.totals[0] - marked[1]
        score, majority, last = scores.means()
        sizes, recent = library.sizes, total / count if count else None
        history.append(
            Checkpoint(seen, score, recent, majority, last, len(library), len(sizes), sizes)
        )
        marked = scores.scored, scores.totals[0]

    def reveal() -> None:
        case_id, solution = waiting.popleft()
        if not is_missing(solution):
            if delay and case_id in library:
                library.revise(case_id, {target: solution})
            scores.learn(solution, (task or library.task) != "regression")

    for seen, case in enumerate(cases, 1):
        if not isinstance(case, Mapping):
            raise TypeError(f"row {seen - 1} is a {type(case).__name__}, not a dict")
        guess, solution = predict_new(library, case, options), case.get(target)
        try:
            waiting.append((library.retain({**case, target: None} if delay else case), solution))
        except ValueError as error:
            raise ValueError(f"row {seen - 1}, {error}") from None
        task = task or library.task
        if scores.known and not is_missing(solution):
            scores.score(guess, solution, task != "regression")
        if len(waiting) > delay:
            reveal()
        if seen % every == 0:
            checkpoint()
    while waiting:
        reveal()
    if seen % every:
        checkpoint()
    score, majority, last = scores.means()
    measure = "mean absolute error" if task == "regression" else "accuracy"
    return StreamEvaluation(measure, score, majority, last, seen, scores.scored, history)
