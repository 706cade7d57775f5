"""The routes answer as the library does, and refuse what they must."""

import enum
import json
import os
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePosixPath
from uuid import UUID

import numpy as np
import pytest
from servers import TOKEN, flats

import dacl
from dacl.results.as_json import plain

pytest.importorskip("dacl.serve", exc_type=ImportError)
from fastapi import FastAPI
from fastapi.testclient import TestClient

from dacl.cli.model import arguments_of, new_library
from dacl.cli.options import Design, Reading

QUERY = {"query": {"area": 50}}
JSON = {"content-type": "application/json"}


class Client(TestClient):
    def __init__(self, library, **options):
        super().__init__(dacl.serve.app(library, **options), "http://127.0.0.1:8000")
        self.library = library

    def ask(self, verb, status=200, **body):
        response = self.post(f"/{verb}", json=body)
        assert response.status_code == status, response.text
        return response.json()


@pytest.fixture(scope="module")
def client():
    with Client(flats()) as shared:
        yield shared


@pytest.mark.parametrize("name", flats().attributes)
def test_every_kind_of_value_can_be_asked_as_it_was_given(client, name):
    query = {name: client.library["F7"][name]}
    matches = client.library.retrieve(query, 4)
    found = client.ask("retrieve", query=plain(query), k=4, explain=True)
    assert found["matches"] == matches.as_dict()["matches"]
    assert [r["distance"] for r in found["reasons"]] == [r.distance for r in matches.explain()]


@pytest.mark.parametrize(
    "options",
    [
        {"weights": {"area": 3}, "exclude": ["F3"], "prefer": {"fee": "low"}},
        {"distinct": "view", "search": "scan", "exclude": "F3"},
        {"diversity": 0.7, "k": None},
        {"radius": 0.3},
        {"where": {"built": {">=": date(2000, 1, 1)}, "view": {"not": ["Park"]}}},
        {"where": [{"extras": {"all": ["bath"]}}, {"place": {"within": [[52, 13.4], 3]}}]},
        {"where": {"commute": {">": timedelta(hours=1)}, "opens": {"<": time(17)}}},
        {"where": {"seen": {"<": datetime(2024, 1, 3, tzinfo=UTC)}, "lift": True}},
        {"where": {"fee": 0.25, "grade": {"<=": "B"}, "built": {"missing": False}}},
    ],
    ids=str,
)
def test_keywords_are_the_librarys_own(client, options):
    query = {"area": 50, "view": "park"}
    expected = client.library.retrieve(query, **options).as_dict()
    assert expected["matches"]
    assert client.ask("retrieve", query=query, **plain(options)) == expected


def test_text_is_read_as_on_the_command_line_but_never_respelled(client):
    typed = {"area": "50", "commute": "PT20M", "place": "52.1, 13.4", "extras": "bath, cellar"}
    meant = {"area": 50, "commute": 1200, "place": [52.1, 13.4], "extras": ["bath", "cellar"]}
    assert client.ask("retrieve", query=typed) == client.ask("retrieve", query=meant)
    assert client.ask("retrieve", query={"view": "YARD"})["matches"][0]["distance"] == 1


@pytest.mark.parametrize("text", ["5 kg", "$5", "5%"])
def test_a_unit_that_a_column_is_not_known_to_have_is_refused(text):
    table, attributes = {"grams": [5, 5000], "later": [None, None]}, {"later": dacl.Numeric()}
    client = Client(library := dacl.CaseLibrary(table, attributes=attributes), write=True)
    for verb, body in [
        ("retrieve", {"query": {"grams": text}}),
        ("retrieve", {"query": {"grams": 1}, "where": {"grams": {"<": text}}}),
        ("retain", {"case": {"grams": text}}),
        ("retain", {"case": {"later": text}}),
    ]:
        assert "has no known unit" in client.ask(verb, 422, **body)["detail"]
    assert len(library) == 2


def test_the_unit_that_a_table_showed_is_taken_and_no_other(sh):
    Path("parcels.csv").write_text("mass,n\n5 g,1\n5000 g,2\n")
    sh("build parcels.csv")
    client = Client(dacl.load("parcels.dacl"))
    assert client.ask("retrieve", query={"mass": "5000 g"})["matches"][0]["id"] == 1
    assert "are in 'g'" in client.ask("retrieve", 422, query={"mass": "5 kg"})["detail"]


