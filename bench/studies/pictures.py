"""Draws the manual's pictures from generated data."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib import pyplot
from PIL import Image

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.settings import ROOT
from dacl import plot
from dacl.plot.style import BLUE, frame


def cars(random, count):
    kind = random.choice(4, count, p=[0.4, 0.25, 0.2, 0.15])
    age = random.gamma(np.array([4, 7, 5, 1.5])[kind], 1.5).clip(0, 20)
    usual_fuel = np.array(["petrol", "diesel", "diesel", "electric"])[kind]
    return {
        "body": np.array(["city", "van", "estate", "crossover"])[kind].tolist(),
        "fuel": np.where(random.random(count) < 0.9, usual_fuel, "hybrid").tolist(),
        "year": (2024 - age).astype(int),
        "miles": (age * random.uniform(5, 13, count)).astype(int) * 1_000,
        "power": random.normal(np.array([75, 120, 165, 230])[kind], 22).astype(int),
        "boot": random.normal(np.array([250, 900, 560, 430])[kind], 60).astype(int),
    }


def pump(random, shrink):
    """A pump that idles and works, with a spell of cavitation and then a worn bearing."""
    usual = np.array([[5, 1.0, 30], [60, 3.0, 55], [40, 7.0, 50], [62, 6.5, 75], [95, 4.0, 70]])
    spells = [[0, 1, 1], [2], [0, 1, 1], [0, 1, 4], [0, 3, 3]]
    states = np.concatenate([random.choice(each, 1_200 // shrink) for each in spells])
    readings = random.normal(
        usual[states], [3, 0.3, 2] * np.array([0.6, 1, 1.3, 1.1, 0.8])[states, None]
    )
    return dacl.DACL(dict(zip(["flow", "vibration", "heat"], readings.T, strict=True)))


def matches(random, _):
    query = {"fuel": "diesel", "year": 2021, "miles": 40_000, "power": 150, "boot": 600}
    return plot.matches(dacl.CaseLibrary(cars(random, 300)).retrieve(query, k=7))


def adjustments(random, _):
    table = cars(random, 300)
    price = 9_000 + 700 * (table["year"] - 2004) - table["miles"] / 30 + 40 * table["power"]
    library = dacl.CaseLibrary(
        table | {"price": random.normal(price, 300).round(-1)}, target="price"
    )
    library.tune(k=6)
    query = {"fuel": "diesel", "year": 2021, "miles": 40_000, "power": 150, "boot": 600}
    return plot.adjustments(library.reuse(query))


def case_map(random, shrink):
    return plot.case_map(pump(random, shrink))


def timeline(random, shrink):
    return plot.timeline(pump(random, shrink))


def stream(random, shrink):
    def readings():
        for regime in range(4):
            centres, rule = random.uniform(0, 10, (3, 3)), random.normal(size=3)
            for _ in range(5_000 // shrink):
                offset = random.normal(0, 0.5, 3)
                x, y, z = (centres[random.integers(2 + regime % 2)] + offset).tolist()
                yield {"x": x, "y": y, "z": z, "alarm": bool(offset @ rule > 0)}

    library = dacl.DACL(target="alarm", max_cases=4_000 // shrink)
    return plot.stream(library.test_then_train(readings(), every=200 // shrink))[0]


def tree(random, _):
    points = np.vstack([random.normal((3, 3), 0.9, (300, 2)), random.uniform(0, (10, 7), (500, 2))])
    return plot.tree(dacl.KDTree(points, leaf_size=16), (6.3, 3.9), k=12)


def measures(*_):
    curves = {
        "Numeric()": dacl.Numeric(),
        "Numeric(span=6, tolerance=2)": dacl.Numeric(span=6, tolerance=2),
        'Numeric(span=6, free="below")': dacl.Numeric(span=6, free="below"),
        "Numeric(span=(8, 2))": dacl.Numeric(span=(8, 2)),
        "Threshold(4)": dacl.Threshold(4),
        "Exponential(2)": dacl.Exponential(2),
        "Sigmoid(5, 0.7)": dacl.Sigmoid(5, 0.7),
        "Cyclic(12)": dacl.Cyclic(12),
    }
    gaps = np.linspace(-10, 10, 801)
    figure, grid = pyplot.subplots(
        2, 4, figsize=(12, 4.2), sharex=True, sharey=True, layout="constrained"
    )
    for ax, (name, attribute) in zip(grid.flat, curves.items(), strict=True):
        library = dacl.CaseLibrary({"x": gaps}, attributes={"x": attribute})
        found = library.retrieve({"x": 0.0}, k=len(gaps))
        similarities = found.similarities[np.argsort(found.ids)]
        ax.plot(gaps, similarities, color=BLUE)
        ax.fill_between(gaps, similarities, color=BLUE, alpha=0.1)
        frame(ax, name)
    figure.supxlabel("The case's value minus the query's", size="medium")
    figure.supylabel("Similarity", size="medium")
    return grid[0, 0]


def draw_all(folder, shrink):
    folder.mkdir(parents=True, exist_ok=True)
    for draw in (matches, adjustments, case_map, timeline, stream, tree, measures):
        path = folder / f"{draw.__name__}.png"
        draw(np.random.default_rng(0), shrink).figure.savefig(path, dpi=110)
        Image.open(path).convert("RGB").quantize(256).save(path, optimize=True)
        print(path)


def main():
    command = parser(__doc__)
    command.add_argument("--out", type=Path, default=ROOT / "docs" / "images")
    # A quick run must not replace the manual's pictures.
    with TemporaryDirectory() as scratch:
        arguments = parse(command, out=Path(scratch))
        draw_all(arguments.out, arguments.shrink)


if __name__ == "__main__":
    main()
