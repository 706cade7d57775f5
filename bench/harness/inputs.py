"""The points and tables of the suites: public ones from a folder, or seeded and generated."""

import numpy as np
import pandas as pd
import pytest

from bench.harness import datasets
from bench.harness.plain import is_number
from bench.harness.settings import DATA, QUICK, size


def clustered(rng, count, width=6):
    centres, spreads = rng.random((40, width)), 10 ** rng.uniform(-2.5, -1, (40, 1))
    members = rng.integers(40, size=count)
    return centres[members] + spreads[members] * rng.normal(size=(count, width))


def correlated(rng, count, width=12):
    hidden = rng.normal(size=(count, 4)) @ rng.normal(size=(4, width))
    return hidden + 0.1 * rng.normal(size=(count, width))


def duplicates(rng, count, width=6):
    return rng.random((500, width))[rng.integers(500, size=count)]


SHAPES = {
    "uniform": lambda rng, count, width=3: rng.random((count, width)),
    "clustered": clustered,
    "correlated": correlated,
    "skewed": lambda rng, count, width=6: rng.lognormal(0, 2, (count, width)),
    "integers": lambda rng, count, width=8: rng.poisson(3, (count, width)).astype(float),
    "duplicates": duplicates,
    "attributes100": lambda rng, count: correlated(rng, count, 100),
    "noise32": lambda rng, count: rng.random((count, 32)),
    "noise100": lambda rng, count: rng.random((count, 100)),
}


def points(shape, count, *width):
    return SHAPES[shape](np.random.default_rng(1), count, *width)


def words(prefix, codes):
    return np.array([f"{prefix}{code}" for code in range(codes.max() + 1)], object)[codes]


def mixed(rng, count):
    """Four numbers and two categories."""
    frame = pd.DataFrame(clustered(rng, count, 3), columns=["x", "y", "z"])
    frame["age"] = rng.integers(18, 90, count)
    frame["colour"] = words("colour", rng.integers(4, size=count))
    frame["kind"] = words("kind", np.minimum(rng.geometric(0.4, count), 8))
    return frame


def mostly_missing(rng, count):
    frame = mixed(rng, count).join(numeric_frame(clustered(rng, count)))
    blank = rng.random(frame.shape) < 0.7
    blank[np.arange(count), rng.integers(frame.shape[1], size=count)] = False
    return frame.mask(blank)


def nominal(rng, count, width=12):
    return pd.DataFrame({f"c{j}": words("v", rng.integers(4, size=count)) for j in range(width)})


def numeric_frame(rows):
    return pd.DataFrame(rows).add_prefix("a")


TABLES = {
    "mixed": mixed,
    "missing": mostly_missing,
    "nominal": nominal,
    "nominal40": lambda rng, count: nominal(rng, count, 40),
    "categories10000": lambda rng, count: mixed(rng, count).assign(
        kind=words("kind", rng.integers(10_000, size=count))
    ),
}


def table(shape, count):
    """A generated table, with a class in its last column."""
    rng = np.random.default_rng(2)
    frame = TABLES[shape](rng, count) if shape in TABLES else numeric_frame(points(shape, count))
    return frame.assign(label=words("class", rng.integers(3, size=count)))


PUBLIC_NUMERIC = (
    *("balance", "pima", "wine_quality_red", "abalone", "wine_quality_white", "waveform"),
    *("letter", "beijing_pm25", "electricity", "adult", "shuttle", "world_cities"),
)
PUBLIC_MIXED = (
    *("automobile", "used_cars", "car", "abalone", "beijing_pm25", "adult"),
    # The everyday tables of 5,000 rows or more, but for those of many columns below. Four more
    # would be unfair to the peers' encodings: DAAG_nassCDS, causaldata_scorecard and
    # openintro_nycflights have thousands of categories, and half of dplyr_storms lacks numbers.
    *("modeldata_mlc_churn", "carData_Arrests", "Ecdat_Computers", "AER_CPS1988"),
)
PUBLIC_MANY_COLUMNS = (
    *("ionosphere", "waveform", "caravan"),
    *("modeldata_ames", "modeldata_lending_club", "modeldata_hotel_rates"),
)
DATES = ("timestamp", "arrival_date")
# Stand-ins for the public tables, and their rows.
GENERATED_NUMERIC = {"skewed": 2_000, "correlated": 5_000, "integers": 20_000, "clustered": 50_000}
GENERATED_MIXED = {"nominal": 2_000, "mixed": 50_000}
GENERATED_MANY_COLUMNS = {"nominal40": 2_000, "attributes100": 5_000}
NUMERIC = PUBLIC_NUMERIC if DATA else tuple(GENERATED_NUMERIC)
MIXED = PUBLIC_MIXED if DATA else tuple(GENERATED_MIXED)
MANY_COLUMNS = PUBLIC_MANY_COLUMNS if DATA else tuple(GENERATED_MANY_COLUMNS)


def named(name):
    """One of NUMERIC, MIXED or MANY_COLUMNS."""
    if not DATA:
        rows = GENERATED_NUMERIC | GENERATED_MIXED | GENERATED_MANY_COLUMNS
        return table(name, size(rows[name]))
    frame = datasets.load(name, DATA)
    if frame is None:
        frame = datasets.load(f"everyday/{name}", DATA)
    if frame is None:
        pytest.skip(f"the data folder has no table {name}")
    for column in frame.columns.intersection(DATES):
        frame[column] = pd.to_datetime(frame[column])
    if name == "modeldata_ames":
        # Its blanks stand for a house without veneer or extras, and nearly every row has one.
        frame = frame.fillna({"Mas_Vnr_Type": "None", "Misc_Feature": "None"})
    return frame.sample(size(len(frame)), random_state=0) if QUICK else frame


def hold_out(count):
    """A mask of the rows that serve as queries: a fifth, and 2,000 at most."""
    return np.random.default_rng(3).permutation(count) < min(2_000, count // 5)


def split_table(frame, held, complete=True):
    """Stored cases, and shuffled queries without the target.

    With `complete`, only what the peers' encodings can express: no missing number in a case,
    and no query with a missing value or a number outside the stored range.
    """
    stored, queries = frame[~held], frame[held].iloc[:, :-1].sample(frac=1, random_state=0)
    if complete:
        names = [name for name, column in queries.items() if is_number(column)]
        stored, queries = stored.dropna(subset=names), queries.dropna()
        for name in names:
            queries[name] = queries[name].clip(stored[name].min(), stored[name].max())
    return stored.reset_index(drop=True), queries.reset_index(drop=True)