def test_the_other_queries(client):
    library, query, rows = client.library, {"area": 50}, [{"area": 50}, {}, {"view": "park"}]
    assert client.ask("similar", id="F2", k=2) == library.similar("F2", 2).as_dict()
    assert client.ask("next_question", query={}) == {"attribute": library.next_question({})}
    assert client.ask("reuse", query=query, coverage=0.8) == library.reuse(query).as_dict(0.8)
    distances, ids = library.retrieve_many(rows, 2)
    assert client.ask("retrieve_many", table=rows, k=2) == {
        "ids": [ids[0].tolist(), [], ids[2].tolist()],
        "distances": [distances[0].tolist(), [], distances[2].tolist()],
    }
    found = client.ask("predict_many", table=rows, coverage=0.8)
    assert found["values"] == plain(library.predict_many(rows))
    ends = np.transpose(library.predict_interval_many(rows, 0.8)).tolist()
    assert found["intervals"] == [ends[0], None, ends[2]]
    assert client.get("/describe").json() == library.describe().as_dict()
    listed = [plain({"id": name, "case": library[name]}) for name in ("F18", "F19")]
    assert client.get("/cases?offset=18&limit=5").json() == {"total": 20, "cases": listed}


def test_classes_get_probabilities():
    client, query = Client(flats(dacl.MCL, target="view")), {"area": 50}
    assert client.ask("reuse", query=query) == client.library.reuse(query).as_dict()
    (chances,) = client.ask("predict_many", table=[query])["probabilities"]
    assert chances == pytest.approx(client.library.predict_proba(query))


@pytest.mark.parametrize("kind", [dacl.CaseLibrary, dacl.DACL])
def test_a_case_that_was_given_can_be_stored_again(kind):
    client = Client(library := flats(kind), write=True)
    case = client.get("/case?id=F5").json()["case"]
    assert client.ask("retain", case=case | {"name": "new"}) == {"id": "new"}
    assert client.ask("similar", id="new", k=1)["matches"][0]["distance"] == pytest.approx(0)
    for name in ("fee", "built", "seen", "opens", "commute", "lift"):
        assert repr(library["new"][name]) == repr(library["F5"][name])
    client.ask("revise", id="new", changes={"built": "2030-01-02", "area": None, "fee": 0.1})
    assert plain(library["new"]) == case | {
        "name": "new",
        "built": "2030-01-02",
        "area": None,
        "fee": "0.1",
    }
    client.ask("upsert", table=[{"name": "F1", "area": 1}, {"name": "G", "area": 2}])
    assert client.ask("retain_many", table=[{"name": "H", "area": 3}]) == {"ids": ["H"]}
    assert [library[name]["area"] for name in ("F1", "G", "H")] == [1, 2, 3]
    client.ask("forget", ids=["G", "H", "new"])
    client.ask("set_weights", weights={"area": 4})
    assert (len(library), library.weights["area"]) == (20, 4)


Colour = enum.Enum("Colour", "RED GREEN BLUE")


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "a/b?", " x"],
        [1, 2**70, -3],
        [1, "one", "1x"],
        ["one", 1, 2.5],
        [1, "true", "1.0"],
        [UUID(int=n) for n in range(3)],
        [date(2024, 1, n) for n in (1, 2, 3)],
        [datetime(2024, 1, 1, n, tzinfo=UTC) for n in range(3)],
        [timedelta(seconds=n + 0.5) for n in range(3)],
        [Decimal("0.10"), Decimal("0.2"), Decimal(3)],
        [Fraction(1, n) for n in (2, 3, 4)],
        [("a", date(2024, 1, n)) for n in (1, 2, 3)],
        [b"a", b"\xff'", b"c"],
        [PurePosixPath(name) for name in "abc"],
        list(Colour),
    ],
    ids=lambda ids: type(ids[1]).__name__,
)
def test_ids_of_any_type(ids):
    library = dacl.CaseLibrary([{"key": key, "x": 1} for key in ids[:2]], id="key")
    client, (first, second, third) = Client(library, write=True), plain(ids)
    assert client.ask("retain", case={"key": third, "x": 2}) == {"id": third}
    assert list(library) == ids
    (match,) = client.ask("similar", id=first, exclude=[third])["matches"]
    assert match["id"] == second
    text = second if isinstance(second, str) else json.dumps(second)
    assert client.get("/case", params={"id": text}).json()["id"] == second
    client.ask("forget", ids=[second])
    assert list(library) == ids[::2]


