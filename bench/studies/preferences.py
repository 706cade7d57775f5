"""Preference-based reasoning: errors on real catalogues and a generated task, upkeep and speed.

In the generated task, problems are uniform in 8 dimensions, of which 2 decide the ideal among
solutions in 4. Each replicate trains on 100 problems with 16 comparisons each, and is then frozen
and tested on 30. bench/harness/tastes.py has the people who choose from the real catalogues.
"""

from __future__ import annotations

import copy
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

import dacl
from bench.harness import datasets, tastes
from bench.harness.arguments import parse, parser
from bench.harness.timing import duration, percentiles, print_table, timed
from dacl.preferences.maintenance import RULES

NAMES = ("y1", "y2", "y3", "y4")
BOUNDS = dict.fromkeys(NAMES, (0, 1))
WEIGHTS, BETA = np.array([0.5, 0.3, 0.15, 0.05]), 40
BUDGETS = (0, 4, 8, 16, 32, 64)
# The method was developed on the cars, the red wines and the computers, and not on the others.
TABLES = (
    "used_cars",
    "wine_quality_red",
    "wine_quality_white",
    "automobile",
    "abalone",
    "everyday/modeldata_hotel_rates",
)

FIXED = {"problem_learner": None, "solution_learner": None}
PERCEPTRON = {"problem_learner": "perceptron", "labels": "likelihood"}
CLASSIC = {"search": "classic", **PERCEPTRON, "solution_learner": "plug-in"}


class Sizes(NamedTuple):
    """The problems of a replicate, the divisor of the speed part's sizes, and named tables."""

    training: int = 100
    tests: int = 30
    shrink: int = 1
    tables: tuple = ()


QUICK = Sizes(training=8, tests=2, shrink=50)


def ideal_of(x):
    x1, x2 = x[:2]
    wave = 0.5 + 0.4 * np.sin(2 * np.pi * x2)
    return np.array([0.1 + 0.8 * x1, wave, 0.1 + 0.8 * x1 * x2, 0.1 + 0.8 * abs(x1 - x2)])


def as_problem(x):
    return {f"x{i + 1}": value for i, value in enumerate(x.tolist())}


def as_solution(y):
    return dict(zip(NAMES, y.tolist(), strict=True))


def gaps(solution, ideal):
    return np.abs(np.fromiter(solution.values(), float) - ideal)


@dataclass
class Task:
    """One replicate. The oracle is "logistic", "flipped" or "exact"."""

    replicate: int
    sizes: Sizes
    oracle: str = "logistic"
    in_catalogue: bool = False
    random: np.random.Generator = field(init=False)

    def __post_init__(self):
        self.random = np.random.default_rng(self.replicate)
        shapes = ((self.sizes.training, 8), (self.sizes.tests, 8), (500, 4))
        self.training, self.tests, self.items = map(self.random.random, shapes)

    def judge(self, ideal):
        def better(a, b):
            to_a, to_b = gaps(a, ideal), gaps(b, ideal)
            if self.oracle == "flipped":
                right = WEIGHTS @ (to_b**2 - to_a**2) > 0
                return a if right != (self.random.random() < 0.1) else b
            noise = 0 if self.oracle == "exact" else self.random.logistic()
            return a if BETA * (WEIGHTS @ (to_b - to_a)) > noise else b

        return better

    def train(self, options, episodes=100, corrupt=0.0):
        catalogue = {"catalogue": dict(zip(NAMES, self.items.T, strict=True))}
        space = catalogue if self.in_catalogue else {"bounds": BOUNDS}
        library = dacl.PreferenceLibrary(**space, **options, seed=self.replicate)
        for x in self.training[:episodes]:
            ideal = self.random.random(4) if self.random.random() < corrupt else ideal_of(x)
            library.solve(as_problem(x), self.judge(ideal))
        return library

    def errors(self, library, budgets):
        """The mean true distance from the best guess to the ideal, after each budget."""
        errors = np.zeros(len(budgets))
        for x in self.tests:
            episode, ideal, spent = library.start(as_problem(x)), ideal_of(x), 0
            better = self.judge(ideal)
            least = (np.abs(self.items - ideal) @ WEIGHTS).min() if self.in_catalogue else 0
            for place, budget in enumerate(budgets):
                for _ in range(budget - spent):
                    episode.tell(better(*episode.ask()))
                errors[place] += WEIGHTS @ gaps(episode.best(), ideal) - least
                spent = budget
        return errors / len(self.tests)


