"""An altered library is like one that was built that way, and has lost nothing."""

import copy
import threading
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from generate import EVERY, SIZES, draw_case, draw_query

import dacl

SHIRTS = [
    {"sku": "a", "price": 10, "size": "S", "zip": 101, "note": "new", "kind": "tee"},
    {"sku": "b", "price": 20, "size": "M", "zip": 102, "note": "old", "kind": "polo"},
    {"sku": "c", "price": 40, "size": "L", "zip": 909, "note": None, "kind": "tee"},
]


@pytest.fixture
def shirts(make):
    return make(SHIRTS, id="sku", target="kind", ignore=["note"], k=2)


def answer(library, query):
    matches = library.retrieve(query, 30)
    return matches.ids.tolist(), matches.distances.tolist()


def everything(library):
    return list(library.items()), library.options, library.schema, answer(library, {"price": 12})


def another_measure(rng, name):
    """One that takes the same values."""
    measure, draw = EVERY[name]
    alike = [other for other, same in EVERY.values() if same is draw]
    if isinstance(measure, dacl.Ordinal):
        alike = [dacl.Nominal(), dacl.Ordinal(["xxs", *SIZES[::-1]])]
    elif isinstance(measure, dacl.Numeric | dacl.Words):
        alike += [dacl.Nominal()]
    return replace(alike[rng.integers(len(alike))], weight=float(rng.integers(1, 4)))


@pytest.mark.parametrize("seed", range(16))
def test_random_alterations_equal_a_fresh_library(make, seed):
    rng = np.random.default_rng(seed)
    spare = rng.permutation(list(EVERY)).tolist()
    measures = {name: EVERY[name][0] for name in (spare.pop() for _ in range(5))}
    cases = {i: draw_case(rng, list(measures)) for i in range(150)}
    ignored, metric = {"stock"}, "manhattan"
    library = make(list(cases.values()), target="label", ignore=["stock"], attributes=measures)
    for _ in range(6):
        new = [draw_case(rng, list(measures)) for _ in range(30)]
        cases.update(zip(library.retain_many(new).tolist(), new, strict=True))
        library.forget(gone := [max(cases), *rng.choice(sorted(cases)[:-1], 9, False).tolist()])
        dropped, ignoring, changed, back = rng.permutation(list(measures)).tolist()[:4]
        added, metric = spare.pop(), str(rng.choice(["manhattan", "euclidean"]))
        measures |= {changed: another_measure(rng, changed), added: EVERY[added][0]}
        again = {back: None} if back in ignored else {}
        sizes, next_id = getattr(library, "sizes", None), library.next_id
        library.alter(
            attributes={changed: measures[changed]} | again,
            add={added: measures[added]},
            ignore=[ignoring],
            drop=[dropped],
            metric=metric,
        )
        del measures[dropped]
        ignored = (ignored | {ignoring}) - {changed, back, dropped}
        cases = {
            i: {name: value for name, value in case.items() if name != dropped}
            for i, case in cases.items()
            if i not in gone
        }
        compared = {name: each for name, each in measures.items() if name not in ignored}
        fresh = dacl.CaseLibrary(target="label", ignore=ignored, attributes=compared, metric=metric)
        fresh.retain_many(list(cases.values()), ids=list(cases))
        assert (getattr(library, "sizes", None), library.next_id) == (sizes, next_id)
        assert (library.attributes, library.ranges) == (compared, fresh.ranges)
        np.testing.assert_equal(dict(library.items()), dict(fresh.items()))
        for each in (library, copy.copy(library)):
            query = draw_query(rng, list(compared))
            ids, distances = answer(fresh, query)
            assert answer(each, query) == (ids, pytest.approx(distances, abs=1e-12))
            assert each.predict(query, k=3) == fresh.predict(query, k=3)


@pytest.mark.parametrize("old", EVERY)
def test_any_measure_takes_or_refuses_stored_values_as_it_would_a_table(old):
    rng = np.random.default_rng(0)
    table = {"v": [draw_case(rng, [old])[old] for _ in range(25)]}
    original = dacl.CaseLibrary(table, attributes={"v": EVERY[old][0]})
    for measure in (replace(each, weight=1) for each, _ in EVERY.values()):
        library, outcomes = copy.copy(original), []
        for step in ("build", "alter"):
            try:
                if step == "build":
                    made = dacl.CaseLibrary(table, attributes={"v": measure})
                else:
                    library.alter(attributes={"v": measure})
                    made = library
                outcomes.append(dict(made.items()))
            except ValueError as error:
                outcomes.append(str(error).replace("row ", "case ", 1))
        np.testing.assert_equal(*outcomes)