def test_a_url_tells_an_integer_from_its_digits():
    client = Client(dacl.CaseLibrary({"key": ["1", 1, "2"], "x": [1, 2, 3]}, id="key"))
    found = [client.get("/case", params={"id": text}).json()["id"] for text in ("1", '"1"', "2")]
    assert found == [1, "1", "2"]


def test_a_value_is_not_taken_for_another():
    table = {"key": [7, 8], "zip": [1067, 2], "note": [5, "none"]}
    library = dacl.CaseLibrary(table, id="key", attributes={"zip": dacl.Nominal()}, ignore=["note"])
    client = Client(library, write=True)
    client.ask("forget", 404, ids=["007"])
    Client(dacl.CaseLibrary({"x": [1, 2]}), write=True).ask("forget", 404, ids=["01"])
    client.ask("revise", id="8", changes={"zip": "01067", "note": "007"})
    assert library[8] == {"key": 8, "zip": "01067", "note": "007"}
    # Another process could bring these types after the server has seen the columns.
    library.retain({"key": "7", "zip": "2"})
    assert client.ask("retrieve", query={"zip": "2"}, k=1)["matches"][0]["distance"] == 0
    client.ask("forget", ids=["7"])
    assert list(library) == [7, 8]
    Client(flats(), write=True).ask("revise", 422, id="F1", changes={"commute": True})


def check_round_trip(values, **options):
    """Each value can be asked, filtered on and stored as an answer spells it."""
    library = dacl.CaseLibrary({"x": [1, 2], "c": values}, **options)
    client, value = Client(library, write=True), library[1]["c"]
    where = {"c": {"all": list(value)} if library.schema["c"].holds == "tags" else {"in": [value]}}
    for asked in ({"query": {"c": value}}, {"query": {"x": 1}, "where": where}):
        assert client.ask("retrieve", **plain(asked)) == library.retrieve(**asked).as_dict()
    stored = library[client.ask("retain", case=plain(library[1]))["id"]]["c"]
    assert (set(stored) if isinstance(stored, list) else stored) == value


@pytest.mark.parametrize(
    "values",
    [
        [Decimal("0.1"), Decimal("1.234")],
        [("a", 1), ("b", 2)],
        [{UUID(int=1)}, {UUID(int=2)}],
        [{date(2024, 1, 1)}, {date(2024, 1, 2)}],
        [{Colour.RED}, {Colour.RED, Colour.BLUE}],
        np.array([1, 2], "M8[ns]"),
    ],
    ids=["decimals", "tuples", "UUID tags", "date tags", "enum tags", "nanoseconds"],
)
def test_values_that_json_has_no_type_for(values):
    check_round_trip(values)


@dataclass(frozen=True)
class Brand:
    name: str


class Maker:
    """pydantic cannot build one, and it equals only itself."""

    def __init__(self, name):
        self.name = name

    def __str__(self):
        return self.name


@pytest.mark.parametrize(
    "values",
    [
        [Brand("a"), Brand("b")],
        [Maker("a"), Maker("b")],
        [(1, Brand("a")), (1, Brand("b"))],
        [{Brand("a")}, {Brand("a"), Brand("b")}],
        [Maker("a"), Brand("b")],
        [Colour.RED, Colour.BLUE],
        [UUID(int=1), UUID(int=2)],
    ],
    ids=["dataclass", "class", "tuple", "tags", "mixed", "enum", "UUID"],
)
def test_ones_own_classes_are_matched_by_spelling_and_never_stored_as_text(values):
    check_round_trip(values)
    client = Client(library := dacl.CaseLibrary({"c": values}), write=True)
    new = {"c": ["new"] if isinstance(values[0], set) else "new"}
    assert "column 'c'" in client.ask("retain", 422, case=new)["detail"]
    assert "'new'" in client.ask("retrieve", 422, query=new)["detail"]
    assert len(library) == 2


