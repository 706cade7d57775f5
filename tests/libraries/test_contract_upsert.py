"""`upsert` does what `revise` and `retain` would, all or none."""

import copy
import threading
from decimal import Decimal

import numpy as np
import pytest
from generate import EVERY, draw_case, draw_query
from oracle import scan

import dacl

SHOP = [
    {"sku": "a", "price": 10, "colour": "red", "kind": "hat"},
    {"sku": "b", "price": Decimal("20.5"), "colour": "blue", "kind": "cap"},
    {"sku": "c", "price": 10, "colour": "red", "kind": "hat"},
]


@pytest.fixture
def shop(make):
    return make(SHOP, id="sku", target="kind")


def everything(library):
    matches = library.retrieve({"price": 12, "colour": "red"}, 50)
    found = matches.ids.tolist(), matches.distances.tolist()
    state = library.next_id, library.columns, sorted(library.categories("colour"))
    return repr(list(library.items())), found, state, getattr(library, "sizes", None)


@pytest.mark.parametrize("seed", range(12))
def test_random_upserts_leave_what_a_scan_of_a_dict_finds(make, seed):
    rng = np.random.default_rng(seed)
    names = rng.choice(list(EVERY), 4, replace=False).tolist()
    cases = {f"s{i}": {"sku": f"s{i}"} | draw_case(rng, names) for i in range(80)}
    attributes = {name: EVERY[name][0] for name in names}
    options = {"id": "sku", "target": "label", "ignore": ["stock"], "leaf_size": 6}
    library = make(list(cases.values()), attributes=attributes, **options)
    for _ in range(8):
        rows = []
        for number in rng.choice(200, rng.choice([1, 5, 90]), replace=False):
            drawn = draw_case(rng, names) if rng.random() < 0.8 else cases.get(f"s{number}", {})
            rows.append({n: v for n, v in drawn.items() if rng.random() < 0.8})
            rows[-1]["sku"] = f"s{number}"
        with pytest.raises(ValueError, match="duplicate"):
            library.upsert([*rows, rows[0]])
        assert library.upsert(rows).tolist() == [row["sku"] for row in rows]
        for row in rows:
            cases[row["sku"]] = cases.get(row["sku"], {}) | row
        library.forget(gone := str(rng.choice(list(cases))))
        del cases[gone]
        assert list(library) == list(cases)
        query = draw_query(rng, names)
        distances, ids = scan(cases, library.attributes, query, 10)
        matches = library.retrieve(query, 10)
        assert matches.ids.tolist() == ids
        assert matches.distances == pytest.approx(distances, abs=1e-11)
    fresh = dacl.CaseLibrary(list(cases.values()), attributes=attributes, **options)
    for sku, case in fresh.items():
        np.testing.assert_equal(library[sku], case)


def test_a_case_keeps_its_place_and_what_its_row_leaves_out(shop):
    shop.upsert(
        [{"sku": "d", "price": 10}, {"sku": "b", "colour": None}, {"sku": "a", "price": 11}]
    )
    shop.upsert({"sku": ["a"], "price": [10]})
    assert shop["b"] == SHOP[1] | {"colour": None}
    assert type(shop["b"]["price"]) is Decimal
    assert shop.retrieve({"price": 10}, 3).ids.tolist() == ["a", "c", "d"]
    assert (shop.next_id, shop.upsert([]).tolist()) == (4, [])


def test_a_frame_and_an_equal_id_of_another_type(make):
    pd = pytest.importorskip("pandas")
    library = make({"n": [7, 8], "x": [1.0, 2.0], "y": ["p", "q"]}, id="n", target="y")
    assert library.upsert(pd.DataFrame({"n": [9, 7], "x": [5, np.nan]})).tolist() == [9, 7]
    library.upsert([{"n": 8.0, "x": 3}])
    assert repr(library[8]) == "{'n': 8, 'x': 3, 'y': 'q'}"
    assert np.isnan(library[7]["x"])


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ({"sku": "a"}, "row 2, column 'sku': the id 'a' is a duplicate"),
        ({"sku": "new"}, "row 2, column 'sku': the id 'new' is a duplicate"),
        ({"price": 1}, "row 2, column 'sku': every case needs an id"),
        ({"sku": "c", "price": "dear"}, "row 2, column 'price': 'dear' is not a number"),
        ({"sku": "c", "prize": 1}, "unknown column 'prize'"),
    ],
)
def test_a_bad_row_changes_nothing(shop, last, message):
    before = everything(shop)
    with pytest.raises(ValueError, match=message):
        shop.upsert([{"sku": "a", "colour": "pink"}, {"sku": "new", "price": 99}, last])
    assert everything(shop) == before