def test_what_is_not_named_is_kept(shirts):
    shirts.set_weights({"price": 3})
    shirts.set_weights({"zip": 0.5}, fixed=False)
    shirts.metadata = {"owner": "me"}
    earlier = shirts.retrieve({"price": 12, "size": "M"})
    shown = repr(earlier.explain())
    measures = {"price": dacl.Numeric(span=5), "zip": dacl.Nominal, "size": dacl.Nominal(weight=2)}
    shirts.alter(attributes=measures, drop="note")
    assert shirts.weights == {"price": 3, "size": 2, "zip": 0.5}
    assert [each.weight_is_fixed for each in shirts.attributes.values()] == [True, True, False]
    assert (shirts.k, shirts.metadata, list(shirts)) == (2, {"owner": "me"}, ["a", "b", "c"])
    assert (repr(earlier.explain()), earlier.cases[0]) == (shown, SHIRTS[1])
    with pytest.raises(ValueError, match="unknown column 'note'"):
        shirts.retain({"sku": "d", "note": "x"})
    with pytest.raises(ValueError, match="duplicate"):
        shirts.retain({"sku": "a"})


def test_an_ordinal_is_extended(shirts):
    shirts.alter(attributes={"size": dacl.Ordinal(["S", "M", "L"])})
    with pytest.raises(ValueError, match="not one of its levels"):
        shirts.retain({"sku": "d", "size": "XS"})
    shirts.alter(attributes={"size": dacl.Ordinal(["XS", "S", "M", "L", "XL"])})
    shirts.retain({"sku": "d", "size": "XS"})
    assert answer(shirts, {"size": "XS"}) == (["d", "a", "b", "c"], [0, 0.25, 0.5, 0.75])


def test_a_column_that_is_compared_again_has_its_measure_and_weight(shirts):
    shirts.alter(attributes={"size": dacl.Ordinal(["S", "M", "L"]), "zip": dacl.Nominal(weight=2)})
    before = everything(shirts)
    shirts.alter(ignore=["size", "zip"])
    assert list(shirts.attributes) == ["price"]
    assert shirts.retrieve({"price": 1}, where={"size": ("M", "L")}).ids.tolist() == ["b", "c"]
    shirts = copy.copy(shirts)
    shirts.alter(attributes={"size": None, "zip": None})
    assert everything(shirts) == before


@pytest.mark.parametrize("name", EVERY)
def test_an_ignored_column_keeps_whatever_it_is_given(name):
    rng = np.random.default_rng(0)
    cases = [draw_case(rng, [name]) for _ in range(30)]
    library = dacl.CaseLibrary(cases, attributes={name: EVERY[name][0]})
    library.alter(ignore=[name])
    if not EVERY[name][0].measure().closed:
        for odd in ("odd", 1.5, {"a": [1]}, (1000, 0), [[1], [2]]):
            assert library[library.retain({name: odd})] == {name: odd}
    assert library.describe().columns[name].role == "ignored"
    library.alter(metric="euclidean")
    library.forget([i for i in library if i >= 30])
    library.alter(attributes={name: None})
    assert library.attributes[name] == EVERY[name][0]


def test_none_stands_for_the_measure_that_the_values_suggest(make):
    table = {
        "x": [1, 2, 3],
        "text": ["the fan is very loud", "no light on the panel", "it smells of hot dust"],
        "day": [date(2024, 1, d) for d in (1, 2, 9)],
        "vector": [np.array([1.0, 2, n]) for n in range(3)],
        "y": list("aab"),
    }
    library = make(table, target="y", ignore=["text", "day", "vector"])
    library.alter(attributes=dict.fromkeys(["text", "day", "vector"]), add={"later": None})
    assert library.attributes == make(table, target="y").attributes
    library.alter(attributes={"day": dacl.Numeric(span=timedelta(2))})
    assert answer(library, {"day": date(2024, 1, 1)})[1] == [0, 0.5, 1]
    library.revise(0, {"later": "red"})
    assert library.attributes["later"] == dacl.Nominal()


def test_the_types_of_a_frame_outlast_ignoring():
    pd = pytest.importorskip("pandas")
    grade = pd.Categorical(["b", "a"], ["a", "b"], ordered=True)
    frame = pd.DataFrame({"x": [1, 2], "size": grade, "zip": pd.Categorical([7, 9]), "y": grade})
    library = dacl.CaseLibrary(frame, target="y", ignore=["size", "zip"])
    library.alter(attributes={"size": None, "zip": None, "y": dacl.Ordinal(["a", "b", "c"])})
    assert library.attributes == dacl.CaseLibrary(frame, target="y").attributes
    assert library[library.retain({"y": "c"})] == {"y": "c"}


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({"attributes": {"size": dacl.Ordinal(["S", "M"])}}, "case 'c', column 'size': 'L' is not"),
        ({"attributes": {"note": dacl.Numeric()}}, "case 'a', column 'note': 'new' is not a num"),
        ({"attributes": {"price": dacl.Words()}}, "case 'a', column 'price': 10 "),
        ({"attributes": {"price": dacl.Location()}}, "case 'a', column 'price': 10 "),
        ({"attributes": {"size": dacl.Vector()}}, "case 'a', column 'size': 'S' "),
        ({"attributes": {"prize": dacl.Numeric()}}, "unknown column 'prize'; did you mean"),
        ({"attributes": {"kind": dacl.Nominal()}}, "the target column"),
        ({"attributes": {"price": 3}}, "must be such as"),
        ({"drop": ["sku"]}, "the id column"),
        ({"ignore": ["kind"]}, "the target column"),
        ({"drop": ["size"], "ignore": ["size"]}, "both dropped and kept"),
        ({"drop": ["size", "zip"], "ignore": ["price"]}, "no column is left"),
        ({"attributes": {"zip": dacl.Nominal(weight=0)}, "drop": ["size", "price"]}, "all be zero"),
        ({"add": {"size": dacl.Nominal()}}, "already"),
        ({"add": ["colour"]}, "must be a dict"),
        ({"metric": "cosine", "drop": ["zip"]}, "metric"),
    ],
)
def test_an_alteration_that_cannot_be_met_changes_nothing(shirts, wanted, message):
    before = everything(shirts)
    with pytest.raises((ValueError, TypeError), match=message):
        shirts.alter(**wanted)
    assert everything(shirts) == before


