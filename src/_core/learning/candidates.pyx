"""The cases that a conversation has left in the running, and how they differ. The caller holds the lock."""

import numpy as np

from dacl._core.encoding.query cimport Query
from dacl._core.engine.case_base cimport CaseBase
from dacl._core.engine.result_arrays cimport hit_arrays
from dacl._core.search.measuring cimport local_distances_to
from dacl._core.search.question cimport require_value
from dacl._core.tree.layout cimport row_at


def within_reach(CaseBase cases not None, answers, double mismatches, dict options):
    """The cases that are at most so many whole mismatches further than the nearest.

    Returns the answers as a dict, by how many each case is further, and their arrival ids. If there is a
    target, only solved cases count.
    """
    cdef Query query = cases.begin_query(options)
    if cases.schema.target is not None:
        require_value(&query.search.question, cases.schema.target.axis)
    answers = query.ask(answers, may_be_blank=True)
    cdef int terms = max(1, query.search.question.term_count)
    cdef double power = 2 if query.search.question.squared else 1
    query.set_k(1)
    query.run()
    if query.search.result.count == 0:
        return answers, np.zeros(0), np.zeros(0, np.int64)
    cdef double least = query.search.result.hits[0].distance ** power
    query.set_k(cases.forest.index.store.live)
    query.set_radius((least + mismatches / terms) ** (1 / power))
    query.run()
    distances, ids = hit_arrays(&query.search, 1, None)
    return answers, (distances ** power - least) * terms, ids


def differences_among(CaseBase cases not None, ids, list names not None):
    """The local distances in some attributes from each of some cases to each other.

    They are 0 from a case that has no value, since an answer of "unknown" rules nothing out.
    """
    cdef const int[::1] slots = cases.slots(ids)
    cdef dict weights = dict.fromkeys(cases.schema.attributes, 0) | dict.fromkeys(names, 1)
    cdef Query query = cases.begin_query({"weights": weights})
    cdef Py_ssize_t[::1] places = np.full(cases.schema.count + 1, -1, np.intp)
    cdef float[:, :, ::1] found = np.zeros((len(ids), len(ids), len(names)), np.float32)
    cdef Py_ssize_t i
    for i, name in enumerate(names):
        places[cases.schema.column(name).number] = i
    for i in range(slots.shape[0]):
        query.ask_row(row_at(&cases.forest.index.store, slots[i]))
        local_distances_to(&query.search.question, slots, places, found[i])
        query.check()
    return found.base
