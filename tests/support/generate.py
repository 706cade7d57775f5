"""Seeded cases, queries and filters for property tests."""

import numpy as np

import dacl

COLOURS = [f"c{i}" for i in range(40)]
SIZES = ["xs", "s", "m", "l", "xl"]
DAYS = ["mo", "tu", "we", "th", "fr", "sa", "su"]
FAMILY = {"all": {"a": ["a1", "a2", {"a3": ["a31", "a32"]}], "b": {"b1": ["b11"]}, "c": []}}
MEMBERS = ["all", "a", "a1", "a2", "a3", "a31", "a32", "b", "b1", "b11", "c", "stranger"]
FUELS = {"gas": {"oil": 0.7, "wood": 0.1}, "oil": {"gas": 0.4, "oil": 0.9}, "wood": {"sun": 0.25}}


def one_of(values):
    return lambda rng: values[rng.integers(len(values))]


def real(rng):
    return float(rng.normal() * 10)


def whole(rng):
    return int(rng.integers(-4, 9))


def tags(rng):
    return {f"t{tag}" for tag in rng.integers(30, size=rng.integers(5))}


def embedding(rng):
    """They crowd into a cone, as those of real models do, and some come twice."""
    rng = np.random.default_rng(rng.integers(3000))
    return (rng.normal(size=150) + 2 + np.sin(np.arange(150) * rng.integers(4))).astype(np.float32)


def spiky(rng):
    return (rng.normal(size=5) ** 5 * 10.0 ** rng.integers(-3, 3)).tolist()


def anywhere(rng):
    return float(rng.uniform(-90, 90)), float(rng.uniform(-180, 180))


def at_the_edges(rng):
    """Near a pole, or on either side of the date line."""
    if rng.random() < 0.5:
        return float(rng.choice([90, 89.9, 89.75, -89.5])), float(rng.uniform(-180, 180))
    return float(rng.normal()), float((rng.normal() + 360) % 360 - 180)


def sentence(rng):
    words = [f"w{rank}" for rank in rng.zipf(1.4, size=rng.integers(9)) % 200]
    return " ".join(word.upper() if rng.random() < 0.1 else word for word in words) + "."


def spelling(rng):
    length = 70 if rng.random() < 0.05 else rng.integers(8)
    return "".join(rng.choice(list("aabcdeAÉßж語😀"), length))


# name -> (attribute, a function that draws a value)
PLAIN = {
    "real": (dacl.Numeric(), real),
    "whole": (dacl.Numeric(weight=2), whole),
    "epoch": (dacl.Numeric(), lambda rng: 1.7e9 + int(rng.integers(500))),
    "tiny": (dacl.Numeric(), lambda rng: real(rng) * 1e-200),
    "huge": (dacl.Numeric(), lambda rng: real(rng) * 1e200),
    "spanned": (dacl.Numeric(span=6, weight=0.3), real),
    "bounded": (dacl.Numeric(bounds=(-100, 5)), real),
    "constant": (dacl.Numeric(), lambda rng: 7),
    "colour": (dacl.Nominal(), one_of(COLOURS)),
    "flag": (dacl.Nominal(), one_of([True, False])),
    "size": (dacl.Ordinal(SIZES), one_of(SIZES)),
}
RICH = {
    "tolerant": (dacl.Numeric(span=(9, 4), tolerance=(2, 1)), real),
    "ranged": (dacl.Numeric(tolerance=2), whole),
    "cheaper": (dacl.Numeric(free="below"), real),
    "step": (dacl.Threshold((1, 3)), whole),
    "late": (dacl.Threshold(20, free="above"), lambda rng: 1.7e9 + int(rng.integers(500))),
    "decay": (dacl.Exponential((3, 8), tolerance=0.5), real),
    "soft": (dacl.Sigmoid((2, 5), scale=(0.5, 3)), whole),
    "hour": (dacl.Cyclic(24), lambda rng: real(rng) * 3),
    "day": (dacl.Cyclic(levels=DAYS), one_of(DAYS)),
    "fuel": (dacl.Table(FUELS), one_of(["gas", "oil", "wood", "sun", "peat"])),
    "family": (dacl.Taxonomy(FAMILY, weight=1.5), one_of(MEMBERS)),
    "tags": (dacl.Tags(), tags),
    "own": (dacl.Custom(lambda a, b: 1 / (1 + abs(a - b) + (a > b))), whole),
}
# Their values lie in stores of their own, or take several cells.
COMPOSITE = {
    "picture": (dacl.Vector(), embedding),
    "shape": (dacl.Vector("euclidean", span=25, weight=2), embedding),
    "spiky": (dacl.Vector(), spiky),
    "spot": (dacl.Vector("euclidean", span=30), spiky),
    "world": (dacl.Location(), anywhere),
    "edge": (dacl.Location(span=150, tolerance=5), at_the_edges),
    "near": (dacl.Location(curve=dacl.Exponential(80)), at_the_edges),
    "title": (dacl.Words(), sentence),
    "split": (dacl.Words(str.split, k1=2, b=0.3, weight=0.5), sentence),
}
try:
    COMPOSITE["name"] = dacl.Text(), spelling
    for method in ("levenshtein", "damerau", "indel", "jaro", "jaro_winkler"):
        COMPOSITE[method] = dacl.Text(method, ignore_case=True), spelling
except ImportError:
    pass  # Without rapidfuzz, the other measures are still tested.
RELATIVE = {
    "share": (dacl.Numeric(span=0.5, tolerance=0.1, relative=True), real),
    "percent": (dacl.Threshold(0.3, relative=True, unknown=0.5), whole),
}
EVERY = PLAIN | RICH | COMPOSITE | RELATIVE


def draw_case(rng, names, blank=0.1):
    case = {name: EVERY[name][1](rng) for name in names}
    for name in names:
        if rng.random() < blank:
            case[name] = [None, float("nan")][rng.integers(2)]
    return case | {"label": f"k{rng.integers(4)}", "stock": int(rng.integers(100))}


def draw_query(rng, names):
    asked = [name for name in names if rng.random() < 0.8] or names[:1]
    return {name: EVERY[name][1](rng) for name in asked}


def draw_options(rng, names, query):
    options = {}
    if rng.random() < 0.3:
        options["weights"] = {name: float(rng.random() + 0.01) for name in names[::2]}
        if len(query) > 1:
            options["weights"][next(iter(query))] = 0
    if rng.random() < 0.4:
        filters = [
            ("stock", (int(rng.integers(90)), None)),
            ("stock", rng.integers(100, size=rng.integers(30)).tolist()),
            ("label", {"k1", "k3", "unseen"}),
            ("label", "k2"),
            ("size", ("s", "l")),
            ("tags", ["t1", "t25", "unseen"]),
            ("colour", COLOURS[::2]),
            ("epoch", (1.7e9 + 100, 1.7e9 + 130)),
            ("real", (None, 0)),
        ]
        known = [test for test in filters if test[0] in (*names, "stock", "label")]
        options["where"] = dict(known[i] for i in rng.integers(len(known), size=2))
    if rng.random() < 0.2:
        options["radius"] = float(rng.random() / 2)
    return options
