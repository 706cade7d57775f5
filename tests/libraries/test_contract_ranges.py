"""One wild value must not switch its column off."""

import datetime as dt
import pickle

import numpy as np
import pytest

import dacl


def usual_range(values):
    """The rule, in plain numpy."""
    values = values[~np.isnan(values)]
    low, high = np.quantile(values, [0.1, 0.9])
    if len(values) >= 20 and low < high:
        values = values[(values >= low - 5 * (high - low)) & (values <= high + 5 * (high - low))]
    return values.min(), values.max()


@pytest.mark.parametrize("size", [5, 19, 20, 21, 200, 3000])
def test_the_range_of_a_table_leaves_out_its_wild_values(make, size):
    rng = np.random.default_rng(size)
    table = {
        "plain": rng.normal(size=size),
        "tails": rng.standard_cauchy(size),
        "skewed": rng.lognormal(0, 2, size),
        "junk": np.where(np.arange(size) % 50 == 3, 888_888, rng.integers(100, size=size)) * 1.0,
        "blanks": np.where(np.arange(size) % 3 == 1, np.nan, rng.standard_cauchy(size)),
    }
    library = make(table)
    ranges = {name: usual_range(values) for name, values in table.items()}
    assert library.ranges == ranges
    for row in range(min(size, 30)):
        query = {name: values[row] + 0.1 for name, values in table.items() if name != "blanks"}
        local = [
            np.minimum(1, np.abs(table[name] - x) / np.ptp([*ranges[name], x]))
            for name, x in query.items()
        ]
        assert library.retrieve(query).distances == pytest.approx(np.sort(np.mean(local, 0))[:5])


def test_ranges_are_in_the_columns_own_units_and_only_where_they_count(make):
    days = [dt.date(2030, 1, 1) + dt.timedelta(day) for day in range(30)] + [dt.date(1, 1, 1)]
    table = {name: range(31) for name in ("spanned", "bounded", "ignored", "y", "stepped")}
    attributes = {
        "spanned": dacl.Numeric(span=3),
        "bounded": dacl.Numeric(bounds=(-5, 10), tolerance=1),
        "stepped": dacl.Threshold(1),
    }
    library = make(table | {"day": days}, target="y", ignore=["ignored"], attributes=attributes)
    assert library.ranges == {
        "bounded": (-5, 30),
        "day": (dt.datetime(2030, 1, 1), dt.datetime(2030, 1, 30)),
    }


def test_a_column_that_is_mostly_one_value_is_judged_by_its_others(make):
    rare = np.zeros(1000)
    rare[:50] = np.arange(1, 51)
    assert make({"x": rare}).ranges["x"] == (0, 50)
    rare[50] = 777_777
    assert make({"x": rare}).ranges["x"] == (0, 50)
    rare[:45] = 0
    assert make({"x": rare}).ranges["x"] == (0, 777_777)


@pytest.mark.parametrize("seed", range(4))
def test_the_ends_follow_every_change_and_survive_a_copy(make, seed):
    rng = np.random.default_rng(seed)

    def draw():
        return {"x": float(rng.choice([rng.integers(500), 5e6, -5e6], p=[0.97, 0.02, 0.01]))}

    cases = dict(enumerate(draw() for _ in range(400)))
    libraries = [make(list(cases.values()), leaf_size=4)]
    for step in range(1500):
        action, case, chosen = rng.random(), draw(), int(rng.choice(list(cases)))
        if action < 0.2:
            chosen = min(cases, key=lambda i: abs(cases[i]["x"]))
        for library in libraries:
            if action < 0.4:
                library.forget(chosen)
            elif action < 0.6:
                library.revise(chosen, case)
            else:
                chosen = library.retain(case)
        cases[chosen] = case
        if action < 0.4:
            del cases[chosen]
        usual = [each["x"] for each in cases.values() if abs(each["x"]) < 1e6]
        assert [each.ranges["x"] for each in libraries] == [(min(usual), max(usual))] * len(
            libraries
        )
        if step == 700:
            libraries.append(pickle.loads(pickle.dumps(libraries[0])))


def test_a_copy_goes_on_to_set_the_same_fences(make):
    values = np.random.default_rng(0).standard_cauchy(9000).tolist()
    library = make({"x": values[:3000]})
    library.forget(range(0, 3000, 3))
    copy = pickle.loads(pickle.dumps(library))
    for x in values[3000:]:
        library.retain({"x": x})
        copy.retain({"x": x})
        assert copy.ranges == library.ranges


def test_a_wild_value_among_the_first_of_a_stream_is_found(make):
    library = make()
    for x in [1, 888_888, *range(2, 20)]:
        library.retain({"x": x})
    assert library.ranges["x"] == (1, 19)
    library.forget(range(5, 20))
    assert library.ranges["x"] == (1, 888_888)


