"""What the river adapters add to a step of the library."""

import numpy as np

from bench.harness.arguments import parse, parser
from bench.harness.timing import duration, print_table, timed
from dacl.river import TARGET, CaseClassifier, CaseClusterer, CaseRegressor

CHUNK = 100
CALLS = (
    (CaseClassifier, "predict_one", "predict"),
    (CaseClassifier, "predict_proba_one", "predict_proba"),
    (CaseRegressor, "predict_one", "predict"),
    (CaseClusterer, "predict_one", "meta_case_of"),
)


def take_steps(predict, learn, steps):
    for x, lesson in steps:
        predict(x)
        learn(*lesson)


def compare(kind, method, verb, width, count):
    """Twins take turns on one stream, so both do the same work under the same load."""
    random = np.random.default_rng(0)
    points = random.random((count, 3)) @ random.random((3, width))
    ys = (points[:, 0] if kind is CaseRegressor else points[:, :3].argmax(axis=1)).tolist()
    names = [f"x{column}" for column in range(width)]
    xs = [dict(zip(names, row, strict=True)) for row in points.tolist()]
    model, library = kind(), kind().library
    if kind is CaseClusterer:
        adapted = bare = [(x, (x,)) for x in xs]
    else:
        adapted = [(x, (x, y)) for x, y in zip(xs, ys, strict=True)]
        bare = [(x, ({**x, TARGET: y},)) for x, y in zip(xs, ys, strict=True)]
    sides = [
        (getattr(library, verb), library.retain, bare),
        (getattr(model, method), model.learn_one, adapted),
    ]
    times = np.empty((count // CHUNK, 2))
    for turn, row in enumerate(times):
        for side in (turn % 2, 1 - turn % 2):
            predict, learn, steps = sides[side]
            chunk = steps[turn * CHUNK : (turn + 1) * CHUNK]
            row[side] = timed(take_steps, predict, learn, chunk)[0] / CHUNK
    # Whichever twin goes second finds the cases in cache, so turns are averaged in pairs.
    times = times.reshape(-1, 2, 2).mean(axis=1)
    added = np.median(times[:, 1] - times[:, 0])
    return duration(np.median(times[:, 0])), f"{added * 1e6:.2f} µs"


def main():
    count = 20_000 // parse(parser(__doc__)).shrink
    rows = [
        (f"{kind.__name__}.{method}", width, *compare(kind, method, verb, width, count))
        for kind, method, verb in CALLS
        for width in (4, 40)
    ]
    print_table(["learn_one and", "Features", "The library's step", "Added"], rows)


if __name__ == "__main__":
    main()