def test_ones_own_classes_as_ids_beside_text_and_spelled_alike():
    makers = [Maker("a"), Maker("b"), Maker("b")]
    table = {"key": [Brand("a"), Brand("b"), Brand("c"), Brand("d")], "c": [*makers, "text"]}
    client = Client(library := dacl.CaseLibrary(table, id="key"), write=True)
    assert "2 different values" in client.ask("retrieve", 422, query={"c": "b"})["detail"]
    client.ask("revise", id=str(Brand("b")), changes={"c": "a"})
    client.ask("revise", id=str(Brand("c")), changes={"c": "more text"})
    assert [case["c"] for _, case in library.items()] == [makers[0], makers[0], "more text", "text"]
    client.ask("forget", 404, ids=["nobody"])
    client.ask("retain", 422, case={"key": "new"})


@pytest.mark.parametrize("values", [["a", "b"], [1, 2], np.array([1, 2], "M8[ns]")], ids=str)
def test_a_new_category_may_join_those_of_numpy(values):
    first, second = np.array(values)
    library = dacl.CaseLibrary({"c": [first]}, attributes={"c": dacl.Nominal()})
    Client(library, write=True).ask("retain", case={"c": plain(second)})
    assert library.retrieve({"c": second}).distances.tolist() == [0, 1]


def test_categories_of_pandas():
    pd = pytest.importorskip("pandas")
    nominal = {"c": dacl.Nominal()}
    check_round_trip(pd.period_range("2024-01", periods=2, freq="M"))
    check_round_trip(list(pd.cut([1, 9], 2)), attributes=nominal)
    check_round_trip(pd.date_range("2024-01-01", periods=2, tz="UTC"), attributes=nominal)
    check_round_trip(pd.date_range("2024-01-01", periods=2, freq="ns"), attributes=nominal)


def test_names_are_spelled_as_in_answers_and_no_other_way():
    table = {1: [1, 2], "1": [4, 3], ("a", "b"): [5, 6], datetime(2024, 1, 1): [7, 8]}
    client = Client(library := dacl.CaseLibrary(table))
    case = client.get("/case?id=0").json()["case"]
    assert client.ask("retrieve", query=case) == library.retrieve(library[0]).as_dict()
    client.ask("model", weights=dict.fromkeys(case, 2))
    Client(dacl.CaseLibrary({1: [1, 2]})).ask("retrieve", 422, query={"-1": 1})


def test_a_case_that_lacks_a_column_does_not_lend_its_name_to_another():
    client = Client(dacl.CaseLibrary([{0: 1, "0": 2}, {0: 3}]))
    assert client.get("/case?id=1").json()["case"] == {"0_": 3}
    assert client.get("/cases?offset=1").json()["cases"] == [{"id": 1, "case": {"0_": 3}}]


def test_names_that_are_numbers_and_text_that_is_not_unicode():
    client = Client(dacl.CaseLibrary({0: [1, 2], 1: ["\ud800", "b"]}))
    found = client.ask("retrieve", query={"0": 1}, weights={"0": 2}, where={"0": {"<": 2}})
    assert found["matches"][0]["case"] == {"0": 1, "1": "\ud800"}
    assert client.get("/case?id=1").json()["case"] == {"0": 2, "1": "b"}


def test_columns_that_come_or_change_later_are_followed():
    client = Client(library := dacl.CaseLibrary(), write=True)
    assert client.get("/form").json()["columns"] == []
    client.ask("retain", case={"day": "2024-01-31"})
    library.alter(add={"owner": dacl.Nominal()})
    client.ask("retrieve", query={"owner": str(UUID(int=1))})
    library.retain({"owner": UUID(int=1)})
    assert library[0] == {"day": date(2024, 1, 31)}
    found = client.ask("retrieve", query={"owner": str(UUID(int=1))}, k=1)
    assert [(match["id"], match["distance"]) for match in found["matches"]] == [(1, 0)]


@pytest.mark.parametrize(
    "body",
    [
        {"query": {"arae": 1}},
        {"query": {}},
        {"query": {"grade": "Z"}},
        {"query": {"photo": [1, 2]}},
        QUERY | {"k": 0},
        QUERY | {"search": "fast"},
        QUERY | {"where": {"area": {"~": 1}}},
    ],
    ids=str,
)
def test_a_bad_query_gets_the_librarys_message(client, body):
    with pytest.raises((ValueError, TypeError)) as raised:
        client.library.retrieve(**body)
    assert client.ask("retrieve", 422, **body) == {"detail": str(raised.value)}


