"""One catalogue search in dacl and in CBRkit, which needs Python 3.13."""

from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import dacl
from bench.harness import datasets
from bench.harness.race import Peer, Run
from bench.harness.settings import DATA, size

QUERY = {"year": 2012, "miles": 90_000, "manufacturer": "audi", "fuel": "diesel"}
WEIGHTS = {"year": 2, "miles": 3, "manufacturer": 2, "fuel": 1}
SPANS = {"year": 20, "miles": 200_000}
MAX_PRICE, K = 15_000, 5
# What CBRkit 1.7.1 answers on used_cars.csv.
KNOWN = [(378, 0.8031), (496, 0.7935), (26, 0.7854), (526, 0.7838), (379, 0.7681)]


def generated_cars():
    rng = np.random.default_rng(5)
    groups = {"north": ["audi", "skoda", "seat"], "south": ["fiat", "lancia"], "west": ["ford"]}
    cars = {
        "year": rng.integers(1995, 2020, 999),
        "miles": rng.integers(300_000, size=999),
        "manufacturer": rng.choice([make for makes in groups.values() for make in makes], 999),
        "fuel": rng.choice(["diesel", "gas"], 999),
        "price": rng.integers(500, 30_000, 999),
    }
    children = [{"name": name, "children": makes} for name, makes in groups.items()]
    return pd.DataFrame(cars), {"name": "all", "children": children}


def cbrkit_run(cars, taxonomy):
    import cbrkit

    sim = cbrkit.sim
    tree = sim.taxonomy.SerializedTaxonomyNode.model_validate(taxonomy)
    measures = {name: sim.numbers.linear(max=span) for name, span in SPANS.items()}
    measures |= {"manufacturer": sim.taxonomy.build(tree), "fuel": sim.generic.equality()}
    similarity = sim.attribute_value(measures, sim.aggregator("mean", WEIGHTS))
    retriever = cbrkit.retrieval.dropout(cbrkit.retrieval.build(similarity), limit=K)
    cases = dict(enumerate(cars.to_dict("records")))

    def retrieve(query):
        # Filtering first and calling the retriever itself is the least work that CBRkit can do.
        passing = {key: case for key, case in cases.items() if case["price"] <= MAX_PRICE}
        ((_, found),) = retriever([(passing, query)])
        return found

    return Run(
        retrieve, [QUERY] * 20, answer=lambda found: [(i, s.value) for i, s in found.items()]
    )


def test_used_cars(race):
    cars = datasets.load("used_cars", DATA)
    if public := cars is not None:
        taxonomy = yaml.safe_load(Path(DATA, "used_cars_taxonomy.yaml").read_text("utf-8"))
    else:
        cars, taxonomy = generated_cars()
    attributes = {name: dacl.Numeric(span, weight=WEIGHTS[name]) for name, span in SPANS.items()}
    attributes["manufacturer"] = dacl.Taxonomy(taxonomy, weight=WEIGHTS["manufacturer"])
    library = dacl.CaseLibrary(cars, target="price", attributes=attributes)
    where = {"price": (None, MAX_PRICE)}

    def retrieve(query, search=None):
        return library.retrieve(query, K, where=where, search=search)

    def pairs(matches):
        return [(match.id, match.similarity) for match in matches]

    expected = KNOWN if public else pairs(retrieve(QUERY, "scan"))
    ours = Run(retrieve, [QUERY] * size(2_000), answer=pairs)
    peer = Peer("CBRkit", lambda: cbrkit_run(cars, taxonomy))
    race("cbrkit", ours, [peer], lambda found, exact: np.allclose(found[0], expected, 0, 1e-4))
