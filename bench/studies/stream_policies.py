"""Where each policy wins: routing, impasses, retention, forgetting, upkeep and introspection."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import dacl
from bench.harness.arguments import run_parts
from bench.harness.stream_tables import UCI, tables, typical_distance
from bench.harness.timing import PROCESS_CPU, best_in_turns, print_table, timed
from dacl import policies

HELD = 200
NEAREST_CASE = {"target": "y", "drift": False, "k": 1}
Stream = Callable[[np.random.Generator, int], pd.DataFrame]


def as_frame(points: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(points).add_prefix("x").assign(y=labels.astype(int).astype(str))


def clouds(rng: np.random.Generator, labels: np.ndarray, spread: float = 0.02) -> pd.DataFrame:
    centres = rng.random((labels.max() + 1, 4))
    return as_frame(centres[labels] + spread * rng.normal(size=(len(labels), 4)), labels)


def passing(rng: np.random.Generator, size: int) -> pd.DataFrame:
    """Each class is seen for 200 cases, about four times, and never again."""
    return clouds(rng, (np.arange(size) + rng.integers(200, size=size)) // 4, spread=0.1)


def noisy(rng: np.random.Generator, size: int) -> pd.DataFrame:
    """A board of 4 by 4 squares, with one label in five wrong."""
    points = rng.random((size, 2))
    return as_frame(points, (np.floor(4 * points).sum(axis=1) + (rng.random(size) < 0.2)) % 2)


def long_tail(rng: np.random.Generator, size: int) -> pd.DataFrame:
    """200 classes, a few of which have most of the cases."""
    return clouds(rng, rng.zipf(1.5, size) % 200)


def rota(rng: np.random.Generator, size: int) -> pd.DataFrame:
    """240 classes take turns, so each returns just after a window of 200 has lost it."""
    return clouds(rng, np.arange(size) % 240)


def rounds(arguments: Namespace, count: int) -> list[np.random.Generator]:
    return [np.random.default_rng(seed) for seed in range(1 if arguments.quick else count)]


def at_the_limit(arguments: Namespace, kind: str, rivals: dict[str, object]) -> None:
    """The accuracy of some policies in a library that is far too small for its stream."""
    size = 400 if arguments.quick else 8_000
    streams: dict[str, Stream] = {f.__name__: f for f in (passing, noisy, long_tail, rota)}
    for name, frame in tables(["letter", "waveform", "adult", "car"], arguments).items():
        streams[name] = lambda rng, size, f=frame: f.sample(min(size, len(f)), random_state=rng)
    rows = []
    for name, stream in streams.items():
        scores = []
        for rng in rounds(arguments, 5):
            cases = stream(rng, size).to_dict("records")
            results = [
                dacl.DACL(max_cases=HELD, **NEAREST_CASE, **{kind: policy}).test_then_train(cases)
                for policy in rivals.values()
            ]
            scores.append([*(result.score for result in results), results[0].majority])
        rows.append([name.replace("_", " "), *(100 * np.mean(scores, axis=0))])
    print_table([f"Accuracy % by {kind}", *rivals, "Majority"], rows)


def forgetting(arguments: Namespace) -> None:
    kinds = policies.Oldest, policies.LeastUseful, policies.MostRedundant, policies.Random
    at_the_limit(arguments, "forgetting", {kind.__name__: kind() for kind in kinds})


def retention(arguments: Namespace) -> None:
    at_the_limit(arguments, "retention", {"All": "all", "Mistakes": "mistakes"})


def routing(arguments: Namespace) -> None:
    """Five clusters of unequal spread. A published routing gets its best threshold in each draw."""
    thresholds = np.geomspace(0.01, 0.5, 3 if arguments.quick else 16)
    kinds = (
        policies.Virtual,
        policies.Real,
        policies.Radius,
        partial(policies.Stochastic, horizon=1e9),
    )
    scores = []
    for rng in rounds(arguments, 10):
        labels = rng.integers(5, size=300 if arguments.quick else 2_000)
        spreads = np.array([0.2, 0.2, 0.2, 1.5, 3])
        centres = np.array([[0, 0], [2, 0], [0, 2], [14, 0], [0, 24]])
        points = centres[labels] + spreads[labels, None] * rng.normal(size=(len(labels), 2))

        def agreement(
            policy: object, points: np.ndarray = points, labels: np.ndarray = labels
        ) -> float:
            found = np.empty(len(labels), int)
            for meta_case in dacl.DACL(points, routing=policy).meta_cases:
                found[meta_case.ids] = meta_case.id
            return adjusted_rand_score(labels, found)

        best = [max(agreement(kind(alpha)) for alpha in thresholds) for kind in kinds]
        scores.append(
            [agreement(policies.Adaptive()), *best, adjusted_rand_score(labels, 0 * labels)]
        )
    header = ["Adaptive", "Virtual", "Real", "Radius", "Stochastic", "One cluster"]
    print_table(["", *header], [["Adjusted Rand index", *np.mean(scores, axis=0)]])


class Nearer:
    """A published routing that settles every impasse for the nearer meta-case."""

    def _merit(self, candidate: policies.Candidate) -> float:
        return -candidate.distance


def purity(library: dacl.DACL, labels: np.ndarray) -> float:
    return sum(max(Counter(labels[m.ids]).values()) for m in library.meta_cases) / len(library)


def impasses(arguments: Namespace) -> None:
    """Virtual and Radius beside joining the nearer meta-case, with the thesis's retrieval."""
    rows = []
    for name, frame in tables(UCI, arguments).items():
        alpha, figures = 0.75 * typical_distance(frame), defaultdict(list)
        for rng in rounds(arguments, 10):
            order = frame.sample(frac=1, random_state=rng)
            cases, labels = order.to_dict("records"), order["y"].to_numpy()
            for kind in (policies.Virtual, policies.Radius):
                for policy in (kind, type("Plain", (Nearer, kind), {})):
                    library = dacl.DACL(routing=policy(alpha), **NEAREST_CASE)
                    figures[kind, "%"].append(library.test_then_train(cases, probe=1).score)
                    figures[kind, "purity"].append(purity(library, labels))
        means = [100 * np.reshape(each, (-1, 2)).mean(axis=0) for each in figures.values()]
        rows.append([name, *np.concatenate(means)])
    rows.append(["Mean", *np.mean([row[1:] for row in rows], axis=0)])
    figures = [f"{kind} {what}" for kind in ("Virtual", "Radius") for what in ("%", "purity")]
    print_table(["Table", *(each for figure in figures for each in (figure, "Nearer"))], rows)