@pytest.mark.parametrize(
    ("verb", "body", "status", "words"),
    [
        ("retrieve", QUERY | {"wehre": {}}, 422, "'where'"),
        ("retrieve", {}, 422, "query"),
        ("retrieve", QUERY | {"k": 1001}, 422, "1000"),
        ("retrieve", QUERY | {"where": [{"area": 1}] * 101}, 422, "100 tests"),
        ("retrieve", QUERY | {"k": 101, "diversity": 0.5}, 422, "at most 100"),
        ("retrieve", QUERY | {"radius": 1, "diversity": 0.5}, 422, "at most 100"),
        ("retrieve", {"query": {"seen": "2024-01-02T00:00:00"}}, 422, "time zones"),
        ("retrieve", {"query": {"built": "01/02/2024"}}, 422, "built"),
        ("retrieve", {"query": {"about": "x" * 4_000_000}}, 413, "4,000,000"),
        ("retrieve_many", {"table": [{}] * 1001}, 422, "1000"),
        ("retrieve_many", {"table": [{}], "workers": 64}, 422, "workers"),
        ("predict_many", {"table": [{}] * 1000, "k": 101}, 422, "100,000"),
        ("similar", {"id": "nobody"}, 404, "nobody"),
        ("model", {"weights": {"area": -1}}, 422, "weight"),
        ("retain", {"case": {"name": "G"}}, 403, "read-only"),
        ("forget", {"ids": ["F1"]}, 403, "read-only"),
    ],
    ids=lambda given: str(given)[:20],
)
def test_refusals(client, verb, body, status, words):
    assert words in client.ask(verb, status, **body)["detail"]
    assert len(client.library) == 20


@pytest.mark.parametrize("content", [b"", b"[1]", b"\xff", b"[" * 9999, b'{"id": "\\ud800"}'])
def test_a_body_that_is_no_json_object(client, content):
    assert client.post("/similar", content=content, headers=JSON).status_code == 422


def test_a_body_of_unstated_length_is_limited_too(client):
    chunks = (b" " * 1_000_000 for _ in range(5))
    assert client.post("/retrieve", content=chunks, headers=JSON).status_code == 413


def test_a_text_to_compare_letter_by_letter_is_limited():
    client = Client(dacl.CaseLibrary({"x": ["a"]}, attributes={"x": dacl.Text()}), write=True)
    assert "256" in client.ask("retrieve", 422, query={"x": "a" * 257})["detail"]
    assert client.ask("retain", case={"x": "a" * 257}) == {"id": 1}


def test_a_radius_cannot_find_more_than_k_may():
    client, asked = Client(dacl.CaseLibrary({"x": range(1001)})), {"x": 0}
    assert "1,000" in client.ask("retrieve", 422, query=asked, radius=1)["detail"]
    assert "500" in client.ask("retrieve_many", 422, table=[asked] * 200, radius=0.6)["detail"]
    assert len(client.ask("retrieve", query=asked, radius=0.999)["matches"]) == 1000


@pytest.mark.parametrize("kind", [dacl.CaseLibrary, dacl.DACL])
def test_a_bad_change_changes_nothing(kind):
    client = Client(library := flats(kind), write=True)
    before = plain(dict(library.items())), library.weights
    for bad in ({"name": "H", "grade": "Z"}, {"name": "H", "built": "soon"}, {"name": "G"}):
        client.ask("retain_many", 422, table=[{"name": "G", "area": 1}, bad])
        client.ask("upsert", 422, table=[{"name": "F1", "area": 1}, {"name": "G"}, bad])
    client.ask("revise", 422, id="F1", changes={"area": 1, "grade": "Z"})
    client.ask("forget", 404, ids=["F1", "nobody"])
    client.ask("set_weights", 422, weights={"area": 2, "fee": -1})
    assert (plain(dict(library.items())), library.weights) == before


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://127.0.0.1:8000"}, 200),
        ({"host": "localhost:1", "sec-fetch-site": "same-origin"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:9000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"host": "rebound.example:8000", "origin": "http://rebound.example:8000"}, 403),
        ({"host": "localhost.rebound.example", "sec-fetch-site": "same-origin"}, 403),
        ({"content-type": "text/plain"}, 415),
        ({"content-type": "text/plain; application/json"}, 415),
        ({"content-type": "application/x-www-form-urlencoded"}, 415),
    ],
    ids=str,
)
def test_another_site_is_kept_out(client, headers, status):
    response = client.post("/retrieve", content=json.dumps(QUERY), headers=JSON | headers)
    assert response.status_code == status
    assert "access-control-allow-origin" not in response.headers