def test_a_rising_or_shifted_column_is_followed(make):
    rng = np.random.default_rng(0)
    library = make()
    for step in range(3000):
        library.retain({"clock": step, "level": rng.random() + (1000 if step >= 2500 else 0)})
        assert library.ranges["clock"] == (0, step)
        if step in (2600, 2999):
            assert (library.ranges["level"][1] > 1000) == (step == 2999)


def test_wild_values_count_once_the_usual_ones_have_gone(make):
    library = make({"x": [*range(950), *range(100_000, 100_050)]})
    assert library.ranges["x"] == (0, 949)
    library.forget(range(950))
    assert library.ranges["x"] == (100_000, 100_049)


def test_pruning_keeps_the_ranges(make):
    x = np.random.default_rng(0).lognormal(0, 2, 2000)
    library = make({"x": x, "y": x > 1}, target="y")
    before = library.ranges
    assert len(library.prune()) > 1500
    assert library.ranges == before


def tuned_error(train, test, target):
    library = dacl.CaseLibrary(train, target=target)
    library.tune()
    return np.abs(library.predict_many(test) - test[target]).mean()


@pytest.mark.parametrize("count", [1, 60])
def test_junk_in_a_column_that_matters_costs_little_after_tuning(count):
    rng = np.random.default_rng(0)
    columns = dict(zip("abcd", rng.normal(size=(4, 5000)), strict=True))
    columns["y"] = 3 * columns["a"] + np.sin(columns["b"]) + rng.normal(0, 0.3, 5000)
    train, test = ({n: v[part].copy() for n, v in columns.items()} for part in np.s_[:3000, 3000:])
    clean = tuned_error(train, test, "y")
    train["a"][:count] = 999_999
    assert tuned_error(train, test, "y") < 1.05 * clean


@pytest.mark.parametrize("share", [0, 0.02])
def test_so_does_junk_in_a_public_table(table, share):
    flights = table("everyday/openintro_nycflights").sample(frac=1, random_state=0)
    train, test, target = flights[:8000].copy(), flights[8000:12_000], flights.columns[-1]
    clean = tuned_error(train, test, target)
    train.iloc[: max(1, int(share * 8000)), train.columns.get_loc("dep_delay")] = 999_999
    assert tuned_error(train, test, target) < 1.1 * clean


@pytest.mark.parametrize("shape", ["mostly missing", "mostly zero"])
def test_a_wild_value_among_few_others_in_a_stream(make, shape):
    values = [0] * 950 + [1] * 49
    if shape == "mostly missing":
        values = [None if i % 100 else i // 100 % 2 for i in range(5000)]
    library = make([{"x": 0, "v": 0}])
    for value in [*values, 999999]:
        library.retain({"x": 0, "v": value})
    assert library.ranges["v"] == (0, 1)


@pytest.mark.parametrize("one_by_one", [False, True])
def test_a_wild_value_does_not_move_a_meta_case(one_by_one):
    cases = [{"a": a, "y": "low" if a < 50 else "high"} for a in range(100)]
    cases[70:70] = [{"a": 999999, "y": "low"}, {"a": -999999, "y": "junk"}]
    library = dacl.MCL(cases[:1] if one_by_one else cases, target="y")
    for case in cases[1:] * one_by_one:
        library.retain(case)
    for each in (library, pickle.loads(pickle.dumps(library))):
        means = {meta_case.id: meta_case.centre["a"] for meta_case in each.meta_cases}
        assert means == {"low": 24.5, "high": 74.5, "junk": -999999}
        assert each.predict({"a": 10}, probe=1) == "low"
    library.forget(70)
    assert library.meta_cases[0].centre["a"] == 24.5


def test_the_meta_cases_of_a_stream_follow_its_fences():
    rng = np.random.default_rng(0)
    library = dacl.DACL(max_cases=400, max_libraries=3)
    for turn, x in enumerate((rng.standard_cauchy(3000) * np.linspace(1, 30, 3000)).tolist()):
        library.retain({"x": x})
        if turn % 100 == 99:
            low, high = library.ranges["x"]
            for meta_case in library.meta_cases:
                values = np.array([library[i]["x"] for i in meta_case.ids])
                tame = values[(low <= values) & (values <= high)]
                mean = tame.mean() if 2 * len(tame) > len(values) else values.mean()
                assert meta_case.centre["x"] == pytest.approx(mean)


@pytest.mark.parametrize(
    "measure", [dacl.Numeric(span=200), dacl.Exponential(9), dacl.Location(50)]
)
def test_nor_does_it_under_a_measure_with_a_scale_of_its_own(measure):
    x = [*range(40), 999999, *range(100, 140)]
    if isinstance(measure, dacl.Location):
        x = [(0, 0) if each > 200 else (50 + each / 1000, 9 + each % 2 / 100) for each in x]
    table = {"x": x, "y": ["a"] * 41 + ["b"] * 40}
    library = dacl.MCL(table, target="y", attributes={"x": measure})
    assert library.centres["a"]["x"] == pytest.approx(np.mean(x[:40], axis=0), abs=1e-3)