def mean_and_error(values):
    values = np.array(values)
    error = values.std(axis=0).max() / np.sqrt(max(len(values) - 1, 1))
    return [f"{mean:.3f}" for mean in values.mean(axis=0)] + [f"{error:.3f}"]


def searches(replicates, sizes):
    random_pairs = {"search": "random"}
    methods = [
        ("Classic, no cases", {"search": "classic"}, 0, {}),
        ("+ cases, equal weights", {"search": "classic", **FIXED}, 100, {}),
        ("+ perceptron, likelihood labels", CLASSIC | {"solution_learner": None}, 100, {}),
        ("+ plug-in (full classic)", CLASSIC, 100, {}),
        ("Posterior, no cases", {}, 0, {}),
        ("+ cases, equal weights", FIXED, 100, {}),
        ("+ direct solver", {"solution_learner": None}, 100, {}),
        ("+ marginal (default)", {}, 100, {}),
        ("Default, random pairs", random_pairs, 100, {}),
        ("Default, plug-in", {"solution_learner": "plug-in"}, 100, {}),
        ("Default, perceptron and likelihood labels", PERCEPTRON, 100, {}),
    ]
    for title, task in (
        ("Catalogue", {"in_catalogue": True}),
        ("10% flipped", {"oracle": "flipped"}),
        ("No errors", {"oracle": "exact"}),
    ):
        for name, options in (
            ("full classic", CLASSIC),
            ("default", {}),
            ("random pairs", random_pairs),
        ):
            methods.append((f"{title}, {name}", options, 100, task))
    rows, learned = [], []
    for name, options, episodes, conditions in methods:
        errors, estimates = [], []
        for replicate in replicates:
            task = Task(replicate, sizes, **conditions)
            library = task.train(options, episodes)
            errors.append(task.errors(library, BUDGETS))
            relevant = sum(list(library.problem_weights.values())[:2])
            estimates.append([relevant, *library.solution_weights.values(), library.beta])
        rows.append([name, *mean_and_error(errors)])
        if episodes and not conditions and options.get("solution_learner", True):
            learned.append([name, *(f"{mean:.2f}" for mean in np.mean(estimates, axis=0))])
    print_table(["Error after comparisons", *map(str, BUDGETS), "Largest s.e."], rows)
    learned.append(["Truth", "1.00", *(f"{weight:.2f}" for weight in WEIGHTS), BETA])
    print_table(["Learned", "Weight of x1 and x2", *NAMES, "beta"], learned)


def consultations(shop, population, replicate, sizes):
    """Rows of the share of better items, the baseline's, the confidence, and whether an item that
    lost was better: for strangers to a new library, and for people who come after 40 others."""
    random = np.random.default_rng([1, replicate])
    library = dacl.PreferenceLibrary(catalogue=shop.columns, ignore=["row"], seed=replicate)

    def outcome(person):
        episode, costs, rejected = tastes.consult(library, person, 16, random)
        best, baseline = episode.best()["row"], tastes.winner_stays(costs, 16, random)
        shares = [tastes.share_better(costs, row) for row in (best, baseline)]
        return [*shares, episode.confidence, costs[rejected].min() < costs[best]]

    count = sizes.tests // 2
    cold = [outcome(population(shop, random)) for _ in range(count)]
    person = population(shop, random)
    for _ in range(min(40, sizes.training)):
        tastes.consult(library, person, 16, random)[0].finish()
    return cold, [outcome(person) for _ in range(count)]


