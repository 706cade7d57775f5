"""A type checker finds the mistakes in a user's code, and nothing else."""

import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

# Each line with a mistake ends in the code of the error that mypy must give.
SAMPLE = """
from datetime import timedelta
from typing import assert_type

import dacl
from dacl.learning.triplets import learner, solve
from dacl.reading import parse_value

table = {"year": [2011, 2019], "fuel": ["oil", "gas"], "price": [7000, 19000]}
query = {"year": 2018}

cars = dacl.CaseLibrary(table, target="price", metric="euclidean", split="median")
dacl.CaseLibrary(table, metric="cosine")  # arg-type
dacl.KDTree([[0, 0]], split="middle")  # arg-type
dacl.MCL(table, group_by="fuel", leaf_size=16)
dacl.MCL(table, groupby="fuel")  # call-arg
dacl.DACL(max_cases=10, forgetting="least_useful", routing=dacl.policies.Adaptive())
dacl.DACL(maxcases=10)  # call-arg
dacl.DACL(forgetting="newest")  # arg-type

matches = cars.retrieve(query, 3, weights={"year": 2}, where={"fuel": "gas"}, search="pme")
assert_type(matches, dacl.Matches)
assert_type(matches[0].similarity, float)
assert_type(matches[:2], dacl.Matches)
assert_type(matches.explain()[0], dacl.Reason)
assert_type(cars.reuse(query, probe=1).matches, dacl.Matches)
cars.predict_many(table, workers=2, where={"fuel": "gas"})
cars.retrieve(query, weight={"year": 2})  # call-arg
cars.retrieve(query, search="fast")  # arg-type
cars.predict_many(table, wokers=2)  # call-arg
cars.reuse(query, were={"fuel": "gas"})  # call-arg
matches.similarity  # attr-defined
matches.to_frame("polars")
matches.to_frame("excel")  # arg-type
cars.to_frame(backend="arrow")  # arg-type

assert_type(cars.tune("direct").gain, float)
assert_type(cars.prune("renn", preview=True).remaining, int)
cars.tune("neighbors")  # arg-type
cars.prune("enn")  # arg-type
cars.evaluate().accuracy  # attr-defined
solve([[0.5, -0.2]], "perceptron")
learner("neighbours", 2)  # arg-type

stream = dacl.load("cars.dacl", cls=dacl.DACL)
assert_type(stream, dacl.DACL)
assert_type(stream.test_then_train(table), dacl.stream.StreamEvaluation)
stream.group_by  # attr-defined
dacl.load("cars.dacl").retrieve(query)  # union-attr
dacl.load("cars.dacl", on_events=print)  # call-overload
with dacl.open("cars.dacl", create=dacl.CaseLibrary) as opened:
    assert_type(opened, dacl.CaseLibrary)

dacl.CaseLibrary(attributes={"a": dacl.Nominal, "b": dacl.Tags(), "c": lambda a, b: 1.0})
dacl.Numeric(span=(timedelta(1), timedelta(7)), free="above", weight=2)
dacl.Table({"oil": {"gas": 0.5}})
dacl.Table([[1, 0.5], [0.5, 1]], ["oil", "gas"])
dacl.Taxonomy({"fuel": ["oil", "gas"]})
dacl.Numeric(free="over")  # arg-type
dacl.Text("hamming")  # arg-type

recipes = dacl.PreferenceLibrary({"sugar": (0, 1)}, search="classic", solution_learner=None)
assert_type(recipes.start(query), dacl.preferences.Episode)
assert_type(recipes.maintain("noisy_cases").cases, list[int])
dacl.PreferenceLibrary({"sugar": (0, 1)}, search="exact")  # arg-type
recipes.maintain("noisy")  # arg-type

dacl.read_table("cars.csv", decimal=",", missing={"year": -999})
parse_value("1;5", decimal=";")  # arg-type

dacl.dask.predict(cars, table, where={"fuel": "gas"})
dacl.dask.PartitionedLibrary(table, target="price").retrieve(query, radius=0.5)
dacl.dask.predict(cars, table, wehre={"fuel": "gas"})  # call-arg
dacl.dask.PartitionedLibrary(table, traget="price")  # call-arg

model = dacl.sklearn.CaseClassifier(3, tune="direct", ignore=("fuel",)).fit(table, ["a", "b"])
assert_type(model.library_, dacl.CaseLibrary)
distances, rows = model.kneighbors(table)
model.kneighbors(table, return_distance=False).ravel()
dacl.sklearn.NeighborsTransformer(mode="distances")  # arg-type
dacl.river.CaseClassifier(drift=dacl.policies.Drift(), retention="mistakes")
dacl.river.CaseRegressor(metric="cosine")  # arg-type
dacl.plot.matches(matches, name="fuel")
dacl.plot.case_map(cars, color="fuel")  # call-arg
"""
# Reading the types of other packages would take most of the time, and tell nothing about dacl.
SKIPPED = "dask distributed joblib matplotlib narwhals pandas polars pyarrow river scipy sklearn"
SETTINGS = f"""
[mypy]
strict = True

[mypy-{",".join(f"{name}.*" for name in SKIPPED.split())}]
follow_imports = skip
follow_imports_for_stubs = True
ignore_missing_imports = True
"""


@pytest.mark.skipif(find_spec("mypy") is None, reason="mypy is not installed")
def test_just_the_planted_mistakes_are_reported(tmp_path):
    (tmp_path / "sample.py").write_text(SAMPLE)
    (tmp_path / "mypy.ini").write_text(SETTINGS)
    result = subprocess.run(
        [sys.executable, "-m", "mypy", "--config-file=mypy.ini", "--no-color-output", "sample.py"],
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    planted = {
        ("sample.py", str(number), line.rpartition("  # ")[2])
        for number, line in enumerate(SAMPLE.splitlines(), 1)
        if "  # " in line
    }
    reported = set(re.findall(r"^(.+?):(\d+): error: .*\[([\w-]+)\]$", result.stdout, re.M))
    assert reported == planted, result.stdout + result.stderr