def test_another_address_needs_a_token_or_a_name():
    # The test client opens no socket: it only tells the app that it was reached there.
    def status(address, headers, path="/cases", **options):
        client = TestClient(dacl.serve.app(flats(), **options), f"http://{address}")
        return client.get(path, headers=headers).status_code

    assert status("192.0.2.1", {"host": "localhost"}) == 403
    assert status("192.0.2.1", {"host": "shop.example:80"}, hosts=["shop.example"]) == 200
    assert status("192.0.2.1", {"authorization": f"Bearer {TOKEN}"}, token=TOKEN) == 200
    assert status("127.0.0.1", {"authorization": f"Bearer {TOKEN}x"}, token=TOKEN) == 401
    assert status("127.0.0.1", {}, f"/cases?token={TOKEN}", token=TOKEN) == 401
    assert status("127.0.0.1", {}, "/form", token=TOKEN) == 401
    assert status("127.0.0.1", {}, "/", token=TOKEN) == 200
    with pytest.raises(ValueError, match="16 or more"):
        dacl.serve.app(flats(), token="")


def test_it_can_be_mounted():
    own = FastAPI()
    own.mount("/a/b", dacl.serve.app(flats(), token=TOKEN))
    client, headers = TestClient(own), {"authorization": f"Bearer {TOKEN}"}
    assert "default-src 'none'" in client.get("/a/b").headers["content-security-policy"]
    assert client.post("/a/b/retrieve", json=QUERY).status_code == 401
    assert len(client.post("/a/b/retrieve", json=QUERY, headers=headers).json()["matches"]) == 5
    description = client.get("/a/b/openapi.json", headers=headers).json()
    assert description["servers"] == [{"url": "/a/b"}]
    assert "/retain" not in description["paths"]
    assert client.get("/a/b/docs", headers=headers).status_code == 404


@pytest.mark.parametrize("verb", ["retrieve_many", "retrieve"])
def test_long_requests_leave_room_for_a_short_one(verb):
    started, done = threading.Event(), threading.Event()

    def slow(asked, stored):
        started.set()
        return float(done.wait(30))

    library = dacl.CaseLibrary({"x": [1, 2], "y": ["a", "b"]}, attributes={"y": slow})
    body = {"query": {"y": "c"}, "k": 99} if verb == "retrieve" else {"table": [{"y": "c"}]}
    with Client(library) as client, ThreadPoolExecutor(8) as pool:
        long = [pool.submit(client.ask, verb, **body) for _ in range(8)]
        assert started.wait(30)
        for _ in range(3):
            assert client.ask("retrieve", query={"x": 2})["matches"][0]["id"] == 1
        assert not any(each.done() for each in long)
        done.set()
        assert all(each.result() for each in long)


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot share a file")
def test_a_client_reads_its_own_writes_from_any_worker(tmp_path, monkeypatch):
    monkeypatch.setattr("dacl.storage.sharing.SharedJournal.start_watching", lambda journal: None)
    dacl.CaseLibrary({"x": [1, 2]}).save(path := tmp_path / "cases.dacl")
    with dacl.open(path, shared=True) as first, dacl.open(path, shared=True) as second:
        one, other = Client(first, write=True), Client(second, write=True)
        first.alter(add={"day": dacl.Numeric()})
        one.ask("retain", case={"x": 3, "day": "2024-01-31"})
        assert Client(second).get("/cases").json()["total"] == 2  # A read-only server never looks.
        assert other.ask("retrieve", query={"day": "2024-01-31"})["matches"][0]["id"] == 2
        other.ask("forget", ids=[0])
        assert one.get("/case?id=0").status_code == 404
        path.rename(tmp_path / "moved")
        assert one.get("/cases").json()["total"] == 2
        one.ask("forget", 503, ids=[1])
        (tmp_path / "moved").rename(path)