def catalogues(replicates, sizes):
    random = np.random.default_rng(0)
    generated = {name: random.lognormal(size=1000).tolist() for name in NAMES}
    shops = {name: tastes.Shop(table) for name, table in sizes.tables or [("generated", generated)]}
    # The axes are table, population, replicate, cold or experienced, person and figure.
    found = np.array(
        [
            [
                [consultations(shop, each, r, sizes) for r in replicates]
                for each in tastes.POPULATIONS
            ]
            for shop in shops.values()
        ]
    )

    def row(name, part):
        by_run = part.reshape(-1, *part.shape[-3:]).mean(axis=2)
        error = by_run[..., 0].std(axis=0).max() / np.sqrt(max(len(by_run) - 1, 1))
        figures = by_run[..., 1].mean(), *by_run[..., 0].mean(axis=0), error
        return [name, *(f"{figure:.1%}" for figure in figures)]

    header = ["Winner meets a random item", "From cold", "After 40 episodes", "Largest s.e."]
    print_table(["Better items", *header], list(map(row, shops, found[:, :-1])))
    names = [each.__name__.replace("_", " ").capitalize() for each in tastes.POPULATIONS]
    print_table(["Better items", *header], list(map(row, names, found.swapaxes(0, 1))))
    share, _, confidence, regretted = found.reshape(-1, 4).T
    rows = []
    for low, high in ((0, 0.5), (0.5, 0.8), (0.8, 0.9), (0.9, 0.97), (0.97, 1.01)):
        if (chosen := (low <= confidence) & (confidence < high)).any():
            figures = chosen.mean(), confidence[chosen].mean(), np.mean(share[chosen] < 0.05)
            rows.append([f"From {low}", *(f"{figure:.0%}" for figure in figures)])
    print_table(["Confidence", "Episodes", "Its mean", "In the best 5%"], rows)
    print(f"An item that lost a comparison was better in {regretted.mean():.0%} of the episodes.")


def capacity(replicates, sizes):
    """`max_cases`, when four problems in five lie in one corner and the tests lie anywhere."""
    most, errors = sizes.training // 3, defaultdict(list)
    for replicate in replicates:
        for name in ("All cases", "max_cases", "The oldest goes", "A random case goes"):
            task = Task(replicate, sizes)
            limit = {"max_cases": most} if name == "max_cases" else {}
            library = dacl.PreferenceLibrary(BOUNDS, seed=replicate, **limit)
            for x in task.random.random((2 * sizes.training, 8)):
                x[:2] *= 0.25 if task.random.random() < 0.8 else 1
                library.solve(as_problem(x), task.judge(ideal_of(x)))
                if name.endswith("goes") and len(library) > most:
                    library.forget(
                        library.ids[0 if "oldest" in name else task.random.integers(most)]
                    )
            errors[name].append(task.errors(library, (0, 8)))
    rows = [[name, *mean_and_error(values)] for name, values in errors.items()]
    print_table([f"Room for {most} cases", "Start", "After 8", "Largest s.e."], rows)


def count_preferences(library):
    return sum(len(library[case_id].preferences) for case_id in library)


def thinned_at_random(library, like, random):
    """The control: as many cases and preferences as `like` has, chosen blindly."""
    control = copy.copy(library)
    control.forget(control.ids)
    cases = [library[i] for i in np.sort(random.choice(library.ids, len(like), replace=False))]
    for (problem, solution, preferences), other in zip(cases, like, strict=True):
        kept = random.permutation(len(preferences))[: len(like[other].preferences)]
        control.retain(problem, solution, [preferences[i] for i in kept], learn=False)
    return control


def maintenance(replicates, sizes):
    rules = [[rule] for rule in RULES]
    for title, options, corrupt, choices in (
        ("Rule", {}, 0, [*rules, []]),
        ("15% of episodes corrupt", {}, 0.15, rules[:2]),
        ("Classic search", CLASSIC, 0, rules[1::2]),
    ):
        results = defaultdict(list)
        for replicate in replicates:
            task = Task(replicate, sizes)
            library = task.train(options, corrupt=corrupt)
            versions = {"None": [library, library]}
            for chosen in choices:
                thinned = copy.copy(library)
                thinned.maintain(*chosen)
                control = thinned_at_random(library, thinned, task.random)
                versions[f'`"{chosen[0]}"`' if chosen else "All four"] = [thinned, control]
            for name, (version, control) in versions.items():
                both = task.errors(version, (0, 8)), task.errors(control, (0, 8))
                errors = np.column_stack(both).ravel()
                results[name].append([len(version), count_preferences(version), *errors])
        rows = []
        for name, values in results.items():
            counts, errors = np.hsplit(np.array(values), [2])
            rows.append(
                [name, *(f"{n:,.0f}" for n in counts.mean(axis=0)), *mean_and_error(errors)]
            )
        header = ["Cases", "Preferences", "First error", "Control", "After 8", "Control after 8"]
        print_table([title, *header, "Largest s.e."], rows)


