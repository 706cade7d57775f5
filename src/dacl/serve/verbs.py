"""What each route does. A function's name is its path, and its docstring its description."""

import math
from typing import Any

import numpy as np

import dacl
from dacl.options import DEFAULT_MATCHES
from dacl.results.as_json import plain, plain_by_column
from dacl.serve import bodies
from dacl.serve.limits import MOST_BATCH_MATCHES, MOST_MATCHES
from dacl.serve.model import model_of
from dacl.serve.values import Translator

DEFAULT_LISTED = 100


def bounded(keywords: dict[str, Any], most: int) -> dict[str, Any]:
    """A radius alone could find every case, so the search stops at one more than may be sent."""
    return {"k": most + 1} | keywords if "radius" in keywords else keywords


def check_found(count: int, most: int) -> None:
    if count > most:
        raise ValueError(f"more than {most:,} cases lie within the radius: narrow it, or give k")


def answer_of(matches: dacl.Matches, explain: bool | None) -> dict[str, Any]:
    check_found(len(matches), MOST_MATCHES)
    return matches.as_dict() | matches.explain().as_dict() if explain else matches.as_dict()


def most_for_each(rows: int, k: int) -> int:
    """How many matches each row of a batch may have, which must be at least `k`."""
    if rows * k > MOST_BATCH_MATCHES:
        raise ValueError(f"rows times k may be at most {MOST_BATCH_MATCHES:,}, not {rows * k:,}")
    return min(MOST_MATCHES, MOST_BATCH_MATCHES // max(1, rows))


def stored(library: dacl.CaseLibrary, ids: list[Any]) -> list[dict[str, Any]]:
    found = plain_by_column([library[case_id] for case_id in ids], library.schema)
    return [{"id": plain(i), "case": each} for i, each in zip(ids, found, strict=True)]


def retrieve(typed: Translator, body: bodies.Retrieve) -> Any:
    """Find the cases most like a query, nearest first."""
    keywords = bounded(typed.keywords(body, "query", "explain"), MOST_MATCHES)
    matches = typed.library.retrieve(typed.sought(body["query"]), **keywords)
    return answer_of(matches, body.get("explain"))


def similar(typed: Translator, body: bodies.Similar) -> Any:
    """Find the other cases most like a stored one."""
    keywords = bounded(typed.keywords(body, "id", "explain"), MOST_MATCHES)
    return answer_of(typed.library.similar(typed.id(body["id"]), **keywords), body.get("explain"))


def next_question(typed: Translator, body: bodies.NextQuestion) -> Any:
    """Name the attribute most worth asking about, or null if no answer would help."""
    name = typed.library.next_question(typed.sought(body["query"]), **typed.keywords(body, "query"))
    return {"attribute": None if name is None else typed.keys.get(name, name)}


def reuse(typed: Translator, body: bodies.Reuse) -> Any:
    """Estimate the target, with its probabilities or interval, its adjustments and its voters."""
    keywords = typed.keywords(body, "query", "coverage", "explain")
    prediction = typed.library.reuse(typed.sought(body["query"]), **keywords)
    reasons = prediction.matches.explain().as_dict() if body.get("explain") else {}
    return prediction.as_dict(body.get("coverage", 0.9)) | reasons


def retrieve_many(typed: Translator, body: bodies.RetrieveMany) -> Any:
    """Find the ids and distances of the cases most like each row."""
    most = most_for_each(len(body["table"]), body.get("k") or DEFAULT_MATCHES)
    keywords = bounded(typed.keywords(body, "table"), most)
    distances, ids = typed.library.retrieve_many(list(map(typed.sought, body["table"])), **keywords)
    # A row with too few matches is padded with infinite distances.
    if isinstance(distances, list):
        counts = list(map(len, distances))
    else:
        counts = np.isfinite(distances).sum(axis=1).tolist()
    check_found(max(counts, default=0), most)
    return {
        "ids": [plain(row[:count]) for row, count in zip(ids, counts, strict=True)],
        "distances": [row[:count].tolist() for row, count in zip(distances, counts, strict=True)],
    }


def predict_many(typed: Translator, body: bodies.PredictMany) -> Any:
    """Estimate the target of each row: classes with probabilities, or numbers with intervals.

    Intervals are given if there is a `coverage`.
    """
    library = typed.library
    most_for_each(len(body["table"]), body.get("k") or library.k)
    table = list(map(typed.sought, body["table"]))
    keywords = typed.keywords(body, "table", "coverage")

    def answer() -> dict[str, Any]:
        found = {"values": plain(library.predict_many(table, **keywords))}
        if (coverage := body.get("coverage")) is not None:
            lows, highs = library.predict_interval_many(table, coverage, **keywords)
            ends = zip(lows.tolist(), highs.tolist(), strict=True)
            found["intervals"] = [[a, b] if math.isfinite(b - a) else None for a, b in ends]
        elif library.task == "classification":
            classes = library.classes
            if len(table) * len(classes) <= MOST_BATCH_MATCHES:
                rows = library.predict_proba_many(table, **keywords).tolist()
                found["probabilities"] = plain([dict(zip(classes, r, strict=True)) for r in rows])
        return found

    return library.while_unchanged(answer)


def describe(typed: Translator, _: Any) -> Any:
    """Describe the library and each of its columns."""
    return typed.library.describe().as_dict()


def model(typed: Translator, body: bodies.Model) -> Any:
    """Give the library's model in TOML, with these weights in place of its own."""
    return {"toml": model_of(typed.library, typed.named(body.get("weights", {})))}


def cases(typed: Translator, asked: bodies.Listing) -> Any:
    """List the stored cases, in order of arrival."""
    library, start = typed.library, asked.get("offset", 0)

    def listed() -> dict[str, Any]:
        ids = library.ids[start : start + asked.get("limit", DEFAULT_LISTED)].tolist()
        return {"total": len(library), "cases": stored(library, ids)}

    return library.while_unchanged(listed)


def case(typed: Translator, asked: bodies.Lookup) -> Any:
    """Give one stored case."""
    return stored(typed.library, [typed.id_in_url(asked["id"])])[0]


def retain(typed: Translator, body: bodies.Retain) -> Any:
    """Store a case. Its id is null if a DACL declines it."""
    return {"id": plain(typed.library.retain(typed.stored(body["case"])))}


def retain_many(typed: Translator, body: bodies.Rows) -> Any:
    """Store cases: all of them, or none if one is bad."""
    return {"ids": plain(typed.library.retain_many(list(map(typed.stored, body["table"]))))}


def upsert(typed: Translator, body: bodies.Rows) -> Any:
    """Change the cases whose ids are stored, and retain the others."""
    return {"ids": plain(typed.library.upsert(list(map(typed.stored, body["table"]))))}


def revise(typed: Translator, body: bodies.Revise) -> Any:
    """Change some values of a stored case. A null makes a value missing."""
    case_id = typed.id(body["id"])
    typed.library.revise(case_id, typed.stored(body["changes"]))
    return {"id": plain(case_id)}


def forget(typed: Translator, body: bodies.Forget) -> Any:
    """Remove cases. If an id is unknown, none is removed."""
    ids = list(map(typed.id, body["ids"]))
    typed.library.forget(ids)
    return {"ids": plain(ids)}


def set_weights(typed: Translator, body: bodies.SetWeights) -> Any:
    """Give some attributes new weights."""
    typed.library.set_weights(typed.named(body["weights"]))
    return {"weights": plain_by_column([typed.library.weights], typed.library.schema)[0]}