def retrieve_each(library: dacl.CaseLibrary, queries: list[dict]) -> None:
    for query in queries:
        library.retrieve(query)


def query_times(libraries: list[dacl.CaseLibrary], queries: list[dict]) -> np.ndarray:
    works = [partial(retrieve_each, library, queries) for library in libraries]
    return 1e6 * best_in_turns(works, 15, clock=PROCESS_CPU) / len(queries)


def upkeep(arguments: Namespace) -> None:
    """One tree that grows a case at a time."""
    size, rng = 100_000 // arguments.shrink, np.random.default_rng(0)
    noise, clock = rng.normal(size=(size, 4)), np.linspace(0, 1, size)[:, None]
    streams = {
        "steady": noise,
        "the spread grows": noise * np.exp(10 * clock),
        "all columns rise": noise + 300 * clock,
    }
    names, rows = ["Balance", "Incremental", "Disturbance"], []
    for stream, points in streams.items():
        queries = [dict(enumerate(point)) for point in rng.choice(points, 300).tolist()]
        grow = partial(dacl.DACL, points, max_libraries=1)
        grown = [timed(partial(grow, upkeep=name.lower()), clock=PROCESS_CPU) for name in names]
        times = query_times([library for _, library in grown], queries)
        for name, (spent, library), time in zip(names, grown, times, strict=True):
            rows.append([stream, name, library.tree_statistics().depth, 1e6 * spent / size, time])
    print_table(["Stream", "Upkeep", "Depth", "Retain µs", "Retrieve µs"], rows)


def introspection(arguments: Namespace) -> None:
    """The time of a query with introspection over that without, from three indexes."""
    starts = [{}, {"axis": "cycle", "leaf_size": 1}, {"search": "scan"}]
    names = ["abalone", "car", "waveform", "letter", "shuttle", "electricity", "adult"]
    rows = []
    for name, frame in tables(names, arguments).items():
        frame = frame.sample(min(len(frame), 20_000), random_state=0)
        held_out, ratios = len(frame) // 10, []
        train, queries = frame[held_out:], frame[: min(held_out, 300)].to_dict("records")
        for index in starts:
            libraries = [dacl.MCL(train, target="y", **index) for _ in range(2)]
            libraries[1].introspect()
            for policy in ("balance", "introspection"):
                libraries.append(dacl.DACL(train, target="y", drift=False, upkeep=policy, **index))
            if len({each.retrieve_many(queries)[1].tobytes() for each in libraries}) > 1:
                raise AssertionError(f"introspection changed an answer on {name}")
            times = query_times(libraries, queries)
            ratios.append(times[1::2] / times[::2])
        rows.append([name, *np.transpose(ratios).ravel()])
    header = [
        f"{kind}, {index}" for kind in ("MCL", "DACL") for index in ("default", "textbook", "scan")
    ]
    print_table(["Table", *header], rows)


if __name__ == "__main__":
    parts = impasses, routing, retention, forgetting, upkeep, introspection
    run_parts(__doc__, {part.__name__: part for part in parts})