def grow(library, task, size):
    """Add cases quickly, by lending each the answers of the nearest solved problem."""
    solved = [library[case_id] for case_id in range(len(task.training))]
    for x in task.random.random((size - len(library), 8)):
        _, solution, preferences = solved[np.abs(task.training - x)[:, :2].sum(axis=1).argmin()]
        library.retain(as_problem(x), solution, preferences, learn=False)


def time_episodes(library, task, episodes):
    times = defaultdict(list)

    def clock(name, call, *arguments):
        seconds, result = timed(call, *arguments)
        times[name].append(seconds)
        return result

    for x in task.random.random((episodes, 8)):
        episode = clock("start", library.start, as_problem(x))
        for _ in range(16):
            pair = clock("ask", episode.ask)
            better = task.judge(ideal_of(x))(*({n: s[n] for n in NAMES} for s in pair))
            clock("tell", episode.tell, pair[better["y1"] != pair[0]["y1"]])
        clock("best", episode.best)
        clock("resume", library.resume, episode.as_dict())
        clock("finish", episode.finish)
    return [" / ".join(map(duration, percentiles(each))) for each in times.values()]


def speed(replicates, sizes):
    rows, task = [], Task(replicates[0], sizes)
    medium, large, episodes = (count // sizes.shrink for count in (10_000, 100_000, 100))
    for name, options, counts in (
        ("Box", {}, (sizes.training, medium, large)),
        ("Box, full classic", CLASSIC, (medium,)),
    ):
        library = task.train(options)
        for size in counts:
            grow(library, task, size)
            rows.append([name, f"{size:,}", *time_episodes(library, task, episodes)])
    with TemporaryDirectory() as folder:
        library, path = task.train({}), Path(folder, "preferences.dacl")
        for size in (sizes.training, medium):
            grow(library, task, size)
            library.save(path)
            with dacl.open(path) as on_file:
                rows.append(
                    ["Box, open file", f"{size:,}", *time_episodes(on_file, task, episodes)]
                )
    for items, most in ((500, 100), (5_000, 100), (100_000, 50), (1_000_000, 20)):
        size, count = items // sizes.shrink, min(most, episodes)
        catalogue = dict(zip(NAMES, task.random.random((4, size)), strict=True))
        catalogue |= {"colour": task.random.choice(list("rwp"), size)}
        catalogue |= {"organic": task.random.random(size) < 0.3}
        library = dacl.PreferenceLibrary(catalogue=catalogue, seed=0)
        time_episodes(library, task, 5)
        rows.append([f"{size:,} items", len(library), *time_episodes(library, task, count)])
    print_table(
        ["p50 / p99", "Cases at first", "start", "ask", "tell", "best", "resume", "finish"], rows
    )


PARTS = {part.__name__: part for part in (catalogues, searches, maintenance, capacity, speed)}


def main():
    command = parser(__doc__, data=True)
    command.add_argument("--only", choices=PARTS, help="run one part")
    command.add_argument("--replicates", type=int, default=10)
    command.add_argument("--first", type=int, default=0, help="the number of the first replicate")
    arguments = parse(command, replicates=1)
    replicates = range(arguments.first, arguments.first + arguments.replicates)
    frames = datasets.load_each(TABLES, arguments).items()
    tables = tuple((name, frame.to_dict("list")) for name, frame in frames)
    sizes = (QUICK if arguments.quick else Sizes())._replace(tables=tables)
    for name in [arguments.only] if arguments.only else PARTS:
        PARTS[name](replicates, sizes)


if __name__ == "__main__":
    main()