def test_the_model_builds_the_same_library(tmp_path):
    library = flats(
        dacl.DACL, max_cases=50, adaptation={"area": 8, "view": {"yard": 0, "park": 5, "Park": 5}}
    )
    tree = {"green": ["park", "Park"], "yard": []}
    table = dacl.Table({("A", "B"): 0.5, ("C", "A"): 0.1}, unknown=0.5)
    bounded = dacl.Numeric(bounds=(date(1900, 1, 1), date(2100, 1, 1)))
    library.alter(attributes={"view": dacl.Taxonomy(tree), "grade": table, "built": bounded})
    library.alter(ignore=["opens"])
    path = tmp_path / "model.toml"
    path.write_text(Client(library).ask("model", weights={"area": 2.5})["toml"])
    rows = [case for _, case in library.items()]
    columns = {name: [row[name] for row in rows] for name in library.columns}
    built = new_library(columns, arguments_of(Design(model=path), Reading()))
    library.set_weights({"area": 2.5})
    assert (type(built), dict(built.options)) == (dacl.DACL, dict(library.options))


@pytest.mark.parametrize(
    ("kind", "own"),
    [
        (dacl.MCL, {"group_by": "region"}),
        (dacl.DACL, {"max_cases": 2, "max_age": 9, "max_libraries": 3}),
    ],
)
def test_the_model_has_the_settings_of_its_class(tmp_path, kind, own):
    table = {"x": [1, 2, 3], "region": list("aab"), "y": list("pqq")}
    path = tmp_path / "model.toml"
    path.write_text(Client(kind(table, target="y", **own)).ask("model")["toml"])
    built = new_library(table, arguments_of(Design(model=path), Reading()))
    assert {key: getattr(built, key) for key in own} == own


@pytest.mark.parametrize("given", [{}, {"k": 5}, {"drift": False}])
def test_the_model_of_a_stream_has_no_k_that_it_would_learn(given):
    library = dacl.DACL({"x": [1, 2, 3], "y": list("pqq")}, target="y", **given)
    assert ("\nk = 5" in Client(library).ask("model")["toml"]) == bool(given)


def test_the_model_says_what_it_leaves_out():
    library = dacl.CaseLibrary({"a\nk = 1": ["x"]}, attributes={"a\nk = 1": lambda a, b: 1})
    text = Client(library).ask("model")["toml"]
    assert text.startswith("# This leaves out the measure of 'a\\nk = 1'.\n")
    assert tomllib.loads(text)["attributes"] == {"a\nk = 1": {"weight": 1}}


def test_schemathesis_finds_no_server_error():
    schemathesis = pytest.importorskip("schemathesis")
    from hypothesis import HealthCheck, Phase, given, settings
    from hypothesis import strategies as st

    library = flats()
    schema = schemathesis.openapi.from_asgi("/openapi.json", dacl.serve.app(library, write=True))
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) == 16
    checks = [schemathesis.checks.not_a_server_error]

    @settings(
        max_examples=150,
        deadline=None,
        database=None,
        derandomize=True,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of([operation.as_strategy() for operation in operations]))
    def check(case):
        case.call_and_validate(checks=checks)

    check()


def test_no_value_in_any_column_is_a_server_error():
    # schemathesis cannot guess the names of columns, so it seldom gets this far.
    odd = [
        None,
        True,
        -1,
        10**400,
        1e308,
        float("nan"),
        "",
        "x",
        "9999-99",
        "1e999",
        "P9999999999D",
    ]
    odd += [[], [None], [[1]], [1, "a"], [10**400, 1], {}, {"a": []}, {"<": []}, {"within": 1}]
    with Client(flats(), write=True) as client:
        for name in client.library.columns:
            for value in odd:
                for verb, body in [
                    ("reuse", {"query": {name: value}, "explain": True}),
                    ("retrieve", QUERY | {"where": {name: value}, "exclude": value}),
                    ("upsert", {"table": [{"name": "F1", name: value}]}),
                ]:
                    response = client.post(f"/{verb}", content=json.dumps(body), headers=JSON)
                    assert response.status_code in (200, 422), (verb, body)
        assert client.get("/form").status_code == 200