def test_ids_are_needed(make, shop):
    with pytest.raises(ValueError, match=r"no column of ids.*id="):
        make(SHOP, target="kind").upsert(SHOP)
    with pytest.raises(ValueError, match="lacks the column 'sku'"):
        shop.upsert([{"price": 1}])


@pytest.mark.parametrize("kind", [dacl.CaseLibrary, dacl.MCL, dacl.DACL])
def test_a_library_that_began_empty_takes_new_columns(kind):
    library = kind(id="sku", target="kind")
    library.upsert(SHOP)
    before = everything(library)
    with pytest.raises(ValueError, match="duplicate"):
        library.upsert([{"sku": "a", "kg": 1}, {"sku": "a"}])
    assert everything(library) == before
    library.upsert([{"sku": "b", "kg": 1}])
    assert library["b"] == SHOP[1] | {"kg": 1}


@pytest.mark.parametrize("last", ["c", "new"])
def test_revisions_are_undone_if_an_mcl_runs_out_of_sub_libraries(last):
    crowd = [{"sku": i, "price": i % 9, "kind": f"k{i}"} for i in range(9_998)]
    library = dacl.MCL([*SHOP, *crowd], id="sku", target="kind")
    before = everything(library)
    rows = [
        {"sku": "b", "price": 3, "colour": "pink", "kind": "hat"},
        {"sku": "a", "price": Decimal(7), "kind": "one"},
        {"sku": last, "kind": "too many"},
    ]
    with pytest.raises(ValueError, match="more than 10,000"):
        library.upsert(rows)
    assert everything(library) == before


class Picky:
    def keep(self, arrival):
        if arrival.case["price"] < 0:
            raise KeyboardInterrupt
        return arrival.case["price"] != 13


def test_a_dacl_may_decline_new_cases_and_goes_back_if_a_policy_fails(tmp_path):
    def new():
        return dacl.DACL(SHOP, id="sku", target="kind", retention=Picky(), max_cases=4)

    with dacl.open(tmp_path / "f", create=new, retention=Picky()) as library:
        rows = [{"sku": "d", "price": 13}, {"sku": "c", "price": 13}]
        assert library.upsert(rows).tolist() == [None, "c"]
        before, twin = everything(library), copy.copy(library)
        rows = [{"sku": "a", "price": 1}, *({"sku": str(n), "price": n} for n in (2, 3, 4, -1))]
        with pytest.raises(KeyboardInterrupt):
            library.upsert(rows)
        assert everything(library) == before
        assert everything(dacl.load(tmp_path / "f", retention=Picky())) == before
        library.upsert(rows[:-1]), twin.upsert(rows[:-1])
        assert everything(dacl.load(tmp_path / "f", retention=Picky())) == everything(twin)


def test_readers_see_all_of_a_table_or_none(make):
    def table(turn):
        size = 200 + turn
        return {"n": np.arange(size), "x": np.full(size, turn), "y": np.arange(size) % 2 > 0}

    library = make(table(0), id="n", target="y")
    writer = threading.Thread(target=lambda: [library.upsert(table(t)) for t in range(1, 150)])
    writer.start()
    while writer.is_alive():
        values = library.to_columns()["x"].tolist()
        assert set(values) == {len(values) - 200}
    assert len(library) == 349


def test_an_id_of_another_type_is_refused(make):
    library = make({"key": [1, 2], "p": [1, 2], "y": ["a", "b"]}, id="key", target="y")
    with pytest.raises(ValueError, match="row 1, column 'key': '2' is of type str"):
        library.upsert([{"key": 1, "p": 7}, {"key": "2", "p": 9}])
    assert [case["p"] for _, case in library.items()] == [1, 2]


def test_a_float32_that_is_written_back_stays_one(make):
    library = make(
        {"key": [1, 2], "p": np.float32([19.99, 20.1]), "y": ["a", "b"]}, id="key", target="y"
    )
    library.upsert([library[2]])
    library.revise(1, library[1])
    assert library.retrieve({"p": 0}, where={"p": [19.99, 20.1]}).ids.tolist() == [1, 2]