def test_a_case_is_named_by_its_number_and_not_by_its_row(make):
    library = make({"x": ["a", "b", "z"], "y": list("pqp")}, target="y")
    library.forget(0)
    with pytest.raises(ValueError, match="case 2, column 'x': 'z'"):
        library.alter(attributes={"x": dacl.Ordinal(["a", "b"])})


def test_an_mcl_keeps_its_groups_and_their_indexes():
    library = dacl.MCL(SHIRTS, group_by="zip")
    library.set_index(102, leaf_size=3)
    library.alter(attributes={"zip": dacl.Nominal()}, drop=["price"])
    assert library.sizes == {101: 1, 102: 1, 909: 1}
    assert library.meta_case(102).index["leaf_size"] == 3
    with pytest.raises(ValueError, match="groups the cases"):
        library.alter(drop=["zip"])


def test_a_dacl_keeps_its_meta_cases_policies_and_what_drift_learned():
    rng, events = np.random.default_rng(0), []
    x = rng.random((900, 3)) + rng.integers(3, size=(900, 1)) * 5
    cases = [{"noise": a, "other": b, "x": c, "y": bool(c % 1 > 0.5)} for a, b, c in x.tolist()]
    stream = dacl.DACL(target="y", max_cases=500, forgetting="least_useful", on_event=events.append)
    stream.test_then_train(cases[:800])
    members = {each.id: each.ids.tolist() for each in stream.meta_cases}
    rule, heard = stream.prediction_rule, len(events)
    stream.alter(drop=["noise"], add={"colour": dacl.Nominal()})
    assert {each.id: each.ids.tolist() for each in stream.meta_cases} == members
    assert stream.prediction_rule.weights["x"] == rule.weights["x"] != 1
    assert (stream.arrivals, len(events)) == (800, heard)
    twin = copy.copy(stream)
    for each in (stream, twin):
        each.feedback(799)
        each.test_then_train([{"x": case["x"], "y": case["y"]} for case in cases[800:]])
    assert (len(stream), stream.sizes, list(stream)) == (500, twin.sizes, list(twin))
    stream.on_event = lambda event: stream.alter(metric="euclidean")
    with pytest.raises(RuntimeError, match="middle of another change"):
        stream.forget(list(stream))


def test_a_subclass_keeps_its_own_fields():
    class Shop(dacl.CaseLibrary):
        def __init__(self, owner):
            super().__init__(SHIRTS)
            self.owner, self._secret = owner, 1

    shop = Shop("me")
    shop.alter(drop=["note"])
    assert (shop.owner, shop._secret) == ("me", 1)


def test_other_threads_go_on_through_alterations(make):
    table = {"n": np.arange(300), "x": np.arange(300.0), "y": np.arange(300) % 2 > 0}
    library, done, failures = make(table, id="n", target="y"), threading.Event(), []

    def repeat(step):
        try:
            while not done.is_set():
                step()
        except BaseException as error:
            failures.append(error)

    def read():
        assert library.retrieve({"x": 7}, 1).ids.tolist() == [7]
        assert library.predict_many({"x": [7, 8]}, k=1).tolist() == [True, False]
        if hasattr(library, "sizes"):
            assert library.meta_case_of({"x": 7}) is not None

    def write():
        written.append(1000 + len(written))
        library.upsert([{"n": written[-1], "x": written[-1], "y": True}])

    written = []
    threads = [threading.Thread(target=repeat, args=[step]) for step in (read, write)]
    for thread in threads:
        thread.start()
    for _ in range(25):
        library.alter(add={"at": dacl.Location()}, metric="euclidean")
        library.alter(drop=["at"], metric="manhattan")
    done.set()
    for thread in threads:
        thread.join()
    assert (failures, list(library)) == ([], [*range(300), *written])
