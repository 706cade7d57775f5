"""What the options of a query cost on a large catalogue, and what diversity and questions gain."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable

import numpy as np
import pandas as pd

import dacl
from bench.harness.arguments import run_parts
from bench.harness.datasets import load, load_each
from bench.harness.timing import duration, print_table, time_each


def catalogue(rng: np.random.Generator, size: int) -> dict:
    """Items of 2,000 brands, with five of 100 tags. A few of each are far the commonest."""

    def skewed(prefix: str, count: int, shape: int | tuple[int, int]) -> np.ndarray:
        chances = 1 / (np.arange(count) + count / 100)
        names = np.array([f"{prefix}{i}" for i in range(count)], object)
        return rng.choice(names, shape, p=chances / chances.sum())

    return {
        "sku": [f"A{i}" for i in range(size)],
        "price": rng.lognormal(3, 0.7, size).round(2),
        "weight": rng.lognormal(0, 0.5, size),
        "rating": rng.uniform(1, 5, size).round(1),
        "colour": skewed("colour", 12, size),
        "brand": skewed("brand", 2000, size),
        "tags": [set(row) for row in skewed("tag", 100, (size, 5)).tolist()],
    }


def costs(arguments: Namespace) -> None:
    rng, size = np.random.default_rng(0), 1_000_000 // arguments.shrink
    shop = dacl.CaseLibrary(catalogue(rng, size), id="sku")
    items = pd.DataFrame(catalogue(rng, 500)).to_dict("records")
    queries = [
        {name: item[name] for name in ("price", "weight", "rating", "colour")} for item in items
    ]
    firsts = [shop.retrieve(query).cases for query in queries]

    def tags_of(item: dict) -> list[str]:
        return sorted(item["tags"])[:2]

    options: dict[str, Callable[[dict, list[dict]], dict]] = {
        "None": lambda item, best: {},
        "A range of prices": lambda item, best: {"where": {"price": (5, 50)}},
        "One brand": lambda item, best: {"where": {"brand": item["brand"]}},
        "Either of two tags": lambda item, best: {"where": {"tags": tags_of(item)}},
        "`all` of two tags": lambda item, best: {"where": {"tags": {"all": tags_of(item)}}},
        "`not` the best match's brand": lambda item, best: {
            "where": {"brand": {"not": [best[0]["brand"]]}}
        },
        "`exclude` the three best": lambda item, best: {"exclude": [it["sku"] for it in best[:3]]},
        "Three ids": lambda item, best: {"where": {"sku": [item["sku"], "A77", best[4]["sku"]]}},
        "Two alternatives": lambda item, best: {"where": [{"price": {"<": 15}}, {"rating": 5}]},
        "`prefer` a low price": lambda item, best: {"prefer": {"price": "low"}},
        "`distinct` brands": lambda item, best: {"distinct": "brand"},
        "`distinct` colours": lambda item, best: {"distinct": "colour"},
        "`diversity=0.5`": lambda item, best: {"diversity": 0.5},
    }
    lines = []
    for name, options_for in options.items():
        asked = list(zip(queries, map(options_for, items, firsts), strict=True))
        (time,) = time_each([lambda each: shop.retrieve(each[0], 5, **each[1])], asked, 4)
        lines.append((name, time))
    print_table(
        [f"Option, on {size:,} items", "Query", "Over none"],
        [(name, duration(time), time / lines[0][1]) for name, time in lines],
    )


def diversity(arguments: Namespace) -> None:
    frame = load("used_cars", arguments.data)
    if frame is None:
        frame = pd.DataFrame(catalogue(np.random.default_rng(0), 500)).drop(columns="sku")
    rows = np.random.default_rng(0).permutation(len(frame))
    cars, asked = (
        dacl.CaseLibrary(frame.iloc[rows[200:]]),
        frame.iloc[rows[:200]].to_dict("records"),
    )

    def spread(matches: dacl.Matches) -> float:
        among = cars.empty_copy(
            {name: dacl.Numeric(bounds=ends) for name, ends in cars.ranges.items()}
        )
        among.retain_many(matches.cases)
        return float(among.similar_many(among.ids, len(matches) - 1)[0].mean())

    lines = []
    for name, count in (("Every attribute", None), ("Three attributes", 3)):
        for share in (0, 0.3, 0.5, 0.8):
            found = [
                cars.retrieve(dict(list(car.items())[:count]), 5, diversity=share)
                for car in asked[: 200 // min(arguments.shrink, 20)]
            ]
            similarity = float(np.mean([matches.similarities for matches in found]))
            lines.append((name, share, similarity, float(np.mean([*map(spread, found)]))))
    print_table(["Query", "`diversity`", "Similarity", "Distance among the five"], lines)


def questions_needed(library: dacl.CaseLibrary, case: dict, choose: Callable) -> int:
    """How many answers it takes until all the best matches have the case's own solution."""
    answers: dict = {}
    while (name := choose(answers)) is not None:
        answers[name] = case[name]
        if any(value == value for value in answers.values()):
            best = library.retrieve(answers, 1).distances[0]
            tied = library.to_columns(library.retrieve(answers, radius=best).ids, [library.target])
            if set(tied[library.target]) == {case[library.target]}:
                break
    return len(answers)


def conversation(name: str, frame: pd.DataFrame, count: int) -> list:
    rng, target = np.random.default_rng(0), frame.columns[-1]
    library = dacl.CaseLibrary(frame, target=target, task="classification")
    names = list(library.attributes)

    def by_list(order: list) -> Callable:
        return lambda answers: next((name for name in order if name not in answers), None)

    ranking: dict = {}
    while (best := library.next_question(ranking)) is not None:
        ranking[best] = None
    ways = [
        lambda: library.next_question,
        lambda: by_list([*ranking, *names]),
        lambda: by_list(names),
        lambda: by_list(rng.permutation(names).tolist()),
    ]
    cases = frame.sample(min(count, len(frame)), random_state=0).to_dict("records")
    needed = [[questions_needed(library, case, way()) for way in ways] for case in cases]
    (time,) = time_each([library.next_question], [{names[0]: case[names[0]]} for case in cases[:9]])
    return [f"{name}, {len(names)} attributes", *np.mean(needed, axis=0), duration(time)]


def conversations(arguments: Namespace) -> None:
    frames = load_each(["car", "balance", "automobile", "letter", "adult"], arguments)
    if not frames:
        frame = pd.DataFrame(np.random.default_rng(0).integers(3, size=(300, 5))).astype(str)
        frames = {"generated": frame.assign(y=frame[3] + frame[4])}
    print_table(
        ["Table", "`next_question`", "Most telling first", "As listed", "At random", "Each takes"],
        [conversation(name, frame, 200 // arguments.shrink) for name, frame in frames.items()],
    )


PARTS = {part.__name__: part for part in (costs, diversity, conversations)}


if __name__ == "__main__":
    run_parts(__doc__, PARTS)
