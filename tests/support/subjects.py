"""Every class that can be saved, behind one set of verbs. A case is made from its number."""

import os

import numpy as np
from oracle import nearest, point_distances, scan

import dacl

ODD_NAME = "a b#%é.dacl" if os.name == "nt" else "a b?#%é.dacl"  # Windows forbids the "?"


def spread(number, salt):
    return (number * 7919 + salt * 104729) % 1009 / 1009


class Cases:
    name = "CaseLibrary"

    def empty(self):
        return getattr(dacl, self.name)(target="label")

    def new(self, count=20):
        library = self.empty()
        self.add_many(library, [self.case(number) for number in range(count)])
        return library

    def case(self, number):
        case = {"x": spread(number, 1), "n": number, "colour": f"c{number % 7}"}
        late = {"size": None if number % 3 else number % 5} if number > 25 else {}
        return case | {"label": "ab"[number % 2]} | late

    def add(self, library, case):
        return library.retain(case)

    def add_many(self, library, cases):
        return list(library.retain_many(cases))

    def add_bad(self, library):
        library.retain_many([self.case(1) | {"novel": 1}, self.case(2) | {"x": float("inf")}])

    def revise(self, library, case_id, case):
        library.revise(case_id, case)

    def remove(self, library, ids):
        library.forget(ids)

    def contents(self, library):
        return dict(library.items())

    def answer(self, library, number):
        found = library.retrieve(self.query(number), k=3)
        return found.distances.tolist(), found.ids.tolist()

    def query(self, number):
        return {"x": spread(number, 5), "colour": f"c{number % 9}"}

    def expected(self, cases, number):
        return scan(cases, {"x": dacl.Numeric(), "colour": dacl.Nominal()}, self.query(number), 3)


class Classes(Cases):
    name = "MCL"


class Stream(Cases):
    name = "DACL"


class Points(Cases):
    name = "KDTree"
    revise = None

    def empty(self):
        return dacl.KDTree(np.empty((0, 3)))

    def case(self, number):
        return [spread(number, 1), spread(number * number, 2), float(number % 4)]

    def add(self, library, case):
        return library.add(case)

    def add_many(self, library, cases):
        return library.add(np.reshape(cases, (-1, 3))).tolist()

    def add_bad(self, library):
        library.add([self.case(1), [0, np.nan, 0]])

    def remove(self, library, ids):
        library.remove(ids)

    def contents(self, library):
        points, ids = library.while_unchanged(lambda: (library.points, library.ids))
        return dict(zip(ids.tolist(), points.tolist(), strict=True))

    def answer(self, library, number):
        return tuple(part.tolist() for part in library.query(self.case(-number), k=3))

    def expected(self, cases, number):
        points = np.reshape(list(cases.values()), (-1, 3))
        distances, rows = nearest(point_distances(points, self.case(-number), "euclidean"), 3)
        return distances.tolist(), [list(cases)[row] for row in rows]


class Preferences(Cases):
    name = "PreferenceLibrary"
    revise = expected = None

    def empty(self):
        return dacl.PreferenceLibrary(bounds={"sugar": (0, 1), "acid": (0, 1)}, seed=0)

    def case(self, number):
        best, other = ({"sugar": spread(number, s), "acid": s / 4} for s in (2, 3))
        return {"x": spread(number, 1), "colour": f"c{number % 7}"}, best, [(best, other)]

    def add(self, library, case):
        return library.retain(*case, learn=len(library) % 16 == 3)

    def add_many(self, library, cases):
        return library._engine.changing(lambda: [self.add(library, case) for case in cases])

    def add_bad(self, library):
        library.retain({"x": float("inf"), "novel": 1}, *self.case(1)[1:])

    def contents(self, library):
        return library.while_unchanged(lambda: {i: tuple(library[i]) for i in library})

    def answer(self, library, number):
        return library.start(self.query(number)).ask()


SUBJECTS = {kind.name: kind() for kind in (Points, Cases, Classes, Stream, Preferences)}
