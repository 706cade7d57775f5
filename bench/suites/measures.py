"""Each measure on one column beside two plain ones, against a numpy scan with that measure."""

import numpy as np
import pandas as pd

import dacl
from bench.harness import inputs
from bench.harness.problems import Cases
from bench.harness.race import cells
from bench.harness.settings import size

K = 5
LEVELS = [f"v{code}" for code in range(27)]
CODES = np.arange(len(LEVELS))


def of_gaps(attribute, curve):
    """Values, the attribute, and its local distances given the column."""

    def prepare(column):
        values = column.to_numpy()
        return lambda query: curve(values - query)

    return lambda rng, count: (24 * rng.random(count), attribute, prepare)


def of_levels(attribute, matrix):
    def prepare(column):
        codes = pd.Index(LEVELS).get_indexer(column)
        return lambda query: matrix[LEVELS.index(query)][codes]

    return lambda rng, count: (rng.choice(LEVELS, count), attribute, prepare)


def tags(rng, count):
    def bits(held):
        return sum(1 << LEVELS.index(tag) for tag in held)

    def prepare(column):
        masks, ones = np.array([bits(held) for held in column]), np.bitwise_count
        return lambda query: 1 - ones(masks & bits(query)) / ones(masks | bits(query))

    sets = [frozenset(held) for held in rng.choice(LEVELS, (count, 4)).tolist()]
    return sets, dacl.Tags(), prepare


def text(rng, count):
    from rapidfuzz.distance.Levenshtein import normalized_distance
    from rapidfuzz.process import cdist

    def prepare(column):
        names = column.tolist()
        return lambda query: cdist([query], names, scorer=normalized_distance, dtype=float)[0]

    letters = rng.choice(list("aeioulmnrst"), (count, 10)).tolist()
    return ["".join(word) for word in letters], dacl.Text(), prepare


def custom(rng, count):
    def similarity(query, case):
        return 1 / (1 + abs(query - case))

    def prepare(column):
        values = column.tolist()
        return lambda query: 1 - np.array([similarity(query, value) for value in values])

    return 24 * rng.random(count), dacl.Custom(similarity), prepare


def dates(rng, count):
    return pd.to_datetime(rng.integers(10**9, 2 * 10**9, count), unit="s"), dacl.Numeric(), None


SIMILARITIES = np.maximum(np.random.default_rng(0).random((27, 27)), np.eye(27))
TREE = {f"g{a}": {f"g{a}{b}": LEVELS[9 * a + 3 * b :][:3] for b in range(3)} for a in range(3)}
SHARED_DEPTH = sum(CODES[:, None] // width == CODES // width for width in (1, 3, 9))
MEASURES = {
    "span": of_gaps(dacl.Numeric(5), lambda gap: np.minimum(abs(gap) / 5, 1)),
    "tolerance": of_gaps(dacl.Numeric(5, 1), lambda gap: np.clip((abs(gap) - 1) / 4, 0, 1)),
    "asymmetric": of_gaps(dacl.Numeric(5, free="below"), lambda gap: np.clip(gap / 5, 0, 1)),
    "threshold": of_gaps(dacl.Threshold(2), lambda gap: abs(gap) > 2),
    "exponential": of_gaps(dacl.Exponential(3), lambda gap: 1 - np.exp(abs(gap) / -3)),
    "sigmoid": of_gaps(dacl.Sigmoid(3), lambda gap: 1 - 1 / (1 + np.exp(abs(gap) - 3))),
    "cyclic": of_gaps(dacl.Cyclic(24), lambda gap: np.minimum(abs(gap), 24 - abs(gap)) / 12),
    "ordinal": of_levels(dacl.Ordinal(LEVELS), abs(CODES[:, None] - CODES) / 26),
    "table": of_levels(dacl.Table(SIMILARITIES, LEVELS), 1 - SIMILARITIES),
    "taxonomy": of_levels(dacl.Taxonomy(TREE), 1 - SHARED_DEPTH / 3),
    "tags": tags,
    "text": text,
    "custom": custom,
    "dates": dates,
}


@cells(measure=MEASURES, n=(100, 50_000))
def test_retrieve(race, measure, n):
    count = size(n) + 200
    values, attribute, prepare = MEASURES[measure](np.random.default_rng(6), count)
    frame = inputs.table("uniform", count).assign(a0=values)
    stored, queries = inputs.split_table(frame, np.arange(count) >= size(n), complete=False)
    cases = Cases(stored, queries, {"a0": attribute}, prepare and {"a0": prepare(stored["a0"])})
    peer = cases.numpy_peer(K)
    peer.name += " and rapidfuzz's cdist" * (measure == "text")
    race("wide", cases.retrieve(K), [peer], cases.check(K))
