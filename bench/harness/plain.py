"""Plain numpy: the right answers, and the baseline where no library does the same work."""

import numpy as np
import pandas as pd


def checked(queries, cases):
    """The first queries, as many as a scan of all the cases answers quickly."""
    return queries[: min(200, max(8, 1_000_000 // len(cases)))]


def is_nearest(rows, k):
    """A check that ids are the k nearest, given each checked query's distance to every case."""
    best = np.array([np.sort(np.partition(row, k - 1)[:k]) for row in rows])

    def check(answers, exact):
        ids = np.array(answers[: len(rows)], np.int64).reshape(-1, k)
        found = np.array([row[chosen] for row, chosen in zip(rows, ids, strict=False)])
        if len(found) != min(len(answers), len(rows)) or not np.diff(np.sort(ids)).all():
            return False
        if exact:
            return np.allclose(found, best[: len(found)], 1e-12, 1e-14)
        # Peers may rank in float32, and need not sort.
        return np.allclose(np.sort(found), best[: len(found)], 1e-3, 1e-6)

    return check


def equals(expected):
    """A check that the first answers are these."""
    return lambda answers, exact: all(a == b for a, b in zip(answers, expected, strict=False))


def is_number(column):
    return column.dtype.kind in "iufM"


def numbers(column):
    values = column.to_numpy()
    return (values.astype("M8[s]") if values.dtype.kind == "M" else values).astype(float)


def gap_to(column):
    """The local distance from a value to every cell of a numeric column."""
    values = numbers(column)
    low, high, holes = np.nanmin(values), np.nanmax(values), column.hasnans

    def distances(value):
        value = value.timestamp() if isinstance(value, pd.Timestamp) else value
        gaps = np.abs(values - value) / (max(high, value) - min(low, value) or 1)
        return np.fmin(gaps, 1) if holes else gaps

    return distances


def mismatch_with(column):
    codes, levels = pd.factorize(column)
    code_of = {level: code for code, level in enumerate(levels.tolist())}
    return lambda value: codes != code_of.get(value, -2)


class Scan:
    """Gower's distance to every case, a column at a time. `measures` replaces some columns'."""

    def __init__(self, frame, measures=None):
        self.size = len(frame)
        given = measures or {}
        self.measures = {
            name: given.get(name) or (gap_to if is_number(column) else mismatch_with)(column)
            for name, column in frame.items()
        }

    def distances(self, query, weights=None):
        total, weight = np.zeros(self.size), 0
        for name, value in query.items():
            if value == value:
                local = self.measures[name](value)
                share = weights.get(name, 1) if weights else 1
                total += local if share == 1 else share * local
                weight += share
        return total / weight

    def nearest(self, query, k, weights=None, passing=None):
        distances = self.distances(query, weights)
        if passing is not None:
            distances[~passing] = np.inf
        ids = np.argpartition(distances, k - 1)[:k]
        return ids[np.argsort(distances[ids])]


def scaled(column):
    values = numbers(column)
    return (values - values.min()) / (np.ptp(values) or 1)


def one_hot(frame):
    """Rows whose Manhattan distance is Gower's, times the number of columns."""
    parts = []
    for _, column in frame.items():
        if is_number(column):
            parts.append(scaled(column)[:, None])
        else:
            codes, levels = pd.factorize(column, use_na_sentinel=False)
            parts.append(np.eye(len(levels))[codes] / 2)
    return np.ascontiguousarray(np.hstack(parts))


def gower_coded(frame):
    """Rows as faiss wants them: numbers from 0 to 1, and categories as negative integers."""
    return np.column_stack(
        [scaled(c) if is_number(c) else -2.0 - pd.factorize(c)[0] for _, c in frame.items()]
    )


class Columns:
    """Cases in numpy columns with spare room. It keeps no index, so it is a floor for changes."""

    def __init__(self, frame, room):
        self.size = len(frame)
        self.columns = {n: np.resize(c.to_numpy(), self.size + room) for n, c in frame.items()}
        self.live = np.ones(self.size + room, bool)

    def __getitem__(self, row):
        return {name: column[row] for name, column in self.columns.items()}

    def revise(self, row, changes):
        for name, value in changes.items():
            self.columns[name][row] = value

    def retain(self, case):
        self.revise(self.size, case)
        self.live[self.size] = True

    def retain_many(self, frame):
        rows = slice(self.size, self.size + len(frame))
        for column, (_, values) in zip(self.columns.values(), frame.items(), strict=True):
            column[rows] = values
        self.live[rows] = True

    def forget(self, rows):
        self.live[rows] = False
