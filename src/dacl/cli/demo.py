"""`dacl demo`: a tour on generated cases, timed as it runs."""

from collections.abc import Callable
from time import perf_counter
from typing import Annotated, Any

import numpy as np
from typer import Option

import dacl
from dacl.cli.matches import show_matches
from dacl.cli.output import progress, say, show_table

MAKES = {"audi": 44, "bmw": 48, "fiat": 18, "ford": 26, "kia": 23, "toyota": 30, "volvo": 41}
FUELS = {"diesel": 1.05, "electric": 1.3, "hybrid": 1.15, "petrol": 1.0}
COLOURS = ("black", "blue", "green", "red", "silver", "white")
TIMED_CALLS = 2_000
STREAM_CASES = 20_000


def demo(
    cases: Annotated[int, Option(min=100, max=5_000_000, help="Cars to generate.")] = 100_000,
    seed: Annotated[int, Option(min=0, help="Another seed gives other cases.")] = 0,
) -> None:
    """Take a short tour: a query with reasons, a prediction and a stream."""
    random = np.random.default_rng(seed)
    say("dacl: case-based reasoning in microseconds", "bold")
    say("The cases are generated. The times are measured now, on one core.", "dim")
    predict_prices(search_catalogue(used_cars(cases, random), random), random)
    follow_stream(random)
    say()
    say("Now with a table of your own:", "bold")
    say("  dacl query cars.csv year=2018 fuel=diesel --explain")
    say("  dacl build cars.csv --target price")
    say("  dacl --help")


def used_cars(size: int, random: np.random.Generator) -> dict[str, Any]:
    """Prices follow the make, fuel, age and mileage, and owe nothing to colour or doors."""
    make, fuel = random.integers(len(MAKES), size=size), random.integers(len(FUELS), size=size)
    age = random.integers(0, 18, size)
    miles = (age + 0.5) * random.lognormal(9.1, 0.35, size)
    new = 1_000 * np.array([*MAKES.values()])[make] * np.array([*FUELS.values()])[fuel]
    price = new * 0.92**age * np.exp(-miles / 300_000) * random.lognormal(0, 0.03, size)
    return {
        "make": np.array([*MAKES])[make],
        "fuel": np.array([*FUELS])[fuel],
        "year": 2025 - age,
        "miles": miles.astype(int),
        "colour": random.choice(COLOURS, size),
        "doors": random.integers(2, 6, size),
        "price": price.round(-1).astype(int),
    }


def heading(title: str) -> None:
    say()
    say(title, "bold cyan")


def time_calls(call: Callable[[Any], object], random: np.random.Generator) -> None:
    """Each call gets another car, so that no cache flatters the time."""
    table = used_cars(TIMED_CALLS, random)
    rows = zip(*(column.tolist() for column in table.values()), strict=True)
    times = []
    for car in [dict(zip(table, row, strict=True)) for row in rows]:
        start = perf_counter()
        call(car)
        times.append(perf_counter() - start)
    say(f"{np.median(times) * 1e6:.1f} µs a call (median of {len(times):,} new cars)", "green")


def search_catalogue(table: dict[str, Any], random: np.random.Generator) -> dacl.CaseLibrary:
    heading("1. Retrieve: the nearest cases, exactly, and why")
    start = perf_counter()
    cars = dacl.CaseLibrary(table, target="price")
    say(f"Indexed {len(cars):,} used cars in {(perf_counter() - start) * 1e3:,.0f} ms", "green")
    wanted = {"make": "volvo", "fuel": "hybrid", "year": 2021, "miles": 30_000, "colour": "red"}
    say("Wanted: a red 2021 Volvo hybrid with 30,000 miles, for 25,000 at most")
    say()
    show_matches(cars.retrieve(wanted, k=4, where={"price": (None, 25_000)}), explain=True)
    say()
    time_calls(lambda car: cars.retrieve(car, k=4), random)
    return cars


def predict_prices(cars: dacl.CaseLibrary, random: np.random.Generator) -> None:
    heading("2. Reuse: price a car from its neighbours")
    start = perf_counter()
    with progress("Tuning"):
        tuning = cars.tune()
    say(f"Learned the weights and k in {perf_counter() - start:.1f} s", "green")
    say()
    errors = {
        "the average price": cars.evaluate(sample=TIMED_CALLS).baseline,
        "neighbours, equal weights": tuning.before,
        "neighbours, learned weights": tuning.after,
    }
    show_table(
        {
            "pricing unseen cars by": [*errors],
            "mean error": [round(error) for error in errors.values()],
            "": [bar(error / max(errors.values())) for error in errors.values()],
        }
    )
    say()
    price = cars.predict({"make": "toyota", "fuel": "petrol", "year": 2018, "miles": 60_000})
    say(f"A 2018 petrol Toyota with 60,000 miles should cost {price:,.0f} (k={cars.k})")
    time_calls(cars.predict, random)


def follow_stream(random: np.random.Generator) -> None:
    heading("3. Retain: keep up with a stream whose rule changes halfway")
    heat, load, noise = random.random((3, STREAM_CASES))
    failing = np.where(np.arange(STREAM_CASES) < STREAM_CASES // 2, heat + load > 1, heat > load)
    readings = {"heat": heat, "load": load, "noise": noise, "failing": failing}
    machines = dacl.DACL(target="failing", max_cases=2_000)
    start = perf_counter()
    result = machines.test_then_train(readings, every=STREAM_CASES // 8)
    seconds = perf_counter() - start
    say("Each sensor reading is predicted first, and learned afterwards")
    say()
    points = result.history
    show_table(
        {
            "seen": [point.cases for point in points],
            "kept": [point.size for point in points],
            "sub-libraries": [point.meta_cases for point in points],
            "accuracy": [f"{point.recent:.1%}" for point in points],
            "": [bar(point.recent or 0) for point in points],
        }
    )
    say()
    say(f"Overall {result.score:.1%}, against {result.majority:.1%} for the commonest answer")
    say(f"{seconds / STREAM_CASES * 1e6:.1f} µs to predict, score and learn a case", "green")


def bar(fraction: float) -> str:
    return "#" * round(30 * fraction)
